// A grid of starts is aligned with a few of the source's points. The best of those are aligned
// again with more points, and the best of those with all.

#include "pipeline/registration/search.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <voxreg/errors.hpp>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/align.hpp"
#include "pipeline/registration/coarse_problem.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

using core::PivotPose;
using core::SolverState;

struct Level {
  std::uint32_t points;
  int iterations;
  std::size_t survivors;
  bool by_support;  ///< Otherwise by the fit ratio, which the solver has already summed.
};
constexpr Level kLevels[] = {{500, 20, 16, false}, {2500, 24, 5, true}};

constexpr double kPi = 3.14159265358979323846;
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

std::vector<PivotPose> grid_of_starts(const Formulation& given, const Pose& guess) {
  const Options& options = *given.pairing.options;
  const Locks& locks = options.solver.locks;
  const double reach = options.search.translation;
  const double turn = locks.yaw ? 0.0 : std::min(options.search.yaw, kPi);
  const double steps = std::ceil(reach / (traits_of(given.problem.factor.method).start_spacing *
                                          given.problem.voxels.resolution) -
                                 0.25);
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

/// Aligns from each start with some of the points, and returns the best distinct poses.
std::vector<PivotPose> survivors(CallScope& call, const Formulation& given,
                                 const std::vector<PivotPose>& starts, const Level& level) {
  Formulation rough = given;
  use_about(level.points, rough);
  rough.settings.damped = false;
  rough.settings.max_iterations = level.iterations;
  rough.settings.translation_tolerance = 0.01 * rough.problem.voxels.resolution;
  rough.settings.rotation_tolerance = 2e-3;
  rough.reduction = Reduction::Fused;
  std::vector<Solution> runs;
  runs.reserve(starts.size());
  for (const PivotPose& start : starts)
    runs.push_back({&rough, about_origin(start, given.centre), SolverState::start(start, 0.0)});
  runs = solve(call, std::move(runs));

  std::vector<PivotPose> poses;
  std::vector<Placement> ends;
  std::vector<double> merits;
  for (const Solution& run : runs) {
    merits.push_back(run.state.totals.values[core::Totals::kFitting]);
    poses.push_back(run.state.pose);
    ends.push_back({&given, run.state.pose,
                    merits.back() * rough.problem.stride / given.pairing.source->size()});
  }
  if (level.by_support) {
    const std::vector<Support> supports = support_of(call, ends);
    for (std::size_t i = 0; i < merits.size(); ++i) merits[i] = supports[i].of_overlap;
  }
  return best_distinct(given, poses, merits, given.problem.voxels.resolution, level.survivors);
}

bool is_inside(const Pose& pose, const Pose& guess, const Formulation& given,
               const SearchOptions& region) {
  const Eigen::Vector3d center = rotation_center(given);
  const Eigen::Matrix3d turn = pose.linear() * guess.linear().transpose();
  return (pose * center - guess * center).head<2>().norm() <=
             region.translation + given.problem.voxels.resolution &&
         std::abs(std::atan2(turn(1, 0), turn(0, 0))) <= region.yaw + kYawSlack;
}

bool are_distinct(const Result& a, const Result& b, const Formulation& given) {
  return detail::are_distinct(given, about_pivot(a.T_target_source, given.centre),
                              about_pivot(b.T_target_source, given.centre));
}

/// The best-supported finalist, unless it has not converged and another at the same place has.
Result best_of(const std::vector<Result>& finalists, const Formulation& given) {
  const Result& best =
      *std::max_element(finalists.begin(), finalists.end(),
                        [](const Result& a, const Result& b) { return a.support < b.support; });
  const auto twin = std::find_if(finalists.begin(), finalists.end(), [&](const Result& other) {
    return other.converged() && !are_distinct(other, best, given);
  });
  return best.converged() || twin == finalists.end() ? best : *twin;
}

Status verdict(const Result& best, const std::vector<Result>& finalists, const Formulation& given,
               const Pose& guess) {
  const SearchOptions& options = given.pairing.options->search;
  if (!best.converged()) return best.status;
  if (!is_inside(best.T_target_source, guess, given, options)) return Status::OutsideSearch;
  const auto is_rival = [&](const Result& other) {
    return other.support >= (1 - options.rival_margin) * best.support &&
           is_inside(other.T_target_source, guess, given, options) &&
           are_distinct(other, best, given);
  };
  return std::any_of(finalists.begin(), finalists.end(), is_rival) ? Status::Ambiguous
                                                                   : Status::Converged;
}

}  // namespace

Result search(CallScope& call, const Formulation& given, const Pose& guess) {
  if (given.refusal) return align(call, given, guess);
  std::vector<PivotPose> poses = grid_of_starts(given, guess);
  for (const Level& level : kLevels) poses = survivors(call, given, poses, level);
  std::vector<Pose> starts;
  starts.reserve(poses.size());
  for (const PivotPose& pose : poses) starts.push_back(about_origin(pose, given.centre));

  // Most finalists are wrong by design, so only the best gets a retry.
  Options no_retry = *given.pairing.options;
  no_retry.solver.retry = false;
  Formulation once = given;
  once.pairing.options = &no_retry;
  const std::vector<Result> finalists = align_each(call, start_at_each(once, starts));
  Result best = best_of(finalists, given);
  if (!best.converged()) best = align(call, given, best.T_target_source);
  best.status = verdict(best, finalists, given, guess);
  if (best.status == Status::NoOverlap || best.status == Status::SparseVoxels)
    best.T_target_source = guess;
  return best;
}

}  // namespace voxreg::detail
