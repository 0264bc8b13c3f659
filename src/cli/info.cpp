#include <cstdio>
#include <memory>

#include <voxreg/build_info.hpp>

#include "cli/json.hpp"
#include "cli/saved_map.hpp"
#include "cli/subcommands.hpp"

namespace voxreg::cli {
namespace {

void add_unless_empty(JsonWriter& json, const char* name, const std::string& text) {
  if (text.empty()) {
    json.key(name).null();
  } else {
    json.field(name, text);
  }
}

void print_json(const BuildInfo& build, const GpuInfo& gpu) {
  JsonWriter json;
  json.begin_object().field("version", build.version).field("compiler", build.compiler);
  add_unless_empty(json, "cuda", build.cuda_version);
  add_unless_empty(json, "cuda_architectures", build.cuda_architectures);
  json.field("simd", build.simd).field("nanoflann", build.nanoflann);
  add_unless_empty(json, "pcl", VOXREG_PCL_VERSION);
  json.key("gpu").begin_object().field("usable", gpu.usable).field("description", gpu.description);
  std::puts(json.end_object().end_object().str().c_str());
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

Action declare_info(Arguments arguments) {
  const auto json = std::make_shared<bool>(false);
  const auto map = std::make_shared<std::string>();
  arguments.add_path("MAP", "MAP", *map, "A saved map to describe, in place of the build");
  arguments.require("MAP", false);
  arguments.add_flag("--json", *json, "Print one JSON object");
  return [json, map] {
    map->empty() ? (*json ? print_json : print_text)(build_info(), gpu_info())
                 : describe_map(*map, *json);
    return kExitSuccess;
  };
}

}  // namespace voxreg::cli
