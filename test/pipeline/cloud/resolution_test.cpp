// The voxel size that is suggested for two clouds.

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
