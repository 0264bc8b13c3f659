#include "slam/follower.hpp"

#include <cmath>
#include <utility>

#include <voxreg/detail/interruption.hpp>
#include <voxreg/detail/sizes.hpp>
#include <voxreg/errors.hpp>

namespace voxreg::slam {

namespace {

/// A detour that has settled searches for the map only this often.
constexpr int kScansBetweenSearches = 8;
/// A detour that sees far less than usual, as when a bag covers the sensor, takes over only after
/// this many scans.
constexpr int kPatienceWhenCovered = 100;
constexpr double kStreamSecondsKept = 60;

OdometryOptions checked(OdometryOptions options, const VoxelMap* prior) {
  if (!(options.map_radius > 0)) throw InvalidArgument("map_radius must be above 0");
  if (!(options.max_speed >= 0)) throw InvalidArgument("max_speed must be at least 0");
  if (!(options.period > 0 && std::isfinite(options.period)))
    throw InvalidArgument("period must be above 0");
  if (prior != nullptr && prior->size() == 0) throw InvalidArgument("the map has no voxels");
  if (prior != nullptr) options.registration.method = prior->method();
  // `auto_sizes` scales every size, so it is implied only if none is given.
  const auto& [method, cloud, map, solver, search] = options.registration;
  options.auto_sizes =
      options.auto_sizes ||
      std::max({map.resolution, cloud.downsample, solver.radius, solver.max_correspondence_distance,
                solver.translation_tolerance}) == kAuto;
  options.registration = detail::sized(options.registration);
  return options;
}

}  // namespace

Follower::Follower(const OdometryOptions& options, const ContextOptions& context_options,
                   const VoxelMap* prior)
    : options_(checked(options, prior)),
      context_(context_options),
      outside_(options_),
      main_(
          context_, options_, outside_,
          prior != nullptr ? LocalMap(context_, options_, *prior) : LocalMap(context_, options_)) {
  // A dry run on no points, so that bad options throw here and not in the middle of a drive.
  const Options& sized = main_.map().options();
  context_.search(map(), context_.prepare({}, sized.cloud), Pose::Identity(), sized);
}

Result Follower::add(const PointView& scan, std::optional<double> time) {
  const double now = time.value_or(time_ ? *time_ + options_.period : 0.0);
  if (!std::isfinite(now) || (time_ && now <= *time_))
    throw InvalidArgument("a scan's time must be finite, and later than the last scan's");
  PointView points = scan;
  if (!options_.deskew) points.times = nullptr;
  const Sweep sweep = sweep_of(context_, points, now, options_.registration.cloud, options_.period);
  if (guess_) {
    main_.expect_at({sweep.middle(), *guess_});
    detour_.reset();
    failures_ = 0;
  }
  Result result;
  try {
    result = step(sweep);
  } catch (const detail::Interrupted&) {
    detour_.reset();  // It may have taken the scan, which the caller may give again.
    throw;
  }
  guess_.reset();
  time_ = now;
  outside_.forget_before(now - kStreamSecondsKept);
  return result;
}

Result Follower::step(const Sweep& sweep) {
  const bool first = map().size() == 0;
  std::optional<Result> aside = follow_detour(sweep);
  Result result = follow_main(sweep, aside.has_value());
  if (result.converged()) {
    detour_.reset();
    failures_ = 0;
    // Until the velocity is known, a sweep cannot be deskewed.
    const bool starting = first || (sweep.is_timed() && !main_.predictor().has_velocity());
    result.tracking = {starting ? TrackingState::Starting : TrackingState::Tracking};
    return result;
  }

  if (result.status != Status::TooFewPoints) ++failures_;
  if (!aside && !first && (!detour_ || detour_->failures > 0)) aside = start_detour(sweep);
  if (aside && detour_ && should_restart()) {
    detour_->track.carry_on(main_);
    main_ = std::move(detour_->track);
    detour_.reset();
    failures_ = 0;
    aside->tracking = {TrackingState::Starting, true};
    return *aside;
  }
  if (aside) result.T_target_source = aside->T_target_source;
  if (!main_.predictor().last()) result.T_target_source = Pose::Identity();
  const bool outside_map = aside && detour_ && detour_->joined && result.inlier_ratio < 0.5;
  result.tracking = {state_after_failure(sweep), false, outside_map};
  return result;
}

std::optional<Result> Follower::follow_detour(const Sweep& sweep) {
  if (!detour_) return std::nullopt;
  Result result = detour_->track.follow(sweep);
  if (result.status == Status::TooFewPoints) return std::nullopt;
  detour_->failures = result.converged() ? 0 : detour_->failures + 1;
  return result.converged() ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Result> Follower::start_detour(const Sweep& sweep) {
  // A detour that has gone well for a while is not given up for one or two bad scans.
  if (detour_ && detour_->track.good_scans() >= kPatience && detour_->failures < kPatience)
    return std::nullopt;
  if (!detour_ && main_.map().is_prior() && main_.good_scans() > 0) {
    Track joined = main_.joined_branch();
    Result result = joined.follow(sweep);
    if (result.converged()) {
      detour_ = {std::move(joined), true};
      return result;
    }
  }
  Track fresh = main_.fresh_branch((detour_ ? detour_->track : main_).predictor());
  Result result = fresh.follow(sweep);
  if (!result.converged()) return std::nullopt;
  detour_ = {std::move(fresh), false};
  return result;
}

Result Follower::follow_main(const Sweep& sweep, bool detour_follows) {
  Expectation expected = main_.expectation(sweep);
  expected.is_recent = expected.is_recent && failures_ < kPatience;
  expected.is_reliable = expected.is_recent || (detour_follows && detour_ && detour_->joined);
  if (!detour_ || (!detour_follows && detour_->track.good_scans() < kPatience))
    return main_.follow(sweep, main_.predictor(), expected);
  const Predictor& motion = detour_->track.predictor();
  if (!expected.guesses.empty()) {
    expected.guesses.insert(expected.guesses.begin(), motion.pose_at(sweep.middle()));
    const int age = detour_->track.good_scans();
    expected.worth_searching =
        !detour_follows || age <= kPatience || age % kScansBetweenSearches == 0;
  }
  return main_.follow(sweep, motion, expected);
}

bool Follower::should_restart() const {
  if (!detour_ || main_.map().is_prior()) return false;
  const auto resolution = [](const Track& track) { return track.map().options().map.resolution; };
  const bool sees_little = 4 * detour_->track.good_points() < main_.good_points() ||
                           4 * resolution(detour_->track) <= resolution(main_);
  return detour_->track.good_scans() >= (sees_little ? kPatienceWhenCovered : kPatience);
}

TrackingState Follower::state_after_failure(const Sweep& sweep) const {
  if (main_.good_scans() == 0) return TrackingState::Starting;
  const bool by_odometry = detour_ && detour_->joined && detour_->failures == 0;
  return by_odometry || main_.expectation(sweep).is_recent ? TrackingState::Recovering
                                                           : TrackingState::Lost;
}

}  // namespace voxreg::slam
