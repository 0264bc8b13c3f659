// The public call: it checks the arguments, runs the steps, and converts the result.

#include <string>

#include <voxreg/detail/poses.hpp>
#include <voxreg/detail/sizes.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/refine.hpp>

#include "slam/refine/loops.hpp"
#include "slam/refine/optimize.hpp"
#include "slam/refine/tying.hpp"

namespace voxreg {

namespace {

using slam::Network;

std::vector<Pose> validated(std::vector<Pose> poses) {
  for (std::size_t i = 0; i < poses.size(); ++i)
    poses[i] = detail::validated_pose(poses[i], "the pose of scan " + std::to_string(i));
  return poses;
}

/// For each scan, how far the sensor has come by the last keyframe of that scan's piece.
std::vector<double> distances_travelled(const Network& network) {
  const std::vector<std::size_t> pieces = network.pieces();
  std::vector<double> travelled(pieces.size(), 0.0);
  std::vector<std::size_t> last = pieces;
  for (std::size_t scan = 0; scan < pieces.size(); ++scan) {
    std::size_t& before = last[pieces[scan]];
    travelled[scan] = travelled[before];
    if (network.maps[scan].size() == 0) continue;
    travelled[scan] += network.distance(before, scan);
    before = scan;
  }
  return travelled;
}

void write_result(const Network& network, Refinement& result) {
  const std::vector<Pose> poses = network.cloud_poses();
  std::copy(poses.begin() + 1, poses.end(), result.poses.begin() + 1);
  const std::vector<double> travelled = distances_travelled(network);
  result.ties = network.ties();
  for (Tie& tie : result.ties) {
    const double detour =
        travelled[tie.source] - travelled[tie.target] - network.distance(tie.target, tie.source);
    tie.loop = detour > 2 * network.reach();
  }
}

}  // namespace

Refinement refine(Context& context, const std::vector<PreparedCloud>& scans,
                  const std::vector<Pose>& poses, const RefineOptions& options,
                  const RefineProgress& progress) {
  if (scans.size() != poses.size()) {
    throw InvalidArgument("there are " + std::to_string(scans.size()) + " scans, but " +
                          std::to_string(poses.size()) + " poses");
  }
  slam::check_network_options(context, options.registration);
  if (!(options.max_drift >= 0 && options.max_drift <= 1))
    throw InvalidArgument("max_drift must be from 0 to 1");
  RefineOptions chosen = options;
  double& resolution = chosen.registration.map.resolution;
  if (resolution == kAuto) resolution = slam::usual_resolutions(context, scans).to_find;
  chosen.registration = detail::sized(chosen.registration);
  Network network(context, scans, validated(poses), chosen, progress);
  link(network, neighbors(network), slam::Guess::Rough, "Neighbours");
  relink_doubtful(network);
  Refinement result{poses, {}, {}, {}};
  result.solved = spread_errors(network);
  link_overlaps(network);
  result.solved =
      result.solved && spread_errors(network) && close_loops(network) && match_jointly(network);
  if (result.solved) keep_sound_steps(network);

  if (!network.links.empty()) write_result(network, result);
  std::vector<bool> tied(scans.size(), false);
  for (const Tie& tie : result.ties) tied[tie.target] = tied[tie.source] = true;
  const std::vector<std::size_t> pieces = network.pieces();
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (!tied[i]) result.untied.push_back(i);
    if (tied[i] && pieces[i] == i && i > result.untied.size()) result.breaks.push_back(i);
  }
  return result;
}

}  // namespace voxreg
