#pragma once

#include "slam/local_map.hpp"
#include "slam/predictor.hpp"

namespace voxreg::slam {

/// A sweep at one pose.
struct Match {
  Result result;        ///< Its pose is at the sweep's stamp.
  PreparedCloud cloud;  ///< Deskewed to the stamp.
  Fix fix;              ///< The pose at the sweep's middle.
  bool jumped = false;  ///< Whether the sweep's shape denies the motion that led to this pose.
};

/// The ways to register one sweep to one map. Guesses are poses at the sweep's middle.
///
/// The sweep is first deskewed with the predicted motion. If a pose then shows that the motion was
/// another, and `may_redeskew` is set, it is deskewed and aligned again.
class Matcher {
 public:
  /// The arguments must outlive it.
  Matcher(Context& context, const LocalMap& map, const Sweep& sweep, const Predictor& predictor,
          bool may_redeskew);

  [[nodiscard]] double resolution() const { return map_.options().map.resolution; }
  [[nodiscard]] bool has_prior_map() const { return map_.is_prior(); }

  /// The first scan of a map needs no registration.
  [[nodiscard]] Match place(const Pose& T_map_stamp) const;
  [[nodiscard]] Match align(const Pose& guess, bool retry) const;
  /// Covers `translation` metres and `yaw` radians around the guess.
  [[nodiscard]] Match search(const Pose& guess, double translation, double yaw) const;
  /// Needs no guess, but locked axes stay at one that is given.
  [[nodiscard]] Match align_global(const std::optional<Pose>& guess) const;

 private:
  [[nodiscard]] PreparedCloud deskewed(const SweepMotion& motion) const;
  [[nodiscard]] Pose at_stamp(const Pose& T_map_middle, const SweepMotion& motion) const;
  [[nodiscard]] Match match_of(Result result, const PreparedCloud& cloud,
                               const SweepMotion& motion) const;
  [[nodiscard]] double voxels_apart(const SweepMotion& a, const SweepMotion& b) const;
  /// Deskewing again must keep at least `share` of the support.
  [[nodiscard]] Match settled(Result result, double share = 0.8) const;

  Context& context_;
  const LocalMap& map_;
  const Sweep& sweep_;
  const Predictor& predictor_;
  bool may_redeskew_;
  SweepMotion motion_;
  PreparedCloud cloud_;
};

}  // namespace voxreg::slam
