#include <sstream>

#include <voxreg/build_info.hpp>
#include <voxreg/context.hpp>
#include <voxreg/io.hpp>

#include "cli/program.hpp"
#include "io/cluster_file.hpp"
#include "io/scratch.hpp"
#include "sim/simulator.hpp"

namespace voxreg::test {
namespace {

using Sizes = std::vector<std::size_t>;

Sizes printed_sizes(const Outcome& outcome) {
  const std::vector<double> sizes = outcome.numbers("cluster_sizes");
  return {sizes.begin(), sizes.end()};
}

/// At 0.5 m: a point alone, a pair, and a chain of three. Also a NaN and two missing returns.
class Cluster : public testing::Test {
 protected:
  Outcome cluster(Words flags, const std::string& shell_setup = ":") {
    flags.insert(flags.begin(), {"cluster", input_, "--tolerance", "0.5"});
    return run_voxreg(flags, shell_setup);
  }

  static void expect_bad_input(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.code, 2) << cause;
    EXPECT_EQ(outcome.out, "") << cause;
    EXPECT_TRUE(contains(outcome.err, cause));
  }

  Scratch scratch_;
  std::string input_ = scratch_.write("in.xyz",
                                      "9 9 9 1\n5 0 0 2\n0 0 0 0\n1 0 0 3\n5.25 0 0 4\nnan 0 0 5\n"
                                      "1.375 0 0 6\n0 0 0 0\n1.75 0 0 7\n");
};

TEST_F(Cluster, PrintsSizesLargestFirstAndCountsWhatItSkipped) {
  const Outcome json = cluster({"--json"});
  EXPECT_EQ(json.code, 0);
  EXPECT_EQ(json.err, "");
  EXPECT_EQ(printed_sizes(json), (Sizes{3, 2, 1}));
  EXPECT_EQ(json.field("backend"), gpu_info().usable ? "cuda" : "cpu");
  const std::pair<const char*, const char*> counts[] = {
      {"clusters", "3"},        {"unclustered", "0"}, {"points", "9"},
      {"missing_returns", "2"}, {"non_finite", "1"},  {"used", "6"}};
  for (const auto& [key, value] : counts) EXPECT_EQ(json.field(key), value) << key;

  const Outcome text = cluster({"--min-size", "2"});
  EXPECT_EQ(text.code, 0);
  EXPECT_TRUE(contains(text.out, "clusters 2, and 1 point in none"));
  EXPECT_TRUE(contains(text.out, "6 of 9 points used, 2 at (0, 0, 0), 1 not finite"));
  EXPECT_TRUE(contains(text.out, "sizes    3 2\n"));
}

TEST_F(Cluster, SizeLimitsIncludeTheirEnds) {
  const Outcome pair = cluster({"--json", "--min-size", "2", "--max-size", "2"});
  EXPECT_EQ(printed_sizes(pair), Sizes{2});
  EXPECT_EQ(pair.field("unclustered"), "4");
  const Outcome none = cluster({"--json", "--min-size", "4"});
  EXPECT_EQ(none.code, 0);
  EXPECT_EQ(printed_sizes(none), Sizes{});
}

TEST_F(Cluster, ACloudWithNoUsablePointHasNoClusters) {
  for (const char* text : {"0 0 0\n", "nan 1 2\n"}) {
    input_ = scratch_.write("none.xyz", text);
    const Outcome outcome = cluster({"--json", "--output", scratch_.path("out.csv")});
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    EXPECT_EQ(printed_sizes(outcome), Sizes{});
  }
}

TEST_F(Cluster, WritesEveryPointWithItsColourAndLabel) {
  ASSERT_EQ(cluster({"--min-size", "2", "--output", scratch_.path("out.csv")}).code, 0);
  const auto marked = [](int label) {
    std::string text;
    const io::Colour colour = io::cluster_colours(label).back();
    for (const int value : colour) text += "," + std::to_string(value);
    return text + "," + std::to_string(label) + "\n";
  };
  EXPECT_EQ(content(scratch_.path("out.csv")),
            "x,y,z,intensity,red,green,blue,label\n9,9,9,1,128,128,128,0\n5,0,0,2" + marked(2) +
                "1,0,0,3" + marked(1) + "5.25,0,0,4" + marked(2) + "nan,0,0,5,128,128,128,0\n" +
                "1.375,0,0,6" + marked(1) + "1.75,0,0,7" + marked(1));
}

TEST_F(Cluster, ClustersAndWritesDoublesAsDoubles) {
  input_ = scratch_.write("utm.xyz",
                          "500000 5400000.24 1\n500000 5400000.7 1\n"
                          "500000 5400001.21 1\n500000 5399999.76 1\n");
  const Outcome outcome = cluster({"--json", "--output", scratch_.path("out.xyz")});
  EXPECT_EQ(printed_sizes(outcome), (Sizes{3, 1}));
  EXPECT_EQ(io::read_cloud(scratch_.path("out.xyz")).doubles, io::read_cloud(input_).doubles);
}

TEST_F(Cluster, GivesTheLibrarysClustersAndTheSameFileOnAnyThreads) {
  io::CloudFile scan;
  for (const auto& p : sim::Simulator(sim::Settings()).scan(0)) {
    scan.floats.insert(scan.floats.end(), p.data(), p.data() + 4);
  }
  input_ = scratch_.path("scan.bin");
  io::write_cloud(input_, scan);
  const Sizes expected = Context().cluster(scan.view(), {0.5}).sizes;
  ASSERT_GT(expected.size(), 10U);
  for (const std::string threads : {"1", "3"}) {
    const Outcome outcome = cluster({"--json", "--backend", "cpu", "--threads", threads, "--output",
                                     scratch_.path(threads + ".xyz")});
    EXPECT_EQ(printed_sizes(outcome), expected);
  }
  EXPECT_TRUE(content(scratch_.path("1.xyz")) == content(scratch_.path("3.xyz")));
}

TEST_F(Cluster, BadInputIsNamed) {
  expect_bad_input(run_voxreg({"cluster", input_}), "--tolerance");
  for (const char* value : {"0", "-1", "nan", "inf"}) {
    expect_bad_input(run_voxreg({"cluster", input_, "--tolerance", value}), "--tolerance");
  }
  expect_bad_input(cluster({"--max-size", "0"}), "--max-size");
  expect_bad_input(cluster({"--min-size", "3", "--max-size", "2"}), "--min-size");
  expect_bad_input(cluster({"--backend", "cuda"}, "export CUDA_VISIBLE_DEVICES=-1"), "CUDA");
  input_ = scratch_.path("absent.bin");
  expect_bad_input(cluster({}), input_);
  // The output is checked before the input is read.
  expect_bad_input(cluster({"--output", scratch_.path("out.bin")}), "holds no colour");
  expect_bad_input(cluster({"--output", scratch_.path("absent/out.csv")}), "folder does not exist");
}

TEST_F(Cluster, AFullDeviceIsAnErrorWithNothingOnStandardOutput) {
  if (!fs::is_character_file("/dev/full")) GTEST_SKIP() << "there is no /dev/full";
  fs::create_symlink("/dev/full", scratch_.path("full.csv"));
  expect_bad_input(cluster({"--json", "--output", scratch_.path("full.csv")}), "No space left");
}

}  // namespace
}  // namespace voxreg::test
