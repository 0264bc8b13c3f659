#pragma once

#include <optional>
#include <vector>

#include "slam/tracker.hpp"

namespace voxreg::slam {

/// For this many scans after a good one, a prediction is still worth trusting.
inline constexpr int kPatience = 5;

/// One unbroken trajectory in one map.
class Track {
 public:
  /// The first three arguments must outlive it.
  Track(Context& context, const OdometryOptions& options, const OutsideMotion& outside,
        LocalMap map);

  [[nodiscard]] const LocalMap& map() const { return map_; }
  [[nodiscard]] const Predictor& predictor() const { return predictor_; }
  [[nodiscard]] int good_scans() const { return good_scans_; }
  /// The number of points in the last good scan, after downsampling.
  [[nodiscard]] std::size_t good_points() const { return last_ ? last_->cloud.size() : 0; }

  /// Forgets the motion so far, and expects the sensor at `guess`.
  void expect_at(const Fix& guess);
  /// What its own predictor expects of a sweep.
  [[nodiscard]] Expectation expectation(const Sweep& sweep) const;

  /// Registers the sweep, deskewed as `motion` predicts. A converged scan goes into the map; any
  /// other changes nothing, and gets the predicted pose.
  Result follow(const Sweep& sweep, const Predictor& motion, const Expectation& expected);
  Result follow(const Sweep& sweep) { return follow(sweep, predictor_, expectation(sweep)); }

  /// A new track that goes on from `motion`, with an empty map.
  [[nodiscard]] Track fresh_branch(const Predictor& motion) const;
  /// A new track whose map holds this one's last good scan, which must exist.
  [[nodiscard]] Track joined_branch() const;
  /// Takes the place of `earlier`, after at least one good scan.
  void carry_on(const Track& earlier);

 private:
  void straighten(Match& match);

  Context* context_;
  const OdometryOptions* options_;
  const OutsideMotion* outside_;
  Predictor predictor_;
  Tracker tracker_;
  LocalMap map_;
  int good_scans_ = 0;
  std::optional<Match> last_;

  /// A new map's first sweeps are deskewed before their motion is known, so they are kept until it
  /// is.
  struct EarlySweep {
    SavedSweep saved;
    Fix fix;
  };
  std::vector<EarlySweep> early_;
  Pose T_map_first_ = Pose::Identity();
};

}  // namespace voxreg::slam
