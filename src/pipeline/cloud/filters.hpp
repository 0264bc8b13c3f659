#pragma once

// The filters. The caller has validated the options. Neighbours are searched in `surface`, which
// may be `cloud` itself, and must have points if `cloud` has.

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
