#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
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

  /// Aligns from each guess, all at once. Converged results come first, then those with more points
  /// that fit.
  std::vector<Candidate> align_batch(const VoxelMap& target, const PreparedCloud& source,
                                     const std::vector<Pose>& guesses, const Options& options = {});

  /// Looks for the pose in the region `options.search` around a poor guess, coarse to fine, from a
  /// fixed grid of starts. Also reads `options.solver`.
  Result search(const VoxelMap& target, const PreparedCloud& source, const Pose& guess,
                const Options& options = {});

  // A call that changes a map leaves it as it was if memory runs out or an argument is refused.

  /// Adds a cloud's points to the map's sums. The order of insertions does not matter.
  void insert(VoxelMap& map, const PreparedCloud& cloud,
              const Pose& T_map_cloud = Pose::Identity());
  /// As `insert`, but under a new name by which the points can be taken out again, exactly.
  void add_tile(VoxelMap& map, const std::string& name, const PreparedCloud& cloud,
                const Pose& T_map_cloud = Pose::Identity());
  void remove_tile(VoxelMap& map, const std::string& name);
  /// Drops the voxels whose middle is more than `radius` metres from `center`, from tiles too.
  void crop(VoxelMap& map, const Eigen::Vector3d& center, double radius);

  /// Writes the map with its options and tiles. A failure throws `FileError`, and leaves an old
  /// file whole. Either backend reads what either wrote.
  void save_map(const VoxelMap& map, const std::filesystem::path& path);
  /// Reads a file that `save_map` wrote. Throws `FileError` if it is missing or damaged.
  VoxelMap load_map(const std::filesystem::path& path);
  /// The bytes that `save_map` would write, for a message or a database.
  std::string map_to_bytes(const VoxelMap& map);
  /// Reads such bytes. Throws `InvalidArgument` if they are damaged or are not a map.
  VoxelMap map_from_bytes(std::string_view bytes);

  /// One linearisation at `T_target_source`, for the caller's own optimiser or filter. Reads
  /// `options` as the matching `align` does, but leaves out the prior and the locks.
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

  // A filter's result stays in the backend's memory, for the next filter or for registration. It
  // keeps its points' order, input indices and attributes, and the cloud's `CloudOptions`. With a
  // `surface`, neighbours are taken from that cloud, which for outliers should include this one.

  /// One centroid for each occupied cell, with the means of its attributes, in the order of the
  /// cells' first points. Float input is binned as PCL bins it. Normals and covariances are
  /// dropped.
  PreparedCloud voxel_grid(const PreparedCloud& cloud, const VoxelGridOptions& options = {});
  PreparedCloud remove_radius_outliers(const PreparedCloud& cloud,
                                       const RadiusOutlierOptions& options = {},
                                       const PreparedCloud* surface = nullptr);
  PreparedCloud remove_statistical_outliers(const PreparedCloud& cloud,
                                            const StatisticalOutlierOptions& options = {},
                                            const PreparedCloud* surface = nullptr);
  /// The same points with normals. Registration takes its covariances from the same neighbours.
  PreparedCloud estimate_normals(const PreparedCloud& cloud, const NormalOptions& options = {},
                                 const PreparedCloud* surface = nullptr);
  /// The points that `cluster` would give a label.
  PreparedCloud keep_clusters(const PreparedCloud& cloud, const ClusterOptions& options = {});

  /// Euclidean clustering, with a label for each point of `cloud`. For float input the partition is
  /// exactly PCL's.
  Clusters cluster(const PreparedCloud& cloud, const ClusterOptions& options = {});
  /// With a label for each of the view's `count` points: -1 if it is not finite or not selected.
  /// A point that is selected twice counts twice in its cluster's size.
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
