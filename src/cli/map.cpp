#include <cstdio>
#include <memory>

#include <voxreg/context.hpp>
#include <voxreg/errors.hpp>

#include "cli/cloud_report.hpp"
#include "cli/files.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/subcommands.hpp"
#include "io/cloud_file.hpp"
#include "io/pose_file.hpp"
#include "io/scan_folder.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

struct Request {
  explicit Request(Arguments arguments) : registration(arguments, Job::Map) {}

  RegistrationFlags registration;
  std::string input;
  std::string output;
  std::string poses;
  std::string calib;
  bool json = false;
};

std::vector<fs::path> clouds_of(const Request& request) {
  if (!request.calib.empty() && request.poses.empty()) {
    throw InvalidArgument("--calib needs --poses");
  }
  std::error_code ignored;
  if (!fs::is_directory(request.input, ignored)) return {request.input};
  if (request.poses.empty()) throw InvalidArgument("a folder of scans needs --poses");
  return io::list_scans(request.input);
}

void print(const Request& request, const VoxelMap& map, std::size_t scans,
           const CloudReport& input) {
  if (request.json) {
    JsonWriter json;
    json.begin_object().field("output", request.output).field("method", to_string(map.method()));
    json.field("resolution", map.options().resolution).field("voxels", map.size());
    add_cloud(json.field("scans", scans), "input", input);
    std::puts(json.end_object().str().c_str());
    return;
  }
  std::printf("map      %zu voxels of %g m for %s, from %zu cloud%s\n", map.size(),
              map.options().resolution, to_string(map.method()), scans, scans == 1 ? "" : "s");
  print_cloud("input", input);
}

int make_map(const Request& request) {
  Options options = request.registration.options();
  check_map_output(request.output);
  const std::vector<fs::path> clouds = clouds_of(request);
  check_distinct({request.output}, {request.input, request.poses, request.calib});
  const std::vector<Pose> T_map_cloud =
      request.poses.empty() ? std::vector<Pose>{Pose::Identity()}
                            : io::read_scan_poses(request.poses, request.calib, clouds);

  Context context(request.registration.context_options());
  VoxelMap map;
  std::size_t missing_returns = 0;
  ProgressBar progress("Map", clouds.size());
  for (std::size_t i = 0; i < clouds.size(); ++i) {
    const io::CloudFile cloud = io::read_cloud(clouds[i]);
    if (i == 0) {
      options = request.registration.options_for(context, cloud.view(), cloud.view());
      map = context.build_map({}, options);
    }
    missing_returns += cloud.missing_returns;
    context.insert(map, context.prepare(cloud.view(), options.cloud), T_map_cloud[i]);
    progress.advance();
  }
  progress.finish();
  if (map.size() == 0) throw FileError(request.input, "none of its points can go into a map");
  context.save_map(map, request.output);
  print(request, map, clouds.size(), {request.input, missing_returns, map.counts()});
  return kExitSuccess;
}

}  // namespace

Action declare_map(Arguments arguments) {
  const auto request = std::make_shared<Request>(arguments);
  arguments.add_path("INPUT", "CLOUD|DIR", request->input, "One cloud, or a folder of scans");
  arguments.add_path("--output", "MAP", request->output, "The map to write: .voxmap");
  arguments.require("--output");
  arguments.add_path("--poses", "FILE", request->poses, "Each scan's pose, as KITTI rows");
  arguments.add_path("--calib", "FILE", request->calib,
                     "KITTI's calib.txt, if the poses are the camera's");
  arguments.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return make_map(*request); };
}

}  // namespace voxreg::cli
