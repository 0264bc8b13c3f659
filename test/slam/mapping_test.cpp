#include <voxreg/slam.hpp>

#include "io/read_file.hpp"
#include "io/scratch.hpp"
#include "slam/mapping/store_format.hpp"
#include "slam/run_fixture.hpp"

namespace voxreg::test {
namespace {

sim::Settings light_street(double step, std::uint64_t seed = 3) {
  sim::Settings settings;
  settings.seed = seed;
  settings.step = step;
  settings.columns = 256;
  settings.max_range = 30;
  return settings;
}

void add_frames(Slam& slam, const sim::Settings& settings, int first, int end) {
  const sim::Simulator simulator(settings);
  for (int frame = first; frame != end; frame += first < end ? 1 : -1) {
    const std::vector<Eigen::Vector4f> points = simulator.scan(frame);
    PointView scan = view(points);
    scan.attributes = &points[0].w();
    scan.attribute_count = 1;
    scan.attribute_stride = sizeof(Eigen::Vector4f);
    slam.add(scan);
  }
}

TEST_P(OnBackend, SlamClosesARingOfRepeatedFacadesAtItsTruePlace) {
  sim::Settings settings = light_street(3);
  settings.ring_lots = 24;
  settings.repeat_lots = 2;
  const Scratch scratch;
  Slam slam(scratch.path("store"), {}, context_for(GetParam()));
  add_frames(slam, settings, 0, 105);
  ASSERT_TRUE(slam.flush());
  const std::vector<MappedScan> scans = slam.trajectory();
  ASSERT_EQ(scans.size(), 105U);
  const sim::Simulator simulator(settings);
  for (int i = 0; i < 105; ++i)
    EXPECT_TRUE(is_near(scans[i].T_map_sensor, truth_at(simulator, i), 0.25, 0.3)) << i;
  EXPECT_TRUE(is_near(scans[88].T_map_sensor, truth_at(simulator, 88), 0.03, 0.1));
  EXPECT_LT(scans[88].sigma, scans[44].sigma / 3);
  ASSERT_FALSE(slam.loops().empty());
  for (const Loop& loop : slam.loops()) EXPECT_NEAR(loop.source - loop.target, 88, 12);
}

TEST_P(OnBackend, SlamTakesOutTrafficAndKeepsPostsAndTheGround) {
  sim::Settings settings = light_street(0.8);
  settings.columns = 720;
  settings.moving_cars = settings.crowd = true;
  const Scratch scratch;
  Slam slam(scratch.path("store"), {}, context_for(GetParam()));
  add_frames(slam, settings, 0, 50);
  slam.flush();
  const auto share_taken_out = [&](float least, float most) {
    const auto is_it = [&](const Eigen::Vector4f& point) {
      return point.w() >= least && point.w() <= most;
    };
    Eigen::Array2d counts = Eigen::Array2d::Zero();
    for (const Submap& submap : slam.submaps()) {
      for (const Eigen::Vector4f& point : slam.still_points(submap))
        counts[0] += is_it(point) ? 1 : 0;
      for (const Eigen::Vector4f& point : slam.moving_points(submap))
        counts[1] += is_it(point) ? 1 : 0;
    }
    EXPECT_GT(counts.sum(), 100);
    return counts[1] / counts.sum();
  };
  EXPECT_GT(share_taken_out(0.99F * sim::kMovingIntensity, 2), 0.9);
  EXPECT_LT(share_taken_out(0, 0.91F), 0.01);
  EXPECT_LT(share_taken_out(0.89F, 0.91F), 0.1);  // The posts, which are 8 cm wide.
}

TEST_P(OnBackend, ASecondRecordingJoinsTheFirstAndOneOfAnotherPlaceStaysOut) {
  const Scratch scratch;
  const sim::Settings settings = light_street(2);
  {
    Slam first(scratch.path("first"), {}, context_for(GetParam()));
    add_frames(first, settings, 0, 14);
    first.flush();
  }
  Slam second(scratch.path("second"), {}, context_for(GetParam()), scratch.path("first"));
  EXPECT_EQ(second.trajectory().size(), 14U);
  add_frames(second, settings, 16, 8);
  ASSERT_TRUE(second.flush());
  const MappedScan last = second.trajectory().back();
  EXPECT_TRUE(last.joined);
  EXPECT_EQ(last.recording, 1U);
  EXPECT_TRUE(is_near(last.T_map_sensor, truth_at(sim::Simulator(settings), 9), 0.05, 0.2));
  const std::size_t voxels = second.map().size();

  Slam third(scratch.path("second"), {}, context_for(GetParam()), scratch.path("second"));
  add_frames(third, light_street(2, 4), 0, 4);
  third.flush();
  EXPECT_EQ(third.trajectory().size(), 26U);
  EXPECT_FALSE(third.trajectory().back().joined);
  EXPECT_EQ(third.submaps().size(), second.submaps().size());
  EXPECT_NEAR(third.map().size(), voxels, 5);
}

TEST_P(OnBackend, SlamJoinsARestartWhenItsPlaceIsRecognised) {
  const Scratch scratch;
  const sim::Settings settings = light_street(2);
  OdometryOptions options;
  options.map_radius = 30;
  Slam slam(scratch.path("store"), options, context_for(GetParam()));
  add_frames(slam, settings, 0, 45);
  add_frames(slam, settings, 2, 14);  // Carried back, beyond the odometry's map.
  ASSERT_TRUE(slam.flush());
  const std::vector<MappedScan> scans = slam.trajectory();
  EXPECT_TRUE(std::any_of(scans.begin() + 45, scans.end(), [](const MappedScan& scan) {
    return scan.state == TrackingState::Starting;
  }));
  EXPECT_TRUE(scans.back().joined);
  EXPECT_TRUE(
      is_near(scans.back().T_map_sensor, truth_at(sim::Simulator(settings), 13), 0.05, 0.2));
}

TEST_P(OnBackend, AFailedWriteOrAFlushOfBadScansCostsSlamNothing) {
  const Scratch scratch;
  Slam slam(scratch.path("store"), {}, context_for(GetParam()));
  add_frames(slam, light_street(1), 0, 3);
  fs::create_directory(scratch.path("store/1.still"));
  EXPECT_THROW(slam.flush(), FileError);
  fs::remove(scratch.path("store/1.still"));
  ASSERT_TRUE(slam.flush());
  EXPECT_GT(slam.still_points(slam.submaps().at(0)).size(), 3000U);
  slam.add({});
  slam.flush();
  add_frames(slam, light_street(1), 4, 6);
  slam.flush();
  ASSERT_EQ(slam.trajectory().size(), 6U);
  EXPECT_LT(slam.trajectory().back().sigma, 0.2);
}

TEST_P(OnBackend, ScansInAMapsCoordinatesMakeOrdinarySubmapsAndLoseNoPoint) {
  const Scratch scratch;
  const sim::Simulator simulator(light_street(1));
  Slam slam(scratch.path("store"), {}, context_for(GetParam()));
  for (int frame = 0; frame < 6; ++frame) {
    std::vector<Eigen::Vector3d> points;
    const Pose T_utm_sensor = translation(5e5, 5e6, 0) * simulator.T_world_sensor(frame);
    for (const Eigen::Vector4f& point : simulator.scan(frame))
      points.emplace_back(T_utm_sensor * Eigen::Vector3d(point.head<3>().cast<double>()));
    slam.add(view(points));
  }
  slam.flush();
  ASSERT_EQ(slam.submaps().size(), 1U);
  EXPECT_EQ(slam.submaps()[0].moving_points, 0U);
  EXPECT_LT(slam.trajectory().back().sigma, 0.2);
}

TEST(SlamStore, AnIndexOfVersion1IsReadWhole) {
  const std::string bytes = io::read_file(fs::path(VOXREG_TEST_FILES) / "store-1.index");
  const slam::Atlas atlas = slam::decode_atlas(bytes);
  EXPECT_EQ(atlas.submaps.size(), 2U);
  EXPECT_EQ(atlas.graph.edges.size(), 2U);
  EXPECT_EQ(slam::encode_atlas(atlas), bytes);
}

TEST(SlamStore, ADamagedOneIsRefusedAndAnOldOneLastsUntilTheNewIsWritten) {
  Scratch scratch;
  const fs::path store = scratch.path("store");
  ContextOptions cpu;
  cpu.backend = Backend::Cpu;
  const auto open = [&] { return Slam(scratch.path("copy"), {}, cpu, store); };
  const auto refusal = [&]() -> std::string {
    try {
      open();
    } catch (const FileError& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_TRUE(contains(refusal(), "not a store"));
  for (const int frames : {3, 2}) {
    Slam slam(store, {}, cpu);
    add_frames(slam, light_street(1), 0, frames);
    if (frames == 2) {
      EXPECT_EQ(open().trajectory().size(), 3U);
    }
    slam.flush();
  }
  EXPECT_EQ(open().trajectory().size(), 2U);
  EXPECT_FALSE(exists(store / "1.still"));

  fs::resize_file(store / "2.still", 160);
  EXPECT_TRUE(contains(refusal(), "2.still: its size"));
  std::string index = io::read_file(store / "index");
  index[100] ^= 1;
  scratch.write("store/index", index);
  EXPECT_TRUE(contains(refusal(), "checksum"));
  index[8] = 2;
  scratch.write("store/index", index);
  EXPECT_TRUE(contains(refusal(), "format version 2"));
}

}  // namespace
}  // namespace voxreg::test
