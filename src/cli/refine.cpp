#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>

#include <voxreg/refine.hpp>

#include "cli/json.hpp"
#include "cli/messages.hpp"
#include "cli/posed_scans.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/subcommands.hpp"
#include "cli/trajectory_svg.hpp"
#include "io/atomic_file.hpp"

namespace voxreg::cli {
namespace {

struct RefineRequest {
  explicit RefineRequest(CLI::App& app) : registration(app, Job::Refine, refine.registration) {}

  RefineOptions refine;
  RegistrationFlags registration;
  std::string folder;
  std::string output;
  std::string svg;
  PosedScanFlags scans;
  bool json = false;
};

struct RefineReport {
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

Json json_of(const std::vector<Tie>& ties, bool only_loops) {
  Json list = Json::array();
  for (const Tie& tie : ties) {
    if (only_loops && !tie.loop) continue;
    list.push_back({{"target", tie.target},
                    {"source", tie.source},
                    {"support", tie.support},
                    {"T_target_source", rows_of(tie.T_target_source.matrix())}});
  }
  return list;
}

Json json_of(const PosedScans& scans, const std::vector<std::size_t>& numbers) {
  Json list = Json::array();
  for (const std::size_t i : numbers)
    list.push_back({{"frame", i}, {"file", scans.files()[i].string()}});
  return list;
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

void print_as_json(const PosedScans& scans, const RefineReport& report) {
  print_json({{"scans", scans.files().size()},
              {"deskewed", scans.deskewed()},
              {"backend", to_string(report.backend)},
              {"method", to_string(report.options.method)},
              {"resolution", report.options.map.resolution},
              {"time_ms", report.time_ms},
              {"largest_move_m", report.largest_move},
              {"untied", json_of(scans, report.refinement.untied)},
              {"breaks", json_of(scans, report.refinement.breaks)},
              {"loops", json_of(report.refinement.ties, true)},
              {"ties", json_of(report.refinement.ties, false)}});
}

void print_text(const PosedScans& scans, const RefineReport& report) {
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

int run_refine(const RefineRequest& request) {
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
  RefineReport report{{}, context.backend(), options.registration};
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

  scans.write(request.output, poses);
  if (!request.svg.empty())
    io::write_atomically(request.svg, trajectory_svg(request.folder, after, before));
  for (const std::size_t i : report.refinement.untied) {
    const std::string cause =
        errors[i].empty() ? scans.files()[i].string() + ": tied to no other scan" : errors[i];
    warn(cause + "; it keeps its place between its neighbours");
  }
  for (const std::size_t i : report.refinement.breaks) {
    warn(scans.files()[i].string() +
         ": no tie joins the scans from here to those before; only the given poses place them");
  }
  request.json ? print_as_json(scans, report) : print_text(scans, report);
  return kExitSuccess;
}

}  // namespace

Action declare_refine(CLI::App& app) {
  const auto request = std::make_shared<RefineRequest>(app);
  add_text(app, "DIR", "DIR|BAG", request->folder, "A folder of scans in natural order, or a bag");
  request->scans.declare(app);
  app.get_option("--poses")->required();
  add_text(app, "--output", "POSES", request->output,
           "Write the refined poses, in the form of --poses")
      ->required();
  add_number(app, "--max-drift", "SHARE", request->refine.max_drift, detail::kShare,
             "A loop may move a scan by this share of the way round the loop");
  add_text(app, "--svg", "FILE", request->svg, "Draw the trajectory before and after");
  app.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return run_refine(*request); };
}

}  // namespace voxreg::cli
