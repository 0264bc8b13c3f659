// The command line, `voxreg info`, and everything that exits with code 2.

#include <voxreg/build_info.hpp>

#include "cli/program.hpp"
#include "io/cloud_format.hpp"
#include "io/scratch.hpp"

namespace voxreg::test {
namespace {

void expect_bad_input(const Outcome& outcome, const std::string& cause) {
  EXPECT_EQ(outcome.code, 2) << cause;
  EXPECT_EQ(outcome.out, "") << cause;
  EXPECT_TRUE(contains(outcome.err, cause));
}

TEST(Usage, VersionAndHelpSucceed) {
  const Outcome version = run_voxreg({"--version"});
  EXPECT_EQ(version.code, 0);
  EXPECT_EQ(version.out, "voxreg " + build_info().version + "\n");
  const Outcome help = run_voxreg({"align", "--help"});
  EXPECT_EQ(help.code, 0);
  EXPECT_TRUE(contains(help.out, "vgicp|ndt|ndt-d2d|gicp|plane-icp|icp"));
}

TEST(Usage, InfoShowsTheBuildAndTheGpu) {
  const Outcome text = run_voxreg({"info"});
  EXPECT_EQ(text.code, 0);
  for (const char* name : {"compiler", "CUDA", "SIMD", "nanoflann", "PCL", "GPU"}) {
    EXPECT_TRUE(contains(text.out, name));
  }
  const Outcome json = run_voxreg({"info", "--json"});
  const std::string pcl = VOXREG_PCL_VERSION;
  EXPECT_EQ(json.code, 0);
  EXPECT_EQ(json.field("version"), build_info().version);
  EXPECT_EQ(json.field("pcl"), pcl.empty() ? "null" : pcl);
  EXPECT_EQ(json.field("usable"), gpu_info().usable ? "true" : "false");
  EXPECT_NE(json.field("description"), "");
}

TEST(Usage, AMissingOrUnknownWordIsNamed) {
  expect_bad_input(run_voxreg({}), "subcommand");
  expect_bad_input(run_voxreg({"aling"}), "aling");
  expect_bad_input(run_voxreg({"align", "a.bin"}), "SOURCE");
  expect_bad_input(run_voxreg({"align", "a.bin", "b.bin", "--fast"}), "--fast");
}

TEST(Usage, ABadValueIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"--method", "best"},      {"--neighbors", "1"},    {"--resolution", "0"},
      {"--resolution", "nan"},   {"--resolution", "inf"}, {"--radius", "-1"},
      {"--downsample", "0.1m"},  {"--threads", "-2"},     {"--threads", "99999999999"},
      {"--max-iterations", "0"}, {"--min-range", "-1"},   {"--guess", ""}};
  for (const auto& [flag, value] : cases) {
    expect_bad_input(run_voxreg({"align", "a.bin", "b.bin", flag, value}), flag);
  }
  expect_bad_input(run_voxreg({"align", "a.bin", "b.bin", "--min-range", "5", "--max-range", "4"}),
                   "--min-range");
}

TEST(Usage, ABadFileIsNamed) {
  Scratch scratch;
  const std::string good = scratch.write("good.xyz", "1 2 3\n");
  for (const std::string bad :
       {scratch.path("absent.bin"), scratch.write("empty.bin", ""), scratch.write("odd.bin", "abc"),
        scratch.write("huge.pcd", "FIELDS x y z\nPOINTS 2000000000\nDATA binary\nabcd")}) {
    const Outcome outcome = run_voxreg({"align", good, bad, "--json"});
    expect_bad_input(outcome, bad);
    EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
  }
  expect_bad_input(run_voxreg({"align", good, good, "--guess", good}), "12 or 16 numbers");
}

TEST(Usage, TheOutputIsCheckedBeforeTheInputIsRead) {
  const Scratch scratch;
  for (const std::string output : {scratch.path("a.las"), scratch.path("absent/a.bin")}) {
    expect_bad_input(run_voxreg({"align", "a.bin", "b.bin", "--output", output}), output);
  }
}

TEST(Usage, CudaWithoutAGpuIsAnErrorNotAFallback) {
  Scratch scratch;
  const std::string cloud = scratch.write("a.xyz", "1 2 3\n");
  expect_bad_input(run_voxreg({"align", cloud, cloud, "--backend", "cuda", "--json"},
                              "export CUDA_VISIBLE_DEVICES=-1"),
                   "CUDA");
}

TEST(Usage, AnUnwritableStandardOutputIsAnError) {
  expect_bad_input(run_voxreg({"info"}, "exec 1<\"$0\""), "standard output");
}

}  // namespace
}  // namespace voxreg::test
