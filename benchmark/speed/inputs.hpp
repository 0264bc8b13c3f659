#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <vector>

#include <voxreg/geometry.hpp>
#include <voxreg/io.hpp>

#include "cli/trajectory_error.hpp"

namespace voxreg::bench {

/// KITTI's layout, in pageable memory.
using Scan = io::CloudFile;

/// How far a pose may be from the reference for its time to count.
inline constexpr cli::PoseError kPairBound{0.05, 1.0};
inline constexpr cli::PoseError kDriveBound{0.12, 0.3};
inline constexpr cli::PoseError kSearchBound{0.3, 1.0};

inline constexpr double kDegree = static_cast<double>(EIGEN_PI) / 180.0;

/// The frames of `Inputs::drive`, both included.
inline constexpr int kFirstFrame = 30;
inline constexpr int kLastFrame = 43;

struct ScanPair {
  Scan target;
  Scan source;
  Pose T_target_source = Pose::Identity();
  cli::PoseError bound;
};

struct Drive {
  std::vector<Scan> scans;
  std::vector<Pose> T_previous_current;  ///< One for each scan after the first.
};

/// Two scans, which other guesses may share, and a pose that is metres from the right one.
struct PoorGuess {
  std::shared_ptr<const Scan> target;
  std::shared_ptr<const Scan> source;
  Pose guess = Pose::Identity();
  Pose T_target_source = Pose::Identity();
};

/// The scans of a long drive, and where each was taken.
struct Survey {
  std::vector<Scan> scans;
  std::vector<Pose> T_map_scan;
};

/// A file that a workload needs is not there, so the workload is skipped.
class MissingInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The scans that the workloads run on. Each call may throw `MissingInput`.
class Inputs {
 public:
  virtual ~Inputs() = default;

  [[nodiscard]] virtual bool simulated() const = 0;
  /// Two consecutive scans of 16,000 points.
  virtual ScanPair small_pair() = 0;
  /// The frames from `kFirstFrame` to `last_frame`, of 120,000 points each.
  virtual Drive drive(int last_frame) = 0;
  /// A map of over a million points, and a scan of 40,000 that is displaced from it.
  virtual ScanPair map_pair() = 0;
  /// At least one, between scans five frames apart, up to 10 m and 50 degrees off.
  virtual std::vector<PoorGuess> poor_guesses() = 0;
  virtual Survey survey() = 0;
};

/// Returns the true `T_map_scan` of `Inputs::map_pair`.
inline Pose map_displacement() {
  Pose T_map_scan = Pose::Identity();
  T_map_scan.translation() << 0.3, 0.2, 0.0;
  return T_map_scan;
}

/// Real scans, in the layout that docs/benchmark.md gives.
std::unique_ptr<Inputs> folder_inputs(const std::filesystem::path& folder);

std::unique_ptr<Inputs> simulated_inputs();

}  // namespace voxreg::bench
