#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>

#include <voxreg/refine.hpp>

#include "cli/input_flags.hpp"
#include "cli/json.hpp"
#include "cli/messages.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/subcommands.hpp"
#include "cli/trajectory_svg.hpp"
#include "io/atomic_file.hpp"
#include "io/sequence/sequence_state.hpp"

namespace voxreg::cli {
namespace {

struct RefineRequest {
  explicit RefineRequest(CLI::App& app) : registration(app, Job::Refine, refine.registration) {}

  RefineOptions refine;
  RegistrationFlags registration;
  std::string folder;
  std::string output;
  std::string svg;
  io::SequenceOptions scans;
  bool json = false;
};

/// A scan that has a pose.
struct PosedScan {
  std::size_t frame;
  std::string file;
  double time;
  Pose anchor;
  bool is_read;
};

struct RefineReport {
  std::vector<PosedScan> posed;  ///< `refinement` numbers these.
  std::size_t scans = 0;
  std::size_t deskewed = 0;
  Refinement refinement;
  Backend backend = Backend::Cpu;
  Options options;
  double time_ms = 0;
  double largest_move = 0;
};

Json ties_of(const RefineReport& report, bool only_loops) {
  Json list = Json::array();
  for (const Tie& tie : report.refinement.ties) {
    if (only_loops && !tie.loop) continue;
    list.push_back({{"target", report.posed[tie.target].frame},
                    {"source", report.posed[tie.source].frame},
                    {"support", tie.support},
                    {"T_target_source", rows_of(tie.T_target_source.matrix())}});
  }
  return list;
}

Json scans_of(const RefineReport& report, const std::vector<std::size_t>& numbers) {
  Json list = Json::array();
  for (const std::size_t i : numbers)
    list.push_back({{"frame", report.posed[i].frame}, {"file", report.posed[i].file}});
  return list;
}

/// What stands for a scan's place: its origin, unless that is a datum far from all its points.
Pose anchor_of(const io::CloudFile& cloud) {
  constexpr double kFarthestReturn = 5000;
  if (cloud.size() == 0) return Pose::Identity();
  const Eigen::Vector3d first = cloud.point(0).head<3>();
  return Pose(Eigen::Translation3d(
      first.allFinite() && first.norm() > kFarthestReturn ? first : Eigen::Vector3d::Zero()));
}

void print_as_json(const RefineReport& report) {
  print_json({{"scans", report.scans},
              {"deskewed", report.deskewed},
              {"backend", to_string(report.backend)},
              {"method", to_string(report.options.method)},
              {"resolution", report.options.map.resolution},
              {"time_ms", report.time_ms},
              {"largest_move_m", report.largest_move},
              {"solved", report.refinement.solved},
              {"untied", scans_of(report, report.refinement.untied)},
              {"breaks", scans_of(report, report.refinement.breaks)},
              {"loops", ties_of(report, true)},
              {"ties", ties_of(report, false)}});
}

void print_text(const RefineReport& report) {
  const std::vector<Tie>& ties = report.refinement.ties;
  std::printf("poses    %zu scans, %zu untied, %zu deskewed; moved by up to %.3f m\n", report.scans,
              report.refinement.untied.size(), report.deskewed, report.largest_move);
  std::printf("ties     %zu with voxels of %g m, of which %td close loops\n", ties.size(),
              report.options.map.resolution,
              std::count_if(ties.begin(), ties.end(), [](const Tie& tie) { return tie.loop; }));
  std::printf("time     %.2f s (%s on %s)\n", report.time_ms / 1000,
              to_string(report.options.method), to_string(report.backend));
}

int run_refine(const RefineRequest& request) {
  io::check_writable(request.output);
  if (!request.svg.empty()) io::check_writable(request.svg);
  io::Sequence scans = open_sequence(request.folder, request.scans, {request.output, request.svg});
  Context context(request.registration.context_options());
  RefineOptions options = request.refine;
  options.registration = request.registration.options_for(context, scans);
  refine(context, {}, {}, options);  // Refuses bad options before the scans are read.

  RefineReport report{{}, scans.size(), 0, {}, context.backend(), options.registration};
  std::vector<PreparedCloud> clouds;
  std::vector<Pose> given;
  for (ProgressBar progress("Read", scans.size());
       const std::optional<io::Scan> scan = scans.next(); progress.advance()) {
    warn_of(*scan, scan->pose ? "it keeps its place between its neighbours" : "it gets no row",
            progress);
    if (!scan->pose) continue;
    clouds.push_back(scan->prepare(context, options.registration.cloud));
    given.push_back(*scan->pose);
    report.posed.push_back({scan->index, scan->name.string(), scan->time, anchor_of(scan->cloud),
                            scan->error.empty()});
    report.deskewed += scan->times.empty() ? 0 : 1;
  }
  if (given.empty()) throw FileError(request.scans.poses, "it has a pose for none of the scans");
  const auto start = std::chrono::steady_clock::now();
  {
    StageBars bars;
    report.refinement = refine(context, clouds, given, options, std::ref(bars));
  }
  report.time_ms =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  const std::vector<Pose>& poses = report.refinement.poses;
  Trajectory before{"before", {}};
  Trajectory after{"after", {}};
  std::string rows;
  const std::optional<io::ScanPoses>& form = io::SequenceAccess::state(scans).poses;
  for (std::size_t i = 0; form && i < poses.size(); ++i) {
    const PosedScan& scan = report.posed[i];
    rows += form->row_for(scan.frame, scan.time, poses[i]);
    if (clouds[i].size() == 0) continue;
    const Pose& from = before.poses.emplace_back(given[i] * scan.anchor);
    const Pose& to = after.poses.emplace_back(poses[i] * scan.anchor);
    report.largest_move =
        std::max(report.largest_move, (to.translation() - from.translation()).norm());
  }

  io::write_atomically(request.output, rows);
  if (!request.svg.empty())
    io::write_atomically(request.svg, trajectory_svg(request.folder, after, before));
  for (const std::size_t i : report.refinement.untied) {
    if (!report.posed[i].is_read) continue;
    warn(report.posed[i].file +
         ": tied to no other scan; it keeps its place between its neighbours");
  }
  for (const std::size_t i : report.refinement.breaks) {
    warn(report.posed[i].file +
         ": no tie joins the scans from here to those before; only the given poses place them");
  }
  const Refinement& outcome = report.refinement;
  if (!outcome.solved) warn("the poses could not be adjusted to the ties, and are still rough");
  request.json ? print_as_json(report) : print_text(report);
  const bool is_whole = outcome.solved && outcome.untied.empty() && outcome.breaks.empty();
  return is_whole && !scans.is_damaged() ? kExitSuccess : kExitNotConverged;
}

}  // namespace

Action declare_refine(CLI::App& app) {
  const auto request = std::make_shared<RefineRequest>(app);
  add_text(app, "DIR", "DIR|BAG", request->folder, "A folder of scans in natural order, or a bag");
  add_posed_scan_flags(app, request->scans);
  app.get_option("--poses")->required();
  add_text(app, "--output", "POSES", request->output,
           "Write the refined poses, in the form of --poses")
      ->required();
  add_number(app, "--max-drift", "SHARE", request->refine.max_drift, detail::kShare,
             "The uncertainty of the given steps, as a share of their length");
  add_text(app, "--svg", "FILE", request->svg, "Draw the trajectory before and after");
  app.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return run_refine(*request); };
}

}  // namespace voxreg::cli
