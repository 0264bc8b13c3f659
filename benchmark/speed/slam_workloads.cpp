#include "slam_workloads.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include <voxreg/odometry.hpp>
#include <voxreg/pinned_allocator.hpp>

#include "sim/random.hpp"
#include "swept_drive.hpp"

namespace voxreg::bench {
namespace {

/// The first scan makes the map, and the second is found by a search.
constexpr std::size_t kStartingScans = 2;
constexpr std::size_t kBatchPoints = 10000;
constexpr int kBatchGuesses = 1000;

using Feed = std::function<Result(Odometry&, std::size_t frame)>;

/// Drives the same frames again and again.
struct Laps {
  Feed feed;
  OdometryOptions options;
  ContextOptions context;
  std::unique_ptr<Odometry> odometry;
  Pose T_map_previous = Pose::Identity();

  void restart() {
    auto fresh = std::make_unique<Odometry>(options, context);
    // Reuse the context between laps, so that its memory pool is as warm as on a long drive.
    if (odometry) std::swap(fresh->context(), odometry->context());
    odometry = std::move(fresh);
    for (std::size_t i = 0; i < kStartingScans; ++i) add(i);
  }

  /// The result's pose is the motion since the last scan.
  Result add(std::size_t frame) {
    Result result = feed(*odometry, frame);
    const Pose T_map_sensor = result.T_target_source;
    result.T_target_source = T_map_previous.inverse() * T_map_sensor;
    T_map_previous = T_map_sensor;
    return result;
  }
};

/// `feed` must keep `drive` alive.
JobMaker laps_of(const Drive& drive, Feed feed) {
  return [&drive, feed = std::move(feed)](Context&, const Options& options) {
    const auto laps = std::make_shared<Laps>();
    laps->feed = feed;
    laps->options.registration.solver.reduction = options.solver.reduction;
    Job job;
    job.expected.assign(drive.T_previous_current.begin() + (kStartingScans - 1),
                        drive.T_previous_current.end());
    job.bound = kDriveBound;
    job.points = drive.scans[kStartingScans].size();
    job.own_context = {[laps](const ContextOptions& context) { laps->context = context; },
                       [laps] { return laps->odometry->context().statistics(); }};
    job.start_lap = [laps] { laps->restart(); };
    job.run = [laps](std::size_t step) { return laps->add(kStartingScans + step); };
    return job;
  };
}

JobMaker at_10_hz(JobMaker unpaced) {
  return [unpaced = std::move(unpaced)](Context& context, const Options& options) {
    Job job = unpaced(context, options);
    job.period = std::chrono::milliseconds(100);
    return job;
  };
}

/// `count` points at even steps through the scan, or all of a smaller one.
Scan evenly_thinned(const Scan& scan, std::size_t count) {
  count = std::min(count, scan.size());
  Scan thinned;
  for (std::size_t i = 0; i < count; ++i) {
    const float* point = &scan.floats[4 * (i * scan.size() / count)];
    thinned.floats.insert(thinned.floats.end(), point, point + 4);
  }
  return thinned;
}

Eigen::Vector3d in_unit_ball(sim::Random& random) {
  Eigen::Vector3d point;
  do {
    for (int axis = 0; axis < 3; ++axis) point[axis] = random.uniform(-1.0, 1.0);
  } while (point.norm() > 1.0);
  return point;
}

/// The guesses rotate about the scan's centroid, since its frame's origin may be far away.
std::vector<Pose> guesses_around(const ScanPair& pair) {
  const Eigen::Map<const Eigen::Matrix4Xf> points(pair.source.floats.data(), 4,
                                                  static_cast<Eigen::Index>(pair.source.size()));
  const Eigen::Vector3d centroid = points.topRows<3>().cast<double>().rowwise().mean();
  std::vector<Pose> guesses;
  for (int i = 0; i < kBatchGuesses; ++i) {
    sim::Random random(1, sim::Random::Stream::Guess, i);
    const Eigen::Vector3d turn = 5.0 * kDegree * in_unit_ball(random);
    Pose error = Pose::Identity();
    error.linear() = Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix();
    error.translation() = centroid - error.linear() * centroid + in_unit_ball(random);
    guesses.push_back(pair.T_target_source * error);
  }
  return guesses;
}

}  // namespace

JobMaker scan_to_map(const WorkloadInputs& inputs) {
  const auto drive = std::make_shared<const Drive>(inputs.scans.drive(kLastFrame));
  return laps_of(*drive, [drive](Odometry& odometry, std::size_t frame) {
    return odometry.add(drive->scans[frame].view());
  });
}

JobMaker scan_to_map_imu(const WorkloadInputs& inputs) {
  const auto swept = std::make_shared<const SweptDrive>(inputs.scans.drive(kLastFrame));
  return laps_of(swept->drive(), [swept](Odometry& odometry, std::size_t frame) {
    return swept->add_to(odometry, frame);
  });
}

JobMaker scan_to_map_10hz(const WorkloadInputs& inputs) {
  return at_10_hz(scan_to_map(inputs));
}

JobMaker scan_to_map_10hz_pinned(const WorkloadInputs& inputs) {
  const auto drive = std::make_shared<const Drive>(inputs.scans.drive(kLastFrame));
  const auto pinned = std::make_shared<std::vector<std::vector<float, PinnedAllocator<float>>>>();
  for (const Scan& scan : drive->scans)
    pinned->emplace_back(scan.floats.begin(), scan.floats.end());
  return at_10_hz(laps_of(*drive, [drive, pinned](Odometry& odometry, std::size_t frame) {
    return odometry.add(view((*pinned)[frame].data(), drive->scans[frame].size(), 4));
  }));
}

JobMaker retry(const WorkloadInputs& inputs) {
  Drive frames = inputs.scans.drive(kFirstFrame + 1);
  // Only the wide view of KITTI's highway leads back from so far.
  const bool is_highway = !inputs.scans.simulated() && frames.scans[0].size() > 100'000;
  const Pose guess = Eigen::Translation3d(Eigen::Vector3d(12, 16, 0) / (is_highway ? 1 : 4)) *
                     Eigen::AngleAxisd(31 * kDegree, Eigen::Vector3d::UnitZ());
  return [drive = std::move(frames), guess](Context& context, Options options) {
    options.cloud.downsample = kOdometryDownsample;
    Job job;
    job.expected = drive.T_previous_current;
    job.bound = kDriveBound;
    job.points = drive.scans[0].size() + drive.scans[1].size();
    job.run = [&context, &drive, guess, options](std::size_t) {
      return context.align(drive.scans[0].view(), drive.scans[1].view(), guess, options);
    };
    return job;
  };
}

JobMaker search(const WorkloadInputs& inputs) {
  return [cases = inputs.scans.poor_guesses()](Context& context, Options options) {
    options.cloud.downsample = 0.5;
    options.search.translation = 10.0;
    options.search.yaw = 50.0 * kDegree;
    Job job;
    job.expected.clear();
    job.bound = kSearchBound;
    job.points = cases.front().source->size();
    std::vector<VoxelMap> maps;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      job.expected.push_back(cases[i].T_target_source);
      if (i > 0 && cases[i].target == cases[i - 1].target) {
        maps.push_back(maps.back());
      } else {
        const PreparedCloud target = context.prepare(cases[i].target->view(), options.cloud);
        maps.push_back(context.build_map(target, options));
      }
    }
    job.run = [&context, &cases, maps, options](std::size_t step) {
      const PreparedCloud source = context.prepare(cases[step].source->view(), options.cloud);
      return context.search(maps[step], source, cases[step].guess, options);
    };
    return job;
  };
}

JobMaker batch(const WorkloadInputs& inputs) {
  ScanPair scans = inputs.scans.map_pair();
  scans.source = evenly_thinned(scans.source, kBatchPoints);
  return [pair = std::move(scans)](Context& context, const Options& options) {
    const VoxelMap map =
        context.build_map(context.prepare(pair.target.view(), options.cloud), options);
    Job job;
    job.expected = {pair.T_target_source};
    job.bound = pair.bound;
    job.points = pair.source.size();
    job.run = [&context, &pair, options, map, guesses = guesses_around(pair)](std::size_t) {
      const PreparedCloud source = context.prepare(pair.source.view(), options.cloud);
      return context.align_batch(map, source, guesses, options).front().result;
    };
    return job;
  };
}

}  // namespace voxreg::bench
