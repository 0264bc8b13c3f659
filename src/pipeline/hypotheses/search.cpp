// Proposes a grid of poses around a rough guess.

#include "pipeline/hypotheses/search.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <voxreg/errors.hpp>

#include "pipeline/conversions.hpp"
#include "pipeline/hypotheses/align.hpp"
#include "pipeline/hypotheses/finish.hpp"
#include "pipeline/hypotheses/funnel.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::detail {

namespace {

using core::PivotPose;

constexpr double kPi = 3.14159265358979323846;
constexpr double kVoxelsApart = 3;
constexpr double kYawSpacing = 20 * kPi / 180;
/// The region's edge is soft by a voxel and by this angle, for a pose that lies right on it.
constexpr double kYawSlack = 2 * kPi / 180;

/// The point of the source that the region is measured at and turns about: its origin, which is
/// the sensor, unless that lies far outside it.
Eigen::Vector3d rotation_center(const Formulation& given) {
  const Eigen::Vector3d centre = to_eigen(given.centre);
  return centre.norm() > 2 * given.settings.radius ? centre : Eigen::Vector3d::Zero();
}

void check_starts(double starts) {
  constexpr int kMostStarts = 100'000;
  if (starts <= kMostStarts) return;
  std::ostringstream message;
  message.precision(12);
  message << "the search region needs " << starts << " starting poses, and the limit is "
          << kMostStarts << ". Search a smaller region, or register with no guess";
  throw InvalidArgument(message.str());
}

/// The level on which a start's neighbouring cells reach as far as the spacing of yaws moves a
/// point.
int level_of_starts(const Formulation& given) {
  const double voxels = given.settings.radius * kYawSpacing / 2 / given.problem.voxels.resolution;
  return static_cast<int>(std::clamp(std::ceil(std::log2(voxels / 2)), 0.0, 3.0));
}

std::vector<PivotPose> grid_of_starts(const Formulation& given, const Pose& guess) {
  const Options& options = *given.pairing.options;
  const Locks& locks = options.solver.locks;
  const double reach = options.search.translation;
  const double turn = locks.yaw ? 0.0 : std::min(options.search.yaw, kPi);
  const double voxels_apart = std::max(kVoxelsApart, std::ldexp(0.75, level_of_starts(given)));
  const double steps = std::ceil(reach / (voxels_apart * given.problem.voxels.resolution) - 0.25);
  const double turns = std::ceil(turn / kYawSpacing - 0.5);
  check_starts((locks.x ? 1 : 2 * steps + 1) * (locks.y ? 1 : 2 * steps + 1) * (2 * turns + 1));
  const double spacing = reach / (steps + 0.25);
  const int along_x = locks.x ? 0 : static_cast<int>(steps);
  const int along_y = locks.y ? 0 : static_cast<int>(steps);
  // Turning about another point would move the one that the locks hold.
  const Eigen::Vector3d center = locks.x || locks.y
                                     ? to_eigen(given.centre + given.constraints.to_anchor)
                                     : rotation_center(given);

  std::vector<PivotPose> starts;
  for (int yaw = -static_cast<int>(turns); yaw <= turns; ++yaw) {
    Pose start = guess;
    start.linear() =
        Eigen::AngleAxisd(yaw * turn / (turns + 0.5), Eigen::Vector3d::UnitZ()) * guess.linear();
    for (int x = -along_x; x <= along_x; ++x) {
      for (int y = -along_y; y <= along_y; ++y) {
        if (std::hypot(x, y) > steps + 0.75) continue;
        start.translation() =
            guess * center - start.linear() * center + Eigen::Vector3d(x, y, 0) * spacing;
        starts.push_back(about_pivot(start, given.centre));
      }
    }
  }
  return starts;
}

bool is_inside(const Pose& pose, const Pose& guess, const Formulation& given,
               const SearchOptions& region) {
  const Eigen::Vector3d center = rotation_center(given);
  const Eigen::Matrix3d turn = pose.linear() * guess.linear().transpose();
  return (pose * center - guess * center).head<2>().norm() <=
             region.translation + given.problem.voxels.resolution &&
         std::abs(std::atan2(turn(1, 0), turn(0, 0))) <= region.yaw + kYawSlack;
}

}  // namespace

Result search(CallScope& call, const Formulation& given, const Pose& guess) {
  if (given.refusal) return assess_pose(call, given, guess);
  const Options& options = *given.pairing.options;
  Contest contest{guess, {{about_pivot(guess, given.centre), 0}}};
  for (const PivotPose& start : grid_of_starts(given, guess))
    contest.hypotheses.push_back({start, level_of_starts(given)});
  std::vector<Evidence> found = std::move(Funnel(call, given).narrow({contest})[0]);
  rank(call, given, found);
  polish(call, given, {guess}, {&found.front()});
  settle(call, given, guess, found.front());
  for (Evidence& finalist : found)
    finalist.is_allowed = is_inside(finalist.result.T_target_source, guess, given, options.search);
  const auto tries = static_cast<double>(contest.hypotheses.size());
  return judged(call, found, {tries, true, Status::OutsideSearch}, options);
}

}  // namespace voxreg::detail
