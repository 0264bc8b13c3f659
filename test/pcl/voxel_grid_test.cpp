// voxreg::VoxelGrid against PCL's.

#include <thread>

#include <voxreg/pcl/voxel_grid.hpp>

#include "filter_fixture.hpp"

namespace voxreg::pcl_test {
namespace {

using PclGrid = pcl::VoxelGrid<Point>;

bool near(float ours, float pcls) {
  // PCL sums in floats.
  return std::isnan(pcls) ? std::isnan(ours) : std::abs(ours - pcls) <= 2e-5 * (1 + std::abs(pcls));
}

template <typename PointT>
bool same_centroid(const PointT& a, const PointT& b) {
  bool same = near(a.x, b.x) && near(a.y, b.y) && near(a.z, b.z) && a.data[3] == b.data[3];
  if constexpr (pcl::traits::has_intensity<PointT>::value) same &= near(a.intensity, b.intensity);
  if constexpr (pcl::traits::has_color<PointT>::value) same &= a.rgba == b.rgba;
  if constexpr (pcl::traits::has_label<PointT>::value) same &= a.label == b.label;
  if constexpr (pcl::traits::has_normal<PointT>::value) {
    same &= near(a.normal_x, b.normal_x) && near(a.normal_y, b.normal_y) &&
            near(a.normal_z, b.normal_z) && near(a.curvature, b.curvature);
  }
  return same;
}

/// In any order: each of PCL's centroids is looked for among ours with nearly its x.
template <typename PointT>
void expect_same_centroids(const pcl::PointCloud<PointT>& ours,
                           const pcl::PointCloud<PointT>& pcls) {
  expect_same_frame(ours, pcls);
  ASSERT_EQ(ours.size(), pcls.size());
  std::multimap<float, const PointT*> left;
  for (const PointT& point : ours) left.emplace(point.x, &point);
  for (const PointT& point : pcls) {
    const float slack = 1e-4F * (1 + std::abs(point.x));
    const auto last = left.upper_bound(point.x + slack);
    const auto match =
        std::find_if(left.lower_bound(point.x - slack), last,
                     [&](const auto& entry) { return same_centroid(*entry.second, point); });
    ASSERT_TRUE(match != last) << "no centroid like " << point;
    left.erase(match);
  }
}

template <typename PointT = Point, typename Configure>
void expect_pcls_grid(Backend backend, const typename pcl::PointCloud<PointT>::Ptr& cloud,
                      const Configure& configure) {
  VoxelGrid<PointT> ours;
  ours.setBackend(backend);
  pcl::VoxelGrid<PointT> pcls;
  const auto run = [&](pcl::VoxelGrid<PointT>& grid) {
    grid.setInputCloud(cloud);
    grid.setLeafSize(0.5F, 0.5F, 0.5F);
    configure(grid);
    pcl::PointCloud<PointT> output;
    grid.filter(output);
    return output;
  };
  expect_same_centroids(run(ours), run(pcls));
  EXPECT_EQ(ours.getMinBoxCoordinates(), pcls.getMinBoxCoordinates());
  EXPECT_EQ(ours.getMaxBoxCoordinates(), pcls.getMaxBoxCoordinates());
  EXPECT_EQ(ours.getNrDivisions(), pcls.getNrDivisions());
  EXPECT_EQ(ours.getDivisionMultiplier(), pcls.getDivisionMultiplier());
}

Cloud filtered(PclGrid& grid, const Cloud::ConstPtr& cloud, float leaf = 0.5F) {
  grid.setInputCloud(cloud);
  grid.setLeafSize(leaf, leaf, leaf);
  Cloud output;
  grid.filter(output);
  return output;
}

using Downsampling = Adapter;

TEST_P(Downsampling, EverySetterGivesPclsCentroids) {
  const std::function<void(PclGrid&)> settings[] = {
      [](PclGrid& /*grid*/) {},
      [](PclGrid& grid) { grid.setLeafSize(0.1F, 0.7F, 3.0F); },
      [](PclGrid& grid) { grid.setMinimumPointsNumberPerVoxel(3); },
      [](PclGrid& grid) { grid.setDownsampleAllData(false); },
      [](PclGrid& grid) { grid.setIndices(drawn_indices(*grid.getInputCloud())); },
      [](PclGrid& grid) {
        grid.setFilterFieldName("z");
        grid.setFilterLimits(-1.0, 2.0);
      },
      [](PclGrid& grid) {
        grid.setIndices(drawn_indices(*grid.getInputCloud()));
        grid.setFilterFieldName("intensity");
        grid.setFilterLimits(grid.getInputCloud()->at(1).intensity, 0.9);
        grid.setFilterLimitsNegative(true);
      }};
  for (const Cloud::Ptr& cloud : {stamped_scan(), scan_with_holes()}) {
    for (const auto& configure : settings) {
      SCOPED_TRACE(&configure - settings);
      expect_pcls_grid(GetParam(), cloud, configure);
    }
  }
}

TEST_P(Downsampling, AveragesColoursAndNormalsAndVotesOnLabels) {
  pcl::PointCloud<pcl::PointXYZ>::Ptr plain(new pcl::PointCloud<pcl::PointXYZ>);
  pcl::PointCloud<pcl::PointXYZRGBNormal>::Ptr rich(new pcl::PointCloud<pcl::PointXYZRGBNormal>);
  pcl::PointCloud<pcl::PointXYZRGBL>::Ptr labelled(new pcl::PointCloud<pcl::PointXYZRGBL>);
  pcl::copyPointCloud(*scan_with_holes(), *plain);
  pcl::copyPointCloud(*plain, *rich);
  pcl::copyPointCloud(*plain, *labelled);
  std::mt19937 random(3);
  for (std::size_t i = 0; i < plain->size(); ++i) {
    pcl::PointXYZRGBNormal& point = (*rich)[i];
    point.rgba = (*labelled)[i].rgba = random() | 0xFF000000U;
    (*labelled)[i].label = random() % 3;
    point.getNormalVector3fMap() = Eigen::Vector3i(point.r, -point.g, 9).cast<float>().normalized();
    point.curvature = static_cast<float>(point.b) / 1000;
    if (i % 100 == 0) {  // As where no normal could be estimated.
      point.normal_x = point.normal_y = point.normal_z = point.curvature = kNan;
    }
  }
  for (const bool all_data : {true, false}) {
    const auto configure = [&](auto& grid) {
      grid.setDownsampleAllData(all_data);
      grid.setMinimumPointsNumberPerVoxel(2);
    };
    expect_pcls_grid<pcl::PointXYZ>(GetParam(), plain, configure);
    expect_pcls_grid<pcl::PointXYZRGBNormal>(GetParam(), rich, configure);
    expect_pcls_grid<pcl::PointXYZRGBL>(GetParam(), labelled, configure);
  }
}

TEST_P(Downsampling, FiltersInPlaceWhateverIsDenseSays) {
  PclGrid pcls;
  const Cloud::Ptr cloud = scan_with_holes();
  const Cloud expected = filtered(pcls, cloud);
  cloud->is_dense = true;
  const auto grid = make<VoxelGrid<Point>>();
  grid->setLeafSize(0.5F, 0.5F, 0.5F);
  const pcl::Filter<Point>::Ptr base = grid;
  base->setInputCloud(cloud);
  base->filter(*cloud);
  expect_same_centroids(*cloud, expected);
}

TEST_P(Downsampling, NoPointsGiveAnEmptyCloud) {
  const auto grid = make<VoxelGrid<Point>>();
  EXPECT_FALSE(filtered(*grid, scan(0)).empty());
  EXPECT_TRUE(filtered(*grid, cloud_of({})).empty());
  EXPECT_TRUE(filtered(*grid, cloud_of({{kNan, 0, 0}})).empty());
  grid->setIndices(pcl::IndicesPtr(new pcl::Indices));
  EXPECT_TRUE(filtered(*grid, scan(0)).empty());
}

TEST_P(Downsampling, TheLeafLayoutLeadsToTheSameCentroids) {
  const Cloud::Ptr cloud = scan(0);
  const auto ours = make<VoxelGrid<Point>>();
  PclGrid pcls;
  for (PclGrid* grid : {static_cast<PclGrid*>(ours.get()), &pcls}) {
    grid->setSaveLeafLayout(true);
    grid->setMinimumPointsNumberPerVoxel(2);
  }
  const Cloud our_output = filtered(*ours, cloud, 1.0F);
  const Cloud pcl_output = filtered(pcls, cloud, 1.0F);
  const std::vector<int> our_layout = ours->getLeafLayout();
  const std::vector<int> pcl_layout = pcls.getLeafLayout();
  ASSERT_EQ(our_layout.size(), pcl_layout.size());
  for (std::size_t i = 0; i < pcl_layout.size(); ++i) {
    ASSERT_EQ(our_layout[i] < 0, pcl_layout[i] < 0);
    if (pcl_layout[i] < 0) continue;
    ASSERT_TRUE(same_centroid(our_output.at(our_layout[i]), pcl_output.at(pcl_layout[i])));
  }
  EXPECT_EQ(ours->getCentroidIndex(our_output.at(5)), 5);
  EXPECT_TRUE(refuses("setSaveLeafLayout", [&] { filtered(*ours, cloud, 0.001F); }));
}

TEST_P(Downsampling, WorksWherePclsIndexOverflowsAndBeyondTheNativeReach) {
  // The parts share no cell, so PCL can filter each alone.
  for (const float distance : {2e4F, 4e6F}) {
    const Cloud::Ptr whole(new Cloud);
    Cloud expected;
    for (const Cloud::Ptr& part :
         {scan(0), cloud_of({{distance, distance, 0}, {distance, distance, 0.25F}}),
          cloud_of({{-distance, 0, distance}})}) {
      PclGrid pcls;
      expected += filtered(pcls, part);
      *whole += *part;
    }
    const auto grid = make<VoxelGrid<Point>>();
    expect_same_centroids(filtered(*grid, whole), expected);
    EXPECT_EQ(grid->getNrDivisions(), Eigen::Vector3i::Zero());
  }
  const Cloud::Ptr strays = cloud_of({{0, 0, 0}, {1e30F, 0, 0}, {3e38F, 0, 0}, {2e38F, 0, 0}});
  expect_same_centroids(filtered(*make<VoxelGrid<Point>>(), strays), *strays);
}

TEST_P(Downsampling, BadSettingsAreRefusedAndTheCloudIsKept) {
  const Cloud::Ptr cloud = scan(0);
  const std::size_t size = cloud->size();
  const auto grid = make<VoxelGrid<Point>>();
  grid->setInputCloud(cloud);
  const auto in_place = [&] { grid->filter(*cloud); };
  for (const float leaf : {0.0F, -1.0F, kNan}) {
    grid->setLeafSize(1, leaf, 1);
    EXPECT_TRUE(refuses("leaf_size", in_place));
  }
  grid->setLeafSize(1, 1, 1);
  grid->setFilterFieldName("range");
  EXPECT_TRUE(refuses("'range'", in_place));
  for (const int index : {-1, static_cast<int>(size)}) {
    grid->setIndices(pcl::IndicesPtr(new pcl::Indices{0, index}));
    EXPECT_TRUE(refuses("index " + std::to_string(index), in_place));
  }
  EXPECT_EQ(cloud->size(), size);
}

TEST_P(Downsampling, ANewObjectForEachCloudAllocatesNothingAndThreadsAgree) {
  const Cloud::Ptr cloud = scan(0);
  const auto fresh = [&] { return filtered(*make<VoxelGrid<Point>>(), cloud); };
  fresh();
  const Cloud expected = fresh();
  const std::size_t allocations = make<VoxelGrid<Point>>()->getStatistics().allocations;
  EXPECT_GT(allocations, 0U);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back(
        [&] { EXPECT_TRUE(fresh().getMatrixXfMap(5, 8, 0) == expected.getMatrixXfMap(5, 8, 0)); });
  }
  fresh();
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(make<VoxelGrid<Point>>()->getStatistics().allocations, allocations);
}

using RealDownsampling = OnRealData;

TEST_P(RealDownsampling, KittiScansGivePclsCentroids) {
  for (const std::string& name : kKittiScans) {
    const Cloud::Ptr cloud = load(name);
    for (const float leaf : {0.25F, 0.1F}) {
      SCOPED_TRACE(name + " at " + std::to_string(leaf));
      expect_pcls_grid(GetParam(), cloud,
                       [&](PclGrid& grid) { grid.setLeafSize(leaf, leaf, leaf); });
    }
  }
}

VOXREG_ON_BOTH_BACKENDS(Downsampling);
VOXREG_ON_BOTH_BACKENDS(RealDownsampling);

}  // namespace
}  // namespace voxreg::pcl_test
