#include <algorithm>

#include <voxreg/io.hpp>

#include "slam/run_fixture.hpp"

namespace voxreg::test {
namespace {

struct PosedScans {
  PosedScans(Context& context, const sim::Settings& settings, int count, Reduction reduction) {
    options.registration.cloud.downsample = 0.25;
    options.registration.solver.reduction = reduction;
    const sim::Simulator simulator(settings);
    for (int frame = 0; frame < count; ++frame) {
      scans.push_back(context.prepare(view(simulator.scan(frame)), options.registration.cloud));
      truth.emplace_back(simulator.T_world_sensor(frame));
    }
  }

  /// The true poses with `error` added to each step.
  [[nodiscard]] std::vector<Pose> drifted(const Pose& error) const {
    std::vector<Pose> poses = {truth[0]};
    for (std::size_t i = 1; i < truth.size(); ++i)
      poses.push_back(poses.back() * truth[i - 1].inverse() * truth[i] * error);
    return poses;
  }

  [[nodiscard]] double worst_error(const std::vector<Pose>& poses) const {
    double worst = 0;
    for (std::size_t i = 0; i < truth.size(); ++i)
      worst = std::max(worst, (poses[i].translation() - truth[i].translation()).norm());
    return worst;
  }

  void expect_true_ties(const Refinement& refined) const {
    for (const Tie& tie : refined.ties) {
      EXPECT_TRUE(
          is_near(tie.T_target_source, truth[tie.target].inverse() * truth[tie.source], 0.3, 1))
          << tie.target << " and " << tie.source;
      EXPECT_GE(tie.support, options.registration.solver.min_support);
    }
  }

  RefineOptions options;
  std::vector<PreparedCloud> scans;
  std::vector<Pose> truth;
};

sim::Settings street(double step, int ring_lots = 0, int repeat_lots = 0) {
  sim::Settings settings;
  settings.seed = 7;
  settings.step = step;
  settings.ring_lots = ring_lots;
  settings.repeat_lots = repeat_lots;
  settings.max_range = 40;
  return settings;
}

std::ptrdiff_t loops_in(const Refinement& refined) {
  return std::count_if(refined.ties.begin(), refined.ties.end(),
                       [](const Tie& tie) { return tie.loop; });
}

TEST_P(OnBackend, RefineClosesALoopThatDriftHasLeftOpen) {
  PosedScans ring(context(), street(4.0, 24), 70, GetParam().reduction);
  // Where nothing ties a scan, the drift of the given poses stays until a loop removes it.
  std::vector<Pose> poses = ring.truth;
  for (std::size_t i = 30; i < 40; ++i) ring.scans[i] = {};
  for (std::size_t i = 35; i < poses.size(); ++i) poses[i] = yawed(0.03, 4, -3) * poses[i];
  ASSERT_GT(ring.worst_error(poses), 5);
  const Refinement refined = refine(context(), ring.scans, poses, ring.options);
  EXPECT_GT(loops_in(refined), 3);
  ring.expect_true_ties(refined);
  EXPECT_EQ(refined.untied.size(), 10U);
  EXPECT_TRUE(refined.breaks.empty());
  EXPECT_EQ(refined.poses[0].matrix(), poses[0].matrix());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (ring.scans[i].size() > 0) {
      EXPECT_TRUE(is_near(refined.poses[i], ring.truth[i], 0.15, 0.2)) << i;
    }
  }
}

TEST_P(OnBackend, RefineFindsTheLoopOfASmallRing) {
  sim::Settings settings = street(4.0, 12);
  settings.columns = 256;
  settings.max_range = 25;
  const PosedScans ring(context(), settings, 35, GetParam().reduction);
  const Refinement refined =
      refine(context(), ring.scans, ring.drifted(yawed(0.002, 0.1, 0)), ring.options);
  EXPECT_GT(loops_in(refined), 0);
  ring.expect_true_ties(refined);
}

TEST_P(OnBackend, RefineClosesNoFalseLoopAmongRepeatedFacades) {
  const PosedScans ring(context(), street(4.0, 24, 2), 70, GetParam().reduction);
  const Refinement refined =
      refine(context(), ring.scans, ring.drifted(yawed(0.002, 0.1, 0)), ring.options);
  EXPECT_GT(loops_in(refined), 0);
  ring.expect_true_ties(refined);
  EXPECT_LT(ring.worst_error(refined.poses), 0.15);
}

TEST_P(OnSolver, RefineLeavesExactPosesAndGivesTheSameBitsAnywhere) {
  PosedScans road(context(), street(1.5), 8, GetParam().reduction);
  const Refinement refined = refine(context(), road.scans, road.truth, road.options);
  EXPECT_LT(road.worst_error(refined.poses), 0.02);
  EXPECT_EQ(loops_in(refined), 0);
  EXPECT_TRUE(refined.untied.empty());

  for (Pose& pose : road.truth) pose = yawed(2, 5e5, 5e6) * pose;
  const std::vector<Pose> rough = road.drifted(yawed(0.01, 0.3, -0.2));
  const Refinement moved = refine(context(), road.scans, rough, road.options);
  EXPECT_GT(road.worst_error(rough), 1);
  EXPECT_LT(road.worst_error(moved.poses), 0.02);
  const Refinement again = refine(context(), road.scans, rough, road.options);
  for (std::size_t i = 0; i < rough.size(); ++i)
    EXPECT_EQ(again.poses[i].matrix(), moved.poses[i].matrix());
}

TEST_P(OnBackend, OneBadStepIsMendedAndTheSoundOnesStay) {
  const PosedScans road(context(), street(2.0), 60, GetParam().reduction);
  std::vector<Pose> poses = road.truth;
  for (std::size_t i = 30; i < poses.size(); ++i) poses[i] = translation(0.4, 0.3, 0) * poses[i];
  const Refinement refined = refine(context(), road.scans, poses, road.options);
  EXPECT_LT(road.worst_error(refined.poses), 0.1);
  EXPECT_TRUE(is_near(refined.poses[8], poses[8], 1e-9, 1e-5));
  EXPECT_TRUE(is_near(refined.poses[52].inverse() * refined.poses[59],
                      poses[52].inverse() * poses[59], 1e-9, 1e-5));
}

TEST_P(OnBackend, AScanThatTiesToNothingKeepsItsPlaceAmongItsNeighbors) {
  PosedScans road(context(), street(1.0), 8, GetParam().reduction);
  road.scans[4] = context().prepare(view(random_points(200, 30)));
  std::vector<Pose> poses = road.truth;
  for (std::size_t i = 2; i < poses.size(); ++i) poses[i] = yawed(0.02, 0.3, 0.2) * poses[i];
  const Refinement refined = refine(context(), road.scans, poses, road.options);
  EXPECT_EQ(refined.untied, std::vector<std::size_t>{4});
  EXPECT_LT(road.worst_error(refined.poses), 0.02);
}

TEST_P(OnBackend, RefineJoinsARestartAndNamesABreakThatItCannot) {
  PosedScans road(context(), street(2.0), 8, GetParam().reduction);
  std::vector<Pose> poses = road.truth;
  for (std::size_t i = 4; i < poses.size(); ++i) poses[i] = yawed(2.5, 300, 200) * poses[i];
  const Refinement joined = refine(context(), road.scans, poses, road.options);
  EXPECT_LT(road.worst_error(joined.poses), 0.02);
  EXPECT_TRUE(joined.breaks.empty());
  EXPECT_EQ(loops_in(joined), 0);

  sim::Settings other = street(2.0);
  other.seed = 8;
  const PosedScans elsewhere(context(), other, 8, GetParam().reduction);
  std::copy(elsewhere.scans.begin() + 4, elsewhere.scans.end(), road.scans.begin() + 4);
  const Refinement broken = refine(context(), road.scans, poses, road.options);
  EXPECT_EQ(broken.breaks, std::vector<std::size_t>{4});
  EXPECT_TRUE(is_near(broken.poses[4], poses[4], 0.05, 0.05));
}

TEST_P(OnBackend, RealSurveyScansOfANearlySymmetricRoomNeedNoPoses) {
  const char* const data = std::getenv("VOXREG_DATA");
  const std::filesystem::path office =
      std::filesystem::path(data != nullptr ? data : "") / "office";
  if (!exists(office)) GTEST_SKIP() << "VOXREG_DATA has no office";
  RefineOptions chosen;
  chosen.registration.map.resolution = 0.39;
  chosen.registration.cloud.downsample = 0.0975;
  std::vector<PreparedCloud> scans;
  for (const auto& file : io::list_scans(office / "scans"))
    scans.push_back(context().prepare(io::read_cloud(file).view(), chosen.registration.cloud));
  const std::vector<Pose> truth = io::read_poses(office / "poses.txt");
  const Refinement refined = refine(context(), scans, {truth.size(), truth[0]}, chosen);
  for (std::size_t i = 0; i < truth.size(); ++i)
    EXPECT_TRUE(is_near(refined.poses[i], truth[i], 0.03, 0.3)) << i;
}

TEST_P(OnBackend, RefineKeepsTheGivenStepsAlongACorridor) {
  sim::Settings settings = street(0.5);
  settings.scene = sim::Scene::Corridor;
  const PosedScans corridor(context(), settings, 10, GetParam().reduction);
  const std::vector<Pose> poses = corridor.drifted(translation(0, 0.05, 0));
  EXPECT_LT(corridor.worst_error(refine(context(), corridor.scans, poses, corridor.options).poses),
            0.05);
}

TEST_P(OnBackend, RefineNamesBadInputAndTakesShortLists) {
  PosedScans road(context(), street(1.0), 2, GetParam().reduction);
  EXPECT_TRUE(refine(context(), {}, {}).poses.empty());
  const Refinement one = refine(context(), {road.scans[1]}, {road.truth[1]});
  EXPECT_EQ(one.poses.at(0).matrix(), road.truth[1].matrix());
  EXPECT_EQ(one.untied.size(), 1U);

  const auto call = [&] { refine(context(), road.scans, road.truth, road.options); };
  road.options.max_drift = -1;
  EXPECT_TRUE(refuses("max_drift", call));
  road.options = {};
  road.options.registration.method = Method::Icp;
  EXPECT_TRUE(refuses("voxel", call));
  road.options = {};
  road.options.registration.solver.locks.z = true;
  EXPECT_TRUE(refuses("locks", call));
  road.options = {};
  road.truth[1](0, 0) = 3;
  EXPECT_TRUE(refuses("scan 1", call));
  road.truth.pop_back();
  EXPECT_TRUE(refuses("2 scans, but 1 poses", call));
}

}  // namespace
}  // namespace voxreg::test
