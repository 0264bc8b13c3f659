#pragma once

// Each check throws `InvalidArgument`, naming what is wrong. Nothing below the API checks again.

#include <voxreg/detail/poses.hpp>
#include <voxreg/filters.hpp>
#include <voxreg/geometry.hpp>
#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>

namespace voxreg::detail {

void validate(const ContextOptions& options);
void validate(const PointView& view, const char* name);
void validate(const CloudOptions& options);
void validate(const MapOptions& options);
/// `resolution` is the target map's, or 0 if the target is not a voxel map.
void validate(const SolverOptions& options, double resolution);
void validate(const SearchOptions& options);
void validate(const VoxelGridOptions& options);
void validate(const RadiusOutlierOptions& options);
void validate(const StatisticalOutlierOptions& options);
void validate(const NormalOptions& options);
void validate(const ClusterOptions& options);
void validate(Method method);
/// What `Context::align_global` asks of its options beyond what `align` does.
void validate_for_global(const Options& options);
void validate_neighbor_count(int k, const char* name);

}  // namespace voxreg::detail
