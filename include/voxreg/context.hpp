#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include <voxreg/export.hpp>
#include <voxreg/geometry.hpp>
#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/prepared_cloud.hpp>
#include <voxreg/result.hpp>
#include <voxreg/statistics.hpp>
#include <voxreg/voxel_map.hpp>

namespace voxreg {

/// A backend with its threads, stream and memory pool. Make one and keep it: the first calls fill
/// the pool, and later ones allocate nothing.
///
/// Every call has finished its work when it returns, and leaves the current CUDA device as it was.
/// Calls on one context run one at a time; use one context per thread to run them side by side.
/// Bad arguments throw `InvalidArgument`; failures throw `DeviceError` or `OutOfMemory`.
class VOXREG_API Context {
 public:
  /// Throws `DeviceError` if `Backend::Cuda` is asked for and there is no usable GPU.
  explicit Context(const ContextOptions& options = {});
  ~Context();
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  [[nodiscard]] Backend backend() const;  ///< Never `Auto`.
  [[nodiscard]] int threads() const;      ///< CPU threads that it may use.
  [[nodiscard]] Statistics statistics() const;

  /// The whole job: prepares both clouds, builds the map, and finds `T_target_source`. The guess
  /// must be finite, and rigid to within 0.001.
  Result align(const PointView& target, const PointView& source,
               const Pose& guess = Pose::Identity(), const Options& options = {});

  /// Filters and downsamples, and keeps a copy of the result.
  PreparedCloud prepare(const PointView& points, const CloudOptions& options = {});

  /// The same points with the caller's covariances, one per point of `cloud`, used as they are.
  PreparedCloud with_covariances(const PreparedCloud& cloud,
                                 const std::vector<Eigen::Matrix3d>& covariances);

  /// Reads `options.method`, which must be a voxel method, and `options.map`.
  VoxelMap build_map(const PreparedCloud& cloud, const Options& options = {});

  /// Reads `options.solver`. `options.method` must be the one the map was built for.
  Result align(const VoxelMap& target, const PreparedCloud& source,
               const Pose& guess = Pose::Identity(), const Options& options = {});

  /// Any method. A voxel method builds its map on each call. Does not read `options.cloud`.
  Result align(const PreparedCloud& target, const PreparedCloud& source,
               const Pose& guess = Pose::Identity(), const Options& options = {});

  /// One linearisation at `T_target_source`, for the caller's own optimiser or filter. Reads
  /// `options` as the matching `align` does.
  Linearization linearize(const VoxelMap& target, const PreparedCloud& source,
                          const Pose& T_target_source, const Options& options = {});
  Linearization linearize(const PreparedCloud& target, const PreparedCloud& source,
                          const Pose& T_target_source, const Options& options = {});

  /// The exact `k` nearest points of `cloud` to each query, at any distance. For float input the
  /// distances equal PCL's to the bit. A non-finite query finds nothing.
  NearestPoints nearest(const PreparedCloud& cloud, const PointView& queries, int k = 1);

  /// The mean squared distance, in square metres, from each moved source point to its nearest
  /// target point, over those within `max_distance` metres. Infinite if there are none.
  double fitness(const PreparedCloud& target, const PreparedCloud& source,
                 const Pose& T_target_source,
                 double max_distance = std::numeric_limits<double>::infinity());

  /// Downloads a cloud's points, in the caller's frame and in input order.
  std::vector<Eigen::Vector3d> points(const PreparedCloud& cloud);
  /// Downloads each point's index in the input; after downsampling, that of its cell's first point.
  std::vector<std::int32_t> input_indices(const PreparedCloud& cloud);
  /// Downloads each point's regularised covariance.
  std::vector<Eigen::Matrix3d> covariances(const PreparedCloud& cloud);
  /// Downloads a map's voxels, sorted by cell.
  std::vector<Voxel> voxels(const VoxelMap& map);

 private:
  friend struct ContextAccess;
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace voxreg
