// What each class adds to pcl::Registration, against the native API.

#include <pcl/registration/correspondence_rejection_distance.h>

#include "fixture.hpp"
#include "io/scratch.hpp"

namespace voxreg::pcl_test {
namespace {

using Classes = Adapter;

PointView view_of(const Cloud& cloud) {
  return view(&cloud[0].x, cloud.size(), sizeof(Point) / sizeof(float));
}

/// With the sizes that the classes have by default.
Result native(Backend backend, Options options) {
  if (options.map.resolution == kAuto) options.map.resolution = 1;
  options.cloud.downsample = std::max(options.cloud.downsample, 0.0);
  options.solver.translation_tolerance =
      options.solver.translation_tolerance == kAuto ? 5e-4 : options.solver.translation_tolerance;
  options.cloud.eigenvalue_floor = options.map.eigenvalue_floor = 1e-3;
  ContextOptions on;
  on.backend = backend;
  return Context(on).align(view_of(*scan(0)), view_of(*scan(1)), Pose::Identity(), options);
}

template <typename Class>
struct Solving : Class {
  using Class::solvingOptions;
};

TEST_P(Classes, SupportDecidesConvergenceAndTheRetry) {
  const auto ndt = make<Ndt>();
  ndt->setInputTarget(scan(0));
  ndt->setInputSource(scan(1));
  const Eigen::Matrix4f poor_guess = shift(3.5F, -2.5F, 0);
  EXPECT_LT(metres_between(align(ndt, poor_guess), truth()), 0.1);
  EXPECT_TRUE(ndt->hasConverged() && ndt->getRetry() && ndt->getResult().retried);
  EXPECT_GE(ndt->getSupport(), ndt->getMinSupport());
  ndt->setRetry(false);
  align(ndt, poor_guess);
  EXPECT_FALSE(ndt->hasConverged());
  EXPECT_LT(ndt->getSupport(), ndt->getMinSupport());
  ndt->setMinSupport(0.999);
  align(ndt, truth());
  EXPECT_EQ(ndt->getResult().status, Status::PoorFit);
}

TEST_P(Classes, GlobalRegistrationIgnoresTheGuess) {
  const auto vgicp = make<Vgicp>();
  const Eigen::Affine3f turn(Eigen::AngleAxisf(2.5F, Eigen::Vector3f::UnitX()));
  const Cloud::Ptr source(new Cloud);
  pcl::transformPointCloud(*scan(8), *source, turn);
  vgicp->setGlobalRegistration(true);
  const Eigen::Matrix4f found = align(vgicp, scan(0), source, shift(900, 0, 0));
  EXPECT_TRUE(vgicp->hasConverged());
  EXPECT_TRUE((found * turn.matrix() - truth(0, 8)).isZero(0.05F)) << found;
  EXPECT_FALSE(vgicp->getResult().candidates.empty());
  vgicp->setUpright(true);
  align(vgicp);
  EXPECT_FALSE(vgicp->hasConverged());
}

TEST_P(Classes, VgicpSettersTakeEffectAfterTheClouds) {
  const auto vgicp = make<Vgicp>();
  Options options;
  const auto expect_native = [&] {
    align(vgicp);
    const Result expected = native(GetParam(), options);
    EXPECT_EQ(vgicp->getFinalPose().matrix(), expected.T_target_source.matrix());
    EXPECT_EQ(vgicp->getHessian(), expected.hessian);
    EXPECT_EQ(vgicp->getFinalNumIteration(), expected.iterations);
  };
  vgicp->setInputTarget(scan(0));
  vgicp->setInputSource(scan(1));
  expect_native();
  vgicp->setResolution(options.map.resolution = 0.7);
  expect_native();
  vgicp->setCorrespondenceRandomness(options.cloud.covariance_neighbors = 12);
  expect_native();
  vgicp->setRegularizationMethod(options.cloud.regularization = Regularization::MinEig);
  expect_native();
  vgicp->setNeighborhoodRadius(options.solver.radius = 0.9);
  vgicp->setNeighborhoodSearchMethod(options.solver.neighbors = Neighbors::Radius);
  expect_native();
  vgicp->setReduction(options.solver.reduction = Reduction::Fused);
  vgicp->setNumThreads(1);
  expect_native();
  options.solver.kernel = Kernel::Cauchy;
  options.solver.max_iterations = 3;
  vgicp->setOptions(options);
  expect_native();
}

TEST_P(Classes, TheBackendMayChangeAfterTheClouds) {
  const auto vgicp = make<Vgicp>();
  const Eigen::Matrix4f pose = align(vgicp, scan(0), scan(1));
  vgicp->setBackend(Backend::Cpu);
  EXPECT_LT(metres_between(align(vgicp), pose), 1e-3);
  EXPECT_EQ(vgicp->getResult().backend, Backend::Cpu);

  vgicp->setBackend(Backend::Cuda);
  if (gpu_info().usable) {
    EXPECT_LT(metres_between(align(vgicp), pose), 1e-3);
    EXPECT_EQ(vgicp->getResult().backend, Backend::Cuda);
  } else {
    EXPECT_THROW(align(vgicp), DeviceError);
    EXPECT_FALSE(vgicp->hasConverged());
  }
}

TEST_P(Classes, ABadSettingThrowsAndTheObjectRecovers) {
  const auto ndt = make<Ndt>();
  const Eigen::Matrix4f pose = align(ndt, scan(0), scan(1));
  for (const double resolution : {0.0, -1.0, double{kNan}}) {
    ndt->setResolution(resolution);
    EXPECT_THROW(align(ndt, truth()), InvalidArgument);
    EXPECT_FALSE(ndt->hasConverged());
    EXPECT_EQ(ndt->getFinalTransformation(), truth());
  }
  ndt->setResolution(1.0);
  EXPECT_EQ(align(ndt), pose);
}

TEST_P(Classes, NdtLikelihoodsAreThoseAtTheFinalPose) {
  const auto ndt = make<Ndt>();
  align(ndt, scan(0), scan(1));
  Options options;
  options.method = Method::Ndt;
  options.solver.neighbors = Neighbors::Radius;
  ndt->setResolution(options.solver.radius = options.map.resolution = 2.0);
  ndt->setOulierRatio(options.solver.outlier_ratio = 0.4);
  ndt->setScatterPrior(options.map.scatter_prior = 1.0);
  ndt->setMinPointPerVoxel(options.map.min_points = 9);
  align(ndt);
  EXPECT_EQ(ndt->getOutlierRatio(), 0.4);

  ContextOptions on;
  on.backend = GetParam();
  Context context(on);
  const Linearization at =
      context.linearize(context.prepare(view_of(*scan(0))), context.prepare(view_of(*scan(1))),
                        ndt->getFinalPose(), options);
  EXPECT_GT(at.nearest_voxel_likelihood, 1.0);
  EXPECT_EQ(ndt->getTransformationLikelihood(), at.transformation_likelihood);
  EXPECT_EQ(ndt->getTransformationProbability(), at.transformation_likelihood);
  EXPECT_EQ(ndt->getNearestVoxelTransformationLikelihood(), at.nearest_voxel_likelihood);

  align(ndt, scan(0), nullptr);
  EXPECT_EQ(ndt->getTransformationLikelihood(), 0.0);
}

TEST_P(Classes, GivenCovariancesFollowTheirPointsUntilACloudIsSet) {
  const Cloud::Ptr target = scan(0);
  const Cloud::Ptr source = scan(1);
  (*source)[4].x = kNan;
  const pcl::IndicesPtr indices(new pcl::Indices);
  for (int i = 0; i < static_cast<int>(source->size()); i += 2) indices->push_back(i);
  const auto gicp = make<Gicp>();
  gicp->setIndices(indices);
  const Eigen::Matrix4f estimated = align(gicp, target, source);

  // Equal spheres make GICP point-to-point ICP. The other points' would spoil that.
  const Eigen::Matrix3d sphere = Eigen::Matrix3d::Identity();
  const Gicp::MatricesVectorPtr of_source(
      new Gicp::MatricesVector(source->size(), Eigen::Vector3d(1, 100, 1e4).asDiagonal()));
  for (const int i : *indices) (*of_source)[i] = sphere;
  gicp->setSourceCovariances(of_source);
  gicp->setTargetCovariances(
      Gicp::MatricesVectorPtr(new Gicp::MatricesVector(target->size(), sphere)));
  gicp->setTransformationEpsilon(0.0);
  const auto icp = make<Icp>();
  icp->setIndices(indices);
  icp->setMaxCorrespondenceDistance(5.0);
  EXPECT_LT(metres_between(align(gicp), align(icp, target, source)), 1e-3);

  of_source->pop_back();
  gicp->setSourceCovariances(of_source);
  EXPECT_THROW(align(gicp), InvalidArgument);
  gicp->setTransformationEpsilon(5e-4);
  EXPECT_EQ(align(gicp, target, source), estimated);
}

TEST_P(Classes, IcpReportsItsConvergenceState) {
  using Criteria = pcl::registration::DefaultConvergenceCriteria<float>;
  const auto icp = make<Icp>();
  align(icp, scan(0), scan(1));
  EXPECT_EQ(icp->getConvergeCriteria()->getConvergenceState(),
            Criteria::CONVERGENCE_CRITERIA_TRANSFORM);
  align(icp, shift(1000, 0, 0));
  EXPECT_EQ(icp->getConvergeCriteria()->getConvergenceState(),
            Criteria::CONVERGENCE_CRITERIA_NO_CORRESPONDENCES);
}

TEST_P(Classes, LocksAndAPriorHoldThePoseInEveryClass) {
  for (const BasePtr& base : every_class()) {
    SCOPED_TRACE(base->getClassName());
    auto& registration = dynamic_cast<Registration<Point, Point>&>(*base);
    Locks locks;
    locks.z = true;
    registration.setLocks(locks);
    EXPECT_NEAR(align(base, scan(0), scan(1), shift(0, 0, 0.05F))(2, 3), 0.05, 1e-6);
    registration.setLocks({});
    registration.setPosePrior(
        PosePrior{Pose(Eigen::Translation3d(0.1, 0.05, 0.0)), 1e12 * Matrix6::Identity()});
    EXPECT_LT(metres_between(align(base), shift(0.1F, 0.05F, 0)), 1e-3);
    registration.setPosePrior(std::nullopt);
    EXPECT_GT(metres_between(align(base), shift(0.1F, 0.05F, 0)), 0.03);
    EXPECT_GT(registration.getResult().covariance.diagonal().minCoeff(), 0.0);
  }
}

TEST_P(Classes, ACorridorsAxisIsHeldAndReportedButHasConverged) {
  sim::Settings settings;
  settings.scene = sim::Scene::Corridor;
  const Cloud::Ptr corridor(new Cloud);
  for (const Eigen::Vector4f& p : sim::Simulator(settings).scan(0)) {
    corridor->push_back(point_at(p[0], p[1], p[2]));
  }
  const auto vgicp = make<Vgicp>();
  const Eigen::Matrix4f guess = shift(0.3F, 0.1F, 0);
  EXPECT_LT(metres_between(align(vgicp, corridor, corridor, guess), shift(0.3F, 0, 0)), 0.02);
  EXPECT_TRUE(vgicp->hasConverged());
  EXPECT_EQ(vgicp->getResult().status, Status::Underconstrained);
  EXPECT_EQ(vgicp->getResult().degenerate_directions.size(), 1U);
  vgicp->setHoldDegenerate(false);
  EXPECT_GT(std::abs(align(vgicp, guess)(0, 3) - 0.3), 0.05);
}

TEST_P(Classes, ARejectorIsSaidToBeIgnoredOnce) {
  const auto vgicp = make<Vgicp>();
  const auto warnings = [&] {
    testing::internal::CaptureStderr();
    align(vgicp, scan(0), scan(1), truth());
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(warnings(), "");
  vgicp->addCorrespondenceRejector(
      std::make_shared<pcl::registration::CorrespondenceRejectorDistance>());
  EXPECT_NE(warnings().find("ignores correspondence rejectors"), std::string::npos);
  EXPECT_EQ(warnings(), "");
}

TEST_P(Classes, AVoxelMapStandsInForTheTarget) {
  const auto vgicp = make<Vgicp>();
  Context context(vgicp->getContextOptions());
  Options options;
  options.map.resolution = 0.7;
  const VoxelMap map = context.build_map(context.prepare(view_of(*scan(0))), options);
  vgicp->setInputTargetMap(map);
  vgicp->setInputSource(scan(1));
  align(vgicp);
  EXPECT_TRUE(vgicp->hasConverged());
  EXPECT_EQ(vgicp->getFinalPose().matrix(), native(GetParam(), options).T_target_source.matrix());
  EXPECT_EQ(vgicp->getFitnessScore(), std::numeric_limits<double>::max());
  vgicp->setInputTarget(nullptr);
  align(vgicp);
  EXPECT_EQ(vgicp->getResult().status, Status::TooFewPoints);

  const auto ndt = make<Ndt>();
  ndt->setInputTargetMap(map);
  ndt->setInputSource(scan(1));
  EXPECT_THROW(align(ndt), InvalidArgument);
}

TEST_P(Classes, TheDocsLoadAMapAsTheTarget) {
  const test::Scratch scratch;
  const std::filesystem::path file = scratch.path("site.voxmap");
  Context saver;
  saver.save_map(saver.build_map(saver.prepare(view_of(*scan(0)))), file);
  const auto made = make<Vgicp>();
  Vgicp& vgicp = *made;
#include "migration_1.cpp.inc"
  vgicp.setInputSource(scan(1));
  align(made);
  EXPECT_EQ(vgicp.getResult().target_points.input, scan(0)->size());
  EXPECT_TRUE(vgicp.hasConverged());
}

TEST(PclEpsilons, AreNeverLooserThanPcls) {
  Solving<Ndt> ndt;
  Solving<Icp> icp;
  Solving<Gicp> gicp;
  for (const double epsilon : {0.0, 1e-12, 1e-8, 1e-4, 0.1, 4.0}) {
    ndt.setTransformationEpsilon(epsilon);
    icp.setTransformationEpsilon(epsilon);
    gicp.setTransformationEpsilon(epsilon);
    gicp.setRotationEpsilon(epsilon / 2);
    EXPECT_LE(ndt.solvingOptions().solver.translation_tolerance, std::sqrt(epsilon));
    EXPECT_LE(icp.solvingOptions().solver.translation_tolerance, std::sqrt(epsilon));
    EXPECT_GE(std::cos(icp.solvingOptions().solver.rotation_tolerance), 1 - epsilon - 1e-15);
    EXPECT_LE(gicp.solvingOptions().solver.translation_tolerance, epsilon);
    EXPECT_LE(gicp.solvingOptions().solver.rotation_tolerance, epsilon / 2);
  }
  ndt.setTransformationRotationEpsilon(std::cos(1e-4));
  icp.setTransformationRotationEpsilon(std::cos(1e-4));
  EXPECT_NEAR(ndt.solvingOptions().solver.rotation_tolerance, 1e-4, 1e-9);
  EXPECT_NEAR(icp.solvingOptions().solver.rotation_tolerance, 1e-4, 1e-9);
}

VOXREG_ON_BOTH_BACKENDS(Classes);

}  // namespace
}  // namespace voxreg::pcl_test
