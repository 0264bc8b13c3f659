#include <cstdio>
#include <memory>

#include <voxreg/context.hpp>
#include <voxreg/errors.hpp>

#include "cli/cloud_report.hpp"
#include "cli/files.hpp"
#include "cli/merged_cloud.hpp"
#include "cli/posed_scans.hpp"
#include "cli/registration_flags.hpp"
#include "cli/saved_map.hpp"
#include "cli/subcommands.hpp"
#include "io/cloud_format.hpp"

namespace voxreg::cli {
namespace {

struct Request {
  explicit Request(Arguments given) : arguments(given), registration(given, Job::Map) {}

  Arguments arguments;
  RegistrationFlags registration;
  std::string input;
  std::string output;
  PosedScanFlags scans;
  bool json = false;
};

/// One run on a cloud or on a folder of scans.
class Mapping {
 public:
  explicit Mapping(const Request& request)
      : request_(request),
        scans_(request.input, request.scans, {request.output}),
        context_(request.registration.context_options()),
        options_(request.registration.options_for(context_, scans_.source(), 1)),
        input_{request.input, 0, {}} {}

  void write_map() {
    VoxelMap map = context_.build_map({}, options_);
    merge([&](const PreparedCloud& scan, const Pose& pose) { context_.insert(map, scan, pose); });
    if (map.size() == 0) throw FileError(request_.input, "none of its points can go into a map");
    context_.save_map(map, request_.output);
    input_.counts = map.counts();
    JsonWriter json;
    if (request_.json) {
      json.begin_object().field("output", request_.output).field("method", to_string(map.method()));
      json.field("resolution", map.options().resolution).field("voxels", map.size());
    } else {
      std::printf("map      %zu voxels of %g m for %s", map.size(), map.options().resolution,
                  to_string(map.method()));
    }
    print_input(json);
  }

  void write_cloud() {
    MergedCloud merged(context_, options_.cloud.downsample);
    PointCounts& all = input_.counts;
    merge([&](const PreparedCloud& scan, const Pose& pose) {
      merged.add(scan, pose);
      for (const auto count : {&PointCounts::input, &PointCounts::non_finite,
                               &PointCounts::filtered, &PointCounts::out_of_range})
        all.*count += scan.counts().*count;
    });
    const io::CloudFile cloud = merged.finish();
    if (cloud.size() == 0) throw FileError(request_.input, "none of its points can go into a map");
    cli::write_cloud(request_.output, cloud, {}, {scans_.files().front()});
    all.out_of_range += merged.out_of_range();
    all.used = cloud.size();
    JsonWriter json;
    if (request_.json) {
      json.begin_object().field("output", request_.output).field("points", cloud.size());
      json.field("downsample", options_.cloud.downsample);
    } else {
      std::printf("cloud    %zu points", cloud.size());
      if (options_.cloud.downsample > 0)
        std::printf(" in cells of %g m", options_.cloud.downsample);
    }
    print_input(json);
  }

 private:
  void merge(const std::function<void(const PreparedCloud&, const Pose&)>& add) {
    scans_.for_each(context_, options_.cloud, "Map",
                    [&](std::size_t i, const Scan& scan, const PreparedCloud& cloud) {
                      if (!scan.error.empty()) throw Error(scan.error);
                      input_.missing_returns += scan.cloud.missing_returns;
                      add(cloud, scans_.poses()[i]);
                    });
  }

  /// Ends the report that the caller has begun.
  void print_input(JsonWriter& json) const {
    const std::size_t count = scans_.files().size();
    if (request_.json) {
      add_cloud(json.field("scans", count).field("deskewed", scans_.deskewed()), "input", input_);
      std::puts(json.end_object().str().c_str());
      return;
    }
    std::printf(", from %zu cloud%s", count, count == 1 ? "" : "s");
    if (scans_.deskewed() > 0) std::printf(", %zu deskewed", scans_.deskewed());
    std::putchar('\n');
    print_cloud("input", input_);
  }

  const Request& request_;
  PosedScans scans_;
  Context context_;
  Options options_;
  CloudReport input_;
};

int make_map(const Request& request) {
  if (is_map(request.input)) {
    for (const char* flag : {"--poses", "--calib", "--method", "--resolution", "--downsample",
                             "--min-range", "--max-range"}) {
      if (request.arguments.given(flag))
        throw InvalidArgument(std::string("a saved map is exported as it is, without ") + flag);
    }
    export_map(request.input, request.output, request.json);
    return kExitSuccess;
  }
  const bool as_cloud = io::find_format(request.output).has_value();
  as_cloud ? check_cloud_output(request.output) : check_map_output(request.output);
  Mapping mapping(request);
  as_cloud ? mapping.write_cloud() : mapping.write_map();
  return kExitSuccess;
}

}  // namespace

Action declare_map(Arguments arguments) {
  const auto request = std::make_shared<Request>(arguments);
  arguments.add_path("INPUT", "CLOUD|DIR|BAG|MAP", request->input,
                     "One cloud, a folder of scans, a bag, or a saved map to export");
  arguments.add_path("--output", "MAP|CLOUD", request->output,
                     "A voxel map (.voxmap), or the merged points in any cloud format");
  arguments.require("--output");
  request->scans.declare(arguments);
  arguments.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return make_map(*request); };
}

}  // namespace voxreg::cli
