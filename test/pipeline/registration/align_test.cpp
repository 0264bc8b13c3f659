// Poses, against the simulator's exact truth.

#include <limits>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

Result align_pair(Context& context, const Pair& pair, const Options& options,
                  const Pose& guess = Pose::Identity()) {
  return context.align(view(pair.target), view(pair.source), guess, options);
}

/// Point-to-point ICP is pulled towards the scan lines, which move with the sensor.
double accuracy_of(Method method) {
  return method == Method::Icp ? 0.2 : 0.05;
}

TEST_P(OnSolver, EveryMethodAndOptimizerFindsTheMotion) {
  for (const Method method : kAllMethods) {
    for (const Optimizer optimizer : {Optimizer::GaussNewton, Optimizer::LevenbergMarquardt}) {
      Options chosen = options(method);
      chosen.cloud.downsample = 0.2;
      chosen.solver.optimizer = optimizer;
      chosen.solver.max_correspondence_distance = uses_voxel_map(method) ? 10.0 : 1.0;
      const Result result = align_pair(context(), street_pair(), chosen);
      EXPECT_TRUE(is_near(result, street_pair().T_target_source, accuracy_of(method), 0.3))
          << to_string(method);
      EXPECT_EQ(result.backend, GetParam().backend);
      EXPECT_GT(result.inlier_ratio, 0.5);
    }
  }
}

TEST_P(OnSolver, NearestPointMethodsRecoverACopyExactly) {
  const Pose motion = pose_of((Vector6() << 0.01, -0.02, 0.03, 0.1, 0.05, -0.05).finished());
  const Points target = random_points(2000, 10);
  for (const Method method : {Method::Gicp, Method::PlaneIcp, Method::Icp}) {
    Options chosen = options(method);
    chosen.solver.translation_tolerance = 1e-6;
    EXPECT_TRUE(
        is_near(align_pair(context(), {target, moved(target, motion.inverse()), motion}, chosen),
                motion, 1e-5, 1e-4));
  }
}

TEST_P(OnSolver, EveryNeighborModeFindsTheMotion) {
  for (const Method method : kVoxelMethods) {
    for (const Neighbors neighbors :
         {Neighbors::Direct1, Neighbors::Direct7, Neighbors::Direct27, Neighbors::Radius}) {
      Options chosen = options(method);
      chosen.cloud.downsample = 0.2;
      chosen.solver.neighbors = neighbors;
      // Not from identity, where the scan lines of both clouds coincide and can hold NDT.
      const Pose guess = street_pair().T_target_source * translation(0.1, 0.2, 0.05);
      EXPECT_TRUE(is_near(align_pair(context(), street_pair(), chosen, guess),
                          street_pair().T_target_source, 0.05, 0.5))
          << to_string(method) << ' ' << to_string(neighbors);
    }
  }
}

TEST_P(OnSolver, RobustKernelsResistAMovedObject) {
  Pair pair = street_pair();
  for (std::size_t i = 0; i < pair.source.size(); i += 4) pair.source[i].z() += 0.25F;
  const auto error = [&](Kernel kernel) {
    Options chosen = options();
    chosen.solver.kernel = kernel;
    const Pose found = align_pair(context(), pair, chosen, pair.T_target_source).T_target_source;
    return std::abs(found.translation().z() - pair.T_target_source.translation().z());
  };
  const double plain = error(Kernel::None);
  for (const Kernel kernel : {Kernel::Huber, Kernel::Cauchy, Kernel::GemanMcClure})
    EXPECT_LT(error(kernel), 0.6 * plain);
}

TEST_P(OnSolver, RegistersToATargetOf200000Points) {
  sim::Settings settings;
  settings.beams = 128;
  settings.columns = 2048;
  settings.step = 0.2;
  Pair pair = simulated_pair(settings);
  ASSERT_GE(pair.target.size(), 200'000U);
  for (std::size_t i = 0; i < 50'000; ++i) pair.source[i] = pair.source[i * 4];
  pair.source.resize(50'000);
  pair.target.emplace_back(0.1F, 0.1F, 0.1F);
  Options chosen = options();
  chosen.cloud.covariance_neighbors = 30;
  chosen.map.resolution = 0.8;
  chosen.solver.neighbors = Neighbors::Radius;
  chosen.solver.radius = 0.3;
  EXPECT_TRUE(is_near(align_pair(context(), pair, chosen), pair.T_target_source, 0.05, 0.2));
}

TEST_P(OnSolver, StepsCalledApartEqualTheOneCall) {
  const Pair& pair = street_pair();
  for (const Method method : kVoxelMethods) {
    const Options chosen = options(method);
    const PreparedCloud target = context().prepare(view(pair.target));
    const PreparedCloud source = context().prepare(view(pair.source));
    const Pose whole = align_pair(context(), pair, chosen).T_target_source;
    const VoxelMap map = context().build_map(target, chosen);
    EXPECT_EQ(context().align(map, source, Pose::Identity(), chosen).T_target_source.matrix(),
              whole.matrix());
    EXPECT_EQ(context().align(target, source, Pose::Identity(), chosen).T_target_source.matrix(),
              whole.matrix());
  }
}

TEST_P(OnSolver, TheMotionIsTheSameFarFromTheOrigin) {
  for (const Method method : {Method::Vgicp, Method::Ndt, Method::NdtD2d, Method::Gicp}) {
    Options chosen = options(method);
    chosen.solver.translation_tolerance = 1e-4;
    const auto expect_same = [&](const Pose& away, const Result& result, const Pair& near) {
      EXPECT_TRUE(result.converged());
      EXPECT_TRUE(is_near(align_pair(context(), near, chosen),
                          away.inverse() * result.T_target_source * away, 1e-3, 0.01))
          << to_string(method) << " at " << away.translation().x();
    };
    for (const double distance : {100.0, 1000.0, 10'000.0}) {
      const Pose away = translation(distance, -distance, 0);
      const Pair far{moved(street_pair().target, away), moved(street_pair().source, away)};
      // Moving back is exact, so both runs see the input's own rounding.
      expect_same(away, align_pair(context(), far, chosen),
                  {moved(far.target, away.inverse()), moved(far.source, away.inverse())});
    }
    const Pose utm = translation(388096, 3948996, 0);
    const auto in_utm = [&](const Points& points) {
      std::vector<Eigen::Vector3d> result;
      for (const Eigen::Vector3f& point : points) result.emplace_back(utm * point.cast<double>());
      return result;
    };
    expect_same(utm,
                context().align(view(in_utm(street_pair().target)),
                                view(in_utm(street_pair().source)), Pose::Identity(), chosen),
                street_pair());
  }
}

TEST_P(OnSolver, StrayAndNonFinitePointsLeaveThePoseAlone) {
  Pair dirty;
  for (auto [from, to] : {std::pair(&street_pair().target, &dirty.target),
                          std::pair(&street_pair().source, &dirty.source)}) {
    *to = {{1e7F, 0, 0}, {0, -1e30F, 0}};
    for (const Eigen::Vector3f& point : *from) {
      to->push_back(point);
      if (to->size() % 3 == 0) to->emplace_back(0, to->size() % 2 == 0 ? NAN : INFINITY, 0);
    }
  }
  dirty.source[0].x() = -1e7F;
  for (const Method method : kAllMethods) {
    const Result result = align_pair(context(), dirty, options(method));
    EXPECT_TRUE(is_near(
        result, align_pair(context(), street_pair(), options(method)).T_target_source, 2e-3, 0.01))
        << to_string(method);
    EXPECT_GT(result.source_points.non_finite, street_pair().source.size() / 3);
    EXPECT_EQ(result.target_points.out_of_range, uses_voxel_map(method) ? 2U : 1U);
  }
}

TEST_P(OnSolver, PaddingAndNoReturnMarksLeaveThePoseAlone) {
  Pair padded = street_pair();  // A large buffer, filled only at its start.
  for (Points* points : {&padded.target, &padded.source}) {
    points->resize(70 * points->size(), Eigen::Vector3f::Constant(NAN));
    points->back() = Eigen::Vector3f::Constant(-1e7F);
  }
  Pair marked = street_pair();  // Every eighth return is missing, and stored at 10 km.
  for (std::size_t i = 0; i < marked.source.size(); i += 8)
    marked.source[i] = marked.source[i].normalized() * 1e4F;
  Pair shared = street_pair();  // The same stray in both, within the grid's range.
  for (Points* points : {&shared.target, &shared.source}) points->emplace_back(2e5F, 1e5F, 0);
  for (const Method method : {Method::Vgicp, Method::Gicp}) {
    for (const Pair* pair : {&padded, &marked, &shared}) {
      EXPECT_TRUE(
          is_near(align_pair(context(), *pair, options(method)), pair->T_target_source, 0.02, 0.1));
    }
  }
}

TEST_P(OnSolver, ZeroToleranceStopsAtTheNoiseFloor) {
  for (const Method method : kAllMethods) {
    for (const Optimizer optimizer : {Optimizer::GaussNewton, Optimizer::LevenbergMarquardt}) {
      Options chosen = options(method);
      chosen.cloud.downsample = 0.3;
      chosen.solver.optimizer = optimizer;
      chosen.solver.translation_tolerance = 0;
      chosen.solver.rotation_tolerance = 0;
      chosen.solver.max_iterations = 1000;
      const Result result =
          align_pair(context(), street_pair(), chosen, street_pair().T_target_source);
      EXPECT_EQ(result.status, Status::Converged) << to_string(method);
      EXPECT_LT(result.iterations, 64) << to_string(method);
    }
  }
}

TEST_P(OnSolver, RepeatsToTheBitWhateverRanBefore) {
  for (const Method method : {Method::Vgicp, Method::NdtD2d, Method::Gicp}) {
    Options chosen = options(method);
    chosen.cloud.downsample = 0.2;
    const Result first = align_pair(context(), street_pair(), chosen);
    align_pair(context(), {random_points(100, 3), random_points(50, 3)}, chosen);
    EXPECT_EQ(align_pair(context(), street_pair(), chosen).hessian, first.hessian);
    for (const int threads : {1, 8}) {
      ContextOptions fresh;
      fresh.backend = GetParam().backend;
      fresh.threads = threads;
      Context other = make_context(fresh);
      EXPECT_EQ(align_pair(other, street_pair(), chosen).T_target_source.matrix(),
                first.T_target_source.matrix());
    }
  }
}

}  // namespace
}  // namespace voxreg::test
