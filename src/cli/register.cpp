#include <chrono>
#include <cstdio>
#include <memory>
#include <random>

#include <voxreg/detail/poses.hpp>
#include <voxreg/detail/quantile.hpp>
#include <voxreg/io.hpp>
#include <voxreg/survey.hpp>

#include "cli/files.hpp"
#include "cli/input_flags.hpp"
#include "cli/json.hpp"
#include "cli/messages.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/subcommands.hpp"
#include "io/atomic_file.hpp"
#include "io/cloud_format.hpp"
#include "io/results/page.hpp"
#include "io/results/survey_report.hpp"
#include "io/sequence/sequence_state.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

struct RegisterRequest {
  explicit RegisterRequest(CLI::App& app) : registration(app, Job::Register) {
    scans.any_names = true;
    scans.deskew = false;
    scans.period = 1;  // Stations have no clock.
    scans.imu_topic = scans.prior_topic = "none";
  }

  RegistrationFlags registration;
  std::string input;
  std::string output;
  std::string cloud = "map.pcd";
  fs::path guesses;
  io::SequenceOptions scans;
  bool upright = false;
  bool json = false;
};

Json json_of(const std::vector<Tie>& ties) {
  Json list = Json::array();
  for (const Tie& tie : ties) {
    list.push_back({{"target", tie.target},
                    {"source", tie.source},
                    {"rms_mm", 1000 * tie.rms},
                    {"overlap", tie.overlap},
                    {"support", tie.support},
                    {"misclosure_mm", 1000 * tie.misclosure},
                    {"T_target_source", rows_of(tie.T_target_source.matrix())}});
  }
  return list;
}

/// More points than these add little to a pose. Chance picks them, which keeps their density's
/// pattern.
PreparedCloud prepare_some(Context& context, PointView points, const CloudOptions& options) {
  constexpr std::size_t kMostPoints = 2'000'000;
  std::vector<std::int32_t> chosen;
  if (points.count > kMostPoints) {
    std::minstd_rand random;
    for (std::size_t i = 0; i < points.count; ++i) {
      if (random() < std::minstd_rand::max() * kMostPoints / points.count)
        chosen.push_back(static_cast<std::int32_t>(i));
    }
    points.indices = chosen.data();
    points.index_count = chosen.size();
  }
  return context.prepare(points, options);
}

class Registration {
 public:
  explicit Registration(const RegisterRequest& request)
      : request_(request),
        folder_(request.output),
        context_(request.registration.context_options()) {}

  int run() {
    io::check_cloud_output(folder_ / request_.cloud);
    check_replaceable(folder_, "report.json", {"poses.txt", request_.cloud, "report.html"});
    place();
    for (const std::size_t i : survey_.unplaced) {
      if (!causes_[i].empty()) note(scans_[i].name + ": not placed: " + causes_[i]);
    }
    if (survey_.unplaced.size() == scans_.size())
      throw FileError(request_.input, "none of its scans has points enough to be placed");
    io::write_poses(folder_ / "poses.txt", survey_.poses);
    const io::CloudFile cloud = merged();
    for (const std::string& lack : io::write_cloud(folder_ / request_.cloud, cloud)) note(lack);
    const Json json = report(cloud.size());
    io::write_atomically(folder_ / "report.json", text_of(json) + "\n");
    for (io::SurveyedScan& scan : scans_) scan.name = printable(scan.name);
    io::write_atomically(
        folder_ / "report.html",
        io::survey_report(printable(request_.input), survey_, scans_, cloud, notes_));
    request_.json ? print_json(json) : print_text(cloud.size());
    return survey_.unplaced.empty() && !is_damaged_ ? kExitSuccess : kExitNotConverged;
  }

 private:
  void note(const std::string& text) {
    warn(text);
    notes_.push_back(printable(text));
  }

  /// Says which scans went far from the poses that they came with, if those were not the identity.
  void note_moves(const std::vector<std::optional<Pose>>& guesses,
                  const std::vector<double>& radii) {
    for (std::size_t i = 0; i < scans_.size(); ++i) {
      const Pose guess = guesses[i].value_or(Pose::Identity());
      const Eigen::Translation3d place(scans_[i].place);
      const double moved =
          detail::pose_distance(guess * place, survey_.poses[i] * place).at(radii[i]);
      if (!guess.isApprox(Pose::Identity()) && moved > radii[i])
        note(scans_[i].name + ": it is placed " + io::fixed(moved, 2) + " m from its guess");
    }
  }

  void place() {
    constexpr std::size_t kFewestPoints = 100;
    io::Sequence sequence = open_sequence(request_.input, request_.scans,
                                          {folder_ / request_.cloud, folder_ / "poses.txt",
                                           folder_ / "report.json", folder_ / "report.html"},
                                          {request_.guesses});
    for (const std::string& warning : sequence.warnings()) notes_.push_back(printable(warning));
    std::optional<io::ScanPoses> given;
    if (!request_.guesses.empty())
      given.emplace(request_.guesses, "", io::SequenceAccess::state(sequence).recording);
    if (given && !given->damage().empty()) note(request_.guesses.string() + ": " + given->damage());
    Options options = request_.registration.options();
    options.search.upright = request_.upright;
    options.cloud.downsample = kAuto;  // That flag is for the merged cloud.

    std::vector<PreparedCloud> clouds;
    std::vector<std::optional<Pose>> guesses;
    std::vector<double> radii;
    for (ProgressBar progress("Read", sequence.size());
         std::optional<io::Scan> scan = sequence.next(); progress.advance()) {
      warn_of(*scan, "it is left out", progress);
      if (!scan->error.empty()) notes_.push_back(printable(scan->error));
      const io::CloudFile surface = io::surface_of(std::move(scan->cloud));
      clouds.push_back(prepare_some(context_, surface.view(), options.cloud));
      const std::optional<Pose> row =
          given ? given->pose_of(scan->index, scan->time) : std::nullopt;
      guesses.push_back(row ? row : scan->pose);
      const auto [place, radius] = place_of(surface);
      scans_.push_back({scan->name.string(), place});
      causes_.emplace_back(
          !scan->error.empty() ? ""
          : clouds.back().size() < kFewestPoints
              ? "it has too few points"
              : "it fits the others nowhere, in several places, or with a direction left free. If "
                "the scene has changed or repeats itself, give guesses with --poses");
      radii.push_back(radius);
    }
    is_damaged_ = sequence.is_damaged() || (given && !given->damage().empty());
    const auto start = std::chrono::steady_clock::now();
    StageBars bars;
    survey_ = register_scans(context_, clouds, guesses, options, std::ref(bars));
    time_ms_ =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    note_moves(guesses, radii);
  }

  /// It reads the scans again, so that only a few are ever whole in memory.
  io::CloudFile merged() {
    CloudOptions options = request_.registration.options().cloud;
    if (options.downsample == kAuto) options.downsample = survey_.resolution / 4;
    io::MergedCloud cloud(options, request_.registration.context_options().threads);
    io::Sequence sequence(request_.input, request_.scans);
    if (sequence.size() != scans_.size())
      throw FileError(request_.input, "its scans changed meanwhile");
    ProgressBar progress("Merge", sequence.size());
    for (io::Scan& scan : sequence) {
      progress.advance();
      if (std::isinf(survey_.sigmas[scan.index])) continue;
      if (!scan.error.empty()) throw Error(scan.error);
      scan.pose = survey_.poses[scan.index];
      cloud.add(std::move(scan));
    }
    return cloud.finish();
  }

  [[nodiscard]] Json report(std::size_t points) const {
    Json scans = Json::array();
    for (std::size_t i = 0; i < scans_.size(); ++i) {
      scans.push_back({{"file", scans_[i].name},
                       {"placed", std::isfinite(survey_.sigmas[i])},
                       {"sigma_mm", 1000 * survey_.sigmas[i]},
                       {"T_map_scan", rows_of(survey_.poses[i].matrix())}});
    }
    return {{"scans", scans},
            {"unplaced", survey_.unplaced},
            {"ties", json_of(survey_.ties)},
            {"dropped", json_of(survey_.dropped)},
            {"points", points},
            {"resolution", survey_.resolution},
            {"searches", survey_.searches},
            {"backend", to_string(context_.backend())},
            {"time_ms", time_ms_}};
  }

  void print_text(std::size_t points) const {
    std::printf("scans    %zu of %zu placed, after %zu searches\n",
                scans_.size() - survey_.unplaced.size(), scans_.size(), survey_.searches);
    std::vector<double> rms;
    double misclosure = 0;
    for (const Tie& tie : survey_.ties) {
      rms.push_back(tie.rms);
      misclosure = std::max(misclosure, tie.misclosure);
    }
    std::printf(
        "ties     %zu with voxels of %g m; median RMS %.2f mm, largest misclosure %.2f mm\n",
        survey_.ties.size(), survey_.resolution, rms.empty() ? 0 : 1000 * detail::median(rms),
        1000 * misclosure);
    double sigma = 0;
    for (const double own : survey_.sigmas) sigma = std::isinf(own) ? sigma : std::max(sigma, own);
    std::printf("sigma    up to %.2f mm against the first scan\n", 1000 * sigma);
    std::printf("cloud    %zu points\n", points);
    std::printf("time     %.2f s on %s, without the files\n", time_ms_ / 1000,
                to_string(context_.backend()));
  }

  const RegisterRequest& request_;
  fs::path folder_;
  Context context_;
  std::vector<io::SurveyedScan> scans_;
  std::vector<std::string> causes_;  ///< What to say if a scan is not placed.
  std::vector<std::string> notes_;
  bool is_damaged_ = false;
  Survey survey_;
  double time_ms_ = 0;
};

}  // namespace

Action declare_register(CLI::App& app) {
  const auto request = std::make_shared<RegisterRequest>(app);
  add_text(app, "SCANS", "DIR|E57", request->input,
           "A folder of scans in any order, or an E57 file of stations");
  add_text(app, "--output", "DIR", request->output,
           "The folder for the poses, the merged cloud and the report")
      ->required();
  add_text(app, "--cloud", "NAME", request->cloud,
           "The merged cloud's name in that folder, in any format")
      ->capture_default_str();
  add_path(app, "--poses", request->guesses, "Rough poses, as guesses");
  add_cloud_flags(app, request->scans);
  app.add_flag("--upright", request->upright,
               "All scans have z up, to within about 10 degrees, which is faster");
  app.add_flag("--json", request->json, "Print the report as one JSON object");
  return [request] {
    const OutputFolder folder(request->output, request->input);
    return Registration(*request).run();
  };
}

}  // namespace voxreg::cli
