#pragma once

// Pairs of scans with known poses, from a folder or from the simulator.

#include <memory>
#include <optional>

#include "sim/runs.hpp"
#include "study.hpp"

namespace voxreg::accuracy {

using Points = std::vector<Eigen::Vector4f>;

struct ScanPair {
  std::string name;
  std::shared_ptr<const Points> target;
  std::shared_ptr<const Points> source;
  double overlap = 0;
  std::optional<Pose> T_target_source;  ///< Absent for scans of different places.
  Split split = Split::Fit;
};

struct PairSet {
  std::string name;
  double resolution = 0;  ///< The voxel size that suits it. Errors are judged in this unit.
  std::vector<ScanPair> pairs;
  double slack = 1;  ///< How many times the usual error is allowed, for a rough reference.
};

Points read_points(const std::filesystem::path& file);

/// Throws `FileError` if the folder's pairs.txt or one of its scans cannot be read.
PairSet read_pair_set(const std::filesystem::path& folder);

/// The run's sensor at `pairs` places for each split, with `noise` times its usual noise.
PairSet simulate_pair_set(const sim::Run& run, int pairs, double noise);

/// The study's folders that have a pairs.txt or, with no data, the simulated runs.
std::vector<PairSet> pair_sets_of(const Study& study);

/// For each of those folders that has poses: scans from all of it, in a map of each half.
std::vector<PairSet> map_sets_of(const Study& study);

/// The defaults, but for this method and resolution.
Options options_for(Method method, double resolution);

}  // namespace voxreg::accuracy
