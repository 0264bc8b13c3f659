#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// Keeps up to `count` of the poses that are offered, best first. A pose is left out if a better
/// one puts the source's points within `apart` of it.
struct DistinctPoses {
  const Formulation& problem;
  double apart;
  std::size_t count;
  std::vector<core::PivotPose> kept{};

  [[nodiscard]] bool is_full() const { return kept.size() == count; }

  void offer(const core::PivotPose& pose) {
    const auto is_same = [&](const core::PivotPose& better) {
      return within(better.position - pose.position, apart) &&
             !(separation(problem, better, pose) > apart);
    };
    if (!is_full() && std::none_of(kept.begin(), kept.end(), is_same)) kept.push_back(pose);
  }
};

/// The same for a list, in descending order of merit. The earlier of equal poses comes first.
inline std::vector<core::PivotPose> best_distinct(const Formulation& problem,
                                                  const std::vector<core::PivotPose>& poses,
                                                  const std::vector<double>& merits, double apart,
                                                  std::size_t count) {
  std::vector<std::size_t> order(poses.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return merits[a] > merits[b]; });
  DistinctPoses best{problem, apart, count};
  for (const std::size_t i : order) best.offer(poses[i]);
  return std::move(best.kept);
}

}  // namespace voxreg::detail
