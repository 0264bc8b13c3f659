// Failures are statuses, and bad arguments are errors that name the cause.

#include <functional>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

bool is_rigid(const Pose& pose) {
  const Eigen::Matrix3d rotation = pose.linear();
  return pose.matrix().allFinite() && (rotation.transpose() * rotation).isIdentity(1e-12);
}

TEST_P(OnSolver, ADistantSourceIsNoOverlapAndReturnsTheGuess) {
  const PreparedCloud target = context().prepare(view(street_pair().target));
  const PreparedCloud source =
      context().prepare(view(moved(street_pair().source, translation(1000, 0, 0))));
  for (const Method method : kAllMethods) {
    for (const Pose& guess :
         {translation(0.5, 0, 0), translation(1e7, 0, 0), translation(0, 1e300, 0)}) {
      const Result result = context().align(target, source, guess, options(method));
      EXPECT_EQ(result.status, Status::NoOverlap) << to_string(method);
      EXPECT_EQ(result.T_target_source.matrix(), guess.matrix());
      EXPECT_EQ(result.inliers, 0U);
      EXPECT_EQ(context().linearize(target, source, guess, options(method)).status,
                Status::NoOverlap);
    }
  }
}

TEST_P(OnSolver, TinyCloudsGetAStatusAndNeverTheLastResult) {
  const Pair& pair = street_pair();
  const Pose guess = translation(0.25, 0, 0);
  const PreparedCloud whole = context().prepare(view(pair.target));
  for (const Method method : kAllMethods) {
    ASSERT_TRUE(context().align(whole, whole, guess, options(method)).converged());
    const bool needs_twenty = method == Method::Vgicp || method == Method::Gicp;
    for (const std::size_t count : {0U, 1U, 5U, 19U, 20U}) {
      const PreparedCloud few = context().prepare(view(pair.source[0].data(), count));
      for (const Result& result : {context().align(few, whole, guess, options(method)),
                                   context().align(whole, few, guess, options(method))}) {
        EXPECT_TRUE(is_rigid(result.T_target_source));
        if (count >= (needs_twenty ? 20 : 3)) continue;
        EXPECT_EQ(result.status, Status::TooFewPoints) << to_string(method) << ' ' << count;
        EXPECT_EQ(result.T_target_source.matrix(), guess.matrix());
      }
    }
  }
  EXPECT_EQ(context().align(VoxelMap{}, whole).status, Status::TooFewPoints);
  EXPECT_EQ(context().align(whole, PreparedCloud{}).status, Status::TooFewPoints);
  EXPECT_EQ(context().linearize(VoxelMap{}, whole, guess).inliers, 0U);
  EXPECT_EQ(context().linearize(VoxelMap{}, whole, guess).status, Status::TooFewPoints);
  EXPECT_EQ(context().linearize(whole, whole, guess).status, Status::Converged);
}

TEST_P(OnSolver, NdtOnATargetDownsampledAtTheVoxelSizeSaysSo) {
  for (const Method method : {Method::Ndt, Method::NdtD2d}) {
    Options chosen = options(method);
    chosen.cloud.downsample = chosen.map.resolution;
    EXPECT_EQ(
        context()
            .align(view(street_pair().target), view(street_pair().source), Pose::Identity(), chosen)
            .status,
        Status::SparseVoxels);
  }
}

TEST_P(OnSolver, TheIterationLimitIsNotConvergence) {
  Options chosen = options();
  chosen.solver.max_iterations = 2;
  const Result result = context().align(view(street_pair().target), view(street_pair().source),
                                        Pose::Identity(), chosen);
  EXPECT_EQ(result.status, Status::IterationLimit);
  EXPECT_EQ(result.iterations, 2);
  EXPECT_FALSE(result.converged());
}

TEST_P(OnSolver, AnUnrelatedCloudDoesNotConverge) {
  Options chosen = options();
  chosen.solver.max_iterations = 500;
  const Result result = context().align(view(random_points(4000, 10, 1)),
                                        view(random_points(4000, 10, 2)), Pose::Identity(), chosen);
  EXPECT_EQ(result.status, Status::PoorFit) << result.fit_ratio;
}

TEST_P(OnSolver, AnObjectInsideOneVoxelDoesNotConverge) {
  const Points object = moved(random_points(400, 0.15F), translation(0.3, 0.3, 0.3));
  for (const Method method : kVoxelMethods) {
    EXPECT_EQ(context().align(view(object), view(object), Pose::Identity(), options(method)).status,
              Status::SparseVoxels);
  }
}

TEST_P(OnSolver, PlanesLinesAndRepeatedPointsGiveFiniteResults) {
  Points plane = random_points(600, 6);
  Points line = plane;
  for (Eigen::Vector3f& point : plane) point.z() = 0;
  for (Eigen::Vector3f& point : line) point = Eigen::Vector3f(1, 2, 0.5F) * point.x();
  for (const Points& points : {plane, line, Points(100, {1, 2, 3})}) {
    for (int mode = 0; mode <= static_cast<int>(Regularization::Frobenius); ++mode) {
      for (const Method method : kAllMethods) {
        Options chosen = options(method);
        chosen.cloud.regularization = static_cast<Regularization>(mode);
        const Result result =
            context().align(view(points), view(points), translation(0, 0, 0.01), chosen);
        EXPECT_TRUE(is_rigid(result.T_target_source) && result.hessian.allFinite())
            << to_string(method) << ' ' << mode;
      }
    }
  }
}

TEST_P(OnBackend, GuessesMustBeFiniteAndNearlyRigid) {
  const PreparedCloud cloud = context().prepare(view(random_points(200, 3)));
  const auto align_from = [&](double scale) {
    Pose guess = pose_of(Vector6::Constant(0.01));
    guess.linear() *= scale;
    return context().align(cloud, cloud, guess);
  };
  EXPECT_TRUE(refuses("not finite", [&] { align_from(NAN); }));
  EXPECT_TRUE(refuses("not a rigid", [&] { align_from(1.1); }));
  EXPECT_TRUE(refuses("not a rigid", [&] { align_from(-1); }));
  EXPECT_TRUE(is_rigid(align_from(1.00001).T_target_source));
}

TEST_P(OnBackend, BadOptionsAreRefusedByName) {
  using Spoil = std::function<void(Options&, double)>;
  const std::pair<const char*, Spoil> cases[] = {
      {"resolution", [](Options& o, double bad) { o.map.resolution = bad; }},
      {"radius", [](Options& o, double bad) { o.solver.radius = bad; }},
      {"kernel_width", [](Options& o, double bad) { o.solver.kernel_width = bad; }},
      {"outlier_ratio", [](Options& o, double bad) { o.solver.outlier_ratio = bad; }},
      {"max_correspondence_distance",
       [](Options& o, double bad) { o.solver.max_correspondence_distance = bad; }},
      {"downsample", [](Options& o, double bad) { o.cloud.downsample = bad - 0.1; }},
      {"covariance_neighbors",
       [](Options& o, double bad) { o.cloud.covariance_neighbors = bad < 0 ? -1 : 0; }},
      {"max_iterations",
       [](Options& o, double bad) { o.solver.max_iterations = bad < 0 ? -1 : 0; }},
      {"min_support", [](Options& o, double bad) { o.solver.min_support = bad - 0.1; }},
      {"min_support", [](Options& o, double bad) { o.solver.min_support = bad + 3; }},
      {"radius over resolution", [](Options& o, double /*bad*/) {
         o.solver.neighbors = Neighbors::Radius, o.solver.radius = 100;
       }}};
  const Points points = random_points(50, 3);
  for (const auto& [name, spoil] : cases) {
    for (const double bad : {0.0, -1.0, std::nan("")}) {
      Options chosen;
      spoil(chosen, bad);
      EXPECT_TRUE(refuses(
          name, [&] { context().align(view(points), view(points), Pose::Identity(), chosen); }));
    }
  }
  const PreparedCloud cloud = context().prepare(view(points));
  EXPECT_TRUE(refuses("no voxel map", [&] { context().build_map(cloud, options(Method::Icp)); }));
  EXPECT_TRUE(refuses("built for ndt", [&] {
    context().align(context().build_map(cloud, options(Method::Ndt)), cloud);
  }));
}

TEST(ChoosingABackend, CudaWithoutAGpuIsAnErrorAndAutoFallsBack) {
  ContextOptions missing;
  missing.device = 999;
  EXPECT_FALSE(gpu_info(missing.device).usable);
  EXPECT_EQ(Context(missing).backend(), Backend::Cpu);
  missing.backend = Backend::Cuda;
  EXPECT_THROW(Context{missing}, DeviceError);
}

}  // namespace
}  // namespace voxreg::test
