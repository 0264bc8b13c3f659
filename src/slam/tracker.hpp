#pragma once

#include <optional>
#include <vector>

#include "slam/matcher.hpp"

namespace voxreg::slam {

/// What is known of a scan's pose before it is registered.
struct Expectation {
  std::vector<Pose> guesses;  ///< The likeliest first. There may be none.
  double unseen_seconds = 0;  ///< Since the last good pose.
  bool has_velocity = false;
  /// Whether the last good pose is only a few scans old. If not, the first guess is one more try
  /// among many, and a pose that merely passes the check there is no evidence.
  bool is_recent = true;
  bool is_reliable = true;  ///< Whether it is recent, or odometry has followed the sensor since.
  bool worth_searching = true;
};

/// Finds each scan's pose with the least effort that gives its usual support: from the prediction,
/// then from the other guesses and a search around them, and at last with no guess.
class Tracker {
 public:
  /// `options` must outlive it.
  explicit Tracker(const OdometryOptions& options) : options_(&options) {}

  /// The match is converged only if its pose can be trusted.
  [[nodiscard]] Match locate(const Matcher& matcher, const Expectation& expected) const;
  /// Learns what fit is usual here.
  void accept(const Result& result);

 private:
  [[nodiscard]] double least_support() const;
  [[nodiscard]] double usual_support() const;
  [[nodiscard]] bool has_usual_support(const Result& result) const;
  /// Whether its inlier ratio is at least `share` of the usual one.
  [[nodiscard]] bool overlaps(const Result& result, double share) const;
  /// Whether a pose is good enough without the evidence that it was predicted.
  [[nodiscard]] bool stands_alone(const Result& result, const Expectation& expected,
                                  bool in_prior_map) const;
  [[nodiscard]] Match best_nearby(const Matcher& matcher, const Expectation& expected,
                                  const Match& predicted) const;
  [[nodiscard]] std::optional<Match> anywhere(const Matcher& matcher,
                                              const Expectation& expected) const;

  const OdometryOptions* options_;
  // Of the last few good poses.
  std::vector<double> supports_;
  std::vector<double> inlier_ratios_;
};

}  // namespace voxreg::slam
