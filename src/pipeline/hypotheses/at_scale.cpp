#include "pipeline/hypotheses/at_scale.hpp"

#include "pipeline/cloud/filters.hpp"
#include "pipeline/conversions.hpp"
#include "pipeline/hypotheses/finish.hpp"

namespace voxreg::detail {

namespace {

/// By enough to be worth another solve.
bool is_finer(double resolution, double than) {
  return resolution < 0.8 * than;
}

/// Whether a pose failed so narrowly that it may fit at another size.
bool is_near_miss(const Result& found, const SolverOptions& options) {
  constexpr double kNear = 0.75;
  return options.retry && options.min_support > 0 && found.support >= kNear * options.min_support &&
         (found.status == Status::PoorFit || found.status == Status::IterationLimit ||
          found.status == Status::NoProgress);
}

}  // namespace

Scales::Scales(CallScope& call, const Cloud& target, const Cloud& source, const Options& options,
               bool target_is_raw, bool source_is_raw)
    : call_(call),
      target_(target),
      source_(source),
      options_(options),
      target_is_raw_(target_is_raw),
      source_is_raw_(source_is_raw),
      resolutions_(resolutions_for(call, target, source)) {}

SizedClouds Scales::at(double resolution) const {
  const Options options = sized(options_, resolution);
  const auto ready = [&](Cloud cloud, bool is_raw) {
    if (!is_raw) return cloud;
    if (cloud.options.eigenvalue_floor != options.cloud.eigenvalue_floor)
      cloud.covariances = std::make_shared<LazyValue>();
    cloud.options = options.cloud;
    if (options_.cloud.downsample != kAuto || options.cloud.downsample == 0) return cloud;
    if (needs_every_point(cloud)) {
      cloud.options.downsample = 0;
      return cloud;
    }
    return voxel_grid(call_, cloud, {Eigen::Vector3d::Constant(options.cloud.downsample), 1});
  };
  return {ready(target_, target_is_raw_), ready(source_, source_is_raw_), options};
}

Result Scales::solved(const std::function<Result(const Pairing&)>& step, const Pose& guess) const {
  const SolverOptions& solver = options_.solver;
  const auto [to_find, to_finish] = resolutions_;
  Result found = step(at(to_find).pairing());
  // A search radius and a prior in the cost mean something else at another size.
  if (solver.max_iterations < kFewestIterationsOfASolve || solver.radius != kAuto ||
      (solver.prior && !solver.prior->covariance))
    return found;
  // Two clouds may disagree by more than either's noise shows, or overlap only in small pieces.
  for (const double resolution : {2 * to_find, to_find / 2}) {
    if (!is_near_miss(found, solver)) break;
    const SizedClouds clouds = at(std::clamp(resolution, kShortest, kLongest));
    Result other = step(clouds.pairing());
    other.retried = true;
    // Each size gives the wrong poses another chance, so it may only confirm the first one's pose.
    const Formulation problem = formulate(call_, clouds.pairing());
    if (other.converged() &&
        separation(problem, about_pivot(found.T_target_source, problem.centre),
                   about_pivot(other.T_target_source, problem.centre)) < to_find)
      found = std::move(other);
  }
  if (!found.converged()) return found;
  for (const double resolution : {to_finish, to_find}) {
    if (!is_finer(resolution, found.resolution)) break;
    if (std::optional<Result> finer = finished(found, guess, resolution)) return *finer;
  }
  return found;
}

std::optional<Result> Scales::finished(const Result& found, const Pose& guess,
                                       double resolution) const {
  // The pose has been judged. Smaller voxels are a harder test, which it need only half pass.
  constexpr double kSupportKept = 0.6;
  // They also have less of the bias that no covariance shows, so theirs may be this much larger.
  constexpr double kWorse = 2;
  const SizedClouds fine = at(resolution);
  Formulation problem = formulate(call_, fine.pairing());
  // Gentle slopes show only in larger voxels, so the smaller ones find no new direction free.
  if (!problem.is_locked() && !options_.solver.prior) problem.free_directions.emplace();
  const core::PivotPose start = about_pivot(found.T_target_source, problem.centre);
  Evidence next = measure(call_, solve(call_, {continue_at(problem, guess, start)}))[0];
  settle(call_, problem, guess, next);
  const auto spread = [&](const Result& result) {
    const Square to_core = public_to_core(start, problem.centre);
    const Square at_centre = to_core * result.covariance * to_core.transpose();
    return at_centre.diagonal().dot(Unlocked(problem, nullptr).metric());
  };
  if (!next.result.converged() || !next.uncovered.empty() ||
      next.result.support < kSupportKept * found.support ||
      spread(next.result) > kWorse * spread(found) ||
      separation(problem, start, next.pose) > found.resolution)
    return std::nullopt;
  next.result.support = std::max(next.result.support, found.support);
  next.result.iterations += found.iterations;
  next.result.retried = found.retried;
  std::vector<Result> candidates = found.candidates;
  if (!candidates.empty()) candidates.front() = next.result;
  next.result.candidates = std::move(candidates);
  return next.result;
}

}  // namespace voxreg::detail
