#include <algorithm>
#include <cstdio>
#include <memory>

#include <voxreg/io.hpp>

#include "cli/drive.hpp"
#include "cli/files.hpp"
#include "cli/messages.hpp"
#include "cli/subcommands.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStore = "store";

/// Says which stretches nothing but a prediction places, and returns whether there are none.
bool check_joined(const std::vector<MappedScan>& scans, std::vector<std::string>& notes) {
  const auto is_joined = [](const MappedScan& scan) { return scan.joined; };
  const auto loose = std::find_if_not(scans.begin(), scans.end(), is_joined);
  if (loose == scans.end()) return true;
  const bool is_whole =
      scans[0].recording > 0 && std::none_of(scans.begin(), scans.end(), is_joined);
  warn(notes.emplace_back(
      is_whole
          ? "this recording was not found in the earlier map; it stays out of the maps, and its "
            "poses are in a frame of their own"
          : std::to_string(scans.size() - std::count_if(scans.begin(), scans.end(), is_joined)) +
                " scans from frame " + std::to_string(loose - scans.begin()) +
                " on were not joined to the first scan; only a prediction places them"));
  return false;
}

int run_slam(const DriveFlags& flags, const std::string& extend) {
  const fs::path folder = flags.output;
  const OutputFolder made(folder, flags.folder, kStore);
  check_replaceable(folder, fs::path(kStore) / "index",
                    {"poses.txt", "poses_1.txt", "poses_2.txt", "map.pcd", "moving.pcd",
                     "map.voxmap", "report.html"});
  // Earlier outputs stay as they are until the end, so a killed run has only this to show.
  const fs::path partial = folder / "poses.partial.txt";
  Drive drive(flags, partial, {},
              {folder / "poses.txt", folder / "map.pcd", folder / "moving.pcd",
               folder / "map.voxmap", folder / "report.html"});
  const OdometryOptions options = drive.options();
  Slam slam(folder / kStore, options, flags.registration.context_options(),
            extend.empty() ? fs::path() : fs::path(extend) / kStore);
  const std::size_t earlier = slam.trajectory().size();
  drive.follow(slam, options.registration.method, "Mapping", "none of its scans could be used");

  io::SaveOptions saving{flags.format == RowFormat::Tum, drive.frame_of_rows(),
                         printable(flags.folder), drive.notes()};
  const bool is_solved = slam.flush();
  if (!is_solved) warn(saving.notes.emplace_back("the poses could not be adjusted to the loops"));
  std::vector<MappedScan> scans = slam.trajectory();
  scans.erase(scans.begin(), scans.begin() + static_cast<std::ptrdiff_t>(earlier));
  const bool is_joined = check_joined(scans, saving.notes);
  for (std::string& note : saving.notes) note = printable(note);
  io::save(slam, folder, saving);
  fs::remove(partial);

  const int code = drive.finish(MapReport{scans, slam.loops(), slam.submaps()});
  return is_solved && is_joined ? code : kExitNotConverged;
}

}  // namespace

Action declare_slam(CLI::App& app) {
  const auto flags = std::make_shared<DriveFlags>(app);
  const auto extend = std::make_shared<std::string>();
  app.get_option("--output")
      ->type_name("DIR")
      ->description("The folder for the poses, the maps and the report");
  flags->add_level(app);
  add_text(app, "--extend", "DIR", *extend,
           "The output of an earlier run, whose map these scans join");
  return [flags, extend] { return run_slam(*flags, *extend); };
}

}  // namespace voxreg::cli
