// The filters at the ends of a process's life: in static destructors, and in a forked child.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <gtest/gtest.h>

#include <voxreg/pcl/voxel_grid.hpp>

namespace voxreg::pcl_test {
namespace {

/// Whether the filter thins a lattice, which is large enough for several threads, to an eighth.
bool thins_a_lattice(VoxelGrid<pcl::PointXYZ>& grid) {
  const pcl::PointCloud<pcl::PointXYZ>::Ptr cloud(new pcl::PointCloud<pcl::PointXYZ>);
  for (int i = 0; i < 1 << 18; ++i) {
    cloud->emplace_back(static_cast<float>(i & 63), static_cast<float>(i >> 6 & 63),
                        static_cast<float>(i >> 12));
  }
  grid.setNumThreads(3);
  grid.setLeafSize(2, 2, 2);
  grid.setInputCloud(cloud);
  pcl::PointCloud<pcl::PointXYZ> thinned;
  grid.filter(thinned);
  return thinned.size() == cloud->size() / 8;
}

struct FiltersToTheLast {
  VoxelGrid<pcl::PointXYZ> member;

  ~FiltersToTheLast() {  // NOLINT(bugprone-exception-escape): that would fail the test.
    VoxelGrid<pcl::PointXYZ> local;
    if (thins_a_lattice(member) && thins_a_lattice(local)) std::fputs("filtered at exit", stderr);
  }
};

class Process : public ::testing::Test {
 protected:
  void SetUp() override { ::testing::FLAGS_gtest_death_test_style = "threadsafe"; }
};

TEST_F(Process, AStaticObjectFiltersInItsDestructor) {
  const auto run = [] {
    static FiltersToTheLast object;
    std::exit(thins_a_lattice(object.member) ? 0 : 1);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "filtered at exit");
}

TEST_F(Process, AForkedChildFiltersAndExits) {
  const auto run = [](Backend backend) {
    VoxelGrid<pcl::PointXYZ> grid;
    grid.setBackend(backend);
    if (!thins_a_lattice(grid)) std::exit(1);
    if (::fork() == 0) {
      ::alarm(60);
      std::exit(thins_a_lattice(grid) ? 0 : 1);
    }
    int status = -1;
    ::wait(&status);
    std::exit(status == 0 && thins_a_lattice(grid) ? 0 : 1);
  };
  EXPECT_EXIT(run(Backend::Cpu), ::testing::ExitedWithCode(0), "");
  EXPECT_EXIT(run(Backend::Auto), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace voxreg::pcl_test
