#pragma once

// The one place that decides whether a pose can be trusted.

#include <vector>

#include "pipeline/registration/evidence.hpp"
#include "pipeline/verdict/table.hpp"

namespace voxreg::detail {

/// How the poses before the judge were come by.
struct Trial {
  double tries = 1;  ///< How many places had their chance to fit.
  bool has_guess = true;
  Status if_not_allowed = Status::Ambiguous;  ///< For a winner outside the caller's region.
  /// How likely it is that a source reaches past the target's rim, which excuses a part that lies
  /// on nothing.
  double at_rim = 1;
};

/// The trial of a search with no guess, in a target that is `times_larger` than the source.
Trial trial_anywhere(double times_larger);

/// What poses of one source are ranked by.
double merit(const Support& support);

/// Sorts the poses from the best, and drops those that repeat a better one.
void rank(CallScope& call, const Formulation& problem, std::vector<Evidence>& found);

/// The status of a pose that was the only one tried.
Status verdict(const Evidence& evidence, const SolverOptions& options);

/// The status of the first of the `ranked` poses.
Status verdict(const std::vector<Evidence>& ranked, const Trial& trial, const Options& options,
               const JudgeTable& table = kJudgeTable);

/// Whether the solver settled on a pose that has support, whatever is free.
bool fits(const Evidence& evidence, const SolverOptions& options);

/// One ruling on many tries, as `voxreg-accuracy` records it to fit the table.
struct Hearing {
  std::vector<Evidence> ranked;
  Trial trial;
};

/// The first pose's result, with its verdict.
Result judged(CallScope& call, const std::vector<Evidence>& ranked, const Trial& trial,
              const Options& options);

}  // namespace voxreg::detail
