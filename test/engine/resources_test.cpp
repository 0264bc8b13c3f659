// Memory, threads and lifetimes.

#include <atomic>
#include <fstream>
#include <thread>

#include "engine/available_cores.hpp"
#include "engine/backends.hpp"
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

TEST_P(OnBackend, PinnedPointsGiveTheSameCloud) {
  const Points points = random_points(300'000, 50);
  std::vector<Eigen::Vector3f, PinnedAllocator<Eigen::Vector3f>> pinned(points.begin(),
                                                                        points.end());
  const PreparedCloud cloud = context().prepare(view(pinned));
  std::fill(pinned.begin(), pinned.end(), Eigen::Vector3f::Zero());
  EXPECT_EQ(context().points(cloud), context().points(context().prepare(view(points))));
  EXPECT_THROW(static_cast<void>(PinnedAllocator<double>().allocate(SIZE_MAX / 4)), OutOfMemory);
}

TEST(MemoryPool, AQuarantinedBlockIsNotReusedAndAShrunkOnesEndIs) {
  detail::MemoryPool pool(detail::make_host_memory());
  detail::MemoryPool::Quarantine quarantine(pool);
  char* first = static_cast<char*>(pool.take(4096));
  quarantine.hold_during([&] { pool.give_back(first); });
  char* second = static_cast<char*>(pool.take(4096));
  EXPECT_NE(second, first);
  quarantine.release();
  EXPECT_EQ(pool.take(4096), first);
  pool.shrink(first, 1000);
  EXPECT_EQ(pool.take(3072), first + 1024);
  for (char* block : {first, first + 1024, second}) pool.give_back(block);
  Statistics statistics;
  pool.report(statistics);
  EXPECT_EQ(statistics.bytes_in_use, 0U);
}

TEST(MemoryPool, ABorrowingPoolReturnsEachSlabOnceItIsIdleAndNotKept) {
  const auto parent = std::make_shared<detail::MemoryPool>(detail::make_host_memory());
  const auto lent = [&] {
    Statistics statistics;
    parent->report(statistics);
    return statistics.bytes_in_use;
  };
  detail::MemoryPool pool(parent);
  for (const std::size_t last : {0U, 1U, 2U}) {
    void* blocks[] = {pool.take(100), pool.take(5000), pool.take(300)};
    const std::size_t slab = lent();
    pool.give_back(pool.take(2 * slab));
    std::swap(blocks[last], blocks[2]);
    for (void* block : blocks) {
      EXPECT_EQ(lent(), slab);
      pool.give_back(block);
    }
    EXPECT_EQ(lent(), 0U);
  }
  pool.keep_idle_slabs(true);
  for (int i = 0; i < 10; ++i) pool.give_back(pool.take(5U << 20U));
  EXPECT_GE(lent(), 5U << 20U);
  EXPECT_LT(lent(), 6U << 20U);
  pool.keep_idle_slabs(false);
  EXPECT_EQ(lent(), 0U);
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
    pool.run_in_order(
        chunks, [&](std::uint32_t chunk) { ++runs[chunk]; }, 1);
    ASSERT_EQ(runs, std::vector<int>(chunks, 2));
  }
  const auto fail_once = [](std::uint32_t chunk) {
    if (chunk == 7) throw Error("seven");
  };
  EXPECT_THROW(pool.run(20, fail_once), Error);
  EXPECT_NO_THROW(pool.run(5, fail_once));
}

}  // namespace
}  // namespace voxreg::test
