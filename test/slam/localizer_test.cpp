// Following scans in a prior map.

#include "slam/run_fixture.hpp"

namespace voxreg::test {
namespace {

/// A map in the world's frame, of every third scan up to `last`.
VoxelMap map_along(Context& context, const sim::Simulator& simulator, int last) {
  Options options;
  options.cloud.downsample = 0.25;
  VoxelMap map = context.build_map({}, options);
  for (int frame = 0; frame <= last; frame += 3) {
    context.insert(map, context.prepare(view(simulator.scan(frame)), options.cloud),
                   simulator.T_world_sensor(frame));
  }
  return map;
}

TEST_P(OnBackend, TheLocalizerFindsItsStartAndItselfAfterBeingCarried) {
  const sim::Simulator simulator = drive(1.0);
  const VoxelMap map = map_along(context(), simulator, 120);
  const auto bytes = context().map_to_bytes(map);
  Localizer localizer(map, with_auto_sizes(), context_for(GetParam()));
  EXPECT_EQ(tracking_of(localizer.add({})).state, TrackingState::Starting);
  for (const int frame : {100, 101, 102, 103, 13, 14, 15, 16}) {
    const Result result = localizer.add(view(simulator.scan(frame)));
    if (!result.converged() && (frame == 13 || frame == 14)) continue;
    EXPECT_TRUE(is_near(result, simulator.T_world_sensor(frame), 0.1, 0.3)) << frame;
    EXPECT_EQ(tracking_of(result).state, TrackingState::Tracking);
  }
  EXPECT_EQ(context().map_to_bytes(map), bytes);
}

TEST_P(OnBackend, TheLocalizerLeavesItsMapByOdometryAndComesBack) {
  sim::Settings settings;
  settings.max_range = 30;
  settings.step = 2;
  const sim::Simulator simulator(settings);
  Localizer localizer(map_along(context(), simulator, 9), with_auto_sizes(),
                      context_for(GetParam()));
  Result result;
  for (int step = 0; step <= 36; ++step) {
    const int frame = 25 - std::abs(18 - step);
    result = localizer.add(view(simulator.scan(frame)));
    ASSERT_TRUE(is_near(result.T_target_source, simulator.T_world_sensor(frame), 0.5, 1.0)) << step;
    if (frame < 24) continue;
    EXPECT_FALSE(result.converged());
    EXPECT_TRUE(tracking_of(result).outside_map);
  }
  EXPECT_EQ(tracking_of(result).state, TrackingState::Tracking);
  EXPECT_FALSE(tracking_of(result).outside_map);
}

// The short forms of this and other long tests are what the quick run of the sanitizers has.
TEST_P(OnBackend, TheLocalizerStepsOutOfItsMapAndBack) {
  sim::Settings settings;
  settings.columns = 256;
  settings.max_range = 20;
  settings.step = 3;
  const sim::Simulator simulator(settings);
  OdometryOptions chosen = with_auto_sizes();
  chosen.max_speed = 31;
  Localizer localizer(map_along(context(), simulator, 0), chosen, context_for(GetParam()));
  localizer.set_guess(simulator.T_world_sensor(1));
  int outside = 0;
  Result result;
  for (const int frame : {1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1}) {
    result = localizer.add(view(simulator.scan(frame)));
    outside += tracking_of(result).outside_map ? 1 : 0;
  }
  EXPECT_GT(outside, 0);
  EXPECT_TRUE(is_near(result, simulator.T_world_sensor(1), 0.2, 1.0));
}

TEST_P(OnBackend, TheLocalizerNeverTracksScansOfAnotherPlace) {
  Localizer localizer(map_along(context(), drive(1.0), 60), with_auto_sizes(),
                      context_for(GetParam()));
  const sim::Simulator elsewhere = drive(1.0, 5);
  for (int frame = 0; frame < 3; ++frame) {
    const Result result = localizer.add(view(elsewhere.scan(frame)));
    EXPECT_FALSE(result.converged());
    EXPECT_EQ(tracking_of(result).state, TrackingState::Starting);
  }
}

TEST_P(OnBackend, AGuessTellsTheLocalizerWhichOfTwoEqualPlacesItIsIn) {
  const Pair& pair = street_pair();
  const PreparedCloud street = context().prepare(view(pair.target));
  VoxelMap map = context().build_map(street);
  context().insert(map, street, translation(0, 300, 0));
  Localizer localizer(map, with_auto_sizes(), context_for(GetParam()));
  EXPECT_EQ(localizer.add(view(pair.source)).status, Status::Ambiguous);
  localizer.set_guess(yawed(0.3, 3, 298));
  EXPECT_TRUE(is_near(localizer.add(view(pair.source)),
                      translation(0, 300, 0) * pair.T_target_source, 0.1, 0.3));
  EXPECT_TRUE(refuses("guess", [&] { localizer.set_guess(translation(NAN, 0, 0)); }));
  EXPECT_TRUE(refuses("no voxels", [] { const Localizer refused{VoxelMap()}; }));
}

}  // namespace
}  // namespace voxreg::test
