#include "cli/input_flags.hpp"

#include <voxreg/detail/quantile.hpp>

#include "cli/files.hpp"
#include "cli/messages.hpp"
#include "cli/progress_bar.hpp"
#include "io/bin_reader.hpp"
#include "io/sequence/sequence_state.hpp"

namespace voxreg::cli {

void add_cloud_flags(CLI::App& app, io::SequenceOptions& options) {
  app.add_option_function<std::string>(
         "--bin-layout",
         [&options](const std::string& text) { options.bin_layout = io::parse_bin_layout(text); },
         "The values of a point in a .bin file, as in 3xfloat32 or 4xfloat64")
      ->type_name("NxTYPE");
  add_text(app, "--columns", "NAMES", options.columns,
           "The columns of a cloud in text, as in id,y,x,z; _ skips one");
}

void add_sequence_flags(CLI::App& app, io::SequenceOptions& options, const char* stamp_help) {
  using io::StampPlace;
  using io::TimeUnit;
  add_cloud_flags(app, options);
  app.add_option("--topic", options.topics, "A bag's topics of clouds; several are merged")
      ->type_name("TOPICS")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_path(app, "--times", options.times,
           "Each scan's time in seconds; by default a times.txt beside the folder");
  app.add_option_function<double>(
         "--period", [&options](double seconds) { options.period = seconds; },
         "Seconds between scans, in place of any other times; without any, 0.1")
      ->type_name("S")
      ->transform(number_in(detail::kLength));
  app.add_flag_callback(
      "--no-deskew", [&options] { options.deskew = false; }, "Ignore per-point times");
  add_choice<TimeUnit>(app, "--time-unit", options.time_unit,
                       {{"auto", TimeUnit::Auto},
                        {"s", TimeUnit::Seconds},
                        {"ms", TimeUnit::Milli},
                        {"us", TimeUnit::Micro},
                        {"ns", TimeUnit::Nano},
                        {"period", TimeUnit::Period}},
                       "Of the per-point times");
  add_choice<StampPlace>(app, "--stamp", options.stamp,
                         {{"auto", StampPlace::Auto},
                          {"start", StampPlace::Start},
                          {"middle", StampPlace::Middle},
                          {"end", StampPlace::End}},
                         stamp_help);
}

void add_posed_scan_flags(CLI::App& app, io::SequenceOptions& options) {
  add_path(app, "--poses", options.poses, "The scans' poses, as KITTI or TUM rows");
  add_path(app, "--calib", options.calib, "KITTI's calib.txt, if the poses are the camera's");
  add_sequence_flags(app, options,
                     "The moment of its sweep that a scan's time and pose are at; auto takes a "
                     "pose without a time to be at the middle");
  options.imu_topic = options.prior_topic = "none";
}

io::CloudFile read_cloud(const std::filesystem::path& path, const io::SequenceOptions& options) {
  return io::read_cloud(path, options.bin_layout, options.columns);
}

void write_cloud(const std::filesystem::path& path, const io::CloudFile& cloud) {
  for (const std::string& note : io::write_cloud(path, cloud)) warn(note);
}

io::Sequence open_sequence(const std::filesystem::path& path, const io::SequenceOptions& options,
                           const std::vector<std::filesystem::path>& outputs,
                           std::vector<std::filesystem::path> inputs) {
  io::Sequence sequence(path, options);
  const std::vector<std::filesystem::path>& files =
      io::SequenceAccess::state(sequence).recording.files;
  inputs.insert(inputs.end(), files.begin(), files.end());
  check_distinct(outputs, std::move(inputs));
  for (const std::string& warning : sequence.warnings()) warn(warning);
  return sequence;
}

void warn_of(const io::Scan& scan, const char* outcome, ProgressBar& progress) {
  for (const std::string& warning : scan.warnings) progress.warn(warning);
  if (!scan.error.empty()) progress.warn(scan.error + "; " + outcome);
}

std::pair<Eigen::Vector3d, double> place_of(const io::CloudFile& cloud) {
  constexpr double kFarInRadii = 3;
  std::vector<Eigen::Vector3d> points;
  for (std::size_t i = 0; i < cloud.size(); i += cloud.size() / 500 | 1U) {
    const Eigen::Vector3d point = cloud.point(i).head<3>();
    if (point.allFinite()) points.push_back(point);
  }
  if (points.empty()) return {Eigen::Vector3d::Zero(), 1};
  const auto [centre, radius] = detail::extent_of(points);
  return {centre.norm() > kFarInRadii * radius ? centre : Eigen::Vector3d::Zero(), radius};
}

}  // namespace voxreg::cli
