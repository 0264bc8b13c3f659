// The linearisation against a direct evaluation in double, with Jacobians by finite differences.

#include <limits>

#include <Eigen/Eigenvalues>

#include <voxreg/detail/sizes.hpp>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

/// A point or a voxel, on either side.
std::vector<Voxel> as_gaussians(Context& context, const PreparedCloud& cloud,
                                bool with_covariances) {
  const auto points = context.points(cloud);
  const auto covariances = context.covariances(cloud);
  std::vector<Voxel> gaussians;
  gaussians.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    gaussians.push_back(
        {{0, 0, 0}, 1, true, points[i], with_covariances ? covariances[i] : Matrix3d::Zero()});
  }
  return gaussians;
}

std::vector<const Voxel*> partners(const std::vector<Voxel>& targets, const Vector3d& point,
                                   const Options& options) {
  std::vector<const Voxel*> found;
  if (!uses_voxel_map(options.method)) {
    found.push_back(
        &*std::min_element(targets.begin(), targets.end(), [&](const Voxel& a, const Voxel& b) {
          return (a.mean - point).squaredNorm() < (b.mean - point).squaredNorm();
        }));
    return found;
  }
  const double radius = options.solver.radius;
  for (const Voxel& voxel : targets) {
    const Vector3d offset =
        voxel.cell.cast<double>().array() - (point / options.map.resolution).array().floor();
    const bool by_mode[] = {false,
                            offset.isZero(),
                            offset.squaredNorm() <= 1,
                            offset.cwiseAbs().maxCoeff() <= 1,
                            (voxel.mean - point).norm() <= radius,
                            offset.norm() * options.map.resolution <= radius};
    if (voxel.usable && by_mode[static_cast<int>(options.solver.neighbors)])
      found.push_back(&voxel);
  }
  return found;
}

Matrix3d information_of(const Voxel& target, const Matrix3d& source, Method method) {
  if (method == Method::Icp) return Matrix3d::Identity();
  if (method != Method::PlaneIcp) return (target.covariance + source).inverse();
  const Vector3d normal =
      Eigen::SelfAdjointEigenSolver<Matrix3d>(target.covariance).eigenvectors().col(0);
  return normal * normal.transpose();
}

/// A pair's cost, given its squared Mahalanobis distance and what is held fixed.
double pair_cost(double squared, double distance, const Voxel& target, const Options& options) {
  const double c = options.solver.kernel_width;
  const double by_kernel[] = {
      squared, squared <= c * c ? squared : 2 * c * std::sqrt(squared) - c * c,
      c * c * std::log(1 + squared / (c * c)), c * c * squared / (c * c + squared)};
  const double loss = by_kernel[static_cast<int>(options.solver.kernel)];
  const double r = options.map.resolution;
  if (options.method == Method::NdtD2d) return 0.5 * loss * r * r / (r * r + distance * distance);
  if (options.method != Method::Ndt)
    return 0.5 * loss *
           std::sqrt(std::min(static_cast<int>(target.points), options.solver.max_weight_points));
  const double c1 = 10 * (1 - options.solver.outlier_ratio);
  const double c2 = options.solver.outlier_ratio / (r * r * r);
  const double d1 = -std::log(c1 + c2) + std::log(c2);
  const double d2 = -2 * std::log((-std::log(c1 * std::exp(-0.5) + c2) + std::log(c2)) / d1);
  return d1 * std::exp(-d2 * loss / 2);
}

Linearization oracle(const std::vector<Voxel>& targets, const std::vector<Voxel>& sources,
                     const Pose& pose, const Options& options) {
  constexpr double kDelta = 1e-6;
  Linearization sum;
  for (const Voxel& source : sources) {
    const Vector3d point = pose * source.mean;
    Eigen::Matrix<double, 3, 6> jacobian;
    for (int i = 0; i < 6; ++i) {
      const Vector6 delta = Vector6::Unit(i) * kDelta;
      jacobian.col(i) =
          (pose * (pose_of(delta) * source.mean) - pose * (pose_of(-delta) * source.mean)) /
          (2 * kDelta);
    }
    bool matched = false;
    double best_score = 0;
    for (const Voxel* target : partners(targets, point, options)) {
      const Vector3d error = point - target->mean;
      if (error.norm() > options.solver.max_correspondence_distance) continue;
      const Matrix3d turned = pose.linear() * source.covariance * pose.linear().transpose();
      const Matrix3d information = information_of(*target, turned, options.method);
      const double squared = error.dot(information * error);
      const auto cost = [&](double change) {
        return pair_cost(squared + change, error.norm(), *target, options);
      };
      const double weight = (cost(kDelta) - cost(-kDelta)) / kDelta;
      sum.cost += cost(0);
      sum.gradient += weight * jacobian.transpose() * information * error;
      sum.hessian += weight * jacobian.transpose() * information * jacobian;
      matched = true;
      best_score = std::max(best_score, -cost(0));
    }
    sum.inliers += matched ? source.points : 0;
    sum.nearest_voxel_likelihood += best_score;
  }
  sum.nearest_voxel_likelihood /= static_cast<double>(sum.inliers);
  return sum;
}

void expect_right_linearization(Context& context, const Options& options) {
  // Turned and off centre, so that a mistake in the frame of the tangent would show.
  const Pose aside = pose_of((Vector6() << 0.2, -0.1, 1.0, 12.0, -7.0, 3.0).finished());
  CloudOptions near;
  near.max_range = 12;
  near.downsample = 0.25;
  const PreparedCloud target = context.prepare(view(street_pair().target), near);
  Points thinned;
  for (std::size_t i = 0; i < street_pair().source.size(); i += 23) {
    if (street_pair().source[i].norm() < 11) thinned.push_back(street_pair().source[i]);
  }
  const PreparedCloud source = context.prepare(view(moved(thinned, aside)));
  const Pose pose =
      street_pair().T_target_source * pose_of(Vector6::Constant(0.01)) * aside.inverse();

  const Method method = options.method;
  const auto targets = uses_voxel_map(method) ? context.voxels(context.build_map(target, options))
                                              : as_gaussians(context, target, true);
  const auto sources =
      method == Method::NdtD2d && options.solver.voxelize_source
          ? context.voxels(context.build_map(source, options))
          : as_gaussians(context, source, method == Method::Vgicp || method == Method::Gicp);
  const Linearization expected = oracle(targets, sources, pose, detail::sized(options));
  const Linearization found = context.linearize(target, source, pose, options);
  ASSERT_GT(expected.inliers, 50U);
  EXPECT_NEAR(found.cost, expected.cost, 1e-3 * std::abs(expected.cost));
  EXPECT_TRUE(found.gradient.isApprox(expected.gradient, 2e-3));
  EXPECT_TRUE(found.hessian.isApprox(expected.hessian, 1e-3));
  const Eigen::Matrix3d translation_block = found.hessian.bottomRightCorner<3, 3>();
  EXPECT_TRUE(translation_block.isApprox(expected.hessian.bottomRightCorner<3, 3>(), 1e-3));
  if (uses_voxel_map(method)) {
    EXPECT_EQ(found.inliers, expected.inliers);
  }
  if (method == Method::Ndt) {
    EXPECT_NEAR(found.transformation_likelihood,
                -expected.cost / static_cast<double>(source.size()), 1e-3);
    EXPECT_NEAR(found.nearest_voxel_likelihood, expected.nearest_voxel_likelihood, 1e-3);
  }
}

TEST_P(OnBackend, LinearizationMatchesTheOracleInEveryNeighborMode) {
  for (const Method method : kVoxelMethods) {
    for (const Neighbors neighbors : {Neighbors::Direct1, Neighbors::Direct7, Neighbors::Direct27,
                                      Neighbors::Radius, Neighbors::CellRadius}) {
      SCOPED_TRACE(std::string(to_string(method)) + " " + to_string(neighbors));
      Options chosen = options(method);
      chosen.map.resolution = 1.25;
      chosen.solver.neighbors = neighbors;
      chosen.solver.radius = 1.9;
      chosen.solver.max_weight_points = neighbors == Neighbors::Radius ? 1000 : 16;
      chosen.solver.voxelize_source = neighbors != Neighbors::Direct27;
      expect_right_linearization(context(), chosen);
    }
  }
}

TEST_P(OnBackend, LinearizationMatchesTheOracleWithEveryKernelAndALimit) {
  for (const Method method : kAllMethods) {
    for (const Kernel kernel :
         {Kernel::None, Kernel::Huber, Kernel::Cauchy, Kernel::GemanMcClure}) {
      SCOPED_TRACE(std::string(to_string(method)) + " kernel " +
                   std::to_string(static_cast<int>(kernel)));
      Options chosen = options(method);
      chosen.solver.neighbors = Neighbors::Direct7;
      chosen.solver.kernel = kernel;
      chosen.solver.kernel_width = method == Method::Icp || method == Method::PlaneIcp ? 0.1 : 1.5;
      chosen.solver.max_correspondence_distance = uses_voxel_map(method) ? 0.9 : 0.2;
      expect_right_linearization(context(), chosen);
    }
  }
}

}  // namespace
}  // namespace voxreg::test
