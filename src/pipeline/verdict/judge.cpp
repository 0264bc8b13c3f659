#include "pipeline/verdict/judge.hpp"

#include <algorithm>
#include <cmath>

namespace voxreg::detail {

namespace {

/// Poses that are closer than this many voxels are one answer, which the solver did not quite
/// settle.
constexpr double kSameAnswer = 1.5;

/// The other poses show what chance achieves in this scene, so the lead over them is evidence too.
/// A pose with no others has half its figure as a lead.
template <typename Figure>
double lead_in(const std::vector<Evidence>& ranked, const Figure& figure) {
  double of_others = ranked.size() > 1 ? 0.0 : figure(ranked[0].support) / 2;
  for (std::size_t i = 1; i < ranked.size(); ++i)
    of_others = std::max(of_others, figure(ranked[i].support));
  return figure(ranked[0].support) - of_others;
}

/// Whether the first pose has the evidence that its tries call for.
bool beats_chance(const std::vector<Evidence>& ranked, const Trial& trial, double min_support,
                  const JudgeTable& table) {
  const double usual = SolverOptions().min_support;
  const Support& best = ranked[0].support;
  // Where little overlaps, its rim lowers the support. But no wrong pose from anywhere agrees much
  // better with the target than all the others do.
  const double credit =
      trial.has_guess || ranked.size() == 1
          ? 0.0
          : table.agreement * lead_in(ranked, [](const Support& one) { return one.agreement; });
  if (best.of_overlap + (min_support > usual ? 0.0 : std::max(credit, 0.0)) < min_support)
    return false;
  // Among many tries, some wrong pose lays a part of the source well, and the rest on nothing.
  // Unless the rim excuses that rest, it scales down all the evidence, since a look-alike also
  // leads its rivals.
  const double unexcused =
      (1 - trial.at_rim) * std::max(1 - best.of_whole / std::max(best.of_overlap, 1e-9), 0.0);
  const double evidence =
      std::pow(1 - unexcused, 2) * (best.of_overlap + credit + table.whole * best.of_whole +
                                    table.lead * lead_in(ranked, merit));
  return min_support == 0 || evidence >= std::min(min_support / usual, 1.0) *
                                             (table.bar + table.tries * std::log(trial.tries));
}

Status if_it_fits(const Evidence& evidence, const SolverOptions& options) {
  // A pose that may be turned this far cannot be told from a wrong one: the voxels are too large.
  constexpr double kVaguestTurn = 4 * static_cast<double>(EIGEN_PI) / 180;
  if (options.min_support == 0) return Status::Converged;
  if (!evidence.uncovered.empty()) return Status::Underconstrained;
  const double turn = std::sqrt(evidence.result.covariance.diagonal().head<3>().mean());
  return !evidence.free.empty() || turn <= kVaguestTurn ? Status::Converged : Status::PoorFit;
}

}  // namespace

Trial trial_anywhere(double times_larger) {
  const double area = std::max(times_larger, 1.0);
  // A thousand turns and places can be told apart in a target of the source's size.
  Trial trial{1000 * area * area, false};
  // The share of a square target that lies within a source's width of its rim.
  trial.at_rim = 1 - std::pow(std::max(1 - 2 / std::sqrt(area), 0.0), 2);
  return trial;
}

double merit(const Support& support) {
  return (support.of_overlap + 3 * support.of_whole) / 4;
}

void rank(CallScope& call, const Formulation& problem, std::vector<Evidence>& found) {
  std::stable_sort(found.begin(), found.end(), [](const Evidence& a, const Evidence& b) {
    return merit(a.support) > merit(b.support);
  });
  const double apart = kSameAnswer * reference_map(call, problem).options.resolution;
  std::vector<Evidence> kept;
  for (Evidence& next : found) {
    const auto differs = [&](const Evidence& better) {
      const Vector6 step = step_between(next.pose, better.pose);
      Vector6 along_free = Vector6::Zero();
      for (const FreeDirection& free : better.free) along_free += free.step * free.normal.dot(step);
      return separation(problem, better.pose, moved_by(next.pose, along_free)) > apart;
    };
    if (std::all_of(kept.begin(), kept.end(), differs)) kept.push_back(std::move(next));
  }
  found = std::move(kept);
}

bool fits(const Evidence& evidence, const SolverOptions& options) {
  return evidence.result.converged() && evidence.support.of_overlap >= options.min_support;
}

Status verdict(const Evidence& evidence, const SolverOptions& options) {
  if (!evidence.result.converged()) return evidence.result.status;
  return fits(evidence, options) ? if_it_fits(evidence, options) : Status::PoorFit;
}

Status verdict(const std::vector<Evidence>& ranked, const Trial& trial, const Options& options,
               const JudgeTable& table) {
  const Evidence& best = ranked.front();
  if (!best.result.converged()) return best.result.status;
  if (!beats_chance(ranked, trial, options.solver.min_support, table)) return Status::PoorFit;
  const auto is_rival = [&](const Evidence& other) {
    return (other.is_allowed || !best.is_allowed) &&
           merit(other.support) >= (1 - options.search.rival_margin) * merit(best.support);
  };
  if (std::any_of(ranked.begin() + 1, ranked.end(), is_rival)) return Status::Ambiguous;
  // With no guess to stay at, each pose along a free direction is a rival.
  if (!trial.has_guess && !best.uncovered.empty()) return Status::Ambiguous;
  return best.is_allowed ? if_it_fits(best, options.solver) : trial.if_not_allowed;
}

Result judged(CallScope& call, const std::vector<Evidence>& ranked, const Trial& trial,
              const Options& options) {
  if (call.hearings != nullptr) call.hearings->push_back({ranked, trial});
  Result result = ranked.front().result;
  result.status = verdict(ranked, trial, options);
  return result;
}

}  // namespace voxreg::detail
