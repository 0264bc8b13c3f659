// Registration with no guess: chooses the rotations to try, ranks the finalists, and gives the
// verdict. docs/global.md explains the steps.

#include "pipeline/global/align_global.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/conversions.hpp"
#include "pipeline/global/finalists.hpp"
#include "pipeline/registration/coarse_problem.hpp"

namespace voxreg::detail {

namespace {

/// Voting at all rotations takes too long in a target with more cells than this.
constexpr std::uint32_t kMostCellsForAllRotations = 4000;

/// Poses that are closer than this many voxels are one answer, which the solver did not quite
/// settle.
constexpr double kSameAnswer = 1.5;

/// Sorts by the support of the whole source, and drops the poses that repeat a better one.
void rank(const Formulation& problem, std::vector<Assessment>& found) {
  std::stable_sort(found.begin(), found.end(), [](const Assessment& a, const Assessment& b) {
    return a.support_of_whole > b.support_of_whole;
  });
  std::vector<Assessment> kept;
  for (Assessment& next : found) {
    const auto differs = [&](const Assessment& better) {
      return separation(problem, better.pose, next.pose) >
             kSameAnswer * problem.problem.voxels.resolution;
    };
    if (std::all_of(kept.begin(), kept.end(), differs)) kept.push_back(std::move(next));
  }
  found = std::move(kept);
}

/// The stricter check. Among thousands of tries, some wrong pose passes the usual one: it lays a
/// part of the source well on the target, and the rest on nothing. The bars scale with
/// `min_support`.
class Referee {
 public:
  Referee(const Options& options, double target_voxels_per_source_voxel)
      : rival_share_(1 - options.search.rival_margin) {
    const double unit = options.solver.min_support;
    // A larger target offers chance more places, and should also hold more of the source.
    const double doublings = std::log2(target_voxels_per_source_voxel / 2);
    least_whole_ = unit * (0.55 + 0.15 * std::clamp(doublings, 0.0, 4.0));
    least_evidence_ = unit * 2.1;
    // A map of a site has look-alike corners, which hold most of a scan but not all of it.
    least_inside_ = std::min(2 * unit, 0.9) * std::clamp(doublings - 2, 0.0, 1.0);
  }

  [[nodiscard]] bool has_winner(const std::vector<Assessment>& ranked) const {
    return ranked[0].result.inlier_ratio >= least_inside_ &&
           passes(ranked[0], ranked.size() > 1 ? ranked[1].support_of_whole : 0.0);
  }

  [[nodiscard]] bool is_rival(const Assessment& other, const Assessment& best) const {
    return other.support_of_whole >= rival_share_ * best.support_of_whole ||
           (passes(other, 0) && other.result.support >= rival_share_ * best.result.support);
  }

  [[nodiscard]] Status verdict(const std::vector<Assessment>& ranked) const {
    if (!ranked[0].result.converged()) return ranked[0].result.status;
    if (!has_winner(ranked)) return Status::PoorFit;
    const auto rivals = [&](const Assessment& other) { return is_rival(other, ranked[0]); };
    return std::any_of(ranked.begin() + 1, ranked.end(), rivals) ? Status::Ambiguous
                                                                 : Status::Converged;
  }

 private:
  /// The runner-up shows what chance achieves in this scene, so the lead over it is evidence too.
  [[nodiscard]] bool passes(const Assessment& found, double runner_up) const {
    const double whole = found.support_of_whole;
    return found.result.converged() && whole >= least_whole_ &&
           found.result.support + whole + (whole - runner_up) >= least_evidence_;
  }

  double rival_share_;
  double least_whole_;
  double least_evidence_;
  double least_inside_;
};

std::vector<Assessment> ranked_finalists(CallScope& call, const Formulation& problem,
                                         const GlobalSource& source, const Referee& referee) {
  const Map& map = *problem.pairing.map;
  const Surfels& target = surfels_of(call, map);
  const bool upright = problem.pairing.options->search.upright;
  const Rotations rotations =
      (upright ? upright_rotations : rotations_by_normals)(target, source.surfels);
  std::vector<Assessment> found = finalists(call, problem, source, rotations, source.level);
  rank(problem, found);

  // A rounded object has no main normals to match.
  const int coarser = source.level + 1;
  if (upright || referee.has_winner(found) ||
      cell_lists_of(call, map, coarser).distinct_cells > kMostCellsForAllRotations)
    return found;
  for (Assessment& more : finalists(call, problem, source, all_rotations(), coarser))
    found.push_back(std::move(more));
  rank(problem, found);
  return found;
}

/// Appends the poses that lie along the best one's degenerate directions and rival it. In a
/// corridor or on open ground the finalists need not include any of them.
void add_sliding_rivals(CallScope& call, const Formulation& problem, const Referee& referee,
                        std::vector<Assessment>& found) {
  std::vector<Solution> moved;
  for (const WeakDirection& direction : found[0].weak_directions) {
    for (const double voxels : {-2.0, 2.0}) {
      const core::PivotPose pose =
          direction.moved(found[0].pose, voxels * problem.problem.voxels.resolution);
      moved.push_back(start_at(problem, about_origin(pose, problem.centre)));
      moved.back().state.status = Status::Converged;
    }
  }
  for (Assessment& other : assess(call, evaluate(call, std::move(moved)))) {
    if (referee.is_rival(other, found[0])) found.push_back(std::move(other));
  }
  rank(problem, found);
}

/// Finishes the best pose with the caller's method, unless that method leaves it.
Result finished(CallScope& call, const Formulation& by_voxels, const Pairing& pairing,
                const Assessment& best) {
  const bool same = pairing.map != nullptr || uses_voxel_map(pairing.options->method);
  const Formulation problem = same ? by_voxels : formulate(call, pairing);
  const Assessment refined = refine(call, problem, {best.result.T_target_source}, {best})[0];
  return are_distinct(by_voxels, refined.pose, best.pose) ? best.result : refined.result;
}

}  // namespace

Result align_global(CallScope& call, const Pairing& pairing) {
  const Options& options = *pairing.options;
  Pairing with_map = pairing;
  if (pairing.map == nullptr) {
    const Method method = uses_voxel_map(options.method) ? options.method : Method::Vgicp;
    with_map.map = &kept_map_of(call, *pairing.cloud, method, options.map);
  }
  Formulation problem = formulate(call, with_map);
  if (problem.refusal) return assess_pose(call, problem, Pose::Identity());
  const GlobalSource source = global_source(call, problem);
  if (source.times_in_target == 0) {
    problem.refusal = Status::SparseVoxels;
    return assess_pose(call, problem, Pose::Identity());
  }

  const Referee referee(options, source.times_in_target);
  std::vector<Assessment> found = ranked_finalists(call, problem, source, referee);
  if (referee.has_winner(found)) add_sliding_rivals(call, problem, referee, found);
  found[0].result = finished(call, problem, pairing, found[0]);
  Result result = found[0].result;
  result.status = referee.verdict(found);
  for (Assessment& candidate : found) result.candidates.push_back(std::move(candidate.result));
  return result;
}

}  // namespace voxreg::detail
