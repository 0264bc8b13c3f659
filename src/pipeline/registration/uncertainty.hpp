#pragma once

// How well a pose is known, from the gaps between the surfaces that it matches.

#include "pipeline/registration/solve.hpp"
#include "pipeline/registration/tangent.hpp"

namespace voxreg::detail {

/// What the scene alone says of a pose, in the tangent space of `core::Sums`.
struct SceneInformation {
  Square information = Square::Zero();
  std::vector<FreeDirection> free;
  double rms = 0;  ///< `Result::rms`.
};

/// `sums` and `support` are those of the check at the solution's pose. If `is_answer` is false,
/// that pose is only where the caller linearises, and the locks are ignored.
SceneInformation scene_information(CallScope& call, const Solution& solution,
                                   core::CheckTotals sums, double support, bool is_answer);

/// The same for `points` source points that lie `rms` from points of the target.
SceneInformation point_information(const Solution& solution, double points, double rms);

/// The scene's information with the problem's locks and prior.
struct Posterior {
  Square covariance;
  Vector6 step = Vector6::Zero();  ///< To its mean, if the solver has not weighed the prior itself.
  std::vector<FreeDirection> free;  ///< Those that the prior does not cover.
};

Posterior posterior_of(const Solution& solution, const SceneInformation& scene);

/// In the public tangent space.
Matrix6 public_covariance(const Solution& solution, const Square& covariance);
Matrix6 public_information(const Solution& solution, const Square& information);

/// The covariance of a pose of which nothing is known.
Matrix6 unknown_covariance(double radius);

}  // namespace voxreg::detail
