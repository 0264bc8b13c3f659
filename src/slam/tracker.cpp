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
/// At a map's edge a wrong pose inside it fits better than the right one, so such a pose also needs
/// this share of the scan in the map.
constexpr double kWellInsidePriorMap = 0.5;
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

double Tracker::usual_support() const {
  std::vector<double> sorted = supports_;
  std::sort(sorted.begin(), sorted.end());
  return sorted.empty() ? kAmongManyTries * least_support() / kUsualShare
                        : sorted[sorted.size() / 2];
}

bool Tracker::has_usual_support(const Result& result) const {
  return result.converged() && result.support >= kUsualShare * usual_support();
}

bool Tracker::stands_alone(const Result& result, bool in_prior_map) const {
  return result.converged() &&
         result.support >= std::min(kAmongManyTries * least_support(), usual_support()) &&
         (!in_prior_map || result.inlier_ratio >= kWellInsidePriorMap);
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

Match Tracker::locate(const Matcher& matcher, const Expectation& expected) const {
  if (expected.guesses.empty()) return matcher.align_global();
  const bool in_prior_map = matcher.has_prior_map();
  const Pose& guess = expected.guesses[0];
  Match predicted = matcher.align(guess, false);
  const auto is_trusted = [&](const Match& match) {
    const bool follows =
        expected.is_recent && predicted.result.converged() &&
        are_close(predicted.fix.T_map_sensor, match.fix.T_map_sensor, matcher.resolution());
    return follows ? match.result.converged()
                   : stands_alone(match.result, in_prior_map) &&
                         (expected.is_reliable || has_usual_support(match.result));
  };
  const auto is_enough = [&](const Match& match) {
    return has_usual_support(match.result) && is_trusted(match);
  };
  if (predicted.result.status == Status::TooFewPoints ||
      (expected.has_velocity && !supports_.empty() && is_enough(predicted)))
    return predicted;

  Match best = best_nearby(matcher, expected, predicted);
  // Along a direction that few points fix, standing still fits well: the scan lines lie on their
  // own traces in the map.
  const bool may_be_stuck =
      !in_prior_map && !expected.has_velocity && !best.result.degenerate_directions.empty();
  if (is_enough(best) && !may_be_stuck) return best;

  const bool trusted = is_trusted(best);
  if (expected.worth_searching) {
    Match anywhere = matcher.align_global();
    const double reach =
        options_->max_speed * expected.unseen_seconds + kFarthestSearch * matcher.resolution();
    const double distance = (anywhere.fix.T_map_sensor.translation() - guess.translation()).norm();
    // In a prior map the sensor may have been carried anywhere.
    if (anywhere.result.converged() && (in_prior_map || distance <= reach)) {
      if (!trusted || may_be_stuck) return anywhere;
      keep_better(best, std::move(anywhere));
      return best;
    }
  }
  if (trusted) return best;
  if (predicted.result.converged()) predicted.result.status = Status::PoorFit;
  return predicted;
}

}  // namespace voxreg::slam
