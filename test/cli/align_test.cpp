#include <algorithm>
#include <cmath>
#include <sstream>

#include <voxreg/context.hpp>
#include <voxreg/io.hpp>

#include "cli/program.hpp"
#include "io/cloud_format.hpp"
#include "io/pose_file.hpp"
#include "io/scratch.hpp"
#include "sim/simulator.hpp"

namespace voxreg::test {
namespace {

/// The matrix that follows "T_target_source" in either kind of output.
Pose printed_pose(const Outcome& outcome) {
  const std::string name = "T_target_source";
  std::string text = outcome.out.substr(outcome.out.find(name) + name.size());
  for (const char mark : {'"', ':', '[', ']', ','})
    std::replace(text.begin(), text.end(), mark, ' ');
  std::istringstream numbers(text);
  Pose pose = Pose::Identity();
  for (int i = 0; i < 16; ++i) numbers >> pose(i / 4, i % 4);
  EXPECT_FALSE(numbers.fail()) << outcome.out << outcome.err;
  return pose;
}

void expect_converged_near(const Outcome& outcome, const Pose& truth, double metres) {
  ASSERT_NE(outcome.out, "") << "exit code " << outcome.code << ": " << outcome.err;
  EXPECT_EQ(outcome.code, 0) << outcome.out;
  EXPECT_EQ(outcome.err, "");
  const Pose found = printed_pose(outcome);
  EXPECT_LE((found.translation() - truth.translation()).norm(), metres);
  const Eigen::Matrix3d turn = truth.linear().transpose() * found.linear();
  EXPECT_LE(Eigen::AngleAxisd(turn).angle() * 180.0 / M_PI, 1.0);
}

class Align : public testing::Test {
 protected:
  Align() {
    sim::Settings settings;
    settings.step = 0.3;
    const sim::Simulator simulator(settings);
    truth_ = simulator.T_world_sensor(0).inverse() * simulator.T_world_sensor(1);
    for (const auto& p : simulator.scan(0))
      target_.floats.insert(target_.floats.end(), &p[0], &p[0] + 4);
    for (const auto& p : simulator.scan(1))
      source_.floats.insert(source_.floats.end(), &p[0], &p[0] + 4);
  }

  Outcome align(Words flags, const std::string& shell_setup = ":") {
    io::write_cloud(scratch_.path(target_name_), target_);
    io::write_cloud(scratch_.path(source_name_), source_);
    flags.insert(flags.begin(),
                 {"align", scratch_.path(target_name_), scratch_.path(source_name_)});
    return run_voxreg(flags, shell_setup);
  }

  /// Expects the command with `flags` to give the very bits that the library gives with `options`.
  void expect_same(Words flags, const Options& options) {
    SCOPED_TRACE(testing::PrintToString(flags));
    flags.insert(flags.end(), {"--backend", "cpu", "--threads", "2", "--json"});
    const Outcome outcome = align(flags);
    ContextOptions cpu;
    cpu.backend = Backend::Cpu;
    cpu.threads = 2;
    const Result result =
        Context(cpu).align(target_.view(), source_.view(), Pose::Identity(), options);
    EXPECT_EQ(outcome.code, result.converged() ? 0 : 1) << outcome.err;
    EXPECT_EQ(printed_pose(outcome).matrix(), result.T_target_source.matrix());
    EXPECT_EQ(outcome.field("status"), to_string(result.status));
    EXPECT_EQ(outcome.field("method"), to_string(options.method));
    EXPECT_EQ(outcome.field("backend"), "cpu");
    EXPECT_EQ(outcome.number("iterations"), result.iterations);
    EXPECT_EQ(outcome.number("inliers"), result.inliers);
    EXPECT_EQ(outcome.number("inlier_ratio"), result.inlier_ratio);
    EXPECT_EQ(outcome.number("fit_ratio"), result.fit_ratio);
    EXPECT_EQ(outcome.number("support"), result.support);
    EXPECT_EQ(outcome.field("retried"), result.retried ? "true" : "false");
    EXPECT_EQ(outcome.number("resolution"), result.resolution);
    EXPECT_EQ(outcome.number("rms_m"), result.rms);
    EXPECT_EQ(outcome.number("overlap"), result.overlap);
    EXPECT_EQ(outcome.number("cost"), result.cost);
    EXPECT_EQ(outcome.number("used", "target"), result.target_points.used);
    EXPECT_EQ(outcome.number("used", "source"), result.source_points.used);
  }

  void scale_clouds(float factor) {
    for (io::CloudFile* cloud : {&target_, &source_}) {
      for (float& value : cloud->floats) value *= factor;
    }
  }

  Scratch scratch_;
  std::string target_name_ = "target.bin";
  std::string source_name_ = "source.bin";
  io::CloudFile target_;
  io::CloudFile source_;
  Pose truth_;
};

TEST_F(Align, PrintsAShortSummary) {
  const Outcome outcome = align({});
  expect_converged_near(outcome, truth_, 0.05);
  EXPECT_TRUE(contains(outcome.out, "converged"));
  EXPECT_LE(std::count(outcome.out.begin(), outcome.out.end(), '\n'), 12);
}

TEST_F(Align, TheCheckAndTheRetryHaveFlags) {
  const Outcome strict = align({"--json", "--min-support", "0.999"});
  EXPECT_EQ(strict.code, 1);
  EXPECT_EQ(strict.field("status"), "poor_fit");
  EXPECT_EQ(strict.field("retried"), "true");
  EXPECT_FALSE(contains(strict.err, "--resolution"));
  EXPECT_EQ(align({"--json", "--min-support", "0.999", "--no-retry"}).field("retried"), "false");
  const Outcome bad = align({"--min-support", "2"});
  EXPECT_EQ(bad.code, 2);
  EXPECT_TRUE(contains(bad.err, "--min-support"));
}

TEST_F(Align, AnotherUnitOfLengthGivesTheSamePose) {
  for (const char* method : {"vgicp", "ndt-d2d", "gicp"}) {
    const Outcome in_metres = align({"--json", "--method", method, "--resolution", "1"});
    for (const float unit : {1024.0F, 1.0F / 64}) {
      scale_clouds(unit);
      const Outcome other =
          align({"--json", "--method", method, "--resolution", std::to_string(unit)});
      scale_clouds(1 / unit);
      EXPECT_LT(
          (printed_pose(other).translation() / unit - printed_pose(in_metres).translation()).norm(),
          1e-4)
          << method << ' ' << unit;
      EXPECT_NEAR(other.number("support"), in_metres.number("support"), 1e-3);
    }
  }
}

TEST_F(Align, ACorridorExitsWithOneAndNamesTheFreeDirectionAtTheCloudsCentre) {
  for (const double east : {0.0, 450'000.0}) {
    target_ = {};
    for (int i = 0; i < 24'000; ++i) {
      const double along = 0.1 * std::floor(i / 80.0);
      const double across = 0.1 * (i % 20) + 0.05;
      const double side = i / 20 % 2 * 2;
      const bool is_wall = i / 40 % 2 == 0;
      target_.doubles.insert(
          target_.doubles.end(),
          {east + along, 12 * east + (is_wall ? side : across), is_wall ? across : side, 0});
    }
    source_ = target_;
    source_name_ = target_name_ = "corridor.pcd";
    const Outcome outcome = align({});
    EXPECT_EQ(outcome.code, 1);
    EXPECT_TRUE(contains(outcome.out, "underconstrained"));
    EXPECT_TRUE(contains(outcome.err, "free the translation along (1.00, ")) << outcome.err;
    EXPECT_EQ(contains(outcome.out, "at the source's centre"), east > 0);
    EXPECT_EQ(align({"--lock", "x"}).code, 0);
  }
}

TEST_F(Align, AnUnsuitableResolutionGetsAHintThatAutoFollows) {
  scale_clouds(0.003F);
  truth_.translation() *= 0.003;
  const Outcome automatic = align({"--json"});
  expect_converged_near(automatic, truth_, 0.003 * 0.05);
  const Outcome coarse = align({"--resolution", "1"});
  EXPECT_EQ(coarse.code, 1);
  EXPECT_TRUE(contains(coarse.err, "too large for these clouds; try --resolution 0.00"));
  EXPECT_TRUE(contains(align({"--resolution", "1e-5"}).err, "too small"));
}

TEST_F(Align, GlobalNeedsNoGuessInACloudOrASavedMap) {
  const Eigen::AngleAxisf turn(2.0F, Eigen::Vector3f(1, -2, 1).normalized());
  for (std::size_t i = 0; i < source_.size(); ++i) {
    Eigen::Map<Eigen::Vector3f> point(&source_.floats[4 * i]);
    point = turn * point;
  }
  const Pose truth = truth_ * turn.inverse().cast<double>();
  const Outcome found = align({"--global", "--resolution", "auto", "--json"});
  expect_converged_near(found, truth, 0.05);
  EXPECT_EQ(found.number("support", "candidates"), found.number("support"));

  const fs::path map = scratch_.path("site.voxmap");
  ASSERT_EQ(run_voxreg({"map", scratch_.path(target_name_), "--output", map}).code, 0);
  expect_converged_near(run_voxreg({"align", map, scratch_.path(source_name_), "--global"}), truth,
                        0.05);
}

TEST_F(Align, UprightNamesTheTiltOfAnUpturnedCloud) {
  for (std::size_t i = 0; i < source_.size(); ++i)
    Eigen::Map<Eigen::Vector2f>(&source_.floats[4 * i + 1]) *= -1;
  const Outcome tilted = align({"--global", "--upright"});
  EXPECT_EQ(tilted.code, 1);
  EXPECT_TRUE(contains(tilted.err, "tilted")) << tilted.err;
}

TEST_F(Align, GlobalRefusesTheFlagsOfAGuess) {
  for (const Words& flags : {Words{"--upright"}, Words{"--search-yaw", "5", "--global"},
                             Words{"--lock", "z", "--global"}}) {
    const Outcome outcome = align(flags);
    EXPECT_EQ(outcome.code, 2);
    EXPECT_TRUE(contains(outcome.err, flags[0])) << outcome.err;
  }
}

TEST_F(Align, JsonIsOneObjectThatCountsEveryPoint) {
  const std::size_t points = source_.size();
  source_.floats.insert(source_.floats.end(), {0, 0, 0, 1, 0, 0, 0, 2, NAN, 1, 1, 3});
  source_name_ = "caf\xE9 \\ é.BIN";
  const Outcome outcome = align({"--json", "--reduction", "fused", "--downsample", "0"});
  expect_converged_near(outcome, truth_, 0.05);
  EXPECT_EQ(outcome.out.rfind("{\"T_target_source\":[[", 0), 0U);
  EXPECT_EQ(outcome.out.find("}\n"), outcome.out.size() - 2);
  EXPECT_EQ(outcome.field("converged"), "true");
  EXPECT_GT(outcome.number("time_ms"), 0.0);
  EXPECT_TRUE(contains(outcome.field("file", "source"), "caf\uFFFD \\ é.BIN"));
  EXPECT_EQ(outcome.number("points", "source"), points + 3);
  EXPECT_EQ(outcome.field("missing_returns", "source"), "2");
  EXPECT_EQ(outcome.field("non_finite", "source"), "1");
  EXPECT_EQ(outcome.number("used", "source"), points);
}

TEST_F(Align, TheDefaultsAreTheLibrarys) {
  Options options;
  expect_same({}, options);
  options.cloud.downsample = 0;
  expect_same({"--downsample", "0"}, options);
  options = {};
  options.method = Method::Gicp;
  expect_same({"--method", "gicp"}, options);
}

TEST_F(Align, EveryMethodReachesTheLibrary) {
  Options options;
  options.cloud.downsample = 0.5;
  for (const Method method :
       {Method::Ndt, Method::NdtD2d, Method::Gicp, Method::PlaneIcp, Method::Icp}) {
    options.method = method;
    expect_same({"--method", to_string(method), "--downsample", "0.5"}, options);
  }
}

TEST_F(Align, EveryOtherFlagReachesTheLibrary) {
  Options options;
  options.map.resolution = 0.75;
  options.cloud.downsample = 0.75 / 4;
  options.cloud.min_range = 5.0;
  options.cloud.max_range = 25.0;
  options.solver.neighbors = Neighbors::Direct7;
  options.solver.max_correspondence_distance = 0.9;
  options.solver.kernel_width = 0.5;
  options.solver.optimizer = Optimizer::LevenbergMarquardt;
  options.solver.max_iterations = 2;
  const std::pair<const char*, Kernel> kernels[] = {{"huber", Kernel::Huber},
                                                    {"cauchy", Kernel::Cauchy},
                                                    {"geman-mcclure", Kernel::GemanMcClure}};
  for (const auto& [name, kernel] : kernels) {
    options.solver.kernel = kernel;
    expect_same({"--resolution=0.75", "--min-range=5", "--max-range=25", "--neighbors=direct7",
                 "--max-correspondence-distance=0.9", "--kernel-width=0.5",
                 "--optimizer=levenberg-marquardt", "--max-iterations=2", "--kernel", name},
                options);
  }
}

TEST_F(Align, ARadiusAloneMeansRadiusSearch) {
  Options options;
  options.solver.neighbors = Neighbors::Radius;
  options.solver.radius = 0.8;
  expect_same({"--radius", "0.8"}, options);
  options.solver.neighbors = Neighbors::Direct1;
  expect_same({"--radius", "0.8", "--neighbors", "direct1"}, options);
}

TEST_F(Align, NotConvergingExitsWithOneAndSaysWhy) {
  const fs::path guess = scratch_.write("guess.txt", "1 0 0 900 0 1 0 0 0 0 1 0");
  const Outcome outcome = align({"--guess", guess, "--json"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_EQ(outcome.field("converged"), "false");
  EXPECT_EQ(outcome.field("status"), "no_overlap");
  EXPECT_TRUE(contains(outcome.err, describe(Status::NoOverlap)));
  EXPECT_NEAR(printed_pose(outcome).translation().x(), 900.0, 1e-9);
}

TEST_F(Align, WritesTheWholeSourceMovedWithItsIntensity) {
  const fs::path output = scratch_.path("moved.bin");
  const Outcome outcome =
      align({"--downsample=0.25", "--max-range=30", "--json", "--output", output});
  const Pose pose = printed_pose(outcome);
  const io::CloudFile moved = io::read_cloud(output);
  ASSERT_EQ(moved.floats.size(), source_.floats.size());
  for (std::size_t at = 0; at < moved.floats.size(); at += 4) {
    const Eigen::Vector3d expected = pose * Eigen::Vector3f(&source_.floats[at]).cast<double>();
    ASSERT_LT((Eigen::Vector3f(&moved.floats[at]).cast<double>() - expected).norm(), 1e-4);
    ASSERT_EQ(moved.floats[at + 3], source_.floats[at + 3]);
  }
}

TEST_F(Align, AFloatScanMovedOntoAFarMapIsWrittenInDoubles) {
  const Eigen::Vector4d offset(500000.0, 5400000.0, 300.0, 0.0);
  for (std::size_t i = 0; i < target_.floats.size(); ++i) {
    target_.doubles.push_back(target_.floats[i] + offset[static_cast<int>(i % 4)]);
  }
  target_.floats.clear();
  target_name_ = "map.csv";
  const fs::path guess = scratch_.write("guess.txt", "1 0 0 5e5 0 1 0 54e5 0 0 1 300");
  const fs::path output = scratch_.path("moved.xyz");
  const Outcome outcome = align({"--guess", guess, "--json", "--output", output});
  truth_.pretranslate(offset.head<3>());
  expect_converged_near(outcome, truth_, 0.05);
  const Eigen::Vector3d expected =
      printed_pose(outcome) * Eigen::Vector3f(source_.floats.data()).cast<double>();
  EXPECT_LT((Eigen::Vector3d(io::read_cloud(output).doubles.data()) - expected).norm(), 1e-6);
}

TEST_F(Align, AFailedWriteKeepsTheOldOutput) {
  const fs::path output = scratch_.write("moved.bin", "old");
  const Outcome outcome = align({"--backend=cpu", "--json", "--output", output}, "ulimit -f 16");
  EXPECT_EQ(outcome.code, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contains(outcome.err, output));
  EXPECT_EQ(content(output), "old");
}

class Hdl32Pair : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (real_data().empty()) GTEST_SKIP() << "VOXREG_DATA is not set";
  }

  static void expect_within(double metres, Words flags) {
    SCOPED_TRACE(testing::PrintToString(flags));
    const fs::path pair = real_data() / "hdl32_pair";
    flags.insert(flags.begin(), {"align", pair / "target.pcd", pair / "source.pcd", "--json",
                                 "--method", GetParam()});
    expect_converged_near(run_voxreg(flags), io::read_pose(pair / "T_target_source.txt"), metres);
  }
};

TEST_P(Hdl32Pair, IsWithinFiveCentimetresAtTheDefaults) {
  expect_within(0.05, {});
}

TEST_P(Hdl32Pair, IsWithinTenCentimetresInEveryNeighbourMode) {
  for (const char* mode : {"direct1", "direct7", "direct27", "radius"}) {
    expect_within(0.10, {"--neighbors", mode});
  }
}

INSTANTIATE_TEST_SUITE_P(Methods, Hdl32Pair, testing::Values("vgicp", "ndt", "ndt-d2d"),
                         [](const testing::TestParamInfo<const char*>& method) {
                           std::string name = method.param;
                           std::replace(name.begin(), name.end(), '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace voxreg::test
