#pragma once

#include <optional>

#include <voxreg/detail/poses.hpp>

#include "slam/track.hpp"

namespace voxreg::slam {

/// What `Odometry` and `Localizer` share: it follows the scans in a map, and keeps the state.
///
/// While scans do not fit that map, a second track follows them by odometry. This *detour* predicts
/// where to look for the map again, and how to deskew. If odometry's own map is not found again,
/// the detour takes its place.
class Follower {
 public:
  /// With a `prior` map it localises. Throws `InvalidArgument` for bad options.
  Follower(const OdometryOptions& options, const ContextOptions& context_options,
           const VoxelMap* prior);
  // The parts point to the members.
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  /// With no `time`, the scan is one period after the last.
  Result add(const PointView& scan, std::optional<double> time);
  void set_guess(const Pose& T_map_sensor) {
    guess_ = detail::validated_pose(T_map_sensor, "the guess");
  }

  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] OutsideMotion& outside() { return outside_; }
  [[nodiscard]] const VoxelMap& map() const { return main_.map().whole(); }

 private:
  struct Detour {
    Track track;
    bool joined;       ///< Whether its poses follow without a break from the main track's.
    int failures = 0;  ///< In a row.
  };

  Result step(const Sweep& sweep);
  /// Each returns the detour's result if that is converged.
  std::optional<Result> follow_detour(const Sweep& sweep);
  std::optional<Result> start_detour(const Sweep& sweep);
  Result follow_main(const Sweep& sweep, bool detour_follows);
  [[nodiscard]] bool should_restart() const;
  [[nodiscard]] TrackingState state_after_failure(const Sweep& sweep) const;

  OdometryOptions options_;
  Context context_;
  OutsideMotion outside_;
  Track main_;
  std::optional<Detour> detour_;
  std::optional<double> time_;  ///< The last scan's.
  std::optional<Pose> guess_;   ///< For the next scan.
  int failures_ = 0;            ///< Scans in a row that had enough points, but did not fit the map.
};

}  // namespace voxreg::slam
