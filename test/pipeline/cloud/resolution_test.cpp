// The sizes that are chosen when none is given.

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

TEST_P(OnBackend, TheSuggestedResolutionAlignsAnObjectARoomAndAStreet) {
  const std::pair<Pair, float> cases[] = {
      {room_pair(), 0.017F}, {room_pair(), 1.0F}, {street_pair(), 1.0F}};
  for (const auto& [pair, size] : cases) {
    const Points target = scaled(pair.target, size);
    const Points source = scaled(pair.source, size);
    Options chosen = options();
    chosen.map.resolution = context().suggest_resolution(context().prepare(view(target)),
                                                         context().prepare(view(source)));
    chosen.cloud.downsample = chosen.map.resolution / 4;
    Pose truth = pair.T_target_source;
    truth.translation() *= size;
    EXPECT_TRUE(is_near(context().align(view(target), view(source), Pose::Identity(), chosen),
                        truth, 0.03 * size, 0.2))
        << chosen.map.resolution;
  }
}

TEST_P(OnBackend, WithNoSizeGivenAnObjectARoomAndAStreetAlignByEveryMethod) {
  const std::pair<Pair, float> cases[] = {
      {room_pair(), 0.017F}, {room_pair(), 1.0F}, {street_pair(), 1.0F}, {street_pair(), 1000.0F}};
  for (const auto& [pair, size] : cases) {
    Pose truth = pair.T_target_source;
    truth.translation() *= size;
    for (const Method method : kAllMethods) {
      const Result result =
          context().align(view(scaled(pair.target, size)), view(scaled(pair.source, size)),
                          Pose::Identity(), defaults(method));
      const Vector6 error = difference(truth, result.T_target_source);
      EXPECT_TRUE(result.converged()) << to_string(method) << ' ' << size;
      EXPECT_LT(error.tail<3>().norm(), (method == Method::Icp ? 0.1 : 0.05) * size)
          << to_string(method) << ' ' << size;
    }
  }
}

TEST_P(OnBackend, AGivenSizeIsUsedAsItIsAndTheOthersFollow) {
  const auto& [target, source, truth] = street_pair();
  const auto align = [&, &target = target, &source = source](double resolution, double cell) {
    Options chosen = defaults();
    chosen.map.resolution = resolution;
    chosen.cloud.downsample = cell;
    return context().align(view(target), view(source), Pose::Identity(), chosen);
  };
  EXPECT_EQ(align(0.8, kAuto).resolution, 0.8);
  EXPECT_EQ(align(0.8, kAuto).T_target_source.matrix(), align(0.8, 0.2).T_target_source.matrix());
  EXPECT_EQ(align(0.8, 0).source_points.used, source.size());
  EXPECT_EQ(align(kAuto, 0).source_points.used, source.size());
  EXPECT_LT(align(kAuto, kAuto).source_points.used, source.size());
}

TEST_P(OnBackend, A2dScanKeepsEveryPointByDefault) {
  Points walls;
  for (const Eigen::Vector3f& r : random_points(1500, 2)) {
    const float side = r.z() > 0 ? 1.0F : -1.0F;
    walls.emplace_back(r.y() > 0 ? Eigen::Vector3f(6.3F * r.x(), 4.4F * side, 0)
                                 : Eigen::Vector3f(6.3F * side, 4.4F * r.x(), 0));
  }
  const Pose motion = yawed(0.01, 0.08, -0.05);
  for (const double resolution : {kAuto, 1.0}) {
    Options chosen = defaults(Method::Ndt);
    chosen.map.resolution = resolution;
    chosen.solver.locks = {false, false, true, true, true, false};
    const Result result =
        context().align(view(moved(walls, motion)), view(walls), Pose::Identity(), chosen);
    EXPECT_EQ(result.source_points.used, walls.size());
    EXPECT_TRUE(is_near(result, motion, 0.02, 0.2)) << resolution;
  }
}

TEST_P(OnBackend, MissingReturnsAtTheOriginAreLeftOut) {
  auto [target, source, truth] = street_pair();
  const Result clean =
      context().align(view(target), view(source), Pose::Identity(), options(Method::Icp));
  for (Points* cloud : {&target, &source}) cloud->resize(cloud->size() + 3000, {0, 0, 0});
  const Result padded =
      context().align(view(target), view(source), Pose::Identity(), options(Method::Icp));
  EXPECT_EQ(padded.source_points.filtered, 3000U);
  EXPECT_TRUE(is_near(padded, clean.T_target_source, 1e-3, 1e-2));
  EXPECT_EQ(context().prepare(view(source), {0}).size(), source.size());
  EXPECT_EQ(context().prepare(view(Points{{0, 0, 0}, {1, 0, 0}})).size(), 2U);
}

TEST_P(OnBackend, WhatTheTargetNeverSawDoesNotDragANearestPointMethod) {
  const Points whole = street_pair().target;
  Points front;
  Points back;
  for (const Eigen::Vector3f& point : whole) {
    if (point.x() > -5) front.push_back(point);
    if (point.x() < 8) back.push_back(point);
  }
  for (const Method method : {Method::Gicp, Method::PlaneIcp, Method::Icp}) {
    EXPECT_TRUE(
        is_near(context().align(view(front), view(back), Pose::Identity(), defaults(method)),
                Pose::Identity(), 0.05, 0.1))
        << to_string(method);
  }
}

TEST_P(OnBackend, VoxelsThatAreTooLargeForTheSceneNeverConverge) {
  const auto [target, source, truth] = room_pair();
  for (const double resolution : {3.0, 5.0, 20.0}) {
    for (const Method method : kVoxelMethods) {
      Options chosen = defaults(method);
      chosen.map.resolution = resolution;
      EXPECT_FALSE(context().align(view(target), view(source), truth, chosen).converged())
          << to_string(method) << ' ' << resolution;
    }
  }
}

TEST_P(OnBackend, TheSuggestedResolutionFollowsTheUnitAndTheSparserCloud) {
  const Points room = room_pair().target;
  const auto suggest = [&](const Points& target, double cell, const Points& source) {
    return context().suggest_resolution(context().prepare(view(target), {0, 1e6, cell}),
                                        context().prepare(view(source)));
  };
  const double dense = suggest(room, 0, room);
  EXPECT_NEAR(suggest(scaled(room, 1000), 0, scaled(room, 1000)), 1000 * dense, 1e-6);
  EXPECT_NEAR(suggest(room, 0.3, room), 1.0, 0.15);
  EXPECT_LT(dense, 0.4);
  EXPECT_EQ(suggest({}, 0, room), 1.0);
  // Each point is too far from the others for the grid, so none is left.
  EXPECT_EQ(suggest(random_points(500, 1e5), 1e-6, room), 1.0);
  EXPECT_EQ(suggest(Points(50, {1, 2, 3}), 0, room), 1.0);
}

}  // namespace
}  // namespace voxreg::test
