#pragma once

#include <voxreg/filters.hpp>

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// One centroid per cell of `input`, which has points, in a cloud like `like`. If `like` has points
/// they are the input, and pass on their tags.
Cloud downsample(Engine& engine, const core::PointInput& input, const Cloud& like,
                 const VoxelGridOptions& options);

}  // namespace voxreg::detail
