#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <voxreg/export.hpp>
#include <voxreg/filters.hpp>
#include <voxreg/geometry.hpp>
#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/prepared_cloud.hpp>
#include <voxreg/result.hpp>
#include <voxreg/statistics.hpp>
#include <voxreg/voxel_map.hpp>

namespace voxreg {

namespace detail {
struct ContextAccess;
}

/// One problem for `Context::align_pairs` or `Context::linearize_pairs`.
struct CloudPair {
  std::variant<PointView, PreparedCloud, VoxelMap> target;
  std::variant<PointView, PreparedCloud> source;
  Pose T_target_source = Pose::Identity();  ///< The guess, or the pose to linearise at.
};

/// The entry point of the library. It owns a backend's threads, stream and memory pool. Create one
/// and reuse it: the first calls fill the pool, and later ones allocate nothing.
///
/// Calls are synchronous, and leave the current CUDA device unchanged. Calls on one context run one
/// at a time, so use one context per thread for parallel work. Bad arguments throw
/// `InvalidArgument`; failures throw `DeviceError` or `OutOfMemory`.
class VOXREG_API Context {
 public:
  /// Throws `DeviceError` if `Backend::Cuda` is asked for and there is no usable GPU.
  explicit Context(const ContextOptions& options = {});
  ~Context();
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  [[nodiscard]] Backend backend() const;  ///< The backend in use; never `Auto`.
  [[nodiscard]] int threads() const;      ///< The number of CPU threads that it may use.
  [[nodiscard]] Statistics statistics() const;

  /// Registers `source` to `target` in one call: prepares both clouds, builds the map, and solves.
  /// `guess` is the initial `T_target_source`. It must be finite, and rigid to within 0.001. With
  /// no resolution given, it finds the pose at `suggest_resolution`'s, and may finish at a finer
  /// one.
  Result align(const PointView& target, const PointView& source,
               const Pose& guess = Pose::Identity(), const Options& options = {});

  /// Filters and downsamples the points into a copy in the backend's memory.
  PreparedCloud prepare(const PointView& points, const CloudOptions& options = {});

  /// Returns `cloud` with the caller's covariances (one per point), which are not regularised.
  PreparedCloud with_covariances(const PreparedCloud& cloud,
                                 const std::vector<Eigen::Matrix3d>& covariances);

  /// Voxelises `cloud`, using `options.map` and `options.method`, which must be a voxel method.
  /// With no resolution given, it takes one that suits `cloud`, or 1 m if that is empty.
  VoxelMap build_map(const PreparedCloud& cloud, const Options& options = {});

  /// Registers to a map, using `options.solver`. `options.method` must be the map's method.
  Result align(const VoxelMap& target, const PreparedCloud& source,
               const Pose& guess = Pose::Identity(), const Options& options = {});

  /// Registers two prepared clouds with any method, ignoring `options.cloud`. A voxel method
  /// rebuilds the target's map on each call.
  Result align(const PreparedCloud& target, const PreparedCloud& source,
               const Pose& guess = Pose::Identity(), const Options& options = {});

  /// Registers from all the guesses in parallel. The results are sorted with the converged ones
  /// first, and then by how much of the source fits, as `search` ranks its poses.
  std::vector<Candidate> align_batch(const VoxelMap& target, const PreparedCloud& source,
                                     const std::vector<Pose>& guesses, const Options& options = {});

  /// Registers each pair as `align` does, side by side, and returns the results in the same order.
  /// With no resolution given, each pair takes its own, and they run one by one.
  /// Views are prepared with `options.cloud`, and pairs may share their clouds and maps. A list
  /// that does not fit in memory runs in parts. Bad options throw, but a pair that is invalid or
  /// too large only gets `Status::Failed`.
  std::vector<Result> align_pairs(const std::vector<CloudPair>& pairs, const Options& options = {});

  /// Recovers the pose from a poor guess. It registers coarse to fine, using `options.solver`, from
  /// a fixed grid of starting poses that covers the region `options.search` around the guess.
  Result search(const VoxelMap& target, const PreparedCloud& source, const Pose& guess,
                const Options& options = {});

  /// Registers with no guess. It finds any rotation and translation, or with
  /// `options.search.upright` any heading and translation. The check is stricter than `align`'s,
  /// and two poses that fit about equally well give `Status::Ambiguous`. Locks and a prior are
  /// refused.
  ///
  /// Each overload uses `options` as its `align` does. What is derived from a map or a prepared
  /// target stays with it, so that later calls are faster.
  Result align_global(const PointView& target, const PointView& source,
                      const Options& options = {});
  Result align_global(const VoxelMap& target, const PreparedCloud& source,
                      const Options& options = {});
  Result align_global(const PreparedCloud& target, const PreparedCloud& source,
                      const Options& options = {});

  /// Gives a pose from elsewhere the verdict that `align` gives its own, without moving it. The
  /// result is converged if the pose passes. Each overload uses `options` as its `align` does.
  Result assess(const PointView& target, const PointView& source, const Pose& T_target_source,
                const Options& options = {});
  Result assess(const VoxelMap& target, const PreparedCloud& source, const Pose& T_target_source,
                const Options& options = {});
  Result assess(const PreparedCloud& target, const PreparedCloud& source,
                const Pose& T_target_source, const Options& options = {});

  /// Returns a voxel size that suits the extent, spacing and noise of both clouds, in their unit
  /// of length. Downsampling to a quarter of it then suits the voxel methods.
  double suggest_resolution(const PreparedCloud& target, const PreparedCloud& source);

  // The calls that edit a map leave it unchanged if memory runs out or an argument is invalid.

  /// Adds a cloud's points to the map. The result does not depend on the order of insertions.
  void insert(VoxelMap& map, const PreparedCloud& cloud,
              const Pose& T_map_cloud = Pose::Identity());
  /// Like `insert`, but under a new name, so that `remove_tile` can subtract the points exactly.
  void add_tile(VoxelMap& map, const std::string& name, const PreparedCloud& cloud,
                const Pose& T_map_cloud = Pose::Identity());
  void remove_tile(VoxelMap& map, const std::string& name);
  /// Drops voxels centred over `radius` metres from `center` (map frame), in the tiles too.
  void crop(VoxelMap& map, const Eigen::Vector3d& center, double radius);

  /// Saves the map with its options and tiles, in a format that both backends read. A failure
  /// throws `FileError` and leaves any existing file intact.
  void save_map(const VoxelMap& map, const std::filesystem::path& path);
  /// Reads a file that `save_map` wrote. Throws `FileError` if it is missing or damaged.
  VoxelMap load_map(const std::filesystem::path& path);
  /// Returns the bytes that `save_map` would write, for sending or storing elsewhere.
  std::string map_to_bytes(const VoxelMap& map);
  /// Reverses `map_to_bytes`. Throws `InvalidArgument` if the bytes are damaged or are not a map.
  VoxelMap map_from_bytes(std::string_view bytes);

  /// Linearises the cost at `T_target_source`, for the caller's own optimiser or filter. It uses
  /// `options` as the matching `align` does, but ignores the prior and the locks.
  Linearization linearize(const VoxelMap& target, const PreparedCloud& source,
                          const Pose& T_target_source, const Options& options = {});
  Linearization linearize(const PreparedCloud& target, const PreparedCloud& source,
                          const Pose& T_target_source, const Options& options = {});
  /// The same for each pair, which it takes as `align_pairs` does.
  std::vector<Linearization> linearize_pairs(const std::vector<CloudPair>& pairs,
                                             const Options& options = {});

  /// Finds the exact `k` nearest points of `cloud` to each query, with no distance limit. For float
  /// input the distances are bit-identical to PCL's. A non-finite query has no neighbours.
  NearestPoints nearest(const PreparedCloud& cloud, const PointView& queries, int k = 1);

  /// Returns the mean squared distance (square metres) from each transformed source point to its
  /// nearest target point, over the pairs within `max_distance` metres; infinity if there are none.
  double fitness(const PreparedCloud& target, const PreparedCloud& source,
                 const Pose& T_target_source,
                 double max_distance = std::numeric_limits<double>::infinity());

  // A filter's result stays in the backend's memory, ready for the next filter or for registration.
  // It keeps the point order, input indices, attributes and `CloudOptions`. If `surface` is given,
  // neighbours are searched in it instead; for outlier removal it should include `cloud`'s points.

  /// Downsamples to one centroid per occupied cell, ordered by each cell's first point. Attributes
  /// are averaged; normals and covariances are dropped. Float input is binned exactly as in PCL.
  PreparedCloud voxel_grid(const PreparedCloud& cloud, const VoxelGridOptions& options = {});
  PreparedCloud remove_radius_outliers(const PreparedCloud& cloud,
                                       const RadiusOutlierOptions& options = {},
                                       const PreparedCloud* surface = nullptr);
  PreparedCloud remove_statistical_outliers(const PreparedCloud& cloud,
                                            const StatisticalOutlierOptions& options = {},
                                            const PreparedCloud* surface = nullptr);
  /// Returns `cloud` with normals. Registration then takes covariances from the same neighbours.
  PreparedCloud estimate_normals(const PreparedCloud& cloud, const NormalOptions& options = {},
                                 const PreparedCloud* surface = nullptr);
  /// Keeps the points that `cluster` would assign to a cluster.
  PreparedCloud keep_clusters(const PreparedCloud& cloud, const ClusterOptions& options = {});

  /// Labels each point by Euclidean clustering. For float input the clusters are exactly PCL's.
  Clusters cluster(const PreparedCloud& cloud, const ClusterOptions& options = {});
  /// Clusters a view, with a label for each of its `count` points: -1 if the point is non-finite or
  /// not selected. A point that is selected twice counts twice in its cluster's size.
  Clusters cluster(const PointView& points, const ClusterOptions& options = {});

  /// Downloads a cloud's points, in the caller's frame and in input order.
  std::vector<Eigen::Vector3d> points(const PreparedCloud& cloud);
  /// Downloads each point's index in the input; after downsampling, that of its cell's first point.
  std::vector<std::int32_t> input_indices(const PreparedCloud& cloud);
  /// Downloads `PreparedCloud::attribute_count` values for each point.
  std::vector<float> attributes(const PreparedCloud& cloud);
  /// Downloads each point's normal. The cloud must have come through `estimate_normals`.
  std::vector<Normal> normals(const PreparedCloud& cloud);
  /// Downloads each point's regularised covariance.
  std::vector<Eigen::Matrix3d> covariances(const PreparedCloud& cloud);
  /// Downloads a map's voxels, sorted by cell.
  std::vector<Voxel> voxels(const VoxelMap& map);

 private:
  friend struct detail::ContextAccess;
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

/// An upper estimate of the backend memory, in bytes, that `Context::align` needs for two views of
/// these sizes, with `voxels` occupied voxels or downsampling cells in all. Without `voxels` it
/// assumes the worst: one for each point.
VOXREG_API std::size_t estimate_memory(std::size_t target_points, std::size_t source_points,
                                       std::optional<std::size_t> voxels = std::nullopt);

}  // namespace voxreg
