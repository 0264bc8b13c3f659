#pragma once

// The filters. Options are valid, and a `surface` has points if `cloud` has; it may be `cloud`.

#include <voxreg/filters.hpp>

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

Cloud voxel_grid(CallScope& call, const Cloud& cloud, const VoxelGridOptions& options);

Cloud remove_radius_outliers(CallScope& call, const Cloud& cloud, const Cloud& surface,
                             const RadiusOutlierOptions& options);

Cloud remove_statistical_outliers(CallScope& call, const Cloud& cloud, const Cloud& surface,
                                  const StatisticalOutlierOptions& options);

Cloud estimate_normals(CallScope& call, const Cloud& cloud, const Cloud& surface,
                       const NormalOptions& options);

}  // namespace voxreg::detail
