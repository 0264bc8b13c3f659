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

struct MapRequest {
  explicit MapRequest(CLI::App& parser) : app(parser), registration(parser, Job::Map) {}

  const CLI::App& app;
  RegistrationFlags registration;
  std::string input;
  std::string output;
  PosedScanFlags scans;
  bool json = false;
};

/// One run on a cloud or on a folder of scans.
class Mapping {
 public:
  explicit Mapping(const MapRequest& request)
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
    if (request_.json) {
      return print_with_input({{"output", request_.output},
                               {"method", to_string(map.method())},
                               {"resolution", map.options().resolution},
                               {"voxels", map.size()}});
    }
    std::printf("map      %zu voxels of %g m for %s", map.size(), map.options().resolution,
                to_string(map.method()));
    print_input();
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
    const double cell = options_.cloud.downsample;
    if (request_.json)
      return print_with_input(
          {{"output", request_.output}, {"points", cloud.size()}, {"downsample", cell}});
    std::printf("cloud    %zu points", cloud.size());
    if (cell > 0) std::printf(" in cells of %g m", cell);
    print_input();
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

  void print_with_input(Json json) const {
    json["scans"] = scans_.files().size();
    json["deskewed"] = scans_.deskewed();
    json["input"] = json_of(input_);
    print_json(json);
  }

  /// Ends the line that the caller has begun.
  void print_input() const {
    const std::size_t count = scans_.files().size();
    std::printf(", from %zu cloud%s", count, count == 1 ? "" : "s");
    if (scans_.deskewed() > 0) std::printf(", %zu deskewed", scans_.deskewed());
    std::putchar('\n');
    print_cloud("input", input_);
  }

  const MapRequest& request_;
  PosedScans scans_;
  Context context_;
  Options options_;
  CloudReport input_;
};

int make_map(const MapRequest& request) {
  if (is_map(request.input)) {
    for (const char* flag : {"--poses", "--calib", "--method", "--resolution", "--downsample",
                             "--min-range", "--max-range"}) {
      if (is_given(request.app, flag))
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

Action declare_map(CLI::App& app) {
  const auto request = std::make_shared<MapRequest>(app);
  add_text(app, "INPUT", "CLOUD|DIR|BAG|MAP", request->input,
           "One cloud, a folder of scans, a bag, or a saved map to export");
  add_text(app, "--output", "MAP|CLOUD", request->output,
           "A voxel map (.voxmap), or the merged points in any cloud format")
      ->required();
  request->scans.declare(app);
  app.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return make_map(*request); };
}

}  // namespace voxreg::cli
