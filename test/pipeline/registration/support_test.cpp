// Support, and the verdict that follows from it.

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

/// Adds a square of 10 by 10 m that faces along `axis`, with a point every 0.1 m.
void add_panel(Points& points, int axis, const Eigen::Vector3f& centre) {
  for (int i = -50; i < 50; ++i) {
    for (int j = -50; j < 50; ++j) {
      Eigen::Vector3f& point = points.emplace_back(centre);
      point[(axis + 1) % 3] += 0.1F * static_cast<float>(i) + 0.05F;
      point[(axis + 2) % 3] += 0.1F * static_cast<float>(j) + 0.05F;
    }
  }
}

/// Four separate panels. Two face along x, of which the second lies at `x`.
Points panels(float x) {
  Points points;
  add_panel(points, 2, {0, 0, -8.3F});
  add_panel(points, 1, {0, 8.4F, 0});
  add_panel(points, 0, {-8.6F, 0, 0});
  add_panel(points, 0, {x, 0, 0});
  return points;
}

Pair scene_pair(sim::Scene scene) {
  sim::Settings settings;
  settings.scene = scene;
  settings.step = 0.6;
  return simulated_pair(settings);
}

TEST_P(OnBackend, SupportIsTheShareThatFitsInTheWeakestDirection) {
  for (const Method method : {Method::Vgicp, Method::Ndt, Method::NdtD2d}) {
    const auto support = [&](float x) {
      return context()
          .assess(view(panels(x)), view(panels(8.2F)), Pose::Identity(), options(method))
          .support;
    };
    EXPECT_GT(support(8.2F), 0.95) << to_string(method);
    // Of the two panels that face x, one fits. Cells that cut only a corner off a panel count less
    // against a pose than for it, so that is a little more than half.
    for (const float near : {8.5F, 9.6F})
      EXPECT_NEAR(support(near), 0.55, 0.05) << to_string(method);
    // A panel that is far from the target may have been out of its sight.
    EXPECT_GT(support(20.0F), 0.95) << to_string(method);
  }
}

TEST_P(OnBackend, TruePosesPassAndDisplacedOnesFailInEveryScene) {
  struct Case {
    const char* name;
    Pair pair;
    double resolution;
    bool x_is_free;
    double nearest_voxel = resolution;  ///< The nearest-point methods choose their own.
  };
  const Case cases[] = {{"street", scene_pair(sim::Scene::Street), 1.0, false},
                        {"corridor", scene_pair(sim::Scene::Corridor), 1.0, true},
                        {"narrow voxels", scene_pair(sim::Scene::Corridor), 0.5, true},
                        {"open ground", scene_pair(sim::Scene::OpenField), 1.0, false, 1.7},
                        {"room", room_pair(), 0.4, false}};
  for (const auto& [name, pair, resolution, x_is_free, nearest_voxel] : cases) {
    const PreparedCloud target = context().prepare(view(pair.target), {0, 100, resolution / 4});
    const PreparedCloud source = context().prepare(view(pair.source), {0, 100, resolution / 4});
    for (const Method method : kAllMethods) {
      SCOPED_TRACE(std::string(name) + ' ' + to_string(method));
      Options chosen = options(method);
      chosen.map.resolution = resolution;
      const Result right = context().assess(target, source, pair.T_target_source, chosen);
      EXPECT_EQ(right.status, x_is_free ? Status::Underconstrained : Status::Converged)
          << right.support;
      EXPECT_TRUE(right.T_target_source.isApprox(pair.T_target_source, 1e-12));
      EXPECT_FALSE(right.retried);
      const double voxel = uses_voxel_map(method) ? resolution : nearest_voxel;
      for (int axis = x_is_free ? 1 : 0; axis < 3; ++axis) {
        const Pose wrong =
            Eigen::Translation3d(0.7 * voxel * Eigen::Vector3d::Unit(axis)) * pair.T_target_source;
        const Result result = context().assess(target, source, wrong, chosen);
        EXPECT_LT(result.support, chosen.solver.min_support) << "axis " << axis;
      }
    }
  }
}

TEST_P(OnSolver, TwoDifferentPlacesNeverConverge) {
  const PreparedCloud target = context().prepare(view(street_pair().target), {0, 100, 0.3});
  for (const std::uint64_t seed : {2U, 3U}) {
    sim::Settings elsewhere;
    elsewhere.seed = seed;
    const PreparedCloud source =
        context().prepare(view(simulated_pair(elsewhere).source), {0, 100, 0.3});
    for (const Method method : kAllMethods) {
      const Result result = context().align(target, source, Pose::Identity(), options(method));
      EXPECT_FALSE(result.converged()) << to_string(method) << ' ' << result.support;
      EXPECT_TRUE(result.retried);
    }
  }
}

TEST_P(OnSolver, AScanOfWhichAFifthIsInTheMapConverges) {
  Points part;
  for (const Eigen::Vector3f& point : street_pair().target) {
    if (point.x() > 0 && point.y() > 0.3F * point.x()) part.push_back(point);
  }
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  const Result result =
      context().align(view(part), view(street_pair().source), Pose::Identity(), chosen);
  EXPECT_LT(result.inlier_ratio, 0.25);
  EXPECT_TRUE(is_near(result, street_pair().T_target_source, 0.1, 0.5));
}

TEST_P(OnSolver, NdtConvergesWithOnlyAFewPointsInEachVoxel) {
  Options chosen = options(Method::Ndt);
  chosen.cloud.downsample = 0.25;
  chosen.map.resolution = 0.5;
  const Pair room = room_pair();
  EXPECT_TRUE(
      is_near(context().align(view(room.target), view(room.source), room.T_target_source, chosen),
              room.T_target_source, 0.05, 1.0));
}

TEST_P(OnBackend, A2dScanIsCheckedWhenItIsTiltedOrALittleRough) {
  Points walls;
  for (const Eigen::Vector3f& r : random_points(1500, 2)) {
    const float side = r.z() > 0 ? 1.0F : -1.0F;
    const float z = 0.002F * std::sin(1e3F * r.x());
    walls.emplace_back(r.y() > 0 ? Eigen::Vector3f(6.3F * r.x(), 4.4F * side, z)
                                 : Eigen::Vector3f(6.3F * side, 4.4F * r.x(), z));
  }
  const Pose mount = pose_of((Vector6() << 0.02, -0.05, 0.3, 0.4, 0, 0.3).finished());
  const Points scan = moved(walls, mount);
  for (const Method method : kAllMethods) {
    const auto support = [&](double x) {
      const Pose pose = mount * translation(x, 0, 0) * mount.inverse();
      return context().assess(view(scan), view(scan), pose, options(method)).support;
    };
    EXPECT_GT(support(0), 0.7) << to_string(method);
    EXPECT_LT(support(0.6), 0.2) << to_string(method);
  }
}

TEST_P(OnBackend, SupportDoesNotDependOnTheUnitOrThePlace) {
  const Pair& pair = street_pair();
  for (const Method method : kAllMethods) {
    const auto support = [&](float unit, const Pose& away) {
      Options chosen = options(method);
      chosen.map.resolution = unit;
      Pose truth = away * pair.T_target_source;
      truth.translation() *= unit;
      return context()
          .assess(view(scaled(moved(pair.target, away), unit)), view(scaled(pair.source, unit)),
                  truth, chosen)
          .support;
    };
    const double in_metres = support(1, Pose::Identity());
    EXPECT_NEAR(support(1000, Pose::Identity()), in_metres, 0.01) << to_string(method);
    EXPECT_NEAR(support(1.0F / 64, Pose::Identity()), in_metres, 0.01) << to_string(method);
    EXPECT_NEAR(support(1, translation(3000, -2000, 100)), in_metres, 0.1) << to_string(method);
  }
}

TEST_P(OnBackend, SupportIsTheSameOnBothBackendsAndInASavedMap) {
  Context cpu = make_context(Backend::Cpu);
  const Pair& pair = street_pair();
  for (const Method method : kVoxelMethods) {
    const Options chosen = options(method);
    const Result aligned =
        context().align(view(pair.target), view(pair.source), Pose::Identity(), chosen);
    const VoxelMap map = context().build_map(context().prepare(view(pair.target)), chosen);
    const Result assessed =
        cpu.assess(cpu.map_from_bytes(context().map_to_bytes(map)), cpu.prepare(view(pair.source)),
                   aligned.T_target_source, chosen);
    EXPECT_GT(aligned.support, 0.3);
    EXPECT_NEAR(assessed.support, aligned.support, 1e-3) << to_string(method);
  }
}

TEST_P(OnBackend, AVeryLargeSourceIsCheckedByASampleOfItsPoints) {
  const Points few = panels(8.2F);
  Points many;
  for (int copy = 0; copy < 7; ++copy) many.insert(many.end(), few.begin(), few.end());
  const Options chosen = options(Method::Ndt);
  EXPECT_NEAR(context().assess(view(panels(8.5F)), view(many), Pose::Identity(), chosen).support,
              0.55, 0.05);
}

TEST_P(OnSolver, AHandfulOfPointsIsJudgedByItsFitRatio) {
  const Points few = random_points(8, 10);
  const Pose motion = translation(0.2, 0, 0);
  const Result result =
      context().align(view(moved(few, motion)), view(few), Pose::Identity(), options(Method::Icp));
  EXPECT_TRUE(is_near(result, motion, 1e-4, 1e-3));
  EXPECT_GT(result.support, 0.8);
}

TEST_P(OnBackend, TheCheckCanBeTurnedOnAndOff) {
  const PreparedCloud cloud = context().prepare(view(street_pair().target), {0, 100, 0.25});
  const auto passes = [&](double shift, double min_support) {
    Options chosen = options();
    chosen.solver.min_support = min_support;
    return context().assess(cloud, cloud, translation(shift, 0, 0), chosen).converged();
  };
  EXPECT_FALSE(passes(2.5, 0.4));
  EXPECT_TRUE(passes(2.5, 0));
  EXPECT_TRUE(passes(0, 0.4));
  EXPECT_FALSE(passes(0, 0.999));
}

}  // namespace
}  // namespace voxreg::test
