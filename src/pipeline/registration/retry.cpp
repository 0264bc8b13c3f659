#include "pipeline/registration/retry.hpp"

#include <algorithm>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/coarse_problem.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

/// A caller who allows fewer iterations is stepping the solver, and wants no more than that.
constexpr int kMinIterations = 10;
/// With fewer source points, one of several tries would fit by chance.
constexpr std::size_t kMinPoints = 100;

constexpr CoarseLevel kRetryLevels[] = {{3, Neighbors::Direct1, 0, 2000},
                                        {2, Neighbors::Direct7, 0, 2000},
                                        {1, Neighbors::Direct7, 0, 2000},
                                        {0, Neighbors::Direct1, 0.5, 8000}};

/// The runs that are under way for one failed solution.
struct Attempt {
  Assessment* assessment;
  const Pose* guess;  ///< Null if no further runs are to start.
  std::vector<Solution> runs;
};

bool deserves_retry(const Result& result, const SolverOptions& options) {
  return options.min_support > 0 && options.retry && options.max_iterations >= kMinIterations &&
         result.source_points.used >= kMinPoints && !result.converged() &&
         result.status != Status::TooFewPoints && result.status != Status::SparseVoxels;
}

/// Solves the runs of all attempts on one level, and drops those that end where another does.
void solve_level(CallScope& call, const Formulation& level, std::vector<Attempt>& attempts) {
  std::vector<Solution> runs;
  for (const Attempt& attempt : attempts) {
    for (const Solution& run : attempt.runs)
      runs.push_back(continue_at(level, run.guess, run.state.pose));
  }
  runs = solve(call, std::move(runs));
  auto next = runs.begin();
  for (Attempt& attempt : attempts) {
    const std::size_t count = std::exchange(attempt.runs, {}).size();
    for (std::size_t i = 0; i < count; ++i, ++next) {
      const auto is_same = [&](const Solution& kept) {
        return separation(level, kept.state.pose, next->state.pose) <
               0.1 * level.problem.voxels.resolution;
      };
      if (std::none_of(attempt.runs.begin(), attempt.runs.end(), is_same))
        attempt.runs.push_back(*next);
    }
  }
}

/// The best pose of each attempt, as the caller's problem judges it. One run starts from the guess
/// on each coarse level, and all go on to the finer ones. On the finest, the failed pose joins
/// them, since it may be only imprecise.
std::vector<Assessment> descend(CallScope& call, const Formulation& problem, const Cloud& source,
                                std::vector<Attempt> attempts) {
  for (const CoarseLevel& settings : kRetryLevels) {
    const Formulation level = coarse_problem(call, problem, source, settings);
    for (Attempt& attempt : attempts) {
      if (attempt.guess == nullptr) continue;
      const Pose& start =
          settings.level == 0 ? attempt.assessment->result.T_target_source : *attempt.guess;
      attempt.runs.push_back(
          continue_at(level, *attempt.guess, about_pivot(start, problem.centre)));
    }
    solve_level(call, level, attempts);
  }

  std::vector<Solution> runs;
  for (const Attempt& attempt : attempts)
    runs.insert(runs.end(), attempt.runs.begin(), attempt.runs.end());
  for (Solution& run : runs) run.problem = &problem;
  const std::vector<Assessment> all = assess(call, evaluate(call, std::move(runs)));
  std::vector<Assessment> best;
  auto first = all.begin();
  for (const Attempt& attempt : attempts) {
    const auto last = first + static_cast<std::ptrdiff_t>(attempt.runs.size());
    best.push_back(*std::max_element(first, last, [](const Assessment& a, const Assessment& b) {
      return a.result.support < b.result.support;
    }));
    first = last;
  }
  return best;
}

/// A pose that only a retry found may be far from the guess, and the walls of a room fit as well
/// when it is turned around. So such a pose is `Ambiguous` if a turned one has clearly more
/// support.
void refuse_if_turned_fits_better(CallScope& call, const Formulation& problem, const Cloud& source,
                                  const std::vector<Attempt>& attempts) {
  constexpr double kBeyondDoubt = 0.7;
  const SolverOptions& options = problem.options();
  if (options.prior || options.locks.yaw || problem.constraints.held_count > 0) return;
  const Eigen::Vector3d up =
      to_eigen(ascending(core::decompose(problem.pairing.source->scatter)).vectors.x.as<double>());
  const Eigen::Translation3d centre(to_eigen(problem.centre));
  std::vector<Attempt> turned;
  for (const Attempt& attempt : attempts) {
    const Result& found = attempt.assessment->result;
    if (!found.converged() || found.support >= kBeyondDoubt) continue;
    Attempt& rivals = turned.emplace_back(Attempt{attempt.assessment, nullptr, {}});
    for (const double quarters : {1.0, 2.0, 3.0}) {
      const Eigen::AngleAxisd turn(quarters * static_cast<double>(EIGEN_PI) / 2, up.normalized());
      const Pose start = found.T_target_source * centre * turn * centre.inverse();
      rivals.runs.push_back(
          continue_at(problem, *attempt.guess, about_pivot(start, problem.centre)));
    }
  }
  if (turned.empty()) return;
  const std::vector<Assessment> rivals = descend(call, problem, source, turned);
  for (std::size_t i = 0; i < turned.size(); ++i) {
    Assessment& found = *turned[i].assessment;
    if (rivals[i].result.support > kClearlyBetter * found.result.support &&
        separation(problem, rivals[i].pose, found.pose) >
            reference_map(call, problem).options.resolution)
      found.result.status = Status::Ambiguous;
  }
}

}  // namespace

void retry_failures(CallScope& call, std::vector<Solution>::const_iterator first,
                    std::vector<Solution>::const_iterator last,
                    std::vector<Assessment>::iterator assessment) {
  const Formulation& problem = *first->problem;
  std::vector<Attempt> attempts;
  for (; first != last; ++first, ++assessment) {
    if (deserves_retry(assessment->result, problem.options()))
      attempts.push_back({&*assessment, &first->guess, {}});
  }
  if (attempts.empty()) return;
  const Cloud source = thinned_source(call, problem);
  std::vector<Pose> starts;
  starts.reserve(attempts.size());
  for (const Attempt& attempt : attempts) starts.push_back(*attempt.guess);
  std::vector<Assessment> refined =
      refine(call, problem, starts, descend(call, problem, source, attempts));

  for (std::size_t i = 0; i < attempts.size(); ++i) {
    Assessment& found = refined[i];
    Assessment& kept = *attempts[i].assessment;
    // Without overlap at the guess, a wrong pose elsewhere is of less use than that status.
    const bool worth_having = kept.result.status != Status::NoOverlap || found.result.converged();
    if (worth_having && is_better(found.result, kept.result)) kept = std::move(found);
    kept.result.retried = true;
  }
  refuse_if_turned_fits_better(call, problem, source, attempts);
}

}  // namespace voxreg::detail
