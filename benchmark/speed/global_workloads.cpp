#include "global_workloads.hpp"

#include <algorithm>
#include <utility>

#include "sim/random.hpp"

namespace voxreg::bench {
namespace {

constexpr int kFramesApart = 5;
constexpr int kTurns = 8;
constexpr cli::PoseError kMapBound{0.6, 3.0};

Scan transformed(Scan scan, const Eigen::Matrix3f& linear) {
  Eigen::Map<Eigen::Matrix4Xf> points(scan.floats.data(), 4,
                                      static_cast<Eigen::Index>(scan.size()));
  points.topRows<3>() = linear * points.topRows<3>();
  return scan;
}

/// Sources, and the right pose of each.
struct Queries {
  std::vector<Scan> scans;
  std::vector<Pose> T_target_source;

  void add_turned(const Scan& scan, const Pose& T_target_scan, bool upright) {
    sim::Random random(1, sim::Random::Stream::Guess, static_cast<int>(scans.size()));
    Eigen::Vector3d axis = Eigen::Vector3d::UnitZ();
    for (int i = 0; i < 3 && !upright; ++i) axis[i] = random.uniform(-1.0, 1.0);
    const Eigen::AngleAxisd turn(random.uniform(-180.0, 180.0) * kDegree, axis.normalized());
    scans.push_back(transformed(scan, turn.matrix().cast<float>()));
    T_target_source.push_back(T_target_scan * turn.inverse());
  }
};

JobMaker between_scans(const WorkloadInputs& inputs, bool upright) {
  Drive drive = inputs.scans.drive(kFirstFrame + kFramesApart);
  Pose T_first_last = Pose::Identity();
  for (const Pose& step : drive.T_previous_current) T_first_last = T_first_last * step;
  Queries queries;
  for (int turn = 0; turn < kTurns; ++turn)
    queries.add_turned(drive.scans.back(), T_first_last, upright);
  return [target = std::move(drive.scans.front()), queries = std::move(queries), upright](
             Context& context, Options options) {
    options.cloud.downsample = kOdometryDownsample;
    options.search.upright = upright;
    Job job;
    job.expected = queries.T_target_source;
    job.bound = kSearchBound;
    job.points = target.size() + queries.scans[0].size();
    job.run = [&context, &target, &queries, options](std::size_t step) {
      return context.align_global(target.view(), queries.scans[step].view(), options);
    };
    return job;
  };
}

/// The map of the even scans, and beside it `copies` - 1 mirror images, which no rigid pose fits.
VoxelMap map_of(Context& context, const Survey& survey, const Options& options, int copies) {
  constexpr double kCopiesApart = 1000.0;
  VoxelMap map = context.build_map({}, options);
  for (std::size_t i = 0; i < survey.scans.size(); i += 2) {
    const Scan& scan = survey.scans[i];
    context.insert(map, context.prepare(scan.view(), options.cloud), survey.T_map_scan[i]);
    if (copies == 1) continue;
    const Eigen::Matrix3d mirror = Eigen::Vector3d(1, -1, 1).asDiagonal();
    const PreparedCloud image =
        context.prepare(transformed(scan, mirror.cast<float>()).view(), options.cloud);
    Pose T_map_image = Pose::Identity();
    T_map_image.linear() = mirror * survey.T_map_scan[i].linear() * mirror;
    T_map_image.translation() = mirror * survey.T_map_scan[i].translation();
    for (int copy = 1; copy < copies; ++copy) {
      const Pose place = Eigen::Translation3d(0, copy * kCopiesApart, 0) *
                         Eigen::AngleAxisd(copy * 0.1, Eigen::Vector3d::UnitZ());
      context.insert(map, image, place * T_map_image);
    }
  }
  return map;
}

JobMaker in_map(const WorkloadInputs& inputs, std::size_t most_queries, int copies) {
  Survey survey = inputs.scans.survey();
  const std::size_t odd = survey.scans.size() / 2;
  const std::size_t count = std::min(odd, most_queries);
  Queries queries;
  for (std::size_t query = 0; query < count; ++query) {
    const std::size_t i = 2 * (query * odd / count) + 1;
    queries.add_turned(survey.scans[i], survey.T_map_scan[i], true);
  }
  return [survey = std::move(survey), queries = std::move(queries), copies](Context& context,
                                                                            Options options) {
    options.cloud.downsample = kOdometryDownsample;
    options.search.upright = true;
    Job job;
    job.expected = queries.T_target_source;
    job.bound = kMapBound;
    job.allowed_misses = 0.05;
    job.points = queries.scans[0].size();
    job.run = [&context, &queries, options,
               map = map_of(context, survey, options, copies)](std::size_t step) {
      const PreparedCloud source = context.prepare(queries.scans[step].view(), options.cloud);
      return context.align_global(map, source, options);
    };
    return job;
  };
}

}  // namespace

JobMaker global_upright(const WorkloadInputs& inputs) {
  return between_scans(inputs, true);
}

JobMaker global_any(const WorkloadInputs& inputs) {
  return between_scans(inputs, false);
}

JobMaker global_map(const WorkloadInputs& inputs) {
  return in_map(inputs, SIZE_MAX, 1);
}

JobMaker global_map_1x(const WorkloadInputs& inputs) {
  return in_map(inputs, 20, 1);
}

JobMaker global_map_10x(const WorkloadInputs& inputs) {
  return in_map(inputs, 20, 10);
}

}  // namespace voxreg::bench
