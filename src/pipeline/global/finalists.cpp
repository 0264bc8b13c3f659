#include "pipeline/global/finalists.hpp"

#include <algorithm>
#include <cmath>

#include <voxreg/detail/quantile.hpp>

#include "pipeline/conversions.hpp"
#include "pipeline/global/propose.hpp"
#include "pipeline/registration/coarse_problem.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

using core::PivotPose;
using core::Surfel;

constexpr double kMostCellsInRadius = 20;
constexpr int kCoarsestLevel = 7;
static_assert(kCoarsestLevel + 1 < DerivedFromMap::kLevels);

constexpr std::size_t kVoters = 256;
constexpr std::size_t kSample = 600;

// How many poses go on from each stage.
constexpr std::size_t kPeaks = 3000;
constexpr std::size_t kStarts = 96;
constexpr std::size_t kOnFinestLevel = 48;
constexpr std::size_t kMeasured = 16;
constexpr std::size_t kFinalists = 6;

int level_for(const std::vector<Surfel>& surfels) {
  std::vector<float> squares(surfels.size());
  std::transform(surfels.begin(), surfels.end(), squares.begin(),
                 [](const Surfel& surfel) { return dot(surfel.position, surfel.position); });
  const float radius = std::sqrt(quantile(std::move(squares), 0.1, std::greater<>()));
  const double level = std::ceil(std::log2(radius / kMostCellsInRadius));
  return static_cast<int>(std::clamp<double>(level, 1, kCoarsestLevel));
}

/// The surfels as points with flat covariances, about the pivot of `like`.
Cloud as_cloud(Engine& engine, const std::vector<Surfel>& surfels, const Cloud& like,
               float resolution) {
  std::vector<core::Point> points;
  std::vector<core::Sym3> covariances;
  for (const Surfel& surfel : surfels) {
    const core::Vec3f normal = surfel.axis.vector();
    points.push_back({like.pivot + surfel.position * resolution, 0});
    covariances.push_back(core::diagonal(1.0F) + outer(normal) * (-0.999F / dot(normal, normal)));
  }
  Cloud cloud = like.blank(engine, 0);
  cloud.points =
      std::make_shared<Buffer<core::Point>>(engine.from_host(points.data(), points.size()));
  cloud.given_covariances = std::make_shared<Buffer<core::Sym3>>(
      engine.from_host(covariances.data(), covariances.size()));
  return cloud;
}

std::vector<Solution> solve_from(CallScope& call, const Formulation& problem,
                                 const std::vector<PivotPose>& poses) {
  std::vector<Solution> runs;
  runs.reserve(poses.size());
  for (const PivotPose& pose : poses)
    runs.push_back(start_at(problem, about_origin(pose, problem.centre)));
  return solve(call, std::move(runs));
}

/// Solves from each pose on one level, and returns the `count` distinct ends where most points fit.
std::vector<PivotPose> best_on_level(CallScope& call, const Formulation& problem,
                                     const Cloud& sample, const CoarseLevel& level,
                                     const std::vector<PivotPose>& starts, std::size_t count) {
  const Formulation coarse = coarse_problem(call, problem, sample, level);
  std::vector<PivotPose> ends;
  std::vector<double> fitting;
  for (const Solution& run : solve_from(call, coarse, starts)) {
    ends.push_back(run.state.pose);
    fitting.push_back(run.state.totals.values[core::Totals::kFitting]);
  }
  const double apart = std::ldexp(problem.problem.voxels.resolution, std::max(level.level - 1, 0));
  return best_distinct(problem, ends, fitting, apart, count);
}

std::vector<PivotPose> best_supported(CallScope& call, const Formulation& problem,
                                      const std::vector<PivotPose>& poses) {
  std::vector<Placement> placements;
  placements.reserve(poses.size());
  for (const PivotPose& pose : poses) placements.push_back({&problem, pose, 0});
  std::vector<double> merits;
  for (const Support& support : support_of(call, placements)) merits.push_back(support.of_whole);
  return best_distinct(problem, poses, merits, problem.problem.voxels.resolution, kFinalists);
}

}  // namespace

GlobalSource global_source(CallScope& call, const Formulation& problem) {
  const double resolution = problem.pairing.map->options.resolution;
  GlobalSource source;
  source.thinned = thinned_source(call, problem);
  const Map voxels = build_map(call, source.thinned, Method::Vgicp, {resolution});
  if (voxels.size() > 0) source.surfels = surfels_of(call, voxels);
  std::vector<Surfel>& surfels = source.surfels.all;
  if (surfels.empty()) return source;
  const core::Vec3f pivot = voxels.grid.coordinates(problem.centre).as<float>();
  for (Surfel& surfel : surfels) surfel.position = surfel.position - pivot;
  source.level = level_for(surfels);
  source.times_in_target = static_cast<double>(surfels_of(call, *problem.pairing.map).all.size()) /
                           static_cast<double>(surfels.size());
  source.sample = as_cloud(call.engine(), balanced_sample(surfels, 0, kSample), source.thinned,
                           static_cast<float>(resolution));
  return source;
}

std::vector<Assessment> finalists(CallScope& call, const Formulation& problem,
                                  const GlobalSource& source, const Rotations& rotations,
                                  int level) {
  // A larger target has more places that collect many votes by chance.
  const auto more = static_cast<std::size_t>(std::clamp(source.times_in_target / 4, 1.0, 8.0));
  const Proposals peaks =
      propose(call, *problem.pairing.map, balanced_sample(source.surfels.all, level, kVoters),
              rotations, level, kPeaks * more);
  const double cell = std::ldexp(problem.problem.voxels.resolution, level);
  std::vector<PivotPose> poses =
      best_distinct(problem, peaks.poses, peaks.votes, 2 * cell, kStarts * more);

  for (int next = level; next >= 0; --next) {
    const CoarseLevel settings{next, next == level ? Neighbors::Direct7 : Neighbors::Direct1, 2,
                               next > 0 ? 300U : 600U, 8};
    const std::size_t count = next > 1 ? kStarts * more : next == 1 ? kOnFinestLevel : kMeasured;
    poses = best_on_level(call, problem, source.sample, settings, poses, count);
  }

  const Formulation fine =
      coarse_problem(call, problem, source.thinned, {0, Neighbors::Direct1, 0.5, 4000, 15});
  std::vector<Solution> runs = solve_from(call, fine, best_supported(call, problem, poses));
  for (Solution& run : runs) {
    run.problem = &problem;
    run.state.status = Status::Converged;  // Only the check decides about a rough pose.
  }
  return assess(call, evaluate(call, std::move(runs)));
}

}  // namespace voxreg::detail
