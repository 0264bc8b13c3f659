#include "pair_trials.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <voxreg/detail/quantile.hpp>

#include "api/context_state.hpp"
#include "cli/trajectory_error.hpp"
#include "sim/random.hpp"

namespace voxreg::accuracy {

namespace {

constexpr const char* kOutcomeNames[] = {"right", "false_positives", "refused", "failed",
                                         "between"};
using Counts = std::array<int, kOutcomes>;

struct Trial {
  Pose moved = Pose::Identity();  ///< Applied to the source beforehand.
  Pose guess = Pose::Identity();
};

std::vector<Trial> trials_of(Start start, const ScanPair& pair, double voxel, sim::Random random) {
  const Eigen::Vector3d up = Eigen::Vector3d::UnitZ();
  if (start == Start::Stuck) return {{}};
  if (start != Start::Near) {
    const Eigen::Vector3d axis{random.bell(), random.bell(), random.bell()};
    Pose moved(Eigen::AngleAxisd(random.uniform(-180, 180) * kDegree,
                                 start == Start::Upright ? up : axis.normalized()));
    for (int i = 0; i < 3; ++i) moved.translation()[i] = random.uniform(-5, 5) * voxel;
    return {{moved}};
  }
  if (!pair.T_target_source || pair.overlap < 0.5) return {};
  std::vector<Trial> trials;
  for (const auto& [voxels, degrees] : {std::pair(0.2, 1), {1, 3}, {2, 6}, {3, 10}}) {
    const double heading = random.uniform(0, 360) * kDegree;
    Pose error(Eigen::AngleAxisd((random.chance(0.5) ? degrees : -degrees) * kDegree, up));
    error.translation() = voxels * voxel * Eigen::Vector3d(std::cos(heading), std::sin(heading), 0);
    trials.push_back({Pose::Identity(), *pair.T_target_source * error});
  }
  return trials;
}

bool is_level(const PairSet& set) {
  return std::all_of(set.pairs.begin(), set.pairs.end(), [](const ScanPair& pair) {
    return pair.T_target_source.value_or(Pose::Identity())(2, 2) >= std::cos(12 * kDegree);
  });
}

Options options_of(const PairTest& test, double resolution) {
  Options options = options_for(test.method, test.sizes == Sizes::Default ? kAuto : resolution);
  options.search.upright = test.start == Start::Upright;
  if (test.sizes == Sizes::Coarse) options.map.resolution *= 6;
  if (test.sizes == Sizes::Raw) options.cloud.downsample = 0;
  if (test.sizes == Sizes::Thinned) {
    options.cloud.downsample = resolution / 2;
    options.solver.max_correspondence_distance = 2 * resolution;
  }
  return options;
}

Pose centre_of(const Points& points) {
  Pose centre = Pose::Identity();
  std::vector<float> values(points.size());
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < points.size(); ++i) values[i] = points[i][axis];
    centre.translation()[axis] = detail::median(values);
  }
  return centre;
}

/// `error` is in voxels.
Outcome outcome_of(bool converged, const cli::PoseError& error) {
  if (error.metres <= 0.25 && error.degrees <= 1.5) return converged ? kRight : kRefused;
  if (!converged) return kFailed;
  return error.metres > 0.5 || error.degrees > 3 ? kFalsePositive : kBetween;
}

Outcome run_trial(const Study& study, Context& context, const PairTest& test, const PairSet& set,
                  const ScanPair& pair, const Trial& trial, std::vector<Case>* cases) {
  Points source = *pair.source;
  for (Eigen::Vector4f& point : source)
    point.head<3>() = (trial.moved * point.head<3>().cast<double>()).cast<float>();
  const Options options = options_of(test, set.resolution);
  std::vector<detail::Hearing> hearings;
  detail::ContextAccess::record(context, &hearings);
  const Result result = test.start == Start::Near || test.start == Start::Stuck
                            ? context.align(view(*pair.target), view(source), trial.guess, options)
                            : context.align_global(view(*pair.target), view(source), options);
  detail::ContextAccess::record(context, nullptr);
  const Pose centre = centre_of(source);
  const auto error_of = [&](const Result& found) -> cli::PoseError {
    if (!pair.T_target_source) return {HUGE_VAL, HUGE_VAL};
    cli::PoseError error = cli::pose_error(*pair.T_target_source * trial.moved.inverse() * centre,
                                           found.T_target_source * centre);
    error.metres /= set.resolution * set.slack;
    error.degrees /= set.slack;
    return error;
  };
  for (std::size_t i = 0; cases != nullptr && i < hearings.size(); ++i) {
    Case& added = cases->emplace_back(Case{std::move(hearings[i]), {}});
    for (const detail::Evidence& evidence : added.hearing.ranked)
      added.if_accepted.push_back(outcome_of(true, error_of(evidence.result)));
  }
  const cli::PoseError error = error_of(result);
  const Outcome outcome = outcome_of(result.converged(), error);
  if (study.list && outcome != kRight && (pair.T_target_source || result.converged())) {
    study.report(test.name, set.name, name_of(pair.split),
                 {{"outcome", kOutcomeNames[outcome]},
                  {"pair", pair.name},
                  {"status", to_string(result.status)},
                  {"overlap", pair.overlap},
                  {"support", result.support},
                  {"resolution", result.resolution},
                  {"voxels", error.metres},
                  {"degrees", error.degrees}});
  }
  return outcome;
}

cli::Json json_of(const Counts& counts) {
  cli::Json figures = {{"trials", std::accumulate(counts.begin(), counts.end(), 0)}};
  for (int i = 0; i < kOutcomes; ++i) figures[kOutcomeNames[i]] = counts[i];
  return figures;
}

}  // namespace

void run_pair_test(const Study& study, const PairTest& test, const std::vector<PairSet>& sets,
                   std::vector<Case>* cases) {
  Context context(study.context);
  Counts total{};
  for (const Split split : kSplits) {
    if (!study.wants(split)) continue;
    Counts of_split{};
    for (const PairSet& set : sets) {
      if (test.start == Start::Upright && !is_level(set)) continue;
      Counts counts{};
      std::int64_t number = 0;
      for (const ScanPair& pair : set.pairs) {
        const sim::Random random(study.seed, sim::Random::Stream::Guess, number++);
        if (pair.split != split) continue;
        for (const Trial& trial : trials_of(test.start, pair, set.resolution, random)) {
          const Outcome outcome = run_trial(study, context, test, set, pair, trial,
                                            split == Split::Fit ? cases : nullptr);
          for (Counts* tally : {&counts, &of_split, &total}) ++(*tally)[outcome];
        }
      }
      study.report(test.name, set.name, name_of(split), json_of(counts));
    }
    study.report(test.name, "all", name_of(split), json_of(of_split));
  }
  if (study.only_split.empty()) study.report(test.name, "all", "both", json_of(total));
}

}  // namespace voxreg::accuracy
