// Memory, threads and lifetimes.

#include <atomic>
#include <fstream>
#include <thread>

#include "engine/available_cores.hpp"
#include "engine/thread_pool.hpp"
#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

TEST_P(OnSolver, TheSteadyStateAllocatesNothing) {
  ContextOptions pooled;
  pooled.backend = GetParam().backend;
  Context odometry(pooled);
  const sim::Simulator simulator;
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  Statistics warm;
  {
    PreparedCloud target = odometry.prepare(view(simulator.scan(0)), chosen.cloud);
    for (int frame = 1; frame < 12; ++frame) {
      const PreparedCloud source = odometry.prepare(view(simulator.scan(frame)), chosen.cloud);
      ASSERT_TRUE(odometry.align(target, source, translation(1, 0, 0), chosen).converged());
      target = source;
      if (frame == 2) warm = odometry.statistics();
    }
  }
  EXPECT_GT(warm.allocations, 0U);
  EXPECT_EQ(odometry.statistics().allocations, warm.allocations);
  EXPECT_EQ(odometry.statistics().bytes_in_use, 0U);
}

TEST_P(OnBackend, ThePoolLetsGoOfSlabsThatAGrowingCloudHasOutgrown) {
  ContextOptions pooled;
  pooled.backend = GetParam().backend;
  Context growing(pooled);
  const Points points(2'400'000, {1, 2, 3});
  for (std::size_t count = 1'200'000; count <= points.size(); count += 200'000)
    growing.prepare(view(points[0].data(), count));
  EXPECT_LT(growing.statistics().bytes_reserved, 40 * points.size() + (32U << 20U));
}

TEST_P(OnBackend, ASourceBecomesATargetWithNoRecomputation) {
  ContextOptions timing;
  timing.backend = GetParam().backend;
  timing.time_stages = true;
  Context timed = make_context(timing);
  const PreparedCloud first = timed.prepare(view(street_pair().target));
  const PreparedCloud second = timed.prepare(view(street_pair().source));
  EXPECT_EQ(timed.statistics().stage_ms.covariances, 0.0);
  timed.align(first, second);
  const StageTimes before = timed.statistics().stage_ms;
  timed.align(second, first);
  const StageTimes after = timed.statistics().stage_ms;
  EXPECT_GT(before.covariances, 0.0);
  EXPECT_EQ(after.covariances, before.covariances);
  EXPECT_EQ(after.tree, before.tree);
  EXPECT_GT(after.solve, before.solve);
}

TEST_P(OnSolver, ThreadsShareAMapAndACloudThatOutliveTheirContext) {
  VoxelMap map;
  PreparedCloud source;
  {
    Context maker = make_context(GetParam().backend);
    map = maker.build_map(maker.prepare(view(street_pair().target)));
    source = maker.prepare(view(street_pair().source));  // Its covariances are left to race for.
  }
  const Options chosen = options();
  std::vector<Result> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Result& result : results) {
    threads.emplace_back([&] {
      result = make_context(GetParam().backend).align(map, source, Pose::Identity(), chosen);
    });
  }
  for (std::thread& thread : threads) thread.join();
  const Result serial = context().align(map, source, Pose::Identity(), chosen);
  EXPECT_TRUE(serial.converged());
  for (const Result& result : results)
    EXPECT_EQ(result.T_target_source.matrix(), serial.T_target_source.matrix());
}

TEST(CpuQuota, IsTheLeastOfAGroupAndItsAncestorsRoundedUp) {
  using Files = std::vector<std::pair<std::string, const char*>>;
  const auto quota = [](const char* groups, const Files& files) {
    const std::filesystem::path root = testing::TempDir() + "voxreg-cpu-quota";
    const auto write = [&](const std::string& name, const char* text) {
      create_directories((root / name).parent_path());
      std::ofstream(root / name) << text;
    };
    write("proc/self/cgroup", groups);
    for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
    const std::optional<int> cores = detail::cpu_quota(root);
    remove_all(root);
    return cores;
  };
  EXPECT_EQ(quota("0::/\n", {{"cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(quota("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota("0::/a/b\n", {{"a/cpu.max", "250000 100000"}, {"a/b/cpu.max", "800000 100000"}}),
            3);
  const char* version_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/\n";
  const std::pair<std::string, const char*> period = {"cpu/cpu.cfs_period_us", "100000\n"};
  EXPECT_EQ(quota(version_1, {{"cpu/cpu.cfs_quota_us", "50000\n"}, period}), 1);
  EXPECT_EQ(quota(version_1, {{"cpu/cpu.cfs_quota_us", "-1\n"}, period}), std::nullopt);
  EXPECT_EQ(quota("", {}), std::nullopt);
}

TEST(ThreadPool, RunsEachChunkOnceAndPassesOnAnException) {
  detail::ThreadPool pool(4);
  for (std::uint32_t chunks = 0; chunks < 300; ++chunks) {
    std::vector<int> runs(chunks);
    pool.run(chunks, [&](std::uint32_t chunk) { ++runs[chunk]; });
    ASSERT_EQ(runs, std::vector<int>(chunks, 1));
  }
  const auto fail_once = [](std::uint32_t chunk) {
    if (chunk == 7) throw Error("seven");
  };
  EXPECT_THROW(pool.run(20, fail_once), Error);
  EXPECT_NO_THROW(pool.run(5, fail_once));
}

}  // namespace
}  // namespace voxreg::test
