// PCL's own readers, on the clouds that `write_clusters` writes.

#include <pcl/io/pcd_io.h>
#include <pcl/io/ply_io.h>
#include <pcl/point_types.h>

#include "io/cluster_file.hpp"
#include "scratch.hpp"

namespace voxreg::test {
namespace {

constexpr int kClusters = 50;

template <typename Point>
pcl::PointCloud<Point> load(const fs::path& path) {
  pcl::PointCloud<Point> cloud;
  EXPECT_EQ(path.extension() == ".pcd" ? pcl::io::loadPCDFile(path, cloud)
                                       : pcl::io::loadPLYFile(path, cloud),
            0);
  return cloud;
}

/// Point i is at (i, 1, 2) with the file's label i, so the first is in no cluster.
template <typename T>
std::vector<T> row_of_points() {
  std::vector<T> values;
  for (int i = 0; i <= kClusters; ++i) values.insert(values.end(), {static_cast<T>(i), 1, 2, 3});
  return values;
}

void expect_colours_and_labels(const io::CloudFile& cloud) {
  const Scratch scratch;
  std::vector<std::int32_t> labels;
  for (int i = -1; i < kClusters; ++i) labels.push_back(i);
  std::vector<io::Colour> colours = io::cluster_colours(kClusters);
  colours.insert(colours.begin(), io::kUnclustered);
  for (const char* name : {"a.pcd", "a.ply"}) {
    SCOPED_TRACE(name);
    io::write_clusters(scratch.path(name), cloud, labels);
    const auto coloured = load<pcl::PointXYZRGB>(scratch.path(name));
    const auto labelled = load<pcl::PointXYZRGBL>(scratch.path(name));
    ASSERT_EQ(coloured.size(), colours.size());
    ASSERT_EQ(labelled.size(), colours.size());
    for (std::size_t i = 0; i < colours.size(); ++i) {
      EXPECT_EQ((io::Colour{coloured[i].r, coloured[i].g, coloured[i].b}), colours[i]);
      EXPECT_EQ((io::Colour{labelled[i].r, labelled[i].g, labelled[i].b}), colours[i]);
      EXPECT_EQ(labelled[i].label, i);
      // PCL's point types take no coordinates from doubles.
      if (cloud.doubles.empty()) {
        EXPECT_EQ(coloured[i].x, static_cast<float>(i));
      }
    }
  }
}

TEST(PclColours, LoadBesideFloats) {
  io::CloudFile cloud;
  cloud.floats = row_of_points<float>();
  expect_colours_and_labels(cloud);
}

TEST(PclColours, LoadBesideDoubles) {
  io::CloudFile cloud;
  cloud.doubles = row_of_points<double>();
  expect_colours_and_labels(cloud);
}

}  // namespace
}  // namespace voxreg::test
