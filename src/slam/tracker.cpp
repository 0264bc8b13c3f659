#include "slam/tracker.hpp"

#include <algorithm>
#include <utility>

#include <voxreg/detail/poses.hpp>
#include <voxreg/detail/quantile.hpp>

namespace voxreg::slam {

namespace {

constexpr std::size_t kFitsRemembered = 10;
/// A support below this share of the recent median means trouble.
constexpr double kUsualShare = 0.7;
/// The support that a pose needs if many were tried, over `min_support`.
constexpr double kAmongManyTries = 1.35;
/// A wrong pose lays one part of the scan on the map, and the rest on nothing. So such a pose also
/// needs these shares of the usual inlier ratio: the first while odometry is reliable, else the
/// second.
constexpr double kLooseOverlap = 0.6;
constexpr double kFullOverlap = 0.8;
/// At a map's edge the usual ratio is low, and a wrong pose inside the map fits better than the
/// right one.
constexpr double kWellInsidePriorMap = 0.5;
constexpr double kClearlyBetter = 1.1;

/// A search grows by this many radians a second. Beyond its limits, in voxels and radians, a search
/// with no guess is cheaper.
constexpr double kFastestTurn = 3.2;
constexpr double kFarthestSearch = 20;
constexpr double kWidestSearch = 0.9;

/// How far apart two poses put a scan's typical point.
double voxels_between(const Pose& a, const Pose& b, double resolution) {
  return detail::pose_distance(a, b).at(kVoxelsInRadius * resolution) / resolution;
}

bool are_close(const Pose& a, const Pose& b, double resolution) {
  return voxels_between(a, b, resolution) < 1;
}

void keep_better(Match& best, Match other) {
  if (std::pair(other.result.converged(), other.result.support) >
      std::pair(best.result.converged(), kClearlyBetter * best.result.support))
    best = std::move(other);
}

double median_or(const std::vector<double>& values, double otherwise) {
  return values.empty() ? otherwise : detail::median(values);
}

}  // namespace

double Tracker::least_support() const {
  return options_->registration.solver.min_support;
}

double Tracker::usual_support() const {
  return median_or(supports_, kAmongManyTries * least_support() / kUsualShare);
}

bool Tracker::has_usual_support(const Result& result) const {
  return result.converged() && result.support >= kUsualShare * usual_support();
}

bool Tracker::overlaps(const Result& result, double share) const {
  return least_support() == 0 || result.inlier_ratio >= share * median_or(inlier_ratios_, 0);
}

bool Tracker::stands_alone(const Result& result, const Expectation& expected,
                           bool in_prior_map) const {
  return result.converged() &&
         result.support >= std::min(kAmongManyTries * least_support(), usual_support()) &&
         overlaps(result, expected.is_reliable && !in_prior_map ? kLooseOverlap : kFullOverlap) &&
         (expected.is_reliable || has_usual_support(result)) &&
         (!in_prior_map || result.inlier_ratio >= kWellInsidePriorMap);
}

void Tracker::accept(const Result& result) {
  supports_.push_back(result.support);
  inlier_ratios_.push_back(result.inlier_ratio);
  if (supports_.size() <= kFitsRemembered) return;
  supports_.erase(supports_.begin());
  inlier_ratios_.erase(inlier_ratios_.begin());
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

std::optional<Match> Tracker::anywhere(const Matcher& matcher, const Expectation& expected) const {
  if (!expected.worth_searching) return std::nullopt;
  const Pose& guess = expected.guesses[0];
  Match found = matcher.align_global(guess);
  const double reach =
      options_->max_speed * expected.unseen_seconds + kFarthestSearch * matcher.resolution();
  const Pose& pose = found.fix.T_map_sensor;
  // In a prior map the sensor may have been carried anywhere. And a search that knew nothing of the
  // prediction hardly ends beside it by chance.
  constexpr double kBesideVoxels = 6;
  const bool possible = matcher.has_prior_map() ||
                        voxels_between(pose, guess, matcher.resolution()) < kBesideVoxels ||
                        ((pose.translation() - guess.translation()).norm() <= reach &&
                         overlaps(found.result, kLooseOverlap));
  if (!found.result.converged() || !possible) return std::nullopt;
  return found;
}

Match Tracker::locate(const Matcher& matcher, const Expectation& expected) const {
  if (expected.guesses.empty()) return matcher.align_global(std::nullopt);
  const bool in_prior_map = matcher.has_prior_map();
  Match predicted = matcher.align(expected.guesses[0], false);
  const auto follows = [&](const Match& match) {
    return expected.is_recent && predicted.result.converged() && match.result.converged() &&
           are_close(predicted.fix.T_map_sensor, match.fix.T_map_sensor, matcher.resolution());
  };
  // In a prior map, any surprise may mean that the sensor was carried to a place that looks alike.
  const auto is_trusted = [&](const Match& match) {
    const bool familiar = has_usual_support(match.result) || overlaps(match.result, kFullOverlap);
    return (follows(match) && (familiar || !in_prior_map)) ||
           stands_alone(match.result, expected, in_prior_map);
  };
  const auto is_enough = [&](const Match& match) {
    return has_usual_support(match.result) &&
           (in_prior_map ? follows(match) && overlaps(match.result, kFullOverlap)
                         : is_trusted(match));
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

  const auto merit = [](const Match& match) {
    return match.result.support * match.result.inlier_ratio;
  };
  if (std::optional<Match> found = anywhere(matcher, expected)) {
    if (!is_trusted(best) || may_be_stuck || merit(*found) > merit(best)) return *std::move(found);
  }
  if (is_trusted(best)) return best;
  if (predicted.result.converged()) predicted.result.status = Status::PoorFit;
  return predicted;
}

}  // namespace voxreg::slam
