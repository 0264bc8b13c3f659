#include "io/cluster_file.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/cloud_format.hpp"
#include "scratch.hpp"

namespace voxreg::test {
namespace {

TEST(ClusterColours, AreDistinctAndNeverGrey) {
  const std::vector<io::Colour> colours = io::cluster_colours(100000);
  EXPECT_EQ(std::set<io::Colour>(colours.begin(), colours.end()).size(), 100000U);
  EXPECT_TRUE(std::none_of(colours.begin(), colours.end(), [](const io::Colour& c) {
    return std::abs(c[0] - c[1]) < 50 && std::abs(c[1] - c[2]) < 40;
  }));
  const std::vector<io::Colour> first = io::cluster_colours(16);
  EXPECT_TRUE(std::equal(first.begin(), first.end(), colours.begin()));
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const io::Colour& a = first[i];
      const io::Colour& b = first[j];
      EXPECT_GT(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]), 40.0) << i << " and " << j;
    }
  }
}

TEST(ClusterFile, ReadsBackAsTheSameCloud) {
  const Scratch scratch;
  io::CloudFile floats;
  floats.floats = {1.5F, -2.25F, 3, 7, 4, 5.5F, -6, 8};
  io::CloudFile doubles;
  doubles.doubles = {500000.123456789, 5400000.987654321, 312.1, 0.1, 1, 2, 3, 4};
  for (const std::string extension : {".xyz", ".txt", ".csv", ".pcd", ".ply"}) {
    const bool binary = extension[1] == 'p';
    const fs::path path = scratch.path("a" + extension);
    io::write_cloud(path, doubles, io::cluster_marks({-1, 0}));
    EXPECT_EQ(io::read_cloud(path).doubles, doubles.doubles) << extension;
    if (!binary) continue;
    io::write_cloud(path, floats, io::cluster_marks({-1, 0}));
    EXPECT_EQ(io::read_cloud(path).floats, floats.floats) << extension;
  }
}

TEST(ClusterFile, RefusesAFormatWithoutColourAndKeepsTheOldFile) {
  Scratch scratch;
  io::CloudFile cloud;
  cloud.floats = {1, 2, 3, 4};
  const auto write = [&](const fs::path& path) {
    io::write_cloud(path, cloud, io::cluster_marks({0}));
  };
  EXPECT_TRUE(refuses(write, scratch.write("a.bin", "old"), "holds no colour"));
  EXPECT_EQ(content(scratch.path("a.bin")), "old");
  EXPECT_THROW(io::write_cloud(scratch.path("a.csv"), cloud, io::cluster_marks({0, 0})),
               InvalidArgument);
}

}  // namespace
}  // namespace voxreg::test
