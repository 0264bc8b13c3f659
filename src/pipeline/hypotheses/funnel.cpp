#include "pipeline/hypotheses/funnel.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/cloud/filters.hpp"
#include "pipeline/conversions.hpp"
#include "pipeline/hypotheses/distinct_poses.hpp"
#include "pipeline/map/coarse_maps.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::detail {

/// One solve of VGICP from each pose.
struct Funnel::Pass {
  int level;
  Neighbors neighbors;
  double kernel_width;   ///< Of a Cauchy kernel, in the level's cells. 0 is no kernel.
  std::uint32_t points;  ///< About this many of the source's are used.
  int iterations;
};

namespace {

using core::Surfel;

/// A contest of more poses than this is thinned out by quick solves of a sample.
constexpr std::size_t kFinalists = 6;
constexpr std::size_t kSample = 600;
/// How many poses a quick solve keeps on level 0, on level 1, and above.
constexpr std::size_t kKept[] = {16, 48, 96};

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

Cloud thinned(CallScope& call, Cloud source, double voxel) {
  source.options = thinned_cloud_options();
  source.attribute_count = 0;
  return voxel_grid(call, source, {Eigen::Vector3d::Constant(voxel / 2), 1});
}

}  // namespace

Funnel::Funnel(CallScope& call, const Formulation& problem)
    : call_(call),
      problem_(problem),
      voxel_(reference_map(call, problem).options.resolution),
      thinned_(thinned(call, *problem.pairing.source, voxel_)) {}

const Surfels& Funnel::surfels() {
  if (surfels_) return *surfels_;
  const Map voxels = build_map(call_, thinned_, Method::Vgicp, map_options(voxel_));
  Surfels& made = surfels_.emplace(voxels.size() > 0 ? surfels_of(call_, voxels) : Surfels());
  const core::Vec3f pivot = voxels.grid.coordinates(problem_.centre).as<float>();
  for (Surfel& surfel : made.all) surfel.position = surfel.position - pivot;
  return made;
}

const Cloud& Funnel::sample() {
  if (sample_) return *sample_;
  return sample_.emplace(as_cloud(call_.engine(), balanced_sample(surfels().all, 0, kSample),
                                  thinned_, static_cast<float>(voxel_)));
}

Formulation Funnel::on_level(const Cloud& source, const Pass& pass) const {
  const Map& map = coarse_map_of(call_, reference_map(call_, problem_), pass.level);
  const double cell = map.options.resolution;
  const auto options = std::make_shared<Options>(sized(Options(), cell));
  SolverOptions& solver = options->solver;
  solver.neighbors = pass.neighbors;
  solver.kernel = pass.kernel_width > 0 ? Kernel::Cauchy : Kernel::None;
  solver.kernel_width = pass.kernel_width * cell;
  solver.reduction = Reduction::Fused;
  solver.max_iterations = pass.iterations;
  solver.translation_tolerance = (pass.level == 0 ? 0.002 : 0.01) * cell;
  Formulation coarse = formulate(call_, {&map, nullptr, &source, options.get()});
  coarse.own_options = options;
  coarse.constraints = problem_.constraints;
  coarse.constraints.has_prior = false;  // Its weight is relative to the caller's problem.
  use_about(pass.points, coarse);
  return coarse;
}

void Funnel::thin_out(const Contest& contest, int level, bool is_first, Poses& poses) {
  const Formulation quick = on_level(
      sample(),
      {level, is_first ? Neighbors::Direct7 : Neighbors::Direct1, 2, level > 0 ? 300U : 600U, 8});
  std::vector<Solution> runs;
  runs.reserve(poses.size());
  for (const core::PivotPose& pose : poses) runs.push_back(continue_at(quick, contest.guess, pose));
  std::vector<double> merits;
  for (const Solution& run : solve(call_, std::move(runs))) {
    poses[merits.size()] = run.state.pose;
    merits.push_back(run.state.totals.values[core::Totals::kFitting]);
  }
  poses = best_distinct(problem_, poses, merits, std::ldexp(voxel_, std::max(level - 1, 0)),
                        level > 1 ? kKept[2] * contest.breadth : kKept[level]);
  if (level > 0) return;

  std::vector<Placement> placements;
  for (const core::PivotPose& pose : poses) placements.push_back({&problem_, pose});
  const bool is_2d = support_problem(call_, problem_).is_2d;
  merits.clear();
  for (const core::CheckTotals& sums : check(call_, placements))
    merits.push_back(merit(support_from(sums, is_2d)));
  poses = best_distinct(problem_, poses, merits, voxel_, kFinalists);
}

/// Solves the contests that have few poses side by side, and drops the poses that end alike.
void Funnel::solve_all(const std::vector<Contest>& contests, int level,
                       std::vector<Poses>& alive) const {
  const auto is_few = [](const Poses& poses) {
    return !poses.empty() && poses.size() <= kFinalists;
  };
  if (std::none_of(alive.begin(), alive.end(), is_few)) return;
  const Formulation careful =
      on_level(thinned_, level > 0 ? Pass{level, Neighbors::Direct7, 0, 2000, 30}
                                   : Pass{0, Neighbors::Direct1, 0.5, 6000, 20});
  std::vector<Solution> runs;
  for (std::size_t i = 0; i < alive.size(); ++i) {
    for (std::size_t j = 0; is_few(alive[i]) && j < alive[i].size(); ++j)
      runs.push_back(continue_at(careful, contests[i].guess, alive[i][j]));
  }
  runs = solve(call_, std::move(runs));
  auto next = runs.begin();
  for (Poses& poses : alive) {
    if (!is_few(poses)) continue;
    for (core::PivotPose& pose : poses) pose = (next++)->state.pose;
    poses = best_distinct(problem_, poses, std::vector<double>(poses.size()),
                          0.1 * std::ldexp(voxel_, level), poses.size());
  }
}

std::vector<std::vector<Evidence>> Funnel::narrow(const std::vector<Contest>& contests) {
  std::vector<Poses> alive(contests.size());
  for (int level = DerivedFromMap::kLevels - 1; level >= 0; --level) {
    for (std::size_t i = 0; i < contests.size(); ++i) {
      const bool is_first = alive[i].empty();
      for (const Hypothesis& hypothesis : contests[i].hypotheses) {
        if (hypothesis.level == level) alive[i].push_back(hypothesis.pose);
      }
      if (alive[i].size() > kFinalists) thin_out(contests[i], level, is_first, alive[i]);
    }
    solve_all(contests, level, alive);
  }

  std::vector<Solution> runs;
  for (std::size_t i = 0; i < contests.size(); ++i) {
    for (const core::PivotPose& pose : alive[i])
      runs.push_back(continue_at(problem_, contests[i].guess, pose));
  }
  // A prior in the cost is relative to the caller's method, so only that method can respect it.
  std::vector<Evidence> all = problem_.constraints.has_prior
                                  ? measure(call_, solve(call_, std::move(runs)))
                                  : measure_as_given(call_, std::move(runs));
  std::vector<std::vector<Evidence>> finalists(contests.size());
  auto next = all.begin();
  for (std::size_t i = 0; i < contests.size(); ++i) {
    while (finalists[i].size() < alive[i].size()) finalists[i].push_back(std::move(*next++));
  }
  return finalists;
}

}  // namespace voxreg::detail
