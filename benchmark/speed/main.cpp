#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <voxreg/build_info.hpp>

#include "arguments.hpp"
#include "cli/messages.hpp"
#include "kitti_odometry.hpp"
#include "small_gpu.hpp"
#include "suite.hpp"
#include "workloads.hpp"

namespace voxreg::bench {
namespace {

constexpr int kExitInvalid = 1;
constexpr int kExitBadInput = 2;

void declare_options(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", build_info().version);
  app.add_option("--backend", arguments.backend, "Where to run (default: auto)")
      ->check(CLI::IsMember({"auto", "cpu", "cuda", "all"}));
  app.add_option("--reduction", arguments.reduction, "Default: both on CUDA, one row on the CPU")
      ->check(CLI::IsMember({"thrust", "fused", "all"}));
  app.add_option("--threads", arguments.threads, "CPU threads (default: every core)")
      ->check(CLI::Range(0, 1024));
#if VOXREG_BENCHMARK_CUDA
  app.add_option("--multiprocessors", arguments.multiprocessors,
                 "Use only so many of the GPU's, as a stand-in for a small GPU")
      ->check(CLI::Range(1, 1024));
#endif
  app.add_flag("--json", arguments.json, "Print one array of rows, and nothing else");

  auto* velodyne = app.add_option("VELODYNE_DIR", arguments.velodyne,
                                  "Run odometry on these scans instead of the workloads")
                       ->check(CLI::ExistingDirectory);
  const auto odometry = [&](CLI::Option* option) {
    return option->type_name("FILE")->needs(velodyne)->group("Odometry");
  };
  auto* poses = odometry(app.add_option("--poses", arguments.poses, "Ground truth, as KITTI rows"));
  odometry(app.add_option("--calib", arguments.calib,
                          "KITTI's calib.txt, if the ground truth is in the camera's frame"))
      ->needs(poses);
  odometry(app.add_option("--output", arguments.output, "Write KITTI rows in the LiDAR's frame"));

  std::vector<std::string> names;
  for (const Workload& workload : workloads()) names.emplace_back(workload.name);
  const auto suite = [&](CLI::Option* option) {
    return option->excludes(velodyne)->group("Workloads");
  };
  suite(app.add_option("--data", arguments.data, "Folder of real scans (default: simulate them)"))
      ->check(CLI::ExistingDirectory);
  suite(app.add_option("--workload", arguments.workloads, "Run only this one; may be repeated"))
      ->check(CLI::IsMember(names));
  suite(app.add_option("--repetitions", arguments.repetitions,
                       "Timed runs, or frames, per row (default: a second or two of them)"))
      ->check(CLI::Range(1, 10000000));
  suite(app.add_flag("--no-peers", arguments.no_peers, "Leave out the rows that use PCL"));
  suite(app.add_flag("--scaling", arguments.scaling,
                     "Run the workloads of size and shape in place of the others"));
  suite(app.add_option(
            "--scaling-points", arguments.scaling_points,
            "Points of those workloads, and of each station of register-* (default: 1000000)"))
      ->check(CLI::Range(100, 100000000));
}

int run(int argc, char** argv) {
  CLI::App app("Times voxreg's registration and filters, and checks the results.",
               "voxreg-benchmark");
  app.footer("Exits with 1 if a result is wrong or did not converge, and with 2 for bad input.");
  Arguments arguments;
  declare_options(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }
#if VOXREG_BENCHMARK_CUDA
  if (arguments.multiprocessors > 0) confine_to_multiprocessors(arguments.multiprocessors);
#endif
  const bool valid =
      arguments.velodyne.empty() ? run_suite(arguments) : run_kitti_odometry(arguments);
  return valid ? 0 : kExitInvalid;
}

}  // namespace
}  // namespace voxreg::bench

int main(int argc, char** argv) {
  try {
    return voxreg::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "voxreg-benchmark: %s\n", voxreg::cli::printable(error.what()).c_str());
    return voxreg::bench::kExitBadInput;
  }
}
