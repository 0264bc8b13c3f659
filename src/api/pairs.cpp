// The calls that take a list of pairs.

#include <deque>
#include <map>
#include <tuple>

#include "api/context_state.hpp"
#include "api/pairing.hpp"
#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/hypotheses/align.hpp"
#include "pipeline/registration/evidence.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg {

namespace {

using detail::CallScope;
using detail::Cloud;
using detail::Solution;
using Pairs = std::vector<CloudPair>::const_iterator;

/// A part of this size fills a large GPU.
constexpr std::ptrdiff_t kPairsPerPart = 1024;
constexpr std::size_t kPointsPerPart = std::size_t{1} << 23U;
constexpr std::ptrdiff_t kPairsPerHelper = 24;  ///< Enough for the batch kernel to pay.

std::size_t points_in(const PointView& view) {
  return std::min(view.index_count.value_or(view.count), kPointsPerPart);
}
std::size_t points_in(const PreparedCloud& cloud) {
  return cloud.size();
}
std::size_t points_in(const VoxelMap& /*map*/) {
  return 0;
}

/// Such a pair has sizes of its own, so it shares no work with the others.
bool chooses_its_sizes(const CloudPair& pair, const Options& options) {
  return options.map.resolution == kAuto && !std::holds_alternative<VoxelMap>(pair.target);
}

Pairs end_of_part(Pairs first, Pairs end, const Options& options) {
  if (chooses_its_sizes(*first, options)) return first + 1;
  const auto count = [](const auto& side) { return points_in(side); };
  auto last = first;
  for (std::size_t points = 0; last != end && last - first < kPairsPerPart &&
                               points < kPointsPerPart && !chooses_its_sizes(*last, options);
       ++last)
    points += std::visit(count, last->target) + std::visit(count, last->source);
  return last;
}

auto fields_of(const PointView& view) {
  return std::tuple(view.data, view.count, view.point_stride, view.component_stride, view.scalar,
                    view.memory, view.indices, view.index_count, view.times, view.time_stride,
                    view.attributes, view.attribute_count, view.attribute_stride);
}

/// Formulates the pairs, and returns `step(call, runs)`. Equal views are prepared once.
template <typename Outcome, typename State, typename Step>
std::vector<Outcome> run_together(CallScope& call, const State& state, const Step& step,
                                  Pairs first, Pairs last, const Options& options) {
  std::vector<Pose> poses;
  for (auto pair = first; pair != last; ++pair)
    poses.push_back(detail::validated_pose(pair->T_target_source, "T_target_source"));
  std::map<std::pair<decltype(fields_of({})), double>, Cloud> prepared;
  const auto read = [&](const auto& side, const char* name, const Options& sizes) -> const auto& {
    if constexpr (std::is_same_v<decltype(side), const PointView&>) {
      const auto [entry, is_new] = prepared.try_emplace({fields_of(side), sizes.map.resolution});
      if (is_new) {
        detail::validate(side, name);
        entry->second = detail::prepare_for(call, side, sizes);
      }
      return entry->second;
    } else {
      return state.readable(side, name);
    }
  };
  if (chooses_its_sizes(*first, options)) {
    const auto alone = [&](const auto& target, const auto& source) {
      const detail::Raw raw{first->target.index() == 0, first->source.index() == 0};
      return at_its_sizes(call, read(target, "the target", options),
                          read(source, "the source", options), options, raw, poses.data(),
                          [&](CallScope& /*call*/, const detail::Pairing& pairing) {
                            const detail::Formulation problem = formulate(call, pairing);
                            return step(call, {start_at(problem, poses[0])})[0];
                          });
    };
    return {std::visit(alone, first->target, first->source)};
  }
  std::deque<Options> sizes;
  const auto pair_up = [&](const auto& target, const auto& source) {
    const auto& held = read(target, "the target", options);
    const Options& sized = sizes.emplace_back(detail::sized_for(held, options));
    return detail::paired(held, read(source, "the source", sized), sized);
  };
  // A pair's covariances are queued at once, so that they are found while the next is copied.
  const detail::MethodTraits traits = detail::traits_of(options.method);
  std::vector<detail::Pairing> pairings;
  for (auto pair = first; pair != last; ++pair) {
    const auto& pairing = pairings.emplace_back(std::visit(pair_up, pair->target, pair->source));
    if (traits.target_covariances && pairing.cloud != nullptr) covariances_of(call, *pairing.cloud);
    if (traits.source_covariances) covariances_of(call, *pairing.source);
  }
  detail::BuiltMaps maps = maps_for(call, pairings);
  std::vector<detail::Formulation> problems;
  problems.reserve(pairings.size());
  for (const detail::Pairing& pairing : pairings) {
    problems.push_back(formulate(call, pairing, &maps));
    // The check needs the source's patches. Queued now, they are made while this thread goes on.
    if (problems.back().problem.by_voxels) support_problem(call, problems.back());
  }
  maps.clear();  // The problems keep those that they still need.
  std::vector<Solution> runs;
  runs.reserve(problems.size());
  for (const detail::Formulation& problem : problems)
    runs.push_back(start_at(problem, poses[runs.size()]));
  return step(call, std::move(runs));
}

/// One thread cannot feed a GPU with small pairs, so a long part is shared among helpers. Their
/// number does not depend on the number of threads, and so neither do the results.
template <typename Outcome, typename State, typename Step>
std::vector<Outcome> run_part(State& state, const Step& step, Pairs first, Pairs last,
                              const Options& options) {
  return state.run([&](CallScope& call) {
    const std::ptrdiff_t count = last - first;
    const auto helpers = static_cast<std::uint32_t>(
        std::min<std::ptrdiff_t>(count / kPairsPerHelper, call.engine().helper_limit()));
    if (helpers < 2 || state.time_stages)
      return run_together<Outcome>(call, state, step, first, last, options);
    std::vector<Outcome> outcomes(count);
    call.engine().share_out(helpers, [&](detail::Engine& helper, std::uint32_t i) {
      CallScope own(helper, nullptr);
      const std::ptrdiff_t begin = count * i / helpers;
      std::vector<Outcome> share = run_together<Outcome>(
          own, state, step, first + begin, first + count * (i + 1) / helpers, options);
      own.finish();
      std::move(share.begin(), share.end(), outcomes.begin() + begin);
    });
    return outcomes;
  });
}

/// A part that throws is halved, until its halves fit in memory and each bad pair stands alone.
template <typename Outcome, typename State, typename Step>
std::vector<Outcome> run_in_parts(State& state, const Step& step,
                                  const std::vector<CloudPair>& pairs, const Options& options) {
  detail::validate(options.method);
  detail::validate(options.cloud);
  detail::validate(options.map);
  detail::validate(options.solver, 0.0);
  std::vector<Outcome> outcomes;
  outcomes.reserve(pairs.size());
  std::vector<Pairs> ends;
  for (auto first = pairs.begin(); first != pairs.end();) {
    if (ends.empty()) ends.push_back(end_of_part(first, pairs.end(), options));
    const auto last = ends.back();
    try {
      for (Outcome& outcome : run_part<Outcome>(state, step, first, last, options))
        outcomes.push_back(std::move(outcome));
    } catch (const DeviceError&) {
      throw;
    } catch (const Error& error) {
      if (last - first > 1) {
        ends.push_back(first + (last - first) / 2);
        continue;
      }
      outcomes.emplace_back().status = Status::Failed;
      outcomes.back().error = error.what();
    }
    first = last;
    ends.pop_back();
  }
  return outcomes;
}

}  // namespace

std::vector<Result> Context::align_pairs(const std::vector<CloudPair>& pairs,
                                         const Options& options) {
  std::vector<Result> results = run_in_parts<Result>(state(), detail::align_each, pairs, options);
  for (Result& result : results) {
    result.backend = backend();
    if (result.status == Status::Failed) result.covariance = detail::unknown_covariance(1);
  }
  return results;
}

std::vector<Linearization> Context::linearize_pairs(const std::vector<CloudPair>& pairs,
                                                    const Options& options) {
  return run_in_parts<Linearization>(state(), detail::linearize_each, pairs, options);
}

}  // namespace voxreg
