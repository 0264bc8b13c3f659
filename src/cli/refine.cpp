#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>

#include <voxreg/refine.hpp>

#include "cli/json_matrix.hpp"
#include "cli/posed_scans.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/subcommands.hpp"
#include "cli/trajectory_svg.hpp"
#include "io/atomic_file.hpp"

namespace voxreg::cli {
namespace {

struct Request {
  explicit Request(Arguments arguments)
      : registration(arguments, Job::Refine, refine.registration) {}

  RefineOptions refine;
  RegistrationFlags registration;
  std::string folder;
  std::string output;
  std::string svg;
  PosedScanFlags scans;
  bool json = false;
};

struct Report {
  Refinement refinement;
  Backend backend = Backend::Cpu;
  Options options;
  double time_ms = 0;
  double largest_move = 0;
};

/// Shows a bar for each stage in turn.
class StageBars {
 public:
  void operator()(const char* stage, std::size_t done, std::size_t total) {
    if (!bar_ || stage_ != stage || done <= done_) {
      bar_.emplace(stage_ = stage, total);
      done_ = 0;
    }
    bar_->advance(done - done_);
    done_ = done;
  }

 private:
  std::optional<ProgressBar> bar_;
  std::string stage_;
  std::size_t done_ = 0;
};

void add_ties(JsonWriter& json, const char* name, const std::vector<Tie>& ties, bool only_loops) {
  json.key(name).begin_array();
  for (const Tie& tie : ties) {
    if (only_loops && !tie.loop) continue;
    json.begin_object().field("target", tie.target).field("source", tie.source);
    add_matrix(json.field("support", tie.support), "T_target_source", tie.T_target_source.matrix());
    json.end_object();
  }
  json.end_array();
}

void add_scans(JsonWriter& json, const char* name, const PosedScans& scans,
               const std::vector<std::size_t>& numbers) {
  json.key(name).begin_array();
  for (const std::size_t i : numbers)
    json.begin_object().field("frame", i).field("file", scans.files()[i].string()).end_object();
  json.end_array();
}

/// What stands for a scan's place: its origin, unless that is a datum far from all its points.
Pose anchor_of(const io::CloudFile& cloud) {
  constexpr double kFarthestReturn = 5000;
  Eigen::Vector3d first = Eigen::Vector3d::Zero();
  if (!cloud.floats.empty()) first = Eigen::Vector3f(cloud.floats.data()).cast<double>();
  if (!cloud.doubles.empty()) first = Eigen::Vector3d(cloud.doubles.data());
  return Pose(Eigen::Translation3d(
      first.allFinite() && first.norm() > kFarthestReturn ? first : Eigen::Vector3d::Zero()));
}

void print_json(const PosedScans& scans, const Report& report) {
  JsonWriter json;
  json.begin_object().field("scans", scans.files().size()).field("deskewed", scans.deskewed());
  json.field("backend", to_string(report.backend))
      .field("method", to_string(report.options.method));
  json.field("resolution", report.options.map.resolution).field("time_ms", report.time_ms);
  json.field("largest_move_m", report.largest_move);
  add_scans(json, "untied", scans, report.refinement.untied);
  add_scans(json, "breaks", scans, report.refinement.breaks);
  add_ties(json, "loops", report.refinement.ties, true);
  add_ties(json, "ties", report.refinement.ties, false);
  std::puts(json.end_object().str().c_str());
}

void print_text(const PosedScans& scans, const Report& report) {
  const std::vector<Tie>& ties = report.refinement.ties;
  std::printf("poses    %zu scans, %zu untied, %zu deskewed; moved by up to %.3f m\n",
              scans.files().size(), report.refinement.untied.size(), scans.deskewed(),
              report.largest_move);
  std::printf("ties     %zu with voxels of %g m, of which %td close loops\n", ties.size(),
              report.options.map.resolution,
              std::count_if(ties.begin(), ties.end(), [](const Tie& tie) { return tie.loop; }));
  std::printf("time     %.2f s (%s on %s)\n", report.time_ms / 1000,
              to_string(report.options.method), to_string(report.backend));
}

int run_refine(const Request& request) {
  constexpr std::size_t kScansForSizes = 9;
  io::check_writable(request.output);
  if (!request.svg.empty()) io::check_writable(request.svg);
  PosedScans scans(request.folder, request.scans, {request.output, request.svg});
  Context context(request.registration.context_options());
  RefineOptions options = request.refine;
  options.registration = request.registration.options_for(context, scans.source(), kScansForSizes);
  refine(context, {}, {}, options);  // Refuses bad options before the scans are read.

  std::vector<PreparedCloud> clouds;
  std::vector<std::string> errors;
  std::vector<Pose> anchors;
  scans.for_each(context, options.registration.cloud, "Read",
                 [&](std::size_t, const Scan& scan, const PreparedCloud& cloud) {
                   clouds.push_back(cloud);
                   errors.push_back(scan.error);
                   anchors.push_back(anchor_of(scan.cloud));
                 });
  Report report{{}, context.backend(), options.registration};
  const auto start = std::chrono::steady_clock::now();
  {
    StageBars bars;
    report.refinement = refine(context, clouds, scans.poses(), options, std::ref(bars));
  }
  report.time_ms =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  const std::vector<Pose>& poses = report.refinement.poses;
  Trajectory before{"before", {}};
  Trajectory after{"after", {}};
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (clouds[i].size() == 0) continue;
    const Pose& from = before.poses.emplace_back(scans.poses()[i] * anchors[i]);
    const Pose& to = after.poses.emplace_back(poses[i] * anchors[i]);
    report.largest_move =
        std::max(report.largest_move, (to.translation() - from.translation()).norm());
  }

  if (!request.svg.empty())
    io::write_atomically(request.svg, trajectory_svg(request.folder, after, before));
  scans.write(request.output, poses);
  for (const std::size_t i : report.refinement.untied) {
    const std::string cause =
        errors[i].empty() ? scans.files()[i].string() + ": tied to no other scan" : errors[i];
    std::fprintf(stderr, "voxreg: %s; it keeps its place between its neighbours\n", cause.c_str());
  }
  for (const std::size_t i : report.refinement.breaks) {
    std::fprintf(stderr,
                 "voxreg: %s: no tie joins the scans from here to those before; only the given "
                 "poses place them\n",
                 scans.files()[i].c_str());
  }
  (request.json ? print_json : print_text)(scans, report);
  return kExitSuccess;
}

}  // namespace

Action declare_refine(Arguments arguments) {
  const auto request = std::make_shared<Request>(arguments);
  arguments.add_path("DIR", "DIR|BAG", request->folder,
                     "A folder of scans in natural order, or a bag");
  request->scans.declare(arguments);
  arguments.require("--poses");
  arguments.add_path("--output", "POSES", request->output,
                     "Write the refined poses, in the form of --poses");
  arguments.require("--output");
  arguments.add_number("--max-drift", "SHARE", request->refine.max_drift, Range::NotNegative,
                       "A loop may move a scan by this share of the way round the loop");
  arguments.add_path("--svg", "FILE", request->svg, "Draw the trajectory before and after");
  arguments.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return run_refine(*request); };
}

}  // namespace voxreg::cli
