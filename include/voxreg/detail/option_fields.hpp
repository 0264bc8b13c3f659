#pragma once

// Every field of every options struct. Validation, Python's classes, the command's solver flags and
// the PCL classes' caches all read this table. It is not part of the public API.

#include <limits>
#include <type_traits>

#include <voxreg/filters.hpp>
#include <voxreg/odometry.hpp>
#include <voxreg/options.hpp>
#include <voxreg/refine.hpp>

namespace voxreg::detail {

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();
/// Lengths within these bounds keep their squares and cubes well inside a float's range.
inline constexpr double kShortest = 1e-6;
inline constexpr double kLongest = 1e9;
inline constexpr double kMaxNeighbors = 1024;

/// The values that a number may take. By default the table leaves it unchecked.
struct Limits {
  double least = -kUnlimited;
  double most = kUnlimited;
  bool or_zero = false;  ///< Whether 0 is allowed too, to turn the option off.
  bool or_auto = false;  ///< Whether `kAuto` is allowed too.

  [[nodiscard]] constexpr Limits with_auto() const { return {least, most, or_zero, true}; }
};
inline constexpr Limits kLength{kShortest, kLongest};
inline constexpr Limits kLengthOrZero{kShortest, kLongest, true};
inline constexpr Limits kLengthOrUnlimited{kShortest, kUnlimited};
inline constexpr Limits kArea{kShortest * kShortest, kLongest};
inline constexpr Limits kUpToLongest{0, kLongest};
inline constexpr Limits kNotNegative{0, kUnlimited};
inline constexpr Limits kAtLeastOne{1, kUnlimited};
inline constexpr Limits kShare{0, 1};

struct FieldInfo {
  const char* name;
  const char* doc;
  Limits limits = {};
  /// If not null, the field is also a flag of the command, and this is its value's name in the
  /// help.
  const char* flag_value = nullptr;
};

// Each `for_each_field` calls `visit(pointer_to_member, FieldInfo)` for every field of its struct.
#define VOXREG_OPTION(member, ...) \
  visit(&std::decay_t<decltype(options)>::member, FieldInfo{#member, __VA_ARGS__})

template <typename Visit>
void for_each_field(const ContextOptions& options, const Visit& visit) {
  VOXREG_OPTION(backend, "`Auto` is the GPU when one works, else the CPU.");
  VOXREG_OPTION(device, "CUDA device number.", kNotNegative);
  VOXREG_OPTION(stream,
                "A CUDA stream that outlives the context, such as CuPy's `stream.ptr` or PyTorch's "
                "`stream.cuda_stream`; 0 makes a private one.");
  VOXREG_OPTION(threads, "CPU threads, the caller's included; 0 is every available core.",
                {0, 1024});
  VOXREG_OPTION(cpu_search, "The CPU backend's nearest-neighbour search. Both are exact.");
  VOXREG_OPTION(memory_limit, "The most bytes of the backend's memory to hold; 0 is no limit.");
  VOXREG_OPTION(time_stages, "Fill `Statistics.stage_ms`. Waits after each stage, so is slower.");
}

template <typename Visit>
void for_each_field(const CloudOptions& options, const Visit& visit) {
  VOXREG_OPTION(min_range,
                "Points nearer to the input frame's origin are left out; by default those at (0, "
                "0, 0). Metres.",
                kUpToLongest.with_auto());
  VOXREG_OPTION(max_range, "Points farther from the input frame's origin are left out. Metres.");
  VOXREG_OPTION(downsample,
                "Keep one centroid per cell of this size in metres; 0 keeps all. By default a "
                "quarter of a voxel, but `prepare` keeps all.",
                kLengthOrZero.with_auto());
  VOXREG_OPTION(covariance_neighbors,
                "How many nearest points, itself included, give a point's covariance.",
                {3, kMaxNeighbors});
  VOXREG_OPTION(covariance_radius,
                "If above 0, all points within this many metres give it instead.", kLengthOrZero);
  VOXREG_OPTION(covariance_falloff,
                "Points in that radius are weighted by exp(-falloff d^2). Per square metre.",
                {0, 1 / (kShortest * kShortest)});
  VOXREG_OPTION(regularization, "What is done to each covariance.");
  VOXREG_OPTION(eigenvalue_floor, "Square metres, for `MinEig` and `Frobenius`.",
                kArea.with_auto());
  VOXREG_OPTION(velocity,
                "The sensor's rotation, then translation, per second in its own frame. Points with "
                "`PointView.times` are moved to where it would have seen them at time 0.");
  VOXREG_OPTION(acceleration, "The change of `velocity` per second.");
}

template <typename Visit>
void for_each_field(const MapOptions& options, const Visit& visit) {
  VOXREG_OPTION(resolution, "Voxel edge in metres. By default it suits the clouds.",
                kLength.with_auto());
  VOXREG_OPTION(phase, "A point's cell is floor(x / resolution - phase); from 0 to 1.", kShare);
  VOXREG_OPTION(accumulation, "`Vgicp` only: how a voxel combines its points.");
  VOXREG_OPTION(min_points, "Voxels with fewer points are not matched. 0 suits the method.",
                kNotNegative);
  VOXREG_OPTION(scatter_prior, "`Ndt` only: square metres added to each scatter's diagonal.",
                kUpToLongest);
  VOXREG_OPTION(eigenvalue_floor, "`NdtD2d` only: square metres.", kArea.with_auto());
}

template <typename Visit>
void for_each_field(const Locks& options, const Visit& visit) {
  VOXREG_OPTION(x, "The source's origin along the target's x.");
  VOXREG_OPTION(y, "The source's origin along the target's y.");
  VOXREG_OPTION(z, "The source's origin along the target's z.");
  VOXREG_OPTION(roll, "The turn about the target's x.");
  VOXREG_OPTION(pitch, "The turn about the target's y.");
  VOXREG_OPTION(yaw, "The turn about the target's z.");
}

template <typename Visit>
void for_each_field(const PosePrior& options, const Visit& visit) {
  VOXREG_OPTION(T_target_source, "The expected pose, 4 x 4.");
  VOXREG_OPTION(information, "In the units of `Result.hessian`; 6 x 6, rotation first.");
  VOXREG_OPTION(covariance,
                "In place of `information`: 6 x 6, in the units of `Result.covariance`.");
}

template <typename Visit>
void for_each_field(const SolverOptions& options, const Visit& visit) {
  VOXREG_OPTION(neighbors, "Voxel methods only: the voxels that a point is compared with.");
  VOXREG_OPTION(radius, "Metres, for `Radius` and `CellRadius`.", kLength.with_auto());
  VOXREG_OPTION(max_correspondence_distance,
                "Pairs farther apart add no term; by default one voxel for the nearest-point "
                "methods. Metres.",
                kLengthOrUnlimited.with_auto(), "M");
  VOXREG_OPTION(kernel, "The robust kernel.", {}, "");
  VOXREG_OPTION(kernel_width, "In units of Mahalanobis distance; metres for the ICPs.", kLength,
                "W");
  VOXREG_OPTION(outlier_ratio, "`Ndt` only: between 0 and 1.", {1e-6, 1 - 1e-6});
  VOXREG_OPTION(
      max_weight_points,
      "`Vgicp` only: a voxel's weight is the root of its point count, counted up to this.",
      kAtLeastOne);
  VOXREG_OPTION(voxelize_source, "`NdtD2d` only: False matches the source's points themselves.");
  VOXREG_OPTION(optimizer, "How steps are taken.", {}, "");
  VOXREG_OPTION(initial_damping, "Levenberg-Marquardt's, relative to the Hessian's diagonal.",
                {0, 1e6});
  VOXREG_OPTION(reduction, "How the GPU sums the per-point terms.", {}, "");
  VOXREG_OPTION(max_iterations, "Give up after this many iterations.", kAtLeastOne, "N");
  VOXREG_OPTION(translation_tolerance, "Converged when a step moves less than this. Metres.",
                kNotNegative.with_auto());
  VOXREG_OPTION(rotation_tolerance, "Converged when a step also turns less than this. Radians.",
                kNotNegative);
  VOXREG_OPTION(locks, "Degrees of freedom that stay at the guess.");
  VOXREG_OPTION(prior, "A pose to be drawn towards, or None.");
  VOXREG_OPTION(
      degeneracy_ratio,
      "A direction is free only if the surfaces see less than this share of a motion along it.",
      kShare);
  VOXREG_OPTION(hold_degenerate, "Keep the pose at the guess along free directions.", {}, "");
  VOXREG_OPTION(min_inlier_ratio, "A lower `Result.inlier_ratio` is `NoOverlap`.", kShare);
  VOXREG_OPTION(min_support, "A pose with less support is a poor fit; 0 turns this check off.",
                kShare, "S");
  VOXREG_OPTION(retry, "Solve again, coarse to fine, when a pose fails its check.");
}

template <typename Visit>
void for_each_field(const SearchOptions& options, const Visit& visit) {
  VOXREG_OPTION(translation, "Metres from the guess, in the target's x and y.", kUpToLongest);
  VOXREG_OPTION(yaw, "Radians to either side, about the target's z.", kNotNegative);
  VOXREG_OPTION(rival_margin,
                "A distinct pose with support within this share of the best is `Ambiguous`.",
                kShare);
  VOXREG_OPTION(upright, "For `align_global`: both clouds have z up, to within about 10 degrees.");
}

template <typename Visit>
void for_each_field(const Options& options, const Visit& visit) {
  VOXREG_OPTION(method, "How points are matched and scored.");
  VOXREG_OPTION(cloud, "How points become a `PreparedCloud`.");
  VOXREG_OPTION(map, "How a cloud becomes a `VoxelMap`.");
  VOXREG_OPTION(solver, "How the pose is found and judged.");
  VOXREG_OPTION(search, "Where `Context.search` and `Context.align_global` look.");
}

template <typename Visit>
void for_each_field(const OdometryOptions& options, const Visit& visit) {
  VOXREG_OPTION(
      registration,
      "Its defaults differ from those of `Options()`. The method must be a voxel method.");
  VOXREG_OPTION(
      map_radius,
      "Voxels farther from the sensor are dropped. Metres. By default it suits the scans.");
  VOXREG_OPTION(max_speed, "It bounds the first step, and any jump. Metres per second.");
  VOXREG_OPTION(period, "Seconds between scans that come without a time.");
  VOXREG_OPTION(auto_sizes,
                "Take the resolution from the scans even if `registration` gives one, and scale "
                "its other lengths.");
  VOXREG_OPTION(deskew, "False ignores `PointView.times`, for scans that are already deskewed.");
  VOXREG_OPTION(T_sensor_body, "Where the body of `add_pose` is, seen from the sensor; 4 x 4.");
  VOXREG_OPTION(T_sensor_imu, "The same for `add_imu` and `add_gyro`.");
  VOXREG_OPTION(whole_map, "`Odometry.map` then holds the whole drive, and grows without bound.");
  VOXREG_OPTION(T_map_first, "`Odometry` only: the pose of the first scan; 4 x 4.");
}

template <typename Visit>
void for_each_field(const RefineOptions& options, const Visit& visit) {
  VOXREG_OPTION(registration,
                "How scans are prepared and registered: a voxel method, with no locks or prior.");
  VOXREG_OPTION(max_drift, "A loop may move a scan by this share of the way round the loop.");
}

template <typename Visit>
void for_each_field(const VoxelGridOptions& options, const Visit& visit) {
  VOXREG_OPTION(leaf_size, "A cell's three edges in metres, or one for a cube.", kLength);
  VOXREG_OPTION(min_points, "Cells with fewer points are dropped.", kNotNegative);
}

template <typename Visit>
void for_each_field(const RadiusOutlierOptions& options, const Visit& visit) {
  VOXREG_OPTION(radius, "How near, in metres.", kLength);
  VOXREG_OPTION(min_neighbors, "How many other points must be that near.", kNotNegative);
}

template <typename Visit>
void for_each_field(const StatisticalOutlierOptions& options, const Visit& visit) {
  VOXREG_OPTION(neighbors, "How many nearest points the mean is taken over.", {1, kMaxNeighbors});
  VOXREG_OPTION(deviations, "Standard deviations above the cloud's mean that are allowed.",
                {-kLongest, kLongest});
}

template <typename Visit>
void for_each_field(const NormalOptions& options, const Visit& visit) {
  VOXREG_OPTION(neighbors, "How many nearest points, itself included, give a point's normal.",
                {3, kMaxNeighbors});
  VOXREG_OPTION(radius, "If above 0, all points nearer than this many metres give it instead.",
                kLengthOrZero);
  VOXREG_OPTION(viewpoint, "Normals are flipped to face this point.");
}

template <typename Visit>
void for_each_field(const ClusterOptions& options, const Visit& visit) {
  VOXREG_OPTION(tolerance, "Two points nearer than this many metres are in one cluster.", kLength);
  VOXREG_OPTION(min_size, "The points of a smaller cluster belong to none.");
  VOXREG_OPTION(max_size, "The points of a larger cluster belong to none.");
}

#undef VOXREG_OPTION

/// Whether two structs of options, with no struct inside them, are equal in every field.
template <typename Struct>
bool same_fields(const Struct& a, const Struct& b) {
  bool same = true;
  for_each_field(a, [&](auto member, const FieldInfo&) { same = same && a.*member == b.*member; });
  return same;
}

}  // namespace voxreg::detail
