#include "workloads.hpp"

#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "device_scan.hpp"
#include "filter_workloads.hpp"
#include "global_workloads.hpp"
#include "large_clouds.hpp"
#include "many_scan_workloads.hpp"
#include "pcl_adapter.hpp"
#include "slam_workloads.hpp"

namespace voxreg::bench {
namespace {

Job job_on(const ScanPair& pair) {
  Job job;
  job.expected = {pair.T_target_source};
  job.bound = pair.bound;
  job.points = pair.target.size() + pair.source.size();
  return job;
}

/// From two clouds in host memory to the pose.
JobMaker whole_alignment(ScanPair scans, Method method = Method::Vgicp,
                         Neighbors neighbors = Neighbors::Direct1) {
  return [pair = std::move(scans), method, neighbors](Context& context, Options options) {
    options.method = method;
    options.solver.neighbors = neighbors;
    Job job = job_on(pair);
    job.run = [&context, &pair, options](std::size_t) {
      return context.align(pair.target.view(), pair.source.view(), Pose::Identity(), options);
    };
    return job;
  };
}

Job odometry_job(Context& context, Options options, const Drive& drive,
                 const std::vector<PointView>& scans) {
  struct State {
    PreparedCloud previous;
    Pose motion = Pose::Identity();
  };
  const auto state = std::make_shared<State>();
  options.cloud.downsample = kOdometryDownsample;

  Job job;
  job.expected = drive.T_previous_current;
  job.bound = kDriveBound;
  job.points = scans[1].count;
  job.start_lap = [&context, options, state, first = scans.front()] {
    *state = {};
    state->previous = context.prepare(first, options.cloud);
    // Covariances are computed on first use. Those of the first scan belong to no timed frame.
    context.build_map(state->previous, options);
  };
  job.run = [&context, options, state, scans](std::size_t step) {
    PreparedCloud current = context.prepare(scans[step + 1], options.cloud);
    Result result = context.align(state->previous, current, state->motion, options);
    state->previous = std::move(current);
    state->motion = result.T_target_source;
    return result;
  };
  return job;
}

JobMaker pair(const WorkloadInputs& inputs) {
  return whole_alignment(inputs.scans.small_pair());
}

JobMaker pair_ndt(const WorkloadInputs& inputs) {
  return whole_alignment(inputs.scans.small_pair(), Method::NdtD2d, Neighbors::Direct7);
}

JobMaker pair_direct7(const WorkloadInputs& inputs) {
  return whole_alignment(inputs.scans.small_pair(), Method::Vgicp, Neighbors::Direct7);
}

JobMaker pair_direct27(const WorkloadInputs& inputs) {
  return whole_alignment(inputs.scans.small_pair(), Method::Vgicp, Neighbors::Direct27);
}

JobMaker dense(const WorkloadInputs& inputs) {
  const Drive drive = inputs.scans.drive(kFirstFrame + 1);
  return whole_alignment(
      {drive.scans[0], drive.scans[1], drive.T_previous_current[0], kDriveBound});
}

JobMaker odometry(const WorkloadInputs& inputs) {
  return [drive = inputs.scans.drive(kLastFrame)](Context& context, const Options& options) {
    std::vector<PointView> views;
    views.reserve(drive.scans.size());
    for (const Scan& scan : drive.scans) views.push_back(scan.view());
    return odometry_job(context, options, drive, views);
  };
}

#if VOXREG_BENCHMARK_CUDA
JobMaker odometry_device(const WorkloadInputs& inputs) {
  Drive drive = inputs.scans.drive(kLastFrame);
  std::vector<DeviceScan> scans(drive.scans.begin(), drive.scans.end());
  return [drive = std::move(drive), scans](Context& context, const Options& options) {
    std::vector<PointView> views;
    views.reserve(scans.size());
    for (const DeviceScan& scan : scans) views.push_back(scan.view());
    return odometry_job(context, options, drive, views);
  };
}
#endif

JobMaker map_build(const WorkloadInputs& inputs) {
  return whole_alignment(inputs.scans.map_pair());
}

JobMaker localize(const WorkloadInputs& inputs) {
  return [pair = inputs.scans.map_pair()](Context& context, const Options& options) {
    const VoxelMap map =
        context.build_map(context.prepare(pair.target.view(), options.cloud), options);
    Job job = job_on(pair);
    job.points = pair.source.size();
    job.run = [&context, &pair, options, map](std::size_t) {
      const PreparedCloud source = context.prepare(pair.source.view(), options.cloud);
      return context.align(map, source, Pose::Identity(), options);
    };
    return job;
  };
}

template <std::size_t Factor>
JobMaker scaling(const WorkloadInputs& inputs) {
  ScanPair pair = inputs.scans.map_pair();
  // Every size is made of the same piece of the map, so that only the size differs.
  pair.target = tiled(cropped(pair.target, inputs.scaling_points), Factor * inputs.scaling_points);
  return whole_alignment(std::move(pair));
}

JobMaker scaling_sparse(const WorkloadInputs& inputs) {
  return [cloud = one_point_per_voxel(inputs.scaling_points, workload_options().map.resolution)](
             Context& context, const Options& options) {
    Job job;
    job.points = cloud.size();
    job.run = [&context, &cloud, options](std::size_t) {
      const VoxelMap map = context.build_map(context.prepare(cloud.view(), options.cloud), options);
      if (map.size() != cloud.size()) throw std::logic_error("the map lacks a voxel per point");
      return std::optional<Result>();
    };
    return job;
  };
}

enum class Shape { Ordinary, Equal, Line, Outlier, Clump };

/// An ordinary cloud, or as many points in a shape that is hard on an index.
Scan shaped_cloud(const WorkloadInputs& inputs, Shape shape) {
  const std::size_t count = inputs.scaling_points;
  Scan cloud = tiled(cropped(inputs.scans.map_pair().target, count), count);
  std::minstd_rand random;  // The standard fixes its sequence.
  const auto inside = [&] { return static_cast<float>(random() % 2000) / 1000; };
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    Eigen::Map<Eigen::Vector3f> point(&cloud.floats[4 * i]);
    // The line's points are shuffled, so that the index has to sort them.
    const float along = 1e-4F * static_cast<float>(i * 7919 % cloud.size());
    if (shape == Shape::Equal) point << 1, 2, 3;
    if (shape == Shape::Line) point << along, 0.5F * along, 0;
    if (shape == Shape::Outlier && i == 0) point << 1e7F, 0, 0;
    if (shape == Shape::Clump && i % 3 == 0) point << 1e4F + inside(), inside(), inside();
  }
  return cloud;
}

template <Shape Chosen>
JobMaker shaped(const WorkloadInputs& inputs) {
  return [cloud = shaped_cloud(inputs, Chosen)](Context& context, const Options& options) {
    Job job;
    job.points = cloud.size();
    job.run = [&context, &cloud, options](std::size_t) {
      const VoxelMap map = context.build_map(context.prepare(cloud.view(), options.cloud), options);
      if (map.counts().used + 1 < cloud.size()) throw std::logic_error("the map lacks points");
      return std::optional<Result>();
    };
    return job;
  };
}

template <Shape Chosen>
JobMaker clustered(const WorkloadInputs& inputs) {
  return [cloud = shaped_cloud(inputs, Chosen)](Context& context, const Options&) {
    Job job;
    job.points = cloud.size();
    job.run = [&context, &cloud](std::size_t) {
      const Clusters clusters = context.cluster(cloud.view(), {kClusterTolerance});
      const std::vector<std::size_t>& sizes = clusters.sizes;
      if (std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}) != cloud.size() ||
          ((Chosen == Shape::Equal || Chosen == Shape::Line) && sizes.size() != 1) ||
          (Chosen == Shape::Outlier && sizes.at(clusters.labels[0]) != 1) ||
          (Chosen == Shape::Clump && sizes.at(clusters.labels[0]) != (cloud.size() + 2) / 3)) {
        throw std::logic_error("the clusters are wrong");
      }
      return std::optional<Result>();
    };
    return job;
  };
}

Workload without_reduction(Workload workload) {
  workload.has_reduction = false;
  return workload;
}

}  // namespace

Options workload_options() {
  // Set explicitly, so that a new default in the library cannot change what is measured.
  Options options;
  options.method = Method::Vgicp;
  options.cloud.downsample = 0.0;
  options.cloud.covariance_neighbors = 20;
  options.cloud.min_range = 0.0;
  options.cloud.eigenvalue_floor = options.map.eigenvalue_floor = 1e-3;
  options.map.resolution = 1.0;
  options.solver.radius = 1.0;
  options.solver.max_correspondence_distance = std::numeric_limits<double>::infinity();
  options.solver.neighbors = Neighbors::Direct1;
  options.solver.translation_tolerance = 5e-4;
  options.solver.rotation_tolerance = 2e-3;
  return options;
}

const std::vector<Workload>& workloads() {
  // clang-format off
  static const std::vector<Workload> table = {
      {"pair", pair},
      {"pair-ndt", pair_ndt},
      {"dense", dense},
      {"odometry", odometry, Group::Standard, 1000},
      {"map-build", map_build},
      {"localize", localize},
      {"pair-direct7", pair_direct7},
      {"pair-direct27", pair_direct27},
      {"scan-to-map", scan_to_map, Group::Standard, 1000},
      {"scan-to-map-imu", scan_to_map_imu, Group::Standard, 1000},
      {"scan-to-map-10hz", scan_to_map_10hz},
      {"scan-to-map-10hz-pinned", scan_to_map_10hz_pinned, Group::CudaOnly},
      {"retry", retry},
      {"search", search},
      {"batch", batch},
      {"pairs", pairs},
      {"pairs-prepared", pairs_prepared},
      {"refine", refine_loop},
      without_reduction({"global-upright", global_upright}),
      without_reduction({"global", global_any}),
      without_reduction({"global-map", global_map}),
      without_reduction({"cluster", cluster}),
      without_reduction({"voxel-grid", voxel_grid}),
      without_reduction({"radius-outliers", radius_outliers}),
      without_reduction({"statistical-outliers", statistical_outliers}),
      without_reduction({"normals", normals}),
#if VOXREG_BENCHMARK_PCL
      {"pair-pcl", pair_pcl, Group::Pcl},
      {"pair-pcl-fitness", pair_pcl_fitness, Group::Pcl},
#endif
#if VOXREG_BENCHMARK_CUDA
      {"odometry-device", odometry_device, Group::CudaOnly, 1000},
#endif
      {"scaling-1x", scaling<1>, Group::Scaling},
      {"scaling-10x", scaling<10>, Group::Scaling},
      {"scaling-sparse", scaling_sparse, Group::Scaling},
      without_reduction({"global-map-1x", global_map_1x, Group::Scaling}),
      without_reduction({"global-map-10x", global_map_10x, Group::Scaling}),
      without_reduction({"refine-10x", refine_10x, Group::Scaling}),
      without_reduction({"register-10", register_10, Group::Long}),
      without_reduction({"register-100", register_100, Group::Long}),
      {"shape-ordinary", shaped<Shape::Ordinary>, Group::Scaling},
      {"shape-equal", shaped<Shape::Equal>, Group::Scaling},
      {"shape-line", shaped<Shape::Line>, Group::Scaling},
      {"shape-outlier", shaped<Shape::Outlier>, Group::Scaling},
      {"shape-clump", shaped<Shape::Clump>, Group::Scaling},
      without_reduction({"cluster-ordinary", clustered<Shape::Ordinary>, Group::Scaling}),
      without_reduction({"cluster-equal", clustered<Shape::Equal>, Group::Scaling}),
      without_reduction({"cluster-line", clustered<Shape::Line>, Group::Scaling}),
      without_reduction({"cluster-outlier", clustered<Shape::Outlier>, Group::Scaling}),
      without_reduction({"cluster-clump", clustered<Shape::Clump>, Group::Scaling}),
  };
  // clang-format on
  return table;
}

}  // namespace voxreg::bench
