// Registration with no guess: proposes poses by voting. docs/global.md explains the steps.

#include "pipeline/hypotheses/align_global.hpp"

#include <algorithm>
#include <cmath>

#include <voxreg/detail/quantile.hpp>

#include "pipeline/hypotheses/align.hpp"
#include "pipeline/hypotheses/finish.hpp"
#include "pipeline/hypotheses/funnel.hpp"
#include "pipeline/hypotheses/propose.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::detail {

namespace {

using core::Surfel;

constexpr double kMostCellsInRadius = 20;
constexpr int kCoarsestLevel = 7;
static_assert(kCoarsestLevel + 1 < DerivedFromMap::kLevels);
/// Voting at all rotations takes too long in a target with more cells than this.
constexpr std::uint32_t kMostCellsForAllRotations = 4000;

constexpr std::size_t kVoters = 256;
constexpr std::size_t kPeaks = 3000;
constexpr std::size_t kStarts = 96;

/// The level whose cells are about as wide as the error that the spacing of rotations causes.
int level_for(const std::vector<Surfel>& surfels) {
  std::vector<float> squares(surfels.size());
  std::transform(surfels.begin(), surfels.end(), squares.begin(),
                 [](const Surfel& surfel) { return dot(surfel.position, surfel.position); });
  const float radius = std::sqrt(quantile(std::move(squares), 0.1, std::greater<>()));
  const double level = std::ceil(std::log2(radius / kMostCellsInRadius));
  return static_cast<int>(std::clamp<double>(level, 1, kCoarsestLevel));
}

/// The best of the peaks of a vote at `rotations`, on cells of 2^`level` voxels.
Contest by_votes(CallScope& call, const Formulation& problem, Funnel& funnel,
                 const Rotations& rotations, int level, double times_in_target) {
  // A larger target has more places that collect many votes by chance.
  Contest contest{
      Pose::Identity(), {}, static_cast<std::size_t>(std::clamp(times_in_target / 4, 1.0, 8.0))};
  const double cell = std::ldexp(problem.problem.voxels.resolution, level);
  DistinctPoses starts{problem, 2 * cell, kStarts * contest.breadth};
  const auto meanwhile = [&] { funnel.sample(); };
  propose(call, *problem.pairing.map, balanced_sample(funnel.surfels().all, level, kVoters),
          rotations, level, kPeaks * contest.breadth, meanwhile, starts);
  for (const core::PivotPose& pose : starts.kept) contest.hypotheses.push_back({pose, level});
  return contest;
}

/// Finishes the winner with the caller's method, on the caller's problem.
void polish_winner(CallScope& call, const Formulation& by_voxels, const Pairing& pairing,
                   Evidence& best) {
  const Pose rough = best.result.T_target_source;
  if (pairing.map != nullptr || uses_voxel_map(pairing.options->method))
    return polish(call, by_voxels, {rough}, {&best});
  const Formulation nearest = formulate(call, pairing);
  Evidence measured = measure_as_given(call, {start_at(nearest, rough)})[0];
  polish(call, nearest, {rough}, {&measured});
  // Its rivals were measured on the voxels, so it is judged there too.
  if (fits(measured, nearest.options()) && best.result.converged()) best.result = measured.result;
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
  Funnel funnel(call, problem);
  const Surfels& source = funnel.surfels();
  const Surfels& target = surfels_of(call, *with_map.map);
  if (source.all.empty() || target.all.empty()) {
    problem.refusal = Status::SparseVoxels;
    return assess_pose(call, problem, Pose::Identity());
  }

  const double times_in_target =
      static_cast<double>(target.all.size()) / static_cast<double>(source.all.size());
  const Trial trial = trial_anywhere(times_in_target);
  std::vector<Evidence> found;
  const auto vote = [&](const Rotations& rotations, int level) {
    std::vector<Evidence> more = std::move(
        funnel.narrow({by_votes(call, problem, funnel, rotations, level, times_in_target)})[0]);
    std::move(more.begin(), more.end(), std::back_inserter(found));
    rank(call, problem, found);
  };
  const int level = level_for(source.all);
  vote((options.search.upright ? upright_rotations : rotations_by_normals)(target, source), level);
  // A rounded object has no main normals to match.
  if (!options.search.upright && verdict(found, trial, options) != Status::Converged &&
      cell_lists_of(call, *with_map.map, level + 1).distinct_cells <= kMostCellsForAllRotations)
    vote(all_rotations(), level + 1);

  polish_winner(call, problem, pairing, found.front());
  Result result = judged(call, found, trial, options);
  for (const Evidence& candidate : found)
    result.candidates.emplace_back(candidate.result).status = verdict(candidate, options.solver);
  if (result.converged()) result.candidates.front().status = result.status;
  return result;
}

}  // namespace voxreg::detail
