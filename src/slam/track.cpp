#include "slam/track.hpp"

#include <utility>

#include <voxreg/detail/interruption.hpp>

namespace voxreg::slam {

namespace {

/// Three poses give a velocity and an acceleration.
constexpr std::size_t kEarlySweeps = 3;
constexpr int kStraighteningRounds = 3;

}  // namespace

Track::Track(Context& context, const OdometryOptions& options, const OutsideMotion& outside,
             LocalMap map)
    : context_(&context),
      options_(&options),
      outside_(&outside),
      predictor_(outside, options),
      tracker_(options),
      map_(std::move(map)) {}

void Track::expect_at(const Fix& guess) {
  predictor_ = Predictor(*outside_, *options_);
  predictor_.move_to(guess);
}

Expectation Track::expectation(const Sweep& sweep) const {
  // A caller's guess, which is for this very sweep, may be as poor as after a second unseen.
  const double unseen = predictor_.last() ? sweep.middle() - predictor_.last()->time : 0.0;
  // Until a step has been measured, the period is only an option's default.
  const bool recent =
      !predictor_.has_velocity() || unseen < (kPatience - 0.5) * predictor_.period();
  return {predictor_.guesses_at(sweep.middle()), unseen > 0 ? unseen : 1.0,
          predictor_.has_velocity(), recent, recent};
}

Result Track::follow(const Sweep& sweep, const Predictor& motion, const Expectation& expected) {
  const bool first = !map_.is_prior() && map_.voxels().size() == 0;
  map_.fit_neighbors(sweep.points);
  if (first) map_.fit_sizes(sweep.points);
  // While the map is one skewed sweep, the next fits it best with the same skew.
  const Matcher matcher(*context_, map_, sweep, motion, early_.size() != 1);
  Match match =
      first ? matcher.place(motion.pose_at(sweep.stamp)) : tracker_.locate(matcher, expected);
  if (!match.result.converged()) {
    match.result.T_target_source = motion.pose_at(sweep.stamp);
    return match.result;
  }

  const detail::InterruptionScope shield(nullptr);
  map_.add(match.cloud, match.result.T_target_source);
  predictor_ = motion;
  first || match.jumped ? predictor_.move_to(match.fix) : predictor_.add(match.fix);
  if (first) T_map_first_ = match.result.T_target_source;
  if (!first) tracker_.accept(match.result);
  if (sweep.is_timed() && (first || !early_.empty())) {
    early_.push_back({SavedSweep(*context_, sweep, map_.options().cloud), match.fix});
    if (!first) straighten(match);
  }
  if (early_.size() == kEarlySweeps || !sweep.is_timed()) early_.clear();
  if (!first) map_.fit_sizes(sweep.points);
  ++good_scans_;
  return last_.emplace(std::move(match)).result;
}

/// Deskews the early sweeps with the motion that their poses show, and makes the map again.
void Track::straighten(Match& match) {
  const auto motion_of = [&](const std::vector<Fix>& fixes) {
    Predictor motion(*outside_, *options_);
    for (const Fix& fix : fixes) motion.add(fix);
    return motion;
  };
  std::vector<Fix> fixes;
  fixes.reserve(early_.size());
  for (const EarlySweep& early : early_) fixes.push_back(early.fix);
  for (int round = 0; round < kStraighteningRounds; ++round) {
    const Predictor motion = motion_of(fixes);
    LocalMap map = map_.emptied();
    Match next;
    for (std::size_t i = 0; i < early_.size(); ++i) {
      const Sweep sweep = early_[i].saved.sweep();
      const Matcher matcher(*context_, map, sweep, motion, false);
      if (i == 0) {
        next = matcher.place(T_map_first_);
      } else {
        const Pose step = early_[i - 1].fix.T_map_sensor.inverse() * early_[i].fix.T_map_sensor;
        next = matcher.align(next.fix.T_map_sensor * step, true);
      }
      if (!next.result.converged()) return;
      map.add(next.cloud, next.result.T_target_source);
      fixes[i] = next.fix;
    }
    for (std::size_t i = 0; i < early_.size(); ++i) early_[i].fix = fixes[i];
    predictor_ = motion_of(fixes);
    map_ = std::move(map);
    match = std::move(next);
  }
}

void Track::carry_on(const Track& earlier) {
  if (last_) map_.carry_on(earlier.map_, last_->cloud, last_->result.T_target_source);
}

Track Track::fresh_branch(const Predictor& motion) const {
  Track branch(*context_, *options_, *outside_, map_.emptied());
  branch.predictor_ = motion;
  return branch;
}

Track Track::joined_branch() const {
  Track branch = fresh_branch(predictor_);
  if (last_) branch.map_.add(last_->cloud, last_->result.T_target_source);
  return branch;
}

}  // namespace voxreg::slam
