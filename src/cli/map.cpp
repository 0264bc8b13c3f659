#include <algorithm>
#include <cstdio>
#include <memory>

#include <voxreg/context.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/io/mesh.hpp>

#include "cli/cloud_report.hpp"
#include "cli/files.hpp"
#include "cli/input_flags.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/saved_map.hpp"
#include "cli/subcommands.hpp"
#include "io/cloud_format.hpp"
#include "io/sequence/sequence_state.hpp"

namespace voxreg::cli {
namespace {

struct MapRequest {
  explicit MapRequest(CLI::App& parser) : app(parser), registration(parser, Job::Map) {}

  const CLI::App& app;
  RegistrationFlags registration;
  std::string input;
  std::string output;
  io::SequenceOptions scans;
  bool json = false;
};

/// One run on a cloud or on a folder of scans.
class Mapping {
 public:
  explicit Mapping(const MapRequest& request)
      : request_(request),
        scans_(open_sequence(request.input, request.scans, {request.output})),
        context_(request.registration.context_options()),
        options_(request.registration.options_for(context_, scans_)),
        input_{request.input, 0, {}} {
    const io::Recording& recording = io::SequenceAccess::state(scans_).recording;
    const bool has_poses = std::any_of(recording.own_poses.begin(), recording.own_poses.end(),
                                       [](const auto& pose) { return pose.has_value(); });
    if (!recording.is_one_cloud() && !has_poses && request.scans.poses.empty())
      throw InvalidArgument("a folder of scans or a bag needs --poses");
  }

  [[nodiscard]] bool used_every_scan() const { return !scans_.is_damaged() && !has_empty_scan_; }

  void write_map() {
    VoxelMap map = context_.build_map({}, options_);
    merge([&](io::Scan& scan) {
      if (!scan.cloud.faces.empty()) scan.times.clear();
      scan.cloud = io::surface_of(std::move(scan.cloud));
      context_.insert(map, scan.prepare(context_, options_.cloud),
                      scan.pose.value_or(Pose::Identity()));
    });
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
    io::MergedCloud merged(options_.cloud, request_.registration.context_options().threads);
    merge([&](io::Scan& scan) { merged.add(std::move(scan)); });
    input_.counts = merged.counts();
    const io::CloudFile cloud = merged.finish();
    if (cloud.size() == 0) throw FileError(request_.input, "none of its points can go into a map");
    cli::write_cloud(request_.output, cloud);
    const double cell = options_.cloud.downsample;
    if (request_.json)
      return print_with_input(
          {{"output", request_.output}, {"points", cloud.size()}, {"downsample", cell}});
    std::printf("cloud    %zu points", cloud.size());
    if (cell > 0) std::printf(" in cells of %g m", cell);
    print_input();
  }

 private:
  void merge(const std::function<void(io::Scan&)>& add) {
    ProgressBar progress("Map", scans_.size());
    for (io::Scan& scan : scans_) {
      if (!scan.error.empty() && scans_.size() == 1) throw Error(scan.error);
      warn_of(scan, "it is left out", progress);
      if (scan.error.empty() && scan.cloud.size() == 0 && scans_.size() > 1) {
        progress.warn(scan.name.string() + ": it holds no points");
        has_empty_scan_ = true;
      }
      input_.missing_returns += scan.cloud.missing_returns;
      deskewed_ += !request_.scans.poses.empty() && !scan.times.empty() ? 1 : 0;
      if (scan.error.empty() && !scan.pose && scans_.size() > 1)
        throw FileError(scan.name, "it has no pose of its own, so the folder needs --poses");
      if (scan.error.empty()) add(scan);
      progress.advance();
    }
  }

  void print_with_input(Json json) const {
    json["scans"] = scans_.size();
    json["deskewed"] = deskewed_;
    json["input"] = json_of(input_);
    print_json(json);
  }

  /// Ends the line that the caller has begun.
  void print_input() const {
    const std::size_t count = scans_.size();
    std::printf(", from %zu cloud%s", count, count == 1 ? "" : "s");
    if (deskewed_ > 0) std::printf(", %zu deskewed", deskewed_);
    std::putchar('\n');
    print_cloud("input", input_);
  }

  const MapRequest& request_;
  io::Sequence scans_;
  Context context_;
  Options options_;
  CloudReport input_;
  std::size_t deskewed_ = 0;
  bool has_empty_scan_ = false;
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
  as_cloud ? io::check_cloud_output(request.output) : check_map_output(request.output);
  Mapping mapping(request);
  as_cloud ? mapping.write_cloud() : mapping.write_map();
  return mapping.used_every_scan() ? kExitSuccess : kExitNotConverged;
}

}  // namespace

Action declare_map(CLI::App& app) {
  const auto request = std::make_shared<MapRequest>(app);
  add_text(app, "INPUT", "CLOUD|DIR|BAG|MAP", request->input,
           "One cloud, a folder of scans, a bag, or a saved map to export");
  add_text(app, "--output", "MAP|CLOUD", request->output,
           "A voxel map (.voxmap), or the merged points in any cloud format")
      ->required();
  add_posed_scan_flags(app, request->scans);
  app.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return make_map(*request); };
}

}  // namespace voxreg::cli
