#include <cmath>
#include <cstdint>
#include <optional>
#include <unordered_set>

#include "inputs.hpp"
#include "sim/random.hpp"
#include "sim/simulator.hpp"

namespace voxreg::bench {
namespace {

sim::Simulator dense_sensor() {
  sim::Settings settings;
  settings.beams = 64;
  settings.columns = 2048;
  settings.range_noise = 0.02;
  return sim::Simulator(settings);
}

Scan scan_of(const sim::Simulator& simulator, int frame) {
  Scan scan;
  for (const Eigen::Vector4f& point : simulator.scan(frame)) {
    scan.floats.insert(scan.floats.end(), point.data(), point.data() + 4);
  }
  return scan;
}

Pose motion_into(const sim::Simulator& simulator, int frame) {
  return Pose(simulator.T_world_sensor(frame - 1).inverse() * simulator.T_world_sensor(frame));
}

/// Accumulates transformed scans, keeping the first point of each cell. It avoids the library, so
/// that the inputs do not depend on the code being measured.
class ThinnedCloud {
 public:
  explicit ThinnedCloud(float cell) : cell_(cell) {}

  void add(const std::vector<Eigen::Vector4f>& points, const Eigen::Isometry3d& T_cloud_sensor) {
    const Eigen::Isometry3f T = T_cloud_sensor.cast<float>();
    for (const Eigen::Vector4f& point : points) {
      const Eigen::Vector3f moved = T * point.head<3>();
      std::uint64_t key = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const auto index = static_cast<std::int64_t>(std::floor(moved[axis] / cell_));
        key = key << 21U | (static_cast<std::uint64_t>(index) & 0x1fffffU);
      }
      if (!taken_.insert(key).second) continue;
      scan_.floats.insert(scan_.floats.end(), {moved.x(), moved.y(), moved.z(), point.w()});
    }
  }

  [[nodiscard]] const Scan& scan() const { return scan_; }

 private:
  float cell_;
  std::unordered_set<std::uint64_t> taken_;
  Scan scan_;
};

ScanPair simulate_map_pair() {
  const sim::Simulator simulator = dense_sensor();
  // Cells that give about as many points as the real map and scan have.
  ThinnedCloud map(0.075F);
  for (int frame = 0; frame <= 76; frame += 2) {
    map.add(simulator.scan(frame), simulator.T_world_sensor(frame));
  }
  ThinnedCloud scan(0.2F);
  scan.add(simulator.scan(39),
           Eigen::Isometry3d(map_displacement().inverse()) * simulator.T_world_sensor(39));
  return {map.scan(), scan.scan(), map_displacement(), kDriveBound};
}

class SimulatedInputs : public Inputs {
 public:
  [[nodiscard]] bool simulated() const override { return true; }

  ScanPair small_pair() override {
    // Like the real pair: dense scans of close surroundings, thinned. The bare rings of a sparse
    // scan move with the sensor, and pull NDT towards the identity.
    sim::Settings settings;
    settings.beams = 64;
    settings.columns = 1024;
    settings.max_range = 20.0;
    settings.step = 0.5;
    const sim::Simulator simulator(settings);
    const auto thinned = [&](int frame) {
      ThinnedCloud cloud(0.22F);
      cloud.add(simulator.scan(frame), Eigen::Isometry3d::Identity());
      return cloud.scan();
    };
    return {thinned(0), thinned(1), motion_into(simulator, 1), kPairBound};
  }

  Drive drive(int last_frame) override {
    const sim::Simulator simulator = dense_sensor();
    Drive drive;
    for (int frame = kFirstFrame; frame <= last_frame; ++frame) {
      drive.scans.push_back(scan_of(simulator, frame));
      if (frame > kFirstFrame) drive.T_previous_current.push_back(motion_into(simulator, frame));
    }
    return drive;
  }

  ScanPair map_pair() override {
    if (!map_pair_) map_pair_ = simulate_map_pair();
    return *map_pair_;
  }

  std::vector<PoorGuess> poor_guesses() override {
    const sim::Simulator simulator = dense_sensor();
    const int last = kFirstFrame + 5;
    PoorGuess right{std::make_shared<const Scan>(scan_of(simulator, kFirstFrame)),
                    std::make_shared<const Scan>(scan_of(simulator, last))};
    right.T_target_source =
        simulator.T_world_sensor(kFirstFrame).inverse() * simulator.T_world_sensor(last);
    std::vector<PoorGuess> guesses(10, right);
    for (int i = 0; i < 10; ++i) {
      sim::Random random(1, sim::Random::Stream::Guess, i);
      const double share = (i + 1) / 10.0;
      const double bearing = random.uniform(0.0, 360.0) * kDegree;
      const double yaw = (random.chance(0.5) ? 50.0 : -50.0) * share * kDegree;
      Pose& guess = guesses[i].guess = right.T_target_source;
      guess.linear() = Eigen::AngleAxisd(yaw, Eigen::Vector3d::UnitZ()) * guess.linear();
      guess.translation() +=
          10.0 * share * Eigen::Vector3d(std::cos(bearing), std::sin(bearing), 0.0);
    }
    return guesses;
  }

  Survey survey() override {
    sim::Settings settings;
    settings.step = 5.0;
    const sim::Simulator simulator(settings);
    Survey survey;
    for (int frame = 0; frame <= 40; ++frame) {
      survey.scans.push_back(scan_of(simulator, frame));
      survey.T_map_scan.emplace_back(simulator.T_world_sensor(frame));
    }
    return survey;
  }

 private:
  std::optional<ScanPair> map_pair_;  // It takes seconds to make.
};

}  // namespace

std::unique_ptr<Inputs> simulated_inputs() {
  return std::make_unique<SimulatedInputs>();
}

}  // namespace voxreg::bench
