#include "slam/tracker.hpp"

#include <algorithm>
#include <utility>

#include "slam/twist.hpp"

namespace voxreg::slam {

namespace {

constexpr std::size_t kSupportsRemembered = 10;
/// A support below this share of the recent median means trouble.
constexpr double kUsualShare = 0.7;
/// The support that a pose needs if many were tried, over `min_support`.
constexpr double kAmongManyTries = 1.35;
constexpr double kClearlyBetter = 1.1;

/// A search grows by this many radians a second. Beyond its limits, in voxels and radians, a search
/// with no guess is cheaper.
constexpr double kFastestTurn = 3.2;
constexpr double kFarthestSearch = 20;
constexpr double kWidestSearch = 0.9;

/// Whether two poses put a scan's typical point within a voxel of the same place.
bool are_close(const Pose& a, const Pose& b, double resolution) {
  const Vector6 twist = log(a.inverse() * b);
  return twist.head<3>().norm() * kVoxelsInRadius + twist.tail<3>().norm() / resolution < 1;
}

void keep_better(Match& best, Match other) {
  if (std::pair(other.result.converged(), other.result.support) >
      std::pair(best.result.converged(), kClearlyBetter * best.result.support))
    best = std::move(other);
}

}  // namespace

double Tracker::least_support() const {
  const SolverOptions& solver = options_->registration.solver;
  return solver.min_fit_ratio == 0 ? 0.0 : solver.min_support;
}

bool Tracker::has_usual_support(const Match& match) const {
  std::vector<double> sorted = supports_;
  std::sort(sorted.begin(), sorted.end());
  const double bar =
      sorted.empty() ? kAmongManyTries * least_support() : kUsualShare * sorted[sorted.size() / 2];
  return match.result.converged() && match.result.support >= bar;
}

void Tracker::accept(const Result& result) {
  supports_.push_back(result.support);
  if (supports_.size() > kSupportsRemembered) supports_.erase(supports_.begin());
}

Match Tracker::best_nearby(const Matcher& matcher, const Expectation& expected,
                           const Match& predicted) const {
  const std::vector<Pose>& guesses = expected.guesses;
  Match best = predicted;
  if (!predicted.result.converged()) keep_better(best, matcher.align(guesses[0], true));
  if (!expected.worth_searching) return best;
  for (auto guess = guesses.begin() + 1; guess != guesses.end(); ++guess) {
    const auto tried = [&](const Pose& other) {
      return are_close(other, *guess, matcher.resolution());
    };
    if (std::none_of(guesses.begin(), guess, tried)) keep_better(best, matcher.align(*guess, true));
  }

  const double least_yaw = options_->registration.search.yaw;
  Match found = matcher.search(
      guesses[0],
      std::min(options_->max_speed * expected.unseen_seconds,
               kFarthestSearch * matcher.resolution()),
      std::max(least_yaw, std::min(kFastestTurn * expected.unseen_seconds, kWidestSearch)));
  // With no velocity the guess says nothing, so the best of several rivals has to do, unless they
  // lie along a direction that the scene leaves free.
  if (found.result.status == Status::Ambiguous && !expected.has_velocity &&
      found.result.degenerate_directions.empty())
    found = matcher.align(found.fix.T_map_sensor, false);
  keep_better(best, std::move(found));
  return best;
}

Match Tracker::locate(const Matcher& matcher, const Expectation& expected,
                      bool may_be_carried) const {
  if (expected.guesses.empty()) return matcher.align_global();
  const Pose& guess = expected.guesses[0];
  Match predicted = matcher.align(guess, false);
  if (predicted.result.status == Status::TooFewPoints ||
      (expected.has_velocity && !supports_.empty() && has_usual_support(predicted)))
    return predicted;

  Match best = best_nearby(matcher, expected, predicted);
  // Along a direction that few points fix, standing still fits well: the scan lines lie on their own
  // traces in the map.
  const bool may_be_stuck =
      !may_be_carried && !expected.has_velocity && !best.result.degenerate_directions.empty();
  if (has_usual_support(best) && !may_be_stuck) return best;

  const Pose& place = best.fix.T_map_sensor;
  const bool as_predicted = predicted.result.converged() &&
                            are_close(predicted.fix.T_map_sensor, place, matcher.resolution());
  bool trusted = best.result.converged() && expected.is_reliable &&
                 (as_predicted || best.result.support >= kAmongManyTries * least_support());
  if (expected.worth_searching) {
    Match anywhere = matcher.align_global();
    const double reach =
        options_->max_speed * expected.unseen_seconds + kFarthestSearch * matcher.resolution();
    const Pose& found = anywhere.fix.T_map_sensor;
    if (anywhere.result.converged() &&
        (may_be_carried || (found.translation() - guess.translation()).norm() <= reach)) {
      if (!trusted || may_be_stuck) return anywhere;
      keep_better(best, std::move(anywhere));
    }
  }
  if (trusted || has_usual_support(best)) return best;
  if (predicted.result.converged()) predicted.result.status = Status::PoorFit;
  return predicted;
}

}  // namespace voxreg::slam
