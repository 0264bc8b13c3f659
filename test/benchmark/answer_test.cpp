#include "answer.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include <gtest/gtest.h>

namespace voxreg::bench {
namespace {

TEST(BenchmarkAnswer, PartitionsAgreeInAnyNumberingAndNoOtherWay) {
  const Partition theirs{{0, 1, 0, 2, -1}};
  EXPECT_EQ(compare(Partition{{2, 0, 2, 1, -1}}, theirs).detail, "the same 3 clusters");
  EXPECT_TRUE(compare(Partition{{2, 0, 2, 1, -1}}, theirs).agrees);
  EXPECT_FALSE(compare(Partition{{0, 0, 1, 2, -1}}, theirs).agrees);
  EXPECT_FALSE(compare(Partition{{0, 1, 0, 1, -1}}, theirs).agrees);
  EXPECT_FALSE(compare(Partition{{0, 1, 0, 2, 3}}, theirs).agrees);
}

TEST(BenchmarkAnswer, CentroidsAgreeInAnyOrderWithTheirOwnIntensities) {
  const Centroids theirs{{{1, 2, 3, 0.25}, {4, 5, 6, 0.75}}};
  EXPECT_TRUE(compare(Centroids{{{4, 5.0001, 6, 0.75}, {1, 2, 3, 0.25}}}, theirs).agrees);
  EXPECT_FALSE(compare(Centroids{{{4, 5.01, 6, 0.75}, {1, 2, 3, 0.25}}}, theirs).agrees);
  EXPECT_FALSE(compare(Centroids{{{4, 5, 6, 0.25}, {1, 2, 3, 0.75}}}, theirs).agrees);
  EXPECT_FALSE(compare(Centroids{{{1, 2, 3, 0.25}}}, theirs).agrees);
}

TEST(BenchmarkAnswer, KeptPointsMayDifferByOneInTenThousand) {
  KeptPoints theirs{std::vector<std::int32_t>(10000)};
  std::iota(theirs.indices.begin(), theirs.indices.end(), 0);
  KeptPoints ours = theirs;
  ours.indices.pop_back();
  EXPECT_TRUE(compare(ours, theirs).agrees);
  ours.indices.push_back(10000);
  EXPECT_FALSE(compare(ours, theirs).agrees);
  EXPECT_EQ(compare(ours, theirs).detail, "10000 points kept, 2 differ");
}

TEST(BenchmarkAnswer, OneNormalInAHundredMayDiffer) {
  const Directions theirs{std::vector<Eigen::Vector3f>(100, Eigen::Vector3f::UnitZ())};
  const std::pair<Eigen::Vector3f, bool> cases[] = {
      {{0, 0.01F, 1}, true}, {{0, 0.02F, 1}, false}, {{0, 0, -1}, false}, {{NAN, NAN, NAN}, false}};
  for (const auto& [normal, alike] : cases) {
    Directions ours = theirs;
    ours.normals[0] = normal.normalized();
    EXPECT_TRUE(compare(ours, theirs).agrees);
    ours.normals[1] = normal.normalized();
    EXPECT_EQ(compare(ours, theirs).agrees, alike) << normal.transpose();
  }
  EXPECT_FALSE(compare(Directions{}, theirs).agrees);
}

}  // namespace
}  // namespace voxreg::bench
