#include <cmath>
#include <random>
#include <tuple>

#include "io/pose_file.hpp"
#include "io/sequence/scan_poses.hpp"
#include "io/sequence/stamps.hpp"
#include "io/text.hpp"
#include "scratch.hpp"

namespace voxreg::test {
namespace {

using Times = std::vector<double>;

/// A folder "scans" of tiny scans, and the files beside it.
class Sequences : public testing::Test {
 protected:
  Sequences() { fs::create_directory(scratch_.path("scans")); }

  /// Its points are at x = 1, 2, 3 ..., and have times from `first` to `last` if those differ.
  void add_scan(const std::string& name, double first = 0, double last = 0,
                const char* field = "t") {
    std::string text = std::string("x,y,z,") + field + "\n";
    for (int i = 0; i <= 50; ++i) {
      io::append_number(text += std::to_string(i + 1) + ",0,0,", first + (last - first) * i / 50);
      text += '\n';
    }
    scratch_.write("scans/" + name + ".csv", text);
  }
  void add_scans(std::initializer_list<const char*> names) {
    for (const char* name : names) add_scan(name);
  }
  static Pose at(double x) { return Pose(Eigen::Translation3d(x, 0, 0)); }
  void set_poses(const std::string& rows) { options_.poses = scratch_.write("poses.txt", rows); }
  static std::string kitti_rows(const Times& xs) {
    std::string rows;
    for (const double x : xs) rows += io::kitti_row(at(x));
    return rows;
  }

  std::vector<io::Scan> read() {
    io::Sequence sequence(scratch_.path("scans"), options_);
    std::vector<io::Scan> scans;
    for (io::Scan& scan : sequence) scans.push_back(std::move(scan));
    is_damaged_ = sequence.is_damaged();
    warnings_ = io::joined(sequence.warnings());
    return scans;
  }
  /// -1 for a scan with no pose.
  void expect_xs(const Times& expected) {
    const std::vector<io::Scan> scans = read();
    ASSERT_EQ(scans.size(), expected.size());
    for (std::size_t i = 0; i < scans.size(); ++i)
      EXPECT_NEAR(scans[i].pose.value_or(at(-1))(0, 3), expected[i], 1e-5) << i;
  }
  void expect_times(const Times& expected) {
    const std::vector<io::Scan> scans = read();
    ASSERT_EQ(scans.size(), expected.size());
    for (std::size_t i = 0; i < scans.size(); ++i)
      EXPECT_NEAR(scans[i].time, expected[i], 1e-5) << i;
  }
  testing::AssertionResult is_refused(const fs::path& file, const std::string& cause) {
    return refuses([&](const fs::path&) { read(); }, file, cause);
  }

  Scratch scratch_;
  io::SequenceOptions options_;
  bool is_damaged_ = false;
  std::string warnings_;
};

TEST_F(Sequences, RowsFindTheirScansByName) {
  add_scans({"scan1", "scan2", "scan10"});
  for (const char* joint : {".csv: ", " ", ".pcd,"}) {
    std::string rows;
    for (const int number : {1, 10, 2}) {
      std::string row = io::kitti_row(at(number));
      if (joint[0] == '.' && joint[1] == 'p') std::replace(row.begin(), row.end(), ' ', ',');
      rows += "scan" + std::to_string(number) + joint + row;
    }
    set_poses(rows);
    expect_xs({1, 2, 10});
  }
  set_poses("file,x,y,z,qw,qx,qy,qz\nscan10.csv,10,0,0,1,0,0,0\nscan1.csv,1,0,0,1,0,0,0\n");
  expect_xs({1, -1, 10});
  EXPECT_TRUE(is_damaged_);
  set_poses("a.bin: " + kitti_rows({1}) + "b.bin: " + kitti_rows({2}) +
            "c.bin: " + kitti_rows({3}));
  EXPECT_TRUE(is_refused(options_.poses, "other scans"));
}

TEST_F(Sequences, RowsFindTheirScansByTimeAndDeskewThem) {
  for (const char* name : {"0", "1", "2", "3"}) add_scan(name, 0, 0.1);
  scratch_.write("times.txt", "50\n50.1\n50.2\n50.3\n");
  std::string rows;
  for (int i = 0; i < 40; ++i) rows += io::tum_row(50.103 + 0.01 * i, at(5 * (0.103 + 0.01 * i)));
  set_poses(rows);
  expect_xs({0.25, 0.75, 1.25, 1.75});
  scratch_.write("times.txt", "49.9\n50\n50.1\n50.2\n");
  expect_xs({-1, 0.25, 0.75, 1.25});
  const io::Scan scan = read().back();
  EXPECT_NEAR(scan.velocity[3], 5, 1e-6);
  EXPECT_NEAR(scan.times.at(0), -0.05, 1e-6);

  // Rows at the stamps are used as they are.
  rows.clear();
  for (int i = 0; i < 4; ++i) rows += io::tum_row(49.9 + 0.1 * i, at(0.1 * i * i));
  set_poses(rows);
  expect_xs({0, 0.1, 0.4, 0.9});
  EXPECT_NEAR(read()[1].times.at(0), 0, 1e-6);
  scratch_.write("times.txt", "1\n1.1\n1.2\n1.3\n");
  EXPECT_TRUE(is_refused(options_.poses, "its times run from"));
}

TEST_F(Sequences, KeyframesAreDeskewedIfTheirMotionIsSteady) {
  for (const char* name : {"a", "b", "c"}) add_scan(name, 0, 0.1);
  set_poses(kitti_rows({0, 2, 4}));
  scratch_.write("times.txt", "0\n0.5\n1\n");
  for (const io::Scan& scan : read()) EXPECT_NEAR(scan.velocity[3], 4, 1e-6);
  set_poses(kitti_rows({0, 2, 1}));
  for (const io::Scan& scan : read()) EXPECT_TRUE(scan.times.empty());
  set_poses(kitti_rows({0, 2, 4}));
  scratch_.write("times.txt", "0\n5\n10\n");
  for (const io::Scan& scan : read()) EXPECT_TRUE(scan.times.empty());
}

TEST_F(Sequences, AHashInAScansNameIsNoComment) {
  add_scans({"room 2 #1", "room#3"});
  std::string first = io::kitti_row(at(5));
  first.insert(first.size() - 1, " # station: 1");
  set_poses("room#3.csv: " + io::kitti_row(at(7)) + "room 2 #1.csv: " + first);
  options_.any_names = true;
  expect_xs({5, 7});
}

TEST_F(Sequences, OnlyKittisNamesChooseAmongMoreRowsOfPoses) {
  add_scans({"000001", "000003"});
  set_poses(kitti_rows({10, 11, 12, 13}));
  expect_xs({11, 13});
  options_.times = scratch_.write("t.txt", "0\n0.1\n0.2\n0.3\n");
  EXPECT_TRUE(is_refused(options_.times, "4 times for 2 scans"));
  options_.times.clear();
  add_scans({"2"});
  EXPECT_TRUE(is_refused(options_.poses, "4 poses for 3 scans"));
}

TEST_F(Sequences, ScansComeInOrderOfTime) {
  add_scans({"12.1", "12.05", "12.0", "9.95"});
  set_poses(kitti_rows({0, 1, 2, 3}));
  const std::vector<io::Scan> scans = read();
  EXPECT_EQ(scans.at(0).name.stem(), "9.95");
  EXPECT_EQ(scans.at(2).name.stem(), "12.05");
}

TEST_F(Sequences, NamesThatCountFrom1970AreTimes) {
  add_scans({"1700000000250000000", "1700000000500000000", "1700000001000000000"});
  expect_times({1700000000.25, 1700000000.5, 1700000001});
}

TEST_F(Sequences, TimesThatCountOnGiveThePeriod) {
  for (int i = 0; i < 4; ++i) add_scan(std::to_string(i), 0.05 * i, 0.05 * i + 0.0499, "timestamp");
  const std::vector<io::Scan> scans = read();
  for (std::size_t i = 0; i < 4; ++i)
    EXPECT_NEAR(scans.at(i).time, 0.025 + 0.05 * static_cast<double>(i), 1e-3);
}

TEST_F(Sequences, ScansFromATripodAreNotDeskewed) {
  set_poses(kitti_rows({0, 3, 1, 4}));
  const std::tuple<const char*, double, const char*> kinds[] = {
      {"gps_time", 600, nullptr},
      {"time", 600, nullptr},
      {"time", 0, nullptr},
      {"time", 600, "0\n600\n1200\n1800\n"}};
  for (const auto& [field, step, times] : kinds) {
    const double start = step > 0 ? 3.1e8 : 0;
    for (int i = 0; i < 4; ++i)
      add_scan(std::to_string(i), start + step * i, start + step * i + 100, field);
    if (times != nullptr) scratch_.write("times.txt", times);
    for (const io::Scan& scan : read()) EXPECT_TRUE(scan.times.empty()) << field << step;
  }
}

TEST_F(Sequences, ABadStampOrScanCostsOnlyItself) {
  add_scans({"0", "1", "2", "3", "4", "5"});
  scratch_.write("times.txt", "5\n5.1\n3605.2\n5.3\n5.4\n5.5\n");
  expect_times({5, 5.1, 5.2, 5.3, 5.4, 5.5});
  EXPECT_TRUE(is_damaged_ && contains(warnings_, "2.csv: its stamp"));
  scratch_.write("times.txt", "5\n5.1\n5.2\n5.3\n5.4\n5.5\n");
  read();
  EXPECT_FALSE(is_damaged_);
  scratch_.write("scans/0.csv", "");
  const std::vector<io::Scan> scans = read();
  EXPECT_TRUE(is_damaged_ && contains(scans.at(0).error, "0.csv: it is empty"));
  EXPECT_EQ(scans.at(1).cloud.size(), 51U);
}

TEST_F(Sequences, TheImuFollowsTheScansThroughAResetOfTheClock) {
  add_scans({"0", "1", "2", "3", "4", "5"});
  scratch_.write("times.txt", "100\n100.1\n100.2\n0.3\n0.4\n0.5\n");
  std::string rows;
  for (int i = 0; i <= 60; ++i)
    rows +=
        std::to_string(0.01 * i + (i < 25 ? 100 : 0)) + ",0,0," + std::to_string(0.01 * i) + "\n";
  options_.imu = scratch_.write("imu.csv", rows);
  expect_times({100, 100.1, 100.2, 100.3, 100.4, 100.5});
  std::size_t samples = 0;
  for (const io::Scan& scan : read()) {
    samples += scan.imu.size();
    for (const io::ImuSample& sample : scan.imu)
      EXPECT_NEAR(sample.time - 100, sample.rate.z(), 1e-6);
  }
  EXPECT_EQ(samples, 61U);
}

TEST_F(Sequences, OtherCloudsNeitherHideNorDoubleTheScans) {
  add_scans({"0", "1", "2"});
  for (const char* name : {"merged.pcd", "merged.csv", "map_v2.csv", "1.xyz"}) {
    scratch_.write(std::string("scans/") + name, "1 2 3\n");
    EXPECT_EQ(read().size(), 3U);
    EXPECT_TRUE(contains(warnings_, "not taken for a scan"));
  }
}

TEST_F(Sequences, RowsOutOfOrderMoveNoPose) {
  add_scans({"0", "1", "2", "3", "4", "5"});
  scratch_.write("times.txt", "100\n100.1\n100.2\n100.3\n100.4\n100.5\n");
  const auto rows = [](int first, int end, double late = 0, double away = 0) {
    std::string text;
    for (int i = first; i < end; ++i) text += io::tum_row(100 + 0.01 * i + late, at(i + away));
    return text;
  };
  for (const std::string& text :
       {rows(0, 20) + rows(21, 22) + rows(20, 21) + rows(22, 60), rows(0, 30) + rows(28, 60),
        rows(0, 30) + rows(15, 60), rows(30, 60) + rows(0, 30)}) {
    set_poses(text);
    expect_xs({0, 10, 20, 30, 40, 50});
    EXPECT_FALSE(is_damaged_) << warnings_;
  }
  for (const std::string& bad : {rows(20, 21, -100), rows(20, 21, -0.101, 7), rows(19, 20, 0, 7),
                                 std::string("100.2 nan nan nan 0 0 0 1\n")}) {
    set_poses(rows(0, 20) + bad + rows(21, 60));
    expect_xs({0, 10, 20, 30, 40, 50});
    EXPECT_TRUE(is_damaged_ && contains(warnings_, "first row 21")) << bad << warnings_;
  }
  for (const double late : {0.0, 0.005}) {
    set_poses(rows(0, 40) + rows(10, 60, late, 7));
    EXPECT_TRUE(is_refused(options_.poses, "go back over earlier rows")) << late;
  }
  scratch_.write("times.txt", "100\n100.1\n100.2\n0.3\n0.4\n0.5\n");
  set_poses(rows(0, 25) + rows(25, 60, -100));
  expect_xs({0, 10, 20, 30, 40, 50});
}

TEST_F(Sequences, SwappedOrLostStampsMoveNoOtherScan) {
  add_scans({"0", "1", "2", "3", "4", "5", "6", "7"});
  for (const char* text : {"0\n1\n2\n4\n3\n5\n6\n7\n", "0\n1\n4\n2\n3\n5\n6\n7\n",
                           "0\n1\n2\nnan\n4\n5\n6\n7\n", "1\n0\n2\n3\n4\n5\n6\n7\n"}) {
    scratch_.write("times.txt", text);
    expect_times({0, 1, 2, 3, 4, 5, 6, 7});
    EXPECT_TRUE(is_damaged_ && contains(warnings_, ".csv: its stamp")) << text;
  }
}

TEST_F(Sequences, NamesOfRowsAreNeverIgnored) {
  add_scans({"000000", "000001", "000002"});
  const auto rows = [](const std::string& prefix, std::initializer_list<int> numbers) {
    std::string text;
    for (const int n : numbers) text += prefix + std::to_string(n) + ": " + io::kitti_row(at(n));
    return text;
  };
  set_poses("frame,x,y,z,qx,qy,qz,qw\n2,2,0,0,0,0,0,1\n0,0,0,0,0,0,0,1\n1,1,0,0,0,0,0,1\n");
  expect_xs({0, 1, 2});
  set_poses(rows("", {2, 0, 1}));
  expect_xs({0, 1, 2});
  set_poses("000002 2 0 0 0 0 0 1\n000000 0 0 0 0 0 0 1 # start\n000001 1 0 0 0 0 0 1\n");
  expect_xs({0, 1, 2});
  for (const std::string& text : {rows("", {1, 2, 3}), rows("scan_", {2, 0, 1})}) {
    set_poses(text);
    EXPECT_TRUE(is_refused(options_.poses, "other scans"));
  }
  set_poses("T = " + kitti_rows({4}) + "T = " + kitti_rows({NAN}) + "T = " + kitti_rows({6}));
  expect_xs({4, -1, 6});
  EXPECT_TRUE(is_damaged_);
}

TEST_F(Sequences, AMergedCloudIsNoScanOfASeriesAndOtherFormatsAreNamed) {
  add_scans({"scan_0", "scan_1", "scan_2", "merged"});
  EXPECT_EQ(read().size(), 3U);
  EXPECT_TRUE(contains(warnings_, "merged.csv: not taken"));
  fs::remove(scratch_.path("scans/merged.csv"));
  scratch_.write("scans/scan_3.pts", "1\n1 2 3\n");
  EXPECT_EQ(read().size(), 3U);
  EXPECT_TRUE(contains(warnings_, "scan_3.pts: not taken"));
}

TEST_F(Sequences, ASlowSensorNeedsItsPeriod) {
  for (const char* name : {"0", "1", "2"}) add_scan(name, 0, 0.5);
  EXPECT_TRUE(is_refused(scratch_.path("scans"), "--period"));
  options_.period = 0.5;
  EXPECT_NEAR(read().at(1).times.at(50), 0.25, 1e-6);
}

TEST_F(Sequences, AJumpAtEitherEndCostsOnlyTheScansBeyondIt) {
  add_scans({"0", "1", "2", "3", "4", "5", "6", "7"});
  const Times truth = {100, 100.1, 100.2, 100.3, 100.4, 100.5, 100.6, 100.7};
  const auto set_times = [&](const Times& times) {
    std::string text;
    for (const double time : times) text += std::to_string(time) + "\n";
    scratch_.write("times.txt", text);
  };
  for (const std::vector<int>& strays : {std::vector{0}, {0, 1}, {7}, {6, 7}, {0, 7}}) {
    for (const double jump : {-50, 2, 50, 5000}) {
      SCOPED_TRACE(std::to_string(strays.back()) + " by " + std::to_string(jump));
      Times stamps = truth;
      for (const int stray : strays) stamps[stray] += jump;
      set_times(stamps);
      expect_times(truth);
      EXPECT_TRUE(is_damaged_ && contains(warnings_, std::to_string(strays[0]) + ".csv: "));
    }
  }
  // Lost frames, a survey's break, keyframes after a wait, and bursts.
  for (const Times& times :
       {Times{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1.2}, Times{0, 60, 120, 180, 240, 300, 360, 4000},
        Times{0, 30, 30.5, 31.3, 31.7, 32.7, 33.3, 34.6},
        Times{0, 0.1, 9, 9.1, 18, 18.1, 27, 27.1}}) {
    set_times(times);
    expect_times(times);
    EXPECT_FALSE(is_damaged_) << warnings_;
  }
}

TEST_F(Sequences, TimesInASmallerUnitAreNeverTakenForSeconds) {
  add_scans({"0", "1", "2"});
  options_.times = scratch_.write("t.txt", "1700000000000\n1700000000100\n1700000000200\n");
  expect_times({1700000000, 1700000000.1, 1700000000.2});
  set_poses("1700000000000 0 0 0 0 0 0 1\n1700000000200 4 0 0 0 0 0 1\n");
  expect_xs({0, 2, 4});
  options_.poses.clear();
  const std::string since_start = "1700000000000\n1700100000000\n1700200000000\n";
  scratch_.write("t.txt", since_start);
  EXPECT_TRUE(is_refused(options_.times, "name their unit"));
  scratch_.write("t.txt", "time [ns]\n" + since_start);
  expect_times({1700, 1700.1, 1700.2});
}

TEST_F(Sequences, ACopyOfAScanIsNamedAndIsNoScan) {
  add_scans({"s1", "s2", "s2b", "s2_1", "s3"});
  for (const std::string name : {"s2 (1)", "s2(1)", "s2 - Copy", "Copy of s2", "s2_old"}) {
    add_scan(name);
    EXPECT_EQ(read().size(), 5U) << name;
    EXPECT_TRUE(contains(warnings_, name + ".csv: not taken")) << name;
    fs::remove(scratch_.path("scans/" + name + ".csv"));
  }
  add_scans({"s1 (1)", "s1 (2)", "s1 (3)", "s1 (4)"});
  EXPECT_EQ(read().size(), 9U);
}

TEST_F(Sequences, AStationWithoutARowHasNoPose) {
  add_scans({"0", "1", "2", "3"});
  scratch_.write("times.txt", "0\n60\n130\n200\n");
  set_poses(io::tum_row(0, at(0)) + io::tum_row(61, at(5)) + io::tum_row(200, at(9)));
  expect_xs({0, 5, -1, 9});
  EXPECT_TRUE(is_damaged_);
  std::string dense;
  for (int i = 0; i <= 201; ++i) dense += io::tum_row(i - 0.5, at(i - 0.5));
  set_poses(dense);
  expect_xs({0, 60, 130, 200});
}

TEST_F(Sequences, ReferencePosesWithABadRowAreRefused) {
  add_scans({"0", "1"});
  scratch_.write("times.txt", "0\n0.3\n");
  const auto read_reference = [&](const fs::path& file) {
    return io::read_scan_poses(file, {}, io::open_recording(scratch_.path("scans"), {}));
  };
  const std::string rest = io::tum_row(0.2, at(2)) + io::tum_row(0.3, at(3));
  set_poses(io::tum_row(0, at(0)) + rest);
  EXPECT_EQ(read_reference(options_.poses).at(1)(0, 3), 3);
  set_poses(io::tum_row(0, at(0)) + "0.1 nan 0 0 0 0 0 1\n" + rest);
  EXPECT_TRUE(refuses(read_reference, options_.poses, "first row 2"));
}

TEST(Stamps, SeededStraysAndResetsAreRepairedAndNothingElseMoves) {
  std::mt19937 random(26);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  for (int trial = 0; trial < 300; ++trial) {
    Times truth(30);
    for (std::size_t i = 0; i < truth.size(); ++i)
      truth[i] = 5000 + 0.1 * static_cast<double>(i) + 1e-5 * static_cast<double>(random() % 100);
    Times stamps = truth;
    const std::size_t stray = random() % 30;
    const std::size_t reset = trial % 2 == 0 ? 30 : 8 + (stray + 7) % 15;
    if (std::abs(static_cast<int>(stray) - static_cast<int>(reset)) < 3 && reset < 30) continue;
    for (std::size_t i = reset; i < 30; ++i) stamps[i] -= 900;
    const double wrong[] = {0, stamps[stray] + 3600, stamps[stray] - 3600, NAN};
    stamps[stray] = wrong[random() % 4];
    const io::RepairedStamps found = io::repair_stamps(stamps);
    ASSERT_TRUE(found.is_usable) << trial;
    for (std::size_t i = 0; i < 30; ++i) {
      ASSERT_NEAR(found.times[i], truth[i], 3e-3) << trial << " " << stray << " " << reset;
      ASSERT_EQ(found.is_stray[i], i == stray) << trial;
    }
  }
}

}  // namespace
}  // namespace voxreg::test
