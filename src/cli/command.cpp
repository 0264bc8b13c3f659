#include "cli/command.hpp"

#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include <voxreg/build_info.hpp>

#include "cli/subcommands.hpp"

namespace voxreg::cli {

int run_command(int argc, const char* const* argv) {
  // Makes exceeding the file size limit an ordinary write error, so the temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int code =
        dispatch(argc, argv, build_info().version,
                 {{"align", "Find the pose that moves SOURCE onto TARGET", declare_align},
                  {"map", "Merge scans into a voxel map or a cloud, or export a map", declare_map},
                  {"odometry", "Follow a folder of scans, and write the poses", declare_odometry},
                  {"localize", "Follow a folder of scans in a saved map", declare_localize},
                  {"refine", "Close loops, and make the poses of scans agree", declare_refine},
                  {"cluster", "Split a cloud into groups of nearby points", declare_cluster},
                  {"info", "Show the build and the GPU, or describe a map", declare_info}});
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return code;
    std::perror("voxreg: cannot write to standard output");
  } catch (const std::bad_alloc&) {
    std::fputs("voxreg: there is not enough memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "voxreg: %s\n", error.what());
  }
  return kExitBadInput;
}

}  // namespace voxreg::cli
