#pragma once

#include <voxreg/filters.hpp>

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// Returns one centroid per occupied cell of the non-empty `input`. The result takes its options
/// and origin from `like`. If `like` has points, they must be the input, and their tags are kept.
Cloud downsample(Engine& engine, const core::PointInput& input, const Cloud& like,
                 const VoxelGridOptions& options);

}  // namespace voxreg::detail
