#include <cstdio>
#include <memory>

#include <voxreg/build_info.hpp>

#include "cli/json.hpp"
#include "cli/saved_map.hpp"
#include "cli/subcommands.hpp"

namespace voxreg::cli {
namespace {

void print_as_json(const BuildInfo& build, const GpuInfo& gpu) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  print_json({{"version", build.version},
              {"compiler", build.compiler},
              {"cuda", or_null(build.cuda_version)},
              {"cuda_architectures", or_null(build.cuda_architectures)},
              {"simd", build.simd},
              {"nanoflann", build.nanoflann},
              {"pcl", or_null(VOXREG_PCL_VERSION)},
              {"gpu", {{"usable", gpu.usable}, {"description", gpu.description}}}});
}

void print_text(const BuildInfo& build, const GpuInfo& gpu) {
  const auto print = [](const char* name, const std::string& text) {
    std::printf("%-11s%s\n", name, text.c_str());
  };
  const std::string pcl = VOXREG_PCL_VERSION;
  print("voxreg", build.version);
  print("compiler", build.compiler);
  print("CUDA", build.cuda_version.empty()
                    ? "no"
                    : build.cuda_version + ", for architectures " + build.cuda_architectures);
  print("SIMD", build.simd);
  print("nanoflann", build.nanoflann ? "yes" : "no");
  print("PCL", pcl.empty() ? "no" : pcl);
  print("GPU", gpu.usable ? gpu.description : "none: " + gpu.description);
}

}  // namespace

Action declare_info(CLI::App& app) {
  const auto json = std::make_shared<bool>(false);
  const auto map = std::make_shared<std::string>();
  add_text(app, "MAP", "MAP", *map, "A saved map to describe, in place of the build")
      ->required(false);
  app.add_flag("--json", *json, "Print one JSON object");
  return [json, map] {
    if (!map->empty()) {
      describe_map(*map, *json);
    } else {
      *json ? print_as_json(build_info(), gpu_info()) : print_text(build_info(), gpu_info());
    }
    return kExitSuccess;
  };
}

}  // namespace voxreg::cli
