#include "pipeline/registration/uncertainty.hpp"

#include <algorithm>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::Totals;

/// A public tangent (w, v) turns the source by R w, and moves its pivot c by R (v + w x c).
Matrix6 public_to_core(const core::PivotPose& pose, core::Vec3d centre) {
  const Eigen::Matrix3d rotation = to_eigen(pose.rotation);
  Matrix6 to_core = Matrix6::Zero();
  to_core.topLeftCorner<3, 3>() = rotation;
  to_core.bottomRightCorner<3, 3>() = rotation;
  for (int axis = 0; axis < 3; ++axis) {
    to_core.block<3, 1>(3, axis) = rotation * Eigen::Vector3d::Unit(axis).cross(to_eigen(centre));
  }
  return to_core;
}

/// Its inverse, written out because a far origin makes it too ill-conditioned to invert.
Matrix6 core_to_public(const core::PivotPose& pose, core::Vec3d centre) {
  const Matrix6 to_core = public_to_core(pose, centre);
  const Eigen::Matrix3d back = to_core.topLeftCorner<3, 3>().transpose();
  Matrix6 inverse;
  inverse << back, Eigen::Matrix3d::Zero(), -back * to_core.bottomLeftCorner<3, 3>() * back, back;
  return inverse;
}

/// The methods' information matrices have an arbitrary scale. The variance factor s^2 = 2 cost / (n
/// - 6) estimates it from the residuals.
double variance_factor(const Totals& totals, const core::Problem& problem) {
  if (traits_of(problem.factor.method).ndt_score)
    return 1.0;  // Its cost is a score, not a residual.
  const double terms = problem.points_are_voxels ? problem.size : totals.values[Totals::kInliers];
  return std::max(2.0 * totals.values[Totals::kCost] / std::max(terms - 6.0, 1.0), 1e-12);
}

/// Rescales each rotation so that its unit moves the source's points equally far. Otherwise rolling
/// about a corridor's axis, which hardly moves them, would look degenerate.
Matrix6 evened_rotations(const core::Sym3& spread, const core::Mat3d& rotation, double lever) {
  const core::SymmetricEigen axes = core::decompose(rotated(spread, rotation.as<float>()));
  const float total = trace(spread);
  Matrix6 evened = Matrix6::Identity();
  if (!(total > 1e-20F)) return evened;
  const core::Vec3f inertia = at_least(core::all(total) - axes.values, 1e-3F * total);
  const core::Vec3f scale{core::inverse_root(inertia.x), core::inverse_root(inertia.y),
                          core::inverse_root(inertia.z)};
  evened.topLeftCorner<3, 3>() = lever * to_eigen(compose(scale, axes.vectors));
  return evened;
}

}  // namespace

Linearization to_linearization(const Solution& solution) {
  const Formulation& given = *solution.problem;
  const Totals& totals = solution.state.totals;
  const double* values = totals.values;
  Matrix6 hessian;
  for (int row = 0; row < 6; ++row) {
    for (int column = 0; column < 6; ++column) hessian(row, column) = totals.hessian(row, column);
  }
  const Matrix6 to_core = public_to_core(solution.state.accepted, given.centre);

  Linearization result;
  const Matrix6 product = to_core.transpose() * hessian * to_core;
  result.hessian = 0.5 * (product + product.transpose());
  result.gradient = to_core.transpose() * Eigen::Map<const Vector6>(values + Totals::kGradient);
  result.cost = values[Totals::kCost];
  const auto points = static_cast<double>(given.source_points.used);
  const double inliers = std::min(values[Totals::kInliers], points);  // Large float sums round.
  result.inliers = static_cast<std::size_t>(inliers);
  result.inlier_ratio = inliers / points;
  result.fit_ratio = std::min(values[Totals::kFitting] / points, 1.0);
  const bool overlaps =
      result.inliers >= 3 && result.inlier_ratio >= given.options().min_inlier_ratio;
  result.status = overlaps ? Status::Converged : Status::NoOverlap;
  if (inliers > 0) result.nearest_voxel_likelihood = values[Totals::kBestScores] / inliers;
  if (traits_of(given.problem.factor.method).ndt_score) {
    result.transformation_likelihood = -result.cost / points;
  }
  return result;
}

Uncertainty uncertainty_of(const Solution& solution) {
  const Formulation& given = *solution.problem;
  const core::SolverState& state = solution.state;
  using Square = Eigen::Matrix<double, 6, 6>;
  const Totals& totals = state.totals;
  core::Constraints constraints = given.constraints;
  constraints.held_count = 0;  // A held direction is as uncertain as it was.
  const core::ScaledSystem system =
      core::constrained_system(constraints, totals, state.accepted, 0.0);
  const Matrix6 evened =
      evened_rotations(given.pairing.source->spread, state.accepted.rotation, system.lever);
  const Square hessian = evened * Eigen::Map<const Square>(system.hessian[0]) * evened;

  Vector6 scale = Vector6::Ones();
  scale.head<3>() *= system.lever;
  Matrix6 to_public =
      core_to_public(state.accepted, given.centre) * scale.cwiseInverse().asDiagonal();
  for (int i = 0; i < system.fixed_count; ++i) {
    const Eigen::Map<const Vector6> fixed(system.fixed[i].values);
    to_public -= to_public * fixed * fixed.transpose();
  }
  // Weakness is measured against the points' best translation, which no prior or lock changes.
  const auto share = [&](int row, int column) {
    return static_cast<float>(totals.hessian(row, column) / system.strength);
  };
  const core::Sym3 translation{share(3, 3), share(3, 4), share(3, 5),
                               share(4, 4), share(4, 5), share(5, 5)};
  const double weak = given.options().degeneracy_ratio * system.strength *
                      largest(core::decompose(translation).values);
  const double least_informed = 1e-5 * system.strength;
  // The covariance is s^2 (H + P)^-1, since the solver weighs a prior P against H itself.
  const auto covariance_from = [&](const Matrix6& root) -> Matrix6 {
    const Matrix6 product = variance_factor(totals, given.problem) * root * root.transpose();
    return 0.5 * (product + product.transpose());
  };

  // Most poses have no small eigenvalue. Cholesky shows that far sooner than finding them all.
  const Square lowered = hessian - std::max(weak, least_informed) * Square::Identity();
  if (lowered.llt().info() == Eigen::Success) {
    const Square root = hessian.llt().matrixU().solve<Eigen::OnTheRight>(to_public * evened);
    return {covariance_from(root), {}, {}, false};
  }

  const Eigen::SelfAdjointEigenSolver<Square> solver(hessian);
  const Matrix6 directions = to_public * evened * solver.eigenvectors();
  const Vector6 deviations =
      solver.eigenvalues().cwiseMax(core::kRidge * system.strength).cwiseSqrt().cwiseInverse();
  const int free = 6 - system.fixed_count;  // The fixed directions have the largest eigenvalues.
  const bool uninformed = free > 0 && solver.eigenvalues()[free - 1] < least_informed;
  Uncertainty result{covariance_from(directions * deviations.asDiagonal()), {}, {}, uninformed};
  for (int i = 0; i < 6 && solver.eigenvalues()[i] < weak; ++i) {
    result.degenerate_directions.emplace_back(directions.col(i).normalized());
    const Vector6 axis = solver.eigenvectors().col(i);
    result.weak_directions.push_back(
        {(evened * axis).cwiseQuotient(scale), (evened.inverse() * axis).cwiseProduct(scale)});
  }
  return result;
}

}  // namespace voxreg::detail
