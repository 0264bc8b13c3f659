#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <numeric>
#include <utility>

#include <voxreg/errors.hpp>
#include <voxreg/odometry.hpp>

#include "cli/drive_report.hpp"
#include "cli/files.hpp"
#include "cli/interruption.hpp"
#include "cli/median.hpp"
#include "cli/progress_bar.hpp"
#include "cli/registration_flags.hpp"
#include "cli/scan_reader.hpp"
#include "cli/subcommands.hpp"
#include "cli/trajectory_svg.hpp"
#include "io/atomic_file.hpp"
#include "io/cloud_format.hpp"
#include "io/growing_file.hpp"
#include "io/pose_file.hpp"
#include "io/scan_folder.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { Kitti, Tum };

struct Request {
  explicit Request(Arguments given)
      : arguments(given), registration(given, Job::Odometry, odometry.registration) {}

  Arguments arguments;
  OdometryOptions odometry;
  RegistrationFlags registration;
  std::string folder;
  std::string output;
  Format format = Format::Kitti;
  std::string times;
  std::string map;
  std::string svg;
  std::string poses;
  std::string calib;
  bool json = false;
};

struct Sequence {
  std::vector<fs::path> scans;
  fs::path times_file;        ///< Empty if the times come from the period.
  std::vector<double> times;  ///< Each scan's timestamp in seconds.
  double period = 0.0;        ///< The typical interval between scans, in seconds.
};

fs::path find_times_file(const Request& request) {
  if (request.arguments.given("--period")) {
    if (!request.times.empty()) throw InvalidArgument("give --times or --period, not both");
    return {};
  }
  if (!request.times.empty()) return request.times;
  const fs::path beside = (fs::path(request.folder) / "../times.txt").lexically_normal();
  std::error_code ignored;
  return fs::is_regular_file(beside, ignored) ? beside : fs::path();
}

Sequence find_sequence(const Request& request) {
  Sequence sequence{
      io::list_scans(request.folder), find_times_file(request), {}, request.odometry.period};
  io::require_format(sequence.scans.front());
  std::vector<double>& times = sequence.times;
  if (sequence.times_file.empty()) {
    // Dividing by the rate gives 0.3 where multiplying gives 0.30000000000000004.
    for (std::size_t i = 0; i < sequence.scans.size(); ++i) {
      times.push_back(static_cast<double>(i) / (1.0 / sequence.period));
    }
    return sequence;
  }
  times = io::read_scan_times(sequence.times_file, sequence.scans);
  if (times.size() > 1) {
    std::vector<double> gaps(times.size());
    std::adjacent_difference(times.begin(), times.end(), gaps.begin());
    sequence.period = median({gaps.begin() + 1, gaps.end()});
  }
  return sequence;
}

void check_outputs(const Request& request, const Sequence& sequence) {
  if (!request.map.empty()) check_map_output(request.map);
  if (!request.svg.empty()) io::check_writable(request.svg);
  std::vector<fs::path> inputs = sequence.scans;
  inputs.insert(inputs.end(), {sequence.times_file, request.poses, request.calib});
  check_distinct({request.output, request.map, request.svg}, std::move(inputs));
}

/// Registers the scans until they end or the user interrupts, and writes each pose at once.
void drive(Odometry& odometry, const Sequence& sequence, Format format, io::GrowingFile& output,
           DriveReport& report) {
  ScanReader reader(sequence.scans, sequence.period);
  ProgressBar progress("Odometry", sequence.scans.size());
  std::string rows;
  bool warned_of_stamps = false;
  for (std::size_t i = 0; i < sequence.scans.size() && !Interruption::requested(); ++i) {
    const std::string file = sequence.scans[i].string();
    const Scan scan = reader.next();
    const auto start = std::chrono::steady_clock::now();
    const Result result = odometry.add(scan.view(), sequence.times[i]);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const Pose& pose = result.T_target_source;
    report.poses.push_back(pose);
    report.frame_ms.push_back(time.count());

    if (!scan.times.empty()) {
      ++report.deskewed;
    } else if (!scan.cloud.stamps.empty() && !std::exchange(warned_of_stamps, true)) {
      progress.print("voxreg: " + file + ": not deskewed: its times do not fit the scans' period");
    }
    if (!result.converged()) {
      const bool read = scan.error.empty();
      report.bridged.push_back({i, file, read ? to_string(result.status) : "unreadable"});
      progress.print("voxreg: " + (read ? file + ": " + to_string(result.status) : scan.error) +
                     "; using the predicted pose");
    }
    rows += format == Format::Tum ? io::tum_row(sequence.times[i], pose) : io::kitti_row(pose);
    // Do not overwrite an existing trajectory until at least one pose is more than a prediction.
    if (report.bridged.size() < report.poses.size()) output.append(std::exchange(rows, {}));
    progress.advance();
  }
  output.close();
}

int run_odometry(const Request& request) {
  OdometryOptions options = request.odometry;
  options.registration = request.registration.options();
  if (!request.calib.empty() && request.poses.empty()) {
    throw InvalidArgument("--calib needs --poses");
  }
  const Sequence sequence = find_sequence(request);
  options.period = sequence.period;
  check_outputs(request, sequence);
  io::GrowingFile output(request.output);
  DriveReport report;
  if (!request.poses.empty()) {
    report.reference = io::read_scan_poses(request.poses, request.calib, sequence.scans);
  }
  if (!request.calib.empty()) report.T_camera_lidar = io::read_calibration(request.calib);

  Odometry odometry(options, request.registration.context_options());
  report.backend = odometry.context().backend();
  report.method = options.registration.method;
  report.scans = sequence.scans.size();
  Interruption::watch();
  drive(odometry, sequence, request.format, output, report);
  if (report.bridged.size() == report.poses.size()) {
    Interruption::pass_on();
    throw FileError(request.folder, "none of its scans could be used");
  }

  if (!report.reference.empty()) report.reference.resize(report.poses.size(), Pose::Identity());
  if (!request.map.empty()) odometry.context().save_map(odometry.map(), request.map);
  if (!request.svg.empty()) {
    io::write_atomically(request.svg,
                         trajectory_svg(request.folder, report.poses, report.reference));
  }
  (request.json ? print_drive_json : print_drive_text)(report);
  if (report.poses.size() < report.scans) {
    std::fflush(stdout);
    std::fprintf(stderr, "voxreg: interrupted; %s holds the poses so far\n",
                 request.output.c_str());
  }
  Interruption::pass_on();
  return report.bridged.empty() ? kExitSuccess : kExitNotConverged;
}

}  // namespace

Action declare_odometry(Arguments arguments) {
  const auto request = std::make_shared<Request>(arguments);
  arguments.add_path("DIR", "DIR", request->folder, "A folder of scans, taken in natural order");
  arguments.add_path("--output", "POSES", request->output,
                     "Write a row per scan: the sensor's pose in the first scan's frame");
  arguments.require("--output");
  arguments.add_choice<Format>("--format", request->format,
                               {{"kitti", Format::Kitti}, {"tum", Format::Tum}}, "Of the rows");
  arguments.add_path("--times", "FILE", request->times,
                     "Each scan's time in seconds; by default a times.txt beside DIR");
  arguments.add_number("--period", "S", request->odometry.period, Range::Positive,
                       "Seconds between scans, in place of a file of times");
  arguments.add_number("--max-speed", "M/S", request->odometry.max_speed, Range::NotNegative,
                       "Bounds the search for the first motion");
  arguments.add_number("--map-radius", "M", request->odometry.map_radius, Range::PositiveOrInfinite,
                       "Drop voxels farther from the sensor; inf keeps the whole drive");
  arguments.add_path("--map", "MAP", request->map, "Save the last map: .voxmap");
  arguments.add_path("--svg", "FILE", request->svg, "Draw the trajectory from above");
  arguments.add_path("--poses", "FILE", request->poses, "Ground truth as KITTI rows, for errors");
  arguments.add_path("--calib", "FILE", request->calib,
                     "KITTI's calib.txt, if the ground truth is the camera's");
  arguments.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return run_odometry(*request); };
}

}  // namespace voxreg::cli
