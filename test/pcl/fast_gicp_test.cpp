// fast_gicp's classes: their surface, their conventions, and parity with its results.

#include <fast_gicp/gicp/impl/fast_gicp_impl.hpp>
#include <fast_gicp/gicp/impl/fast_gicp_st_impl.hpp>
#include <fast_gicp/gicp/impl/fast_vgicp_cuda_impl.hpp>
#include <fast_gicp/gicp/impl/fast_vgicp_impl.hpp>
#include <fast_gicp/gicp/impl/lsq_registration_impl.hpp>
#include <fast_gicp/ndt/impl/ndt_cuda_impl.hpp>

#include "fixture.hpp"

#ifndef USE_VGICP_CUDA
#error "voxreg::fast_gicp must define USE_VGICP_CUDA"
#endif

namespace voxreg::pcl_test {
namespace {

using fast_gicp::NeighborSearchMethod;
using Lsq = fast_gicp::LsqRegistration<Point, Point>;
using FastGicp = fast_gicp::FastGICP<Point, Point>;
using FastGicpSingle = fast_gicp::FastGICPSingleThread<Point, Point>;
using FastVgicp = fast_gicp::FastVGICP<Point, Point>;
using FastVgicpCuda = fast_gicp::FastVGICPCuda<Point, Point>;
using NdtCuda = fast_gicp::NDTCuda<Point, Point>;

class Parity : public OnRealData {
 protected:
  struct Bound {
    double metres;
    double degrees;
  };
  static constexpr Bound kTight{0.01, 0.05};
  static constexpr Bound kLoose{0.03, 0.2};

  /// The expected values are fast_gicp's own results on this pair.
  void expect(const Lsq::Ptr& registration, const Eigen::Vector3d& translation, double degrees,
              Bound bound) const {
    align(registration, load("hdl32_pair/target_10cm.bin"), load("hdl32_pair/source_10cm.bin"));
    const Result& result = registration->getResult();
    const Pose& pose = result.T_target_source;
    const double metres = (pose.translation() - translation).norm();
    const double angle = Eigen::AngleAxisd(pose.linear()).angle() * 180.0 / M_PI;
    RecordProperty(registration->getClassName(),
                   (::testing::Message() << metres << " m " << angle - degrees << " degrees "
                                         << result.iterations << " iterations")
                       .GetString());
    EXPECT_TRUE(registration->hasConverged()) << to_string(result.status);
    EXPECT_LE(metres, bound.metres) << pose.translation().transpose();
    EXPECT_NEAR(angle, degrees, bound.degrees);
  }
};

TEST(FastGicpSurface, TakesSearchTypesAndASubclassesOptimizer) {
  using Tree = pcl::search::KdTree<Point>;
  static_assert(std::is_same_v<fast_gicp::FastGICP<Point, Point, Tree, Tree>, FastGicp>);
  struct Undamped : fast_gicp::FastGICP<Point, Point, pcl::search::Search<Point>, Tree> {
    Undamped() { lsq_optimizer_type_ = fast_gicp::LSQ_OPTIMIZER_TYPE::GaussNewton; }
    using FastGICP::solvingOptions;
  };
  const auto gicp = pcl::make_shared<Undamped>();
  EXPECT_EQ(gicp->solvingOptions().solver.optimizer, Optimizer::GaussNewton);
  EXPECT_LT(metres_between(align(gicp, scan(0), scan(1)), truth()), 0.05);
}

TEST_P(Parity, Gicp) {
  for (const Lsq::Ptr& gicp : std::vector<Lsq::Ptr>{make<FastGicp>(), make<FastGicpSingle>()}) {
    gicp->setMaxCorrespondenceDistance(1.0);
    expect(gicp, {0.490, 0.119, -0.024}, 0.942, kTight);
  }
}

TEST_P(Parity, Direct1) {
  expect(make<FastVgicp>(), {0.499, 0.118, -0.029}, 0.873, kTight);
  expect(make<FastVgicpCuda>(), {0.499, 0.118, -0.029}, 0.873, kTight);
}

TEST_P(Parity, Direct7) {
  const auto vgicp = make<FastVgicpCuda>();
  vgicp->setNeighborSearchMethod(NeighborSearchMethod::DIRECT7);
  expect(vgicp, {0.502, 0.119, -0.029}, 0.848, kTight);
}

TEST_P(Parity, Direct27) {
  const auto vgicp = make<FastVgicpCuda>();
  vgicp->setNeighborSearchMethod(NeighborSearchMethod::DIRECT27);
  expect(vgicp, {0.501, 0.073, -0.025}, 0.683, kTight);
}

TEST_P(Parity, RbfKernel) {
  const auto vgicp = make<FastVgicpCuda>();
  vgicp->setNearestNeighborSearchMethod(fast_gicp::NearestNeighborMethod::GPU_RBF_KERNEL);
  vgicp->setKernelWidth(0.5);
  expect(vgicp, {0.507, 0.112, -0.015}, 0.906, kLoose);
}

TEST_P(Parity, NdtP2d) {
  const auto ndt = make<NdtCuda>();
  ndt->setDistanceMode(fast_gicp::NDTDistanceMode::P2D);
  expect(ndt, {0.449, 0.120, -0.068}, 0.546, kLoose);
}

// The fixed point of fast_gicp's cost, which its own optimiser stops short of.
TEST_P(Parity, NdtD2d) {
  expect(make<NdtCuda>(), {0.455, 0.116, -0.019}, 1.24, kLoose);
}

using FastGicpClasses = Adapter;

TEST_P(FastGicpClasses, AreLsqRegistrationsAndNoOverlapIsNotConvergence) {
  for (const BasePtr& registration :
       std::vector<BasePtr>{make<FastGicp>(), make<FastGicpSingle>(), make<FastVgicp>(),
                            make<FastVgicpCuda>(), make<NdtCuda>()}) {
    EXPECT_NE(dynamic_cast<Lsq*>(registration.get()), nullptr);
    EXPECT_EQ(registration->getMaximumIterations(), 64);
    EXPECT_EQ(align(registration, scan(0), scan(1), shift(1000, 0, 0)), shift(1000, 0, 0));
    EXPECT_FALSE(registration->hasConverged());
  }
  EXPECT_EQ(FastVgicpCuda().getBackend(), Backend::Auto);
}

TEST_P(FastGicpClasses, SwapAndClear) {
  const auto vgicp = make<FastVgicp>();
  align(vgicp, scan(0), scan(1));
  EXPECT_GT(vgicp->getFitnessScore(), 0.0);
  vgicp->swapSourceAndTarget();
  const Eigen::Matrix4f back = align(vgicp);
  EXPECT_EQ(back, align(make<FastVgicp>(), scan(1), scan(0)));
  const double score = PclScore(scan(1), scan(0), back).getFitnessScore();
  EXPECT_NEAR(vgicp->getFitnessScore(), score, 1e-5 * score);

  vgicp->clearSource();
  EXPECT_EQ(vgicp->getInputSource(), nullptr);
  EXPECT_FALSE(vgicp->hasConverged());
  vgicp->setInputSource(scan(0));
  EXPECT_EQ(align(vgicp), back);
  vgicp->clearTarget();
  EXPECT_EQ(vgicp->getInputTarget(), nullptr);
  EXPECT_FALSE(vgicp->hasConverged());
}

TEST_P(FastGicpClasses, RadiusIsInVoxelsInEitherOrder) {
  const auto by_radius = make<FastVgicpCuda>();
  by_radius->setNeighborSearchMethod(NeighborSearchMethod::DIRECT_RADIUS, 1.0);
  by_radius->setResolution(0.6);
  const auto direct = make<FastVgicpCuda>();
  direct->setResolution(0.6);
  direct->setNeighborSearchMethod(NeighborSearchMethod::DIRECT7);
  EXPECT_EQ(align(by_radius, scan(0), scan(1)), align(direct, scan(0), scan(1)));
  by_radius->setNeighborSearchMethod(NeighborSearchMethod::DIRECT_RADIUS, 1.8);
  direct->setNeighborSearchMethod(NeighborSearchMethod::DIRECT27);
  EXPECT_EQ(align(by_radius), align(direct));
}

TEST_P(FastGicpClasses, EverySetterWorksAfterTheClouds) {
  const auto cpu = make<FastVgicp>();
  const auto cuda = make<FastVgicpCuda>();
  align(cpu, scan(0), scan(1));
  align(cuda, scan(0), scan(1));
  const auto changes = [](const BasePtr& registration) {
    const Eigen::Matrix4f before = registration->getFinalTransformation();
    return align(registration) != before;
  };
  EXPECT_FALSE(changes(cpu));
  cpu->setVoxelAccumulationMode(fast_gicp::VoxelAccumulationMode::ADDITIVE_WEIGHTED);
  EXPECT_FALSE(changes(cpu));
  cpu->setVoxelAccumulationMode(fast_gicp::VoxelAccumulationMode::MULTIPLICATIVE);
  EXPECT_TRUE(changes(cpu));
  cpu->setRegularizationMethod(fast_gicp::RegularizationMethod::FROBENIUS);
  EXPECT_TRUE(changes(cpu));
  cpu->setInitialLambdaFactor(1.0);
  EXPECT_TRUE(changes(cpu));
  cpu->setRotationEpsilon(1e-7);
  EXPECT_TRUE(changes(cpu));
  cuda->setCorrespondenceRandomness(10);
  EXPECT_TRUE(changes(cuda));
  cuda->setResolution(2.0);
  EXPECT_TRUE(changes(cuda));
  cuda->setNearestNeighborSearchMethod(fast_gicp::NearestNeighborMethod::GPU_RBF_KERNEL);
  EXPECT_TRUE(changes(cuda));
  cuda->setKernelWidth(0.5, 1.0);
  EXPECT_TRUE(changes(cuda));

  cuda->setDebugPrint(true);
  ::testing::internal::CaptureStdout();
  align(cuda);
  EXPECT_NE(::testing::internal::GetCapturedStdout().find("iterations"), std::string::npos);
}

TEST_P(FastGicpClasses, CovariancesGoRoundAndStayWithTheirCloud) {
  const auto first = make<FastGicp>();
  first->setCorrespondenceRandomness(8);
  const Eigen::Matrix4f pose = align(first, scan(0), scan(1));
  ASSERT_EQ(first->getSourceCovariances().size(), scan(1)->size());
  EXPECT_NEAR(first->getSourceCovariances()[0].trace(), 2.001, 1e-4);

  const auto second = make<FastGicp>();
  second->setInputTarget(scan(1));
  second->setInputSource(scan(0));
  second->setTargetCovariances(first->getSourceCovariances());
  second->setSourceCovariances(first->getTargetCovariances());
  second->swapSourceAndTarget();
  EXPECT_LT(metres_between(align(second), pose), 1e-5);
  EXPECT_EQ(align(second, scan(2), scan(3)), align(make<FastGicp>(), scan(2), scan(3)));
}

TEST_P(FastGicpClasses, DerivativesAreOnTheLeftAboutTheTargetsOrigin) {
  // Unit information and known matches, so that the sums can be written out.
  const Cloud::Ptr source(new Cloud);
  for (int i = 0; i < 64; ++i) {
    const Eigen::Vector3f cell = Eigen::Vector3i(i % 4, i / 4 % 4, i / 16).cast<float>();
    source->push_back(point_at(cell.x(), cell.y(), cell.z()));
  }
  Eigen::Matrix4f exact = shift(5, -3, 2);
  exact.topLeftCorner<3, 3>() = Eigen::AngleAxisf(0.7F, Eigen::Vector3f(0.6F, 0, 0.8F)).matrix();
  const Cloud::Ptr target(new Cloud);
  pcl::transformPointCloud(*source, *target, exact);
  const auto gicp = make<FastGicp>();
  gicp->setInputTarget(target);
  gicp->setInputSource(source);
  const std::vector<Eigen::Matrix4d, Eigen::aligned_allocator<Eigen::Matrix4d>> halves(
      source->size(), Eigen::Vector4d(0.5, 0.5, 0.5, 0).asDiagonal());
  gicp->setSourceCovariances(halves);
  gicp->setTargetCovariances(halves);

  const Eigen::Vector3d error(0.02, -0.01, 0.03);
  Eigen::Matrix<double, 6, 6> expected_H = Eigen::Matrix<double, 6, 6>::Zero();
  Eigen::Matrix<double, 6, 1> expected_b = Eigen::Matrix<double, 6, 1>::Zero();
  for (const Point& point : *target) {
    const Eigen::Vector3d moved = Eigen::Vector3d(point.x, point.y, point.z) + error;
    Eigen::Matrix<double, 3, 6> jacobian;
    for (int axis = 0; axis < 3; ++axis) {
      jacobian.col(axis) = Eigen::Vector3d::Unit(axis).cross(moved);
      jacobian.col(3 + axis) = Eigen::Vector3d::Unit(axis);
    }
    expected_H += jacobian.transpose() * jacobian;
    expected_b += jacobian.transpose() * error;
  }
  const Eigen::Matrix4f off = shift(0.02F, -0.01F, 0.03F) * exact;
  Eigen::Matrix<double, 6, 6> H;
  Eigen::Matrix<double, 6, 1> b;
  EXPECT_NEAR(gicp->evaluateCost(off, &H, &b), 64 * error.squaredNorm(), 1e-4);
  EXPECT_TRUE(H.isApprox(expected_H, 1e-4));
  EXPECT_TRUE(b.isApprox(expected_b, 1e-3));

  align(gicp, off);
  gicp->evaluateCost(gicp->getFinalTransformation(), &H);
  EXPECT_TRUE(gicp->getFinalHessian().isApprox(H, 1e-3));
}

VOXREG_ON_BOTH_BACKENDS(Parity);
VOXREG_ON_BOTH_BACKENDS(FastGicpClasses);

}  // namespace
}  // namespace voxreg::pcl_test
