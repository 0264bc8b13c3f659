#include "pipeline/registration/uncertainty.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/free_directions.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

// These three are set so that the tests `triangles` and `covariance` of voxreg-accuracy hold.
/// Neighbouring surfaces share part of their error, and a method does not weigh them as well as it
/// could. The variance is this many times that of independent gaps.
constexpr double kCorrelation = 2;
/// How many times its square counts, of the step by which the surfaces disagree with the method.
constexpr double kBias = 2;
/// A method that is off along that step is off across it too. The covariance grows by this share
/// for each unit of the step's squared Mahalanobis length.
constexpr double kUnseenBias = 0.08;

/// In voxels. The patches' moments are rounded to about this.
constexpr double kFinestGap = 1e-3;
/// The standard deviation along a free translation, in radii of the source.
constexpr double kUnknownRadii = 100;

/// Keeps a matrix invertible in doubles, whatever is free.
Square with_floor(const Square& information, const Unlocked& unlocked) {
  const Vector6& metric = unlocked.metric();
  const double rounding = 1e-11 * information.diagonal().cwiseQuotient(metric).sum();
  const Vector6 least = unknown_covariance(std::sqrt(metric[0])).diagonal().cwiseInverse();
  return information + Square(least.cwiseMax(rounding * metric).asDiagonal());
}

/// From the solution's pose to where its method alone would go.
Vector6 step_of_method(const core::SolverState& state) {
  return step_between(state.pose, core::moved_by(state.accepted, newton_step(state.totals, 0.0)));
}

/// The information of a prior that has a covariance.
Square information_of(const Matrix6& of_prior, const Solution& solution, const Unlocked& unlocked) {
  const Square to_core = public_to_core(solution.state.pose, solution.problem->centre);
  Square covariance = to_core * of_prior * to_core.transpose();
  covariance.diagonal() +=
      std::pow(1e-6, 2) * unlocked.metric()[0] * unlocked.metric().cwiseInverse();
  return covariance.ldlt().solve(Square::Identity());
}

/// Takes a step to its part that the scene sees.
Square seen_part(const std::vector<FreeDirection>& free) {
  Square seen = Square::Identity();
  for (const FreeDirection& one : free) seen -= one.step * one.normal.transpose();
  return seen;
}

/// Takes from `free` the directions along which the pose cannot move without losing support, and
/// returns that bound as information. Things that give no normal, such as trees, hold it there.
Square take_bounded(CallScope& call, const Solution& solution, double support,
                    std::vector<FreeDirection>& free) {
  constexpr double kProbeVoxels = 0.7;
  constexpr double kSupportKept = 0.7;
  const Formulation& problem = *solution.problem;
  const double reach = kProbeVoxels * reference_map(call, problem).options.resolution;
  std::vector<Placement> probes;
  for (const FreeDirection& one : free) {
    for (const double way : {-reach, reach})
      probes.push_back({&problem, moved_by(solution.state.pose, Vector6(way * one.step))});
  }
  const std::vector<core::CheckTotals> sums = check(call, probes);
  const auto is_lost = [&, is_2d = support_problem(call, problem).is_2d](std::size_t i) {
    return support_from(sums[i], is_2d).of_overlap < kSupportKept * support;
  };
  Square information = Square::Zero();
  std::vector<FreeDirection> left;
  for (std::size_t i = 0; i < free.size(); ++i) {
    if (is_lost(2 * i) && is_lost(2 * i + 1))
      information += free[i].normal * free[i].normal.transpose() * std::pow(3 / reach, 2);
    else
      left.push_back(free[i]);
  }
  free = std::move(left);
  return information;
}

/// The covariance, and the prior's true information, where the solver weighed a prior against the
/// method's Hessian. The prior is taken to overstate itself as much as that Hessian does.
std::pair<Square, Square> with_prior_in_cost(const Matrix6& of_prior, const Solution& solution,
                                             const SceneInformation& scene,
                                             const Unlocked& unlocked) {
  const Square to_public = core_to_public(solution.state.pose, solution.problem->centre);
  const Square prior = to_public.transpose() * of_prior * to_public;
  const Square seen = seen_part(scene.free);
  const Square hessian = seen.transpose() * hessian_of(solution.state.totals) * seen;
  const Square alone = unlocked.inverse(with_floor(scene.information, unlocked));
  const double overstated = std::max(
      (alone * hessian).trace() / std::max(6.0 - static_cast<double>(scene.free.size()), 1.0),
      1e-30);
  const Square unknown = with_floor(Square::Zero(), unlocked) * overstated;
  const Square gain = unlocked.inverse(hessian + prior + unknown);
  return {gain * (hessian * alone * hessian + overstated * (prior + unknown)) * gain,
          prior / overstated};
}

/// The combinations of the scene's free directions along which the prior leaves the pose as
/// uncertain as the source is wide.
std::vector<FreeDirection> still_free(const SceneInformation& scene, const Square& of_prior,
                                      const Unlocked& unlocked) {
  // A free direction is known to a few degrees, so a prior across it must not seem to cover it.
  constexpr double kSlack = 0.03;
  const double radius = std::sqrt(unlocked.metric()[0]);
  const Square slack =
      (std::pow(kSlack * radius, 2) * unlocked.metric().cwiseInverse()).asDiagonal();
  const Square loose =
      (Square::Identity() + scene.information * slack).inverse() * scene.information;
  const Square covariance = unlocked.inverse(with_floor(loose, unlocked) + of_prior);
  const std::vector<FreeDirection>& free = scene.free;
  Square steps = Square::Zero();
  Square normals = Square::Zero();
  for (Eigen::Index i = 0; i < static_cast<Eigen::Index>(free.size()); ++i) {
    steps.col(i) = free[i].step;
    normals.col(i) = free[i].normal;
  }
  const Eigen::SelfAdjointEigenSolver<Square> solver(normals.transpose() * covariance * normals);
  std::vector<FreeDirection> left;
  for (int i = 5; i >= 0 && solver.eigenvalues()[i] > radius * radius / 4; --i)
    left.push_back({steps * solver.eigenvectors().col(i), normals * solver.eigenvectors().col(i)});
  return left;
}

}  // namespace

SceneInformation scene_information(CallScope& call, const Solution& solution,
                                   core::CheckTotals sums, double support, bool is_answer) {
  const Formulation& problem = *solution.problem;
  const core::PivotPose& pose = solution.state.pose;
  const double voxel = reference_map(call, problem).options.resolution;
  const Unlocked unlocked(problem, is_answer ? &pose : nullptr);
  const bool is_2d = support_problem(call, problem).is_2d;
  // The search for free directions takes time, and most finalists are plainly wrong.
  constexpr double kPlainlyWrong = 0.7;
  const bool looks =
      !problem.free_directions &&
      (!is_answer || support >= kPlainlyWrong * std::min(problem.options().min_support,
                                                         SolverOptions().min_support)) &&
      (is_2d || !is_above_noise(sums, voxel, unlocked));
  std::vector<core::SurfaceMatch> matches;
  if (is_2d || looks) matches = matches_at(call, problem, pose, sums);
  if (is_2d) {
    core::CheckSums again{};
    for (const core::SurfaceMatch& match : matches) add_match_terms(again, match);
    sums = {};
    sums += again;
  }
  SceneInformation scene;
  scene.free =
      looks ? free_directions(matches, sums, voxel, unlocked, problem.options().degeneracy_ratio)
            : problem.free_directions.value_or(scene.free);
  const Square seen = seen_part(scene.free);
  const Square of_bounds =
      looks ? take_bounded(call, solution, support, scene.free) : Square::Zero();
  const double weight = sums.support.values[core::CheckSums::kGapWeight];
  if (!(weight > 0)) return scene;
  scene.rms =
      voxel * std::sqrt(sums.support.values[core::CheckSums::kSquaredDistance] /
                        std::max(sums.support.values[core::CheckSums::kDistanceWeight], 1e-30));

  const Square hessian = seen.transpose() * in_metres(sums.gaps, voxel) * seen;
  Vector6 gradient = voxel * gradient_of(sums.gaps);
  gradient.head<3>() *= voxel;
  gradient = seen.transpose() * gradient;
  Square ridged = hessian;
  ridged.diagonal() += 1e-9 * weight * unlocked.metric();
  const Vector6 step = -ridged.ldlt().solve(gradient);

  // The variance of a gap of the usual weight, from what no step can take out of the gaps.
  const double usual = sums.support.values[core::CheckSums::kGapWeight + 1] / weight;
  const double left = voxel * voxel * sums.gaps.values[core::Totals::kCost] + gradient.dot(step);
  const double variance =
      std::max(left / std::max(weight - 6 * usual, usual / 4), std::pow(kFinestGap * voxel, 2));
  scene.information = hessian / (kCorrelation * usual * variance);

  // Where the caller holds or pulls the pose, it is no fault of the method that the gaps are open.
  const bool is_own = is_answer && !problem.is_locked() && !problem.options().prior;
  const Vector6 bias = is_own ? step : Vector6(step - step_of_method(solution.state));
  scene.information /= 1 + kUnseenBias * bias.dot(scene.information * bias);
  // This adds to the covariance, by Sherman and Morrison.
  const Vector6 pull = scene.information * bias;
  scene.information -= pull * pull.transpose() / (1 / kBias + bias.dot(pull));
  scene.information += of_bounds;
  return scene;
}

SceneInformation point_information(const Solution& solution, double points, double rms) {
  const Cloud& source = *solution.problem->pairing.source;
  const Eigen::Matrix3d rotation = to_eigen(solution.state.pose.rotation);
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes(to_eigen(source.scatter));
  // The scatter is in floats, and its rounding must not pass for an extent.
  const Eigen::Vector3d variances =
      (axes.eigenvalues().array() - 1e-6 * axes.eigenvalues()[2]).max(0);
  const Eigen::Matrix3d turned = rotation * axes.eigenvectors();
  const Eigen::Matrix3d spread = turned * variances.asDiagonal() * turned.transpose();
  SceneInformation scene;
  scene.rms = rms;
  scene.information.setIdentity();
  scene.information.topLeftCorner<3, 3>() = spread.trace() * Eigen::Matrix3d::Identity() - spread;
  const double finest = 1e-6 * std::max<double>(source.radius, kShortest);
  scene.information *= points / (kCorrelation * std::pow(std::max(rms, finest), 2));
  return scene;
}

Posterior posterior_of(const Solution& solution, const SceneInformation& scene) {
  const Formulation& problem = *solution.problem;
  const Unlocked unlocked(problem, &solution.state.pose);
  const Square information = with_floor(scene.information, unlocked);
  const std::optional<PosePrior>& prior = problem.options().prior;
  if (!prior) return {unlocked.inverse(information), Vector6::Zero(), scene.free};
  if (!prior->covariance) {
    const auto [covariance, of_prior] =
        with_prior_in_cost(prior->information, solution, scene, unlocked);
    return {covariance, Vector6::Zero(), still_free(scene, of_prior, unlocked)};
  }
  const Square of_prior = information_of(*prior->covariance, solution, unlocked);
  const Square covariance = unlocked.inverse(information + of_prior);
  const Vector6 offset =
      step_between(about_pivot(prior->T_target_source, problem.centre), solution.state.pose);
  return {covariance, -covariance * (of_prior * offset), still_free(scene, of_prior, unlocked)};
}

Matrix6 public_covariance(const Solution& solution, const Square& covariance) {
  const Square to_public = core_to_public(solution.state.pose, solution.problem->centre);
  const Square product = to_public * covariance * to_public.transpose();
  return (product + product.transpose()) / 2;
}

Matrix6 public_information(const Solution& solution, const Square& information) {
  const Square to_core = public_to_core(solution.state.pose, solution.problem->centre);
  const Square product =
      to_core.transpose() * with_floor(information, Unlocked(*solution.problem, nullptr)) * to_core;
  return (product + product.transpose()) / 2;
}

Matrix6 unknown_covariance(double radius) {
  Vector6 deviations = Vector6::Constant(kUnknownRadii * radius);
  deviations.head<3>().setConstant(static_cast<double>(EIGEN_PI));
  return deviations.cwiseAbs2().asDiagonal();
}

}  // namespace voxreg::detail
