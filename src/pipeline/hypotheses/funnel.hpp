#pragma once

// Narrows any number of proposed poses down to a few solved and measured ones, coarse to fine.

#include <optional>
#include <vector>

#include "pipeline/hypotheses/surfels.hpp"
#include "pipeline/registration/evidence.hpp"

namespace voxreg::detail {

struct Hypothesis {
  core::PivotPose pose;
  int level;  ///< It is first solved on cells of 2^`level` voxels.
};

/// The hypotheses that compete for one answer.
struct Contest {
  Pose guess;  ///< The locked axes stay here.
  std::vector<Hypothesis> hypotheses;
  std::size_t breadth = 1;  ///< How many times the usual number of poses the coarse levels keep.
};

class Funnel {
 public:
  /// For a problem with no refusal. Both arguments must outlive it.
  Funnel(CallScope& call, const Formulation& problem);

  /// The source's surfels, with positions from its pivot. They are made on first use.
  const Surfels& surfels();
  /// A balanced sample of them, likewise.
  const Cloud& sample();

  /// The finalists of each contest, as the problem measures them. A contest that has hypotheses has
  /// at least one.
  std::vector<std::vector<Evidence>> narrow(const std::vector<Contest>& contests);

 private:
  using Poses = std::vector<core::PivotPose>;
  struct Pass;

  [[nodiscard]] Formulation on_level(const Cloud& source, const Pass& pass) const;
  void thin_out(const Contest& contest, int level, bool is_first, Poses& poses);
  void solve_all(const std::vector<Contest>& contests, int level, std::vector<Poses>& alive) const;

  CallScope& call_;
  const Formulation& problem_;
  double voxel_;
  /// One point for each half voxel. A raw scan's rings on the ground move with the sensor, and hold
  /// the solver at "no motion". Thinning takes away their majority.
  Cloud thinned_;
  std::optional<Surfels> surfels_;
  std::optional<Cloud> sample_;
};

}  // namespace voxreg::detail
