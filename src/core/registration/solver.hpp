#pragma once

// The Gauss-Newton and Levenberg-Marquardt optimiser: a plain state, and a function that advances
// it after each pass. The host loop and the GPU kernels all call this same function.

#include "core/registration/constraints.hpp"

namespace voxreg::core {

struct SolverSettings {
  bool damped;  ///< Levenberg-Marquardt rather than Gauss-Newton.
  int max_iterations;
  double translation_tolerance;
  double rotation_tolerance;
  float radius;  ///< The source's radius in metres, which converts a rotation to a length.
  float jitter;  ///< The longest step, in metres, to attribute to alternating correspondences.
  const Constraints* constraints = nullptr;  ///< Null if there are none.
};

/// What one solver of a batch works on.
struct SolverJob {
  Problem problem;
  SolverSettings settings;
};

/// Detects that further steps are only noise. Either they are as small as float rounding, or a few
/// correspondences keep switching and the pose oscillates with little net motion.
struct NoiseFloor {
  static constexpr int kWindow = 6;

  int steps;
  float first_length;
  float path;
  Vec3f net_turn;
  Vec3f net_shift;

  VOXREG_HD bool reached_after(const Step& step, const SolverSettings& settings) {
    const Vec3f turn = step.rotation.as<float>() * settings.radius;
    const Vec3f shift = step.translation.as<float>();
    const float length = std::sqrt(dot(turn, turn) + dot(shift, shift));
    if (length <= 1e-6F * settings.radius) return true;
    if (steps == 0 || steps == kWindow || length < 0.25F * first_length) {
      *this = {0, length, 0.0F, {}, {}};
    }
    ++steps;
    path += length;
    net_turn = net_turn + turn;
    net_shift = net_shift + shift;
    const float net = std::sqrt(dot(net_turn, net_turn) + dot(net_shift, net_shift));
    return steps == kWindow && net < 0.5F * path && path < kWindow * settings.jitter;
  }
};

/// Lengthens Gauss-Newton steps that keep the same direction. Correspondences change as the points
/// move, so the true cost is flatter than the Hessian predicts and plain steps converge slowly. Two
/// successive steps give a secant estimate of the factor to apply.
struct StepExtrapolation {
  float factor;
  Vec3f last_turn;
  Vec3f last_shift;

  VOXREG_HD Step operator()(const Step& step, const SolverSettings& settings) {
    constexpr float kMax = 4.0F;
    const Vec3f turn = step.rotation.as<float>() * settings.radius;
    const Vec3f shift = step.translation.as<float>();
    const float along = dot(turn, last_turn) + dot(shift, last_shift);
    const float before = dot(last_turn, last_turn) + dot(last_shift, last_shift);
    const float now = dot(turn, turn) + dot(shift, shift);
    const bool aligned = along > 0.5F * std::sqrt(before * now);
    factor = aligned ? smaller(factor / larger(1.0F - along / before, 0.5F), kMax) : 1.0F;
    last_turn = turn;
    last_shift = shift;
    return {step.rotation * double{factor}, step.translation * double{factor}};
  }
};

struct SolverState {
  PivotPose guess;
  PivotPose pose;      ///< Where the next pass linearises; when finished, the answer.
  PivotPose accepted;  ///< The last accepted pose, at which `totals` were summed.
  Totals totals;
  double damping;
  NoiseFloor noise_floor;
  StepExtrapolation extrapolation;
  int iterations;
  int side;  ///< The match buffer of `pose`; `accepted` has the other.
  bool finished;
  Status status;

  [[nodiscard]] VOXREG_HD static SolverState start(const PivotPose& guess, double damping) {
    return {guess, guess, guess, {}, damping, {}, {}, 0, 0, false, Status::IterationLimit};
  }

  /// Finishes at the last accepted pose.
  VOXREG_HD void stop(Status outcome) {
    finished = true;
    status = outcome;
    pose = accepted;
  }
};

VOXREG_HD bool is_trial(const SolverState& state, const SolverSettings& settings) {
  return settings.damped && state.iterations > 0;
}

VOXREG_HD Pass next_pass(const Problem& problem, const SolverState& state,
                         const SolverSettings& settings) {
  Pass pass{problem.float_pose(state.pose, state.side), is_trial(state, settings), {}, {}};
  if (pass.compare) {
    pass.accepted = problem.float_pose(state.accepted, 1 - state.side);
    pass.move = {problem.pivot, (state.pose.rotation - state.accepted.rotation).as<float>(),
                 (state.pose.position - state.accepted.position).as<float>()};
  }
  return pass;
}

VOXREG_HD double trial_change(const SolverState& state, const Totals& totals,
                              const SolverSettings& settings) {
  const double change = totals.values[Totals::kTrialChange];
  if (settings.constraints == nullptr) return change;
  return change + prior_cost(*settings.constraints, state.pose) -
         prior_cost(*settings.constraints, state.accepted);
}

VOXREG_HD Step step_from(const SolverState& state, double damping, const SolverSettings& settings) {
  if (settings.constraints == nullptr) return newton_step(state.totals, damping);
  return constrained_step(*settings.constraints, state.totals, state.accepted, damping);
}

/// Tests for convergence. `step` must be undamped, because damping can make any step small.
VOXREG_HD bool has_converged(SolverState& state, const Step& step, const SolverSettings& settings) {
  const double shift = settings.translation_tolerance;
  const double turn = settings.rotation_tolerance;
  const bool small = dot(step.translation, step.translation) < shift * shift &&
                     dot(step.rotation, step.rotation) < turn * turn;
  return small || state.noise_floor.reached_after(step, settings);
}

/// Takes the sums of the pass at `state.pose`, and either finishes or chooses the next pose.
VOXREG_HD void advance(SolverState& state, const Totals& totals, const SolverSettings& settings) {
  const bool rejected =
      is_trial(state, settings) && !(trial_change(state, totals, settings) <= 0.0);
  ++state.iterations;
  Step step{};
  if (rejected) {
    state.damping = larger(state.damping * 10.0, 1e-3);
    if (state.damping > 1e6) return state.stop(Status::NoProgress);
    if (state.iterations >= settings.max_iterations) return state.stop(Status::IterationLimit);
  } else {
    if (state.iterations > 1) state.damping *= 0.1;
    state.accepted = state.pose;
    state.totals = totals;
    state.side = 1 - state.side;
    if (block_trace(totals, 3) == 0.0) return state.stop(Status::NoOverlap);
    step = step_from(state, 0.0, settings);
    if (!within(step.rotation, 1e15) || !within(step.translation, 1e15)) {
      return state.stop(Status::NoProgress);
    }
    if (has_converged(state, step, settings)) state.status = Status::Converged;
    state.finished =
        state.status == Status::Converged || state.iterations >= settings.max_iterations;
  }
  if (!state.finished) {
    step = settings.damped ? step_from(state, state.damping, settings)
                           : state.extrapolation(step, settings);
  }
  state.pose = moved_by(state.accepted, step);
  if (settings.constraints != nullptr)
    restore_locks(*settings.constraints, state.guess, state.pose);
}

}  // namespace voxreg::core
