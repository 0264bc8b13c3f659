// Running out of memory, stated limits, and inputs that are hard on an index.

#include <functional>

#include "api/context_state.hpp"
#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

/// Fails each allocation of `call` in turn, and checks what that leaves behind.
void fail_each_allocation(
    Context& context, const std::function<void()>& call,
    const std::function<void()>& check = [] {}) {
  detail::MemoryPool& pool = detail::ContextAccess::engine(context).pool();
  const std::size_t in_use = context.statistics().bytes_in_use;
  for (std::size_t allocation = 1;; ++allocation) {
    pool.fail_at(allocation);
    try {
      call();
      pool.fail_at(0);
      EXPECT_GT(allocation, 1U);
      return;
    } catch (const OutOfMemory&) {
      ASSERT_EQ(context.statistics().bytes_in_use, in_use)
          << "allocation " << allocation << " leaks";
      check();
    }
  }
}

TEST_P(OnSolver, EveryAllocationOfAnAlignMayFail) {
  const Points points = random_points(400, 3);
  for (const Method method : kAllMethods) {
    Options chosen = options(method);
    chosen.cloud.downsample = method == Method::Vgicp ? 0.2 : 0;
    chosen.solver.locks.z = method == Method::Gicp;
    const auto align = [&] {
      return context().align(view(points), view(points), translation(0.05, 0, 0), chosen);
    };
    const Result expected = align();
    Result after;
    fail_each_allocation(context(), [&] { after = align(); });
    EXPECT_EQ(after.T_target_source.matrix(), expected.T_target_source.matrix());
  }
}

TEST_P(OnBackend, AFailedChangeLeavesTheMapAsItWas) {
  const PreparedCloud small = context().prepare(view(random_points(300, 3)));
  const PreparedCloud large = context().prepare(view(random_points(600, 9)));
  VoxelMap map = context().build_map(small);
  const std::function<void()> changes[] = {
      [&] { context().add_tile(map, "large", large); },  // Grows it.
      [&] { context().insert(map, small); },             // In place.
      [&] {
        context().crop(map, {0, 0, 0}, 4);
      },
      [&] { context().remove_tile(map, "large"); },
      [&] { map = context().load_map(test_file("version-1.voxmap")); }};
  for (const auto& change : changes) {
    const std::vector<Voxel> before = context().voxels(map);
    const std::vector<std::string> tiles = map.tiles();
    fail_each_allocation(context(), change, [&] {
      EXPECT_TRUE(are_equal(context().voxels(map), before));
      EXPECT_EQ(map.tiles(), tiles);
    });
    EXPECT_FALSE(are_equal(context().voxels(map), before));
  }
}

TEST_P(OnSolver, EveryAllocationOfASearchOrQueryMayFail) {
  const Points points = random_points(300, 3);
  const VoxelMap map = context().build_map(context().prepare(view(points)));
  Options chosen = options();
  chosen.search = {1.0, 0.0};
  fail_each_allocation(context(), [&] {
    EXPECT_TRUE(
        context().search(map, context().prepare(view(points)), Pose::Identity(), chosen).inliers >
        0);
  });
  fail_each_allocation(context(), [&] {
    EXPECT_EQ(context().nearest(context().prepare(view(points)), view(points)).indices.at(7), 7);
  });
}

TEST_P(OnBackend, EveryAllocationOfAFilterMayFail) {
  const Points points = random_points(600, 3);
  PointView scan = view(points);
  scan.attributes = points[0].data();
  scan.attribute_count = 1;
  scan.attribute_stride = scan.point_stride;
  const auto run_all = [&] {
    PreparedCloud cloud = context().voxel_grid(context().prepare(scan), {{0.4, 0.4, 0.4}, 2});
    cloud = context().remove_radius_outliers(context().estimate_normals(cloud));
    cloud = context().keep_clusters(context().remove_statistical_outliers(cloud), {0.45, 3});
    return context().cluster(cloud, {0.4}).labels;
  };
  const std::vector<std::int32_t> expected = run_all();
  std::vector<std::int32_t> after;
  fail_each_allocation(context(), [&] { after = run_all(); });
  EXPECT_FALSE(after.empty());
  EXPECT_EQ(after, expected);
}

TEST_P(OnBackend, TheMemoryLimitIsKeptAndTheEstimateSuffices) {
  const Points points = random_points(150'000, 400);  // Nearly one voxel per point.
  const Points few = random_points(100, 2);
  ContextOptions limited;
  limited.backend = GetParam().backend;
  limited.memory_limit = 1'000'000;
  Context tight(limited);
  try {
    tight.align(view(points), view(few));
    ADD_FAILURE() << "the limit was ignored";
  } catch (const OutOfMemory& error) {
    EXPECT_NE(std::string(error.what()).find("memory_limit is 1000000"), std::string::npos);
  }
  EXPECT_GT(tight.align(view(few), view(few)).inliers, 0U);
  EXPECT_LE(tight.statistics().peak_bytes_reserved, limited.memory_limit);

  limited.memory_limit = estimate_memory(points.size(), points.size());
  Context enough(limited);
  for (const Method method : {Method::Vgicp, Method::NdtD2d}) {
    Options chosen = options(method);
    chosen.solver.max_iterations = 1;
    EXPECT_NO_THROW(enough.align(view(points), view(points), Pose::Identity(), chosen));
  }
}

TEST_P(OnBackend, WhatIsPastALimitIsRefusedWithoutAllocating) {
  const Points points = random_points(50, 3);
  const PreparedCloud cloud = context().prepare(view(points));
  const VoxelMap map = context().build_map(cloud);
  detail::ContextAccess::engine(context()).pool().fail_at(1);
  EXPECT_TRUE(
      refuses("1073741824", [&] { context().prepare(view(points[0].data(), (1U << 30U) + 1)); }));
  EXPECT_TRUE(refuses("1024", [&] { context().nearest(cloud, view(points), 1025); }));
  EXPECT_TRUE(refuses("1024", [&] { context().prepare(view(points), {0, 100, 0, 1025}); }));
  EXPECT_TRUE(refuses("1024", [&] { context().estimate_normals(cloud, {1025}); }));
  Options wide = options();
  wide.solver.neighbors = Neighbors::Radius;
  wide.solver.radius = 1e6;
  EXPECT_TRUE(refuses("to 8", [&] { context().align(map, cloud, Pose::Identity(), wide); }));
  wide = options();
  wide.search.translation = 1e6;
  detail::ContextAccess::engine(context()).pool().fail_at(0);
  EXPECT_TRUE(
      refuses("limit is 100000.", [&] { context().search(map, cloud, Pose::Identity(), wide); }));
  detail::ContextAccess::engine(context()).pool().fail_at(1);
  EXPECT_TRUE(
      refuses("1000000", [&] { context().align_batch(map, cloud, std::vector<Pose>(1'000'001)); }));
}

TEST_P(OnSolver, ScalingTheSceneAndEveryLengthScalesThePose) {
  for (const Method method : kAllMethods) {
    for (const float scale : {0.01F, 100.0F}) {
      Options chosen = options(method);
      chosen.cloud.downsample = 0.2;
      const Pose guess = street_pair().T_target_source * translation(0.05, 0.1, 0.02);
      const Result plain =
          context().align(view(street_pair().target), view(street_pair().source), guess, chosen);

      Pair scaled = street_pair();
      for (Points* points : {&scaled.target, &scaled.source}) {
        for (Eigen::Vector3f& point : *points) point *= scale;
      }
      chosen.cloud.downsample *= scale;
      chosen.map.resolution *= scale;
      chosen.map.eigenvalue_floor *= scale * scale;
      chosen.solver.translation_tolerance *= scale;
      Pose start = guess;
      start.translation() *= scale;
      Result result = context().align(view(scaled.target), view(scaled.source), start, chosen);
      result.T_target_source.translation() /= scale;
      // PCL's NDT score depends on the voxel's volume in cubic metres, so it alone changes with
      // scale.
      EXPECT_TRUE(is_near(result, plain.T_target_source, method == Method::Ndt ? 0.05 : 0.01, 0.1))
          << to_string(method) << " at scale " << scale;
    }
  }
}

TEST_P(OnSolver, ChainedPredictionsOfAStillSensorStayOrthonormal) {
  const PreparedCloud cloud = context().prepare(view(street_pair().target), {0, 15, 0.7});
  const Pose truth = pose_of(Vector6::Constant(0.7));
  VoxelMap map;
  context().insert(map, cloud, truth);
  Pose before = truth;
  Pose last = truth;
  for (int frame = 0; frame < 1000; ++frame) {
    const Pose prediction = last * before.inverse() * last;
    before =
        std::exchange(last, context().align(map, cloud, prediction, options()).T_target_source);
  }
  EXPECT_TRUE((last.linear().transpose() * last.linear()).isIdentity(1e-13));
  EXPECT_TRUE(is_near(last, truth, 0.05, 0.5));
}

}  // namespace
}  // namespace voxreg::test
