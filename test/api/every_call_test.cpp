// What the calls above `align` promise: the same bits on any threads, and no harm from a failed
// allocation.

#include <functional>
#include <thread>

#include "api/context_state.hpp"
#include "slam/run_fixture.hpp"

namespace voxreg::test {
namespace {

using Numbers = std::vector<double>;

Numbers numbers_of(const std::vector<Result>& results) {
  Numbers numbers;
  for (const Result& result : results) {
    EXPECT_TRUE(result.converged()) << to_string(result.status) << result.error;
    numbers.insert(numbers.end(), result.T_target_source.data(),
                   result.T_target_source.data() + 16);
    numbers.push_back(result.support);
  }
  return numbers;
}

const sim::Simulator& short_drive() {
  static const sim::Simulator simulator = [] {
    sim::Settings settings;
    settings.step = 0.5;
    settings.columns = 256;
    settings.max_range = 30;
    return sim::Simulator(settings);
  }();
  return simulator;
}

/// Inputs that the calls share, even across threads.
struct Inputs {
  Inputs(Context& context, Options given) : options(std::move(given)) {
    options.cloud.downsample = 0.4;
    for (int frame = 0; frame < 4; ++frame) {
      raw.push_back(short_drive().scan(frame));
      scans.push_back(context.prepare(view(raw.back()), options.cloud));
      poses.push_back(truth_at(short_drive(), frame));
    }
    map = context.build_map(scans[0], options);
  }

  Options options;
  std::vector<std::vector<Eigen::Vector4f>> raw;
  std::vector<PreparedCloud> scans;
  std::vector<Pose> poses;
  VoxelMap map;
};

struct Call {
  const char* name;
  Numbers (*run)(Context&, const Inputs&);
};

const Call kCalls[] = {
    {"assess",
     [](Context& context, const Inputs& in) {
       return numbers_of({context.assess(view(in.raw[0]), view(in.raw[1]), in.poses[1], in.options),
                          context.assess(in.map, in.scans[2], in.poses[2], in.options)});
     }},
    {"align, with a retry",
     [](Context& context, const Inputs& in) {
       const Result result = context.align(in.map, in.scans[1], yawed(0.5, -5, 3.5), in.options);
       EXPECT_TRUE(result.retried);
       return numbers_of({result});
     }},
    {"align_global",
     [](Context& context, const Inputs& in) {
       return numbers_of({context.align_global(in.map, in.scans[3], in.options)});
     }},
    {"suggest_resolution",
     [](Context& context, const Inputs& in) {
       return Numbers{context.suggest_resolution(context.prepare(view(in.raw[0])), in.scans[1])};
     }},
    {"map_to_bytes and map_from_bytes",
     [](Context& context, const Inputs& in) {
       const std::string bytes =
           context.map_to_bytes(context.map_from_bytes(context.map_to_bytes(in.map)));
       return Numbers(bytes.begin(), bytes.end());
     }},
    {"refine", [](Context& context, const Inputs& in) {
       std::vector<Pose> poses = in.poses;
       poses[2] = poses[2] * translation(0.1, 0.05, 0);
       const Refinement refined = refine(context, in.scans, poses, {in.options});
       EXPECT_TRUE(refined.untied.empty());
       Numbers numbers;
       for (const Pose& pose : refined.poses)
         numbers.insert(numbers.end(), pose.data(), pose.data() + 16);
       return numbers;
     }}};

/// Enough pairs for a GPU to share them among its streams. Several use the same clouds.
std::vector<CloudPair> many_pairs(const Inputs& in) {
  std::vector<CloudPair> pairs;
  for (std::size_t i = 0; i < 50; ++i) {
    const std::size_t source = 1 + i % 3;
    pairs.push_back({in.map, in.scans[source], in.poses[source] * translation(0.1, 0, 0)});
    if (i % 5 == 0) pairs.back().target = view(in.raw[0]);
    if (i % 7 == 0) pairs.back().source = view(in.raw[source]);
  }
  return pairs;
}

/// Follows the scans with both kinds of follower. `add` is given each one's next step.
template <typename Add>
Numbers follow(const ContextOptions& where, const Inputs& in, const Add& add) {
  OdometryOptions options;
  options.registration.solver.reduction = in.options.solver.reduction;
  std::vector<Result> results;
  const auto run = [&](auto follower) {
    for (std::size_t frame = 0; frame < 3; ++frame) {
      const double time = 0.1 * static_cast<double>(frame);
      follower.add_pose(in.poses[frame], time);
      follower.add_gyro(Eigen::Vector3d::Zero(), time);
      results.push_back(
          add(follower.context(), [&] { return follower.add(view(in.raw[frame]), time); }));
    }
  };
  run(Odometry(options, where));
  run(Localizer(in.map, options, where));
  return numbers_of(results);
}

const auto kAddPlainly = [](Context& /*context*/, const auto& add) { return add(); };

TEST_P(OnSolver, EveryCallGivesTheSameBitsOnAnyThreadsAndBesideOthers) {
  const auto run_all = [where = context_for(GetParam())](const Inputs& in, int threads) {
    ContextOptions own = where;
    own.threads = threads;
    Context context = make_context(own);
    std::vector<Numbers> all;
    for (const Call& call : kCalls) all.push_back(call.run(context, in));
    all.push_back(numbers_of(context.align_pairs(many_pairs(in), in.options)));
    for (const Linearization& fit : context.linearize_pairs(many_pairs(in), in.options))
      all.emplace_back(fit.hessian.data(), fit.hessian.data() + 36);
    all.push_back(follow(own, in, kAddPlainly));
    return all;
  };
  const std::vector<Numbers> expected = run_all(Inputs(context(), options()), 1);
  const Inputs shared(context(), options());  // What is derived from these is left to race for.
  std::vector<Numbers> beside;
  std::thread other([&] { beside = run_all(shared, 2); });
  EXPECT_EQ(run_all(shared, 3), expected);
  other.join();
  EXPECT_EQ(beside, expected);
}

/// Fails a first few allocations of `call`, then ever fewer of the rest, and returns what it gives
/// in the end.
template <typename Work>
auto after_failures(Context& context, const Work& call) {
  detail::MemoryPool& pool = detail::ContextAccess::engine(context).pool();
  for (std::size_t allocation = 1;; allocation += 1 + allocation / 4) {
    pool.fail_at(allocation);
    try {
      auto outcome = call();
      pool.fail_at(0);
      EXPECT_GT(allocation, 1U);
      return outcome;
    } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

TEST_P(OnSolver, AFailedAllocationInAnyCallChangesNothing) {
  for (const Call& call : kCalls) {
    SCOPED_TRACE(call.name);
    const Inputs in(context(), options());
    const Numbers after = after_failures(context(), [&] { return call.run(context(), in); });
    EXPECT_EQ(after, call.run(context(), Inputs(context(), options())));
  }
  EXPECT_EQ(context().statistics().bytes_in_use, 0U);

  const Inputs in(context(), options());
  const auto add_with_failures = [](Context& own, const auto& add) {
    return after_failures(own, add);
  };
  const Numbers after = follow(context_for(GetParam()), in, add_with_failures);
  EXPECT_EQ(after, follow(context_for(GetParam()), in, kAddPlainly));
}

TEST_P(OnBackend, AFailedAllocationCostsNoneOfManyPairs) {
  detail::MemoryPool& pool = detail::ContextAccess::engine(context()).pool();
  for (const std::size_t allocation : {1U, 9U, 30U, 70U}) {
    const Inputs in(context(), options());
    const std::vector<CloudPair> pairs = many_pairs(in);
    pool.fail_at(allocation);
    const std::vector<Result> results = context().align_pairs(pairs, in.options);
    pool.fail_at(0);
    ASSERT_EQ(results.size(), pairs.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      EXPECT_TRUE(is_near(results[i], in.poses[1 + i % 3], 0.1, 0.5)) << allocation << ", " << i;
  }
  EXPECT_EQ(context().statistics().bytes_in_use, 0U);
}

}  // namespace
}  // namespace voxreg::test
