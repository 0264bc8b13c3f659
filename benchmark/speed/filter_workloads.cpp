#include "filter_workloads.hpp"

#include <utility>

namespace voxreg::bench {
namespace {

/// `work(context, scan)` is timed, from pageable memory to its output in host memory.
template <typename Work, typename Convert>
JobMaker on_raw_scan(const WorkloadInputs& inputs, Work work, Convert to_answer) {
  return [scan = raw_scan(inputs.scans), work, to_answer](Context& context, const Options&) {
    return answering_job(
        scan.size(), [&context, &scan, work] { return work(context, scan); }, to_answer);
  };
}

/// Sets the options explicitly, so that new library defaults cannot change what is measured.
PreparedCloud upload(Context& context, const PointView& points) {
  CloudOptions options;
  options.downsample = 0.0;
  options.min_range = 0.0;
  return context.prepare(points, options);
}

Answer as_kept(const std::vector<std::int32_t>& indices) {
  return KeptPoints{indices};
}

}  // namespace

Scan raw_scan(Inputs& inputs) {
  const Drive drive = inputs.drive(kFirstFrame);
  const std::vector<float>& values = drive.scans.front().floats;
  Scan scan;
  for (std::size_t at = 0; at < values.size(); at += 4) {
    const float* point = &values[at];
    if (Eigen::Vector4f(point).allFinite()) scan.floats.insert(scan.floats.end(), point, point + 4);
  }
  if (scan.size() <= kFilterNeighbors) throw std::invalid_argument("the scan has too few points");
  return scan;
}

JobMaker cluster(const WorkloadInputs& inputs) {
  return on_raw_scan(
      inputs,
      [](Context& context, const Scan& scan) {
        return context.cluster(scan.view(), {kClusterTolerance});
      },
      [](const Clusters& clusters) { return Partition{clusters.labels}; });
}

JobMaker voxel_grid(const WorkloadInputs& inputs) {
  struct Output {
    std::vector<Eigen::Vector3d> points;
    std::vector<float> intensities;
  };
  return on_raw_scan(
      inputs,
      [](Context& context, const Scan& scan) {
        PointView points = scan.view();
        points.attributes = &scan.floats[3];
        points.attribute_count = 1;
        points.attribute_stride = points.point_stride;
        const PreparedCloud cells =
            context.voxel_grid(upload(context, points), {Eigen::Vector3d::Constant(kLeafSize), 1});
        return Output{context.points(cells), context.attributes(cells)};
      },
      [](const Output& output) {
        Centroids centroids;
        for (std::size_t i = 0; i < output.points.size(); ++i) {
          const Eigen::Vector3d& point = output.points[i];
          centroids.cells.emplace_back(point.x(), point.y(), point.z(), output.intensities.at(i));
        }
        return centroids;
      });
}

JobMaker radius_outliers(const WorkloadInputs& inputs) {
  return on_raw_scan(
      inputs,
      [](Context& context, const Scan& scan) {
        return context.input_indices(context.remove_radius_outliers(
            upload(context, scan.view()), {kOutlierRadius, kFilterNeighbors}));
      },
      as_kept);
}

JobMaker statistical_outliers(const WorkloadInputs& inputs) {
  return on_raw_scan(
      inputs,
      [](Context& context, const Scan& scan) {
        return context.input_indices(context.remove_statistical_outliers(
            upload(context, scan.view()), {kFilterNeighbors, kOutlierDeviations}));
      },
      as_kept);
}

JobMaker normals(const WorkloadInputs& inputs) {
  return on_raw_scan(
      inputs,
      [](Context& context, const Scan& scan) {
        return context.normals(
            context.estimate_normals(upload(context, scan.view()), {kFilterNeighbors}));
      },
      [](const std::vector<Normal>& found) {
        Directions directions;
        for (const Normal& normal : found) directions.normals.push_back(normal.direction);
        return directions;
      });
}

}  // namespace voxreg::bench
