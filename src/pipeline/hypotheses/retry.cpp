#include "pipeline/hypotheses/retry.hpp"

#include <algorithm>

#include "pipeline/conversions.hpp"
#include "pipeline/hypotheses/finish.hpp"
#include "pipeline/hypotheses/funnel.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::detail {

namespace {

constexpr int kCoarsestRetry = 3;
/// With this much support, no turned pose is looked for. That saves time and nothing else.
constexpr double kBeyondDoubt = 0.7;

/// The guess on each coarse level, and on the finest the failed pose, which may be only imprecise.
Contest around_guess(const Formulation& problem, const Pose& guess, const Evidence& first) {
  Contest contest{guess, {{about_pivot(first.result.T_target_source, problem.centre), 0}}};
  for (int level = 1; level <= kCoarsestRetry; ++level)
    contest.hypotheses.push_back({about_pivot(guess, problem.centre), level});
  return contest;
}

/// A pose that only a retry found may be far from the guess, and the walls of a room fit as well
/// when it is turned around.
Contest turned_around(const Formulation& problem, const Pose& guess, const Evidence& found) {
  const SolverOptions& options = problem.options();
  Contest contest{guess, {}};
  if (options.prior || options.locks.yaw || !fits(found, options) ||
      found.support.of_overlap >= kBeyondDoubt)
    return contest;
  const Eigen::Vector3d up =
      to_eigen(ascending(core::decompose(problem.pairing.source->scatter)).vectors.x.as<double>());
  const Eigen::Translation3d centre(to_eigen(problem.centre));
  for (const double quarters : {1.0, 2.0, 3.0}) {
    const Eigen::AngleAxisd turn(quarters * static_cast<double>(EIGEN_PI) / 2, up.normalized());
    const Pose start = found.result.T_target_source * centre * turn * centre.inverse();
    contest.hypotheses.push_back({about_pivot(start, problem.centre), kCoarsestRetry});
  }
  return contest;
}

/// A direction also seems free at a wrong pose, where the surfaces that face it lie on nothing.
bool is_settled(Status status, const Evidence& evidence, const SolverOptions& options) {
  return status == Status::Converged ||
         (status == Status::Underconstrained && evidence.support.of_whole >= options.min_support);
}

}  // namespace

bool deserves_retry(const Evidence& first, const SolverOptions& options) {
  const Status status = verdict(first, options);
  return !is_settled(status, first, options) && options.retry && options.min_support > 0 &&
         options.max_iterations >= kFewestIterationsOfASolve && status != Status::TooFewPoints &&
         status != Status::SparseVoxels;
}

void retry(CallScope& call, const Formulation& problem, const std::vector<Pose>& guesses,
           const std::vector<Evidence*>& first_tries) {
  if (guesses.empty()) return;
  Funnel funnel(call, problem);
  std::vector<Contest> contests;
  contests.reserve(guesses.size());
  for (std::size_t i = 0; i < guesses.size(); ++i)
    contests.push_back(around_guess(problem, guesses[i], *first_tries[i]));
  std::vector<std::vector<Evidence>> found = funnel.narrow(contests);
  std::vector<Evidence*> winners;
  for (std::vector<Evidence>& finalists : found) {
    rank(call, problem, finalists);
    winners.push_back(&finalists.front());
  }
  polish(call, problem, guesses, winners);

  for (std::size_t i = 0; i < guesses.size(); ++i)
    contests[i] = turned_around(problem, guesses[i], *winners[i]);
  std::vector<std::vector<Evidence>> turned = funnel.narrow(contests);
  for (std::size_t i = 0; i < guesses.size(); ++i) {
    for (Evidence& rival : turned[i]) {
      rival.is_allowed = false;
      // One that has turned back to the winner's place is no rival, however well it fits.
      std::vector<Evidence> both = {found[i].front(), rival};
      rank(call, problem, both);
      if (both.size() == 2) found[i].push_back(std::move(rival));
    }
    rank(call, problem, found[i]);
    settle(call, problem, guesses[i], found[i].front());
    const Trial trial{static_cast<double>(kCoarsestRetry + 1 + contests[i].hypotheses.size())};
    Evidence& best = found[i].front();
    best.result = judged(call, found[i], trial, *problem.pairing.options);

    Evidence& kept = *first_tries[i];
    kept.result.status = verdict(kept, problem.options());
    // Without overlap at the guess, a wrong pose elsewhere is of less use than that status.
    const bool is_better =
        kept.result.status != Status::NoOverlap && merit(best.support) > merit(kept.support);
    if (is_settled(best.result.status, best, problem.options()) || is_better)
      kept = std::move(best);
    kept.result.retried = true;
  }
}

}  // namespace voxreg::detail
