// ndt_omp's classes: their defaults, and their scores against the formulas written out here.

#include <map>

#include <Eigen/Eigenvalues>

#include <pclomp/gicp_omp_impl.hpp>
#include <pclomp/ndt_omp_impl.hpp>

#include "fixture.hpp"

// ndt_omp's users instantiate the classes for their point types like this.
template class pclomp::NormalDistributionsTransform<pcl::PointXYZI, pcl::PointXYZI>;
template class pclomp::GeneralizedIterativeClosestPoint<pcl::PointXYZI, pcl::PointXYZI>;

namespace voxreg::pcl_test {
namespace {

using OmpNdt = pclomp::NormalDistributionsTransform<Point, Point>;
using OmpGicp = pclomp::GeneralizedIterativeClosestPoint<Point, Point>;
constexpr pclomp::NeighborSearchMethod kSearches[] = {pclomp::KDTREE, pclomp::DIRECT26,
                                                      pclomp::DIRECT7, pclomp::DIRECT1};

struct OmpScores {
  double probability = 0;
  double score = 0;
};

OmpScores scores_by_formula(const Cloud& target, const Cloud& placed, double r, double outliers,
                            pclomp::NeighborSearchMethod search) {
  using Cell = std::array<int, 3>;
  const auto cell_of = [&](const Point& p) {
    const auto index = [&](float x) { return static_cast<int>(std::floor(x / r)); };
    return Cell{index(p.x), index(p.y), index(p.z)};
  };
  std::map<Cell, std::vector<Eigen::Vector3d>> cells;
  for (const Point& p : target) cells[cell_of(p)].emplace_back(p.x, p.y, p.z);
  std::map<Cell, std::pair<Eigen::Vector3d, Eigen::Matrix3d>> voxels;
  for (const auto& [cell, points] : cells) {
    const auto n = static_cast<double>(points.size());
    if (n < 6) continue;
    Eigen::Vector3d mean = Eigen::Vector3d::Zero();
    for (const Eigen::Vector3d& p : points) mean += p / n;
    Eigen::Matrix3d scatter = Eigen::Matrix3d::Identity();
    for (const Eigen::Vector3d& p : points) scatter += (p - mean) * (p - mean).transpose();
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes(scatter / (n - 1));
    const Eigen::Vector3d raised = axes.eigenvalues().cwiseMax(0.01 * axes.eigenvalues()[2]);
    voxels[cell] = {mean, axes.eigenvectors() * raised.cwiseInverse().asDiagonal() *
                              axes.eigenvectors().transpose()};
  }

  const double c1 = 10 * (1 - outliers);
  const double c2 = outliers / (r * r * r);
  const double d3 = -std::log(c2);
  const double d1 = -std::log(c1 + c2) - d3;
  const double d2 = -2 * std::log((-std::log(c1 * std::exp(-0.5) + c2) - d3) / d1);
  OmpScores scores;
  for (const Point& p : placed) {
    const Cell own = cell_of(p);
    double sum = 0;
    double scaled_sum = 0;  // With ndt_omp's covariance, the scatter times (n - 1) / n^2.
    int pairs = 0;
    for (int i = 0; i < 27; ++i) {
      const Cell step{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1};
      const auto voxel = voxels.find({own[0] + step[0], own[1] + step[1], own[2] + step[2]});
      if (voxel == voxels.end()) continue;
      const Eigen::Vector3d e = Eigen::Vector3d(p.x, p.y, p.z) - voxel->second.first;
      const int steps = std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]);
      const bool searched[] = {e.norm() <= r, steps > 0, steps <= 1, steps == 0};
      if (!searched[search]) continue;
      const double exponent = -d2 * e.dot(voxel->second.second * e) / 2;
      const auto n = static_cast<double>(cells[voxel->first].size());
      sum += -d1 * std::exp(exponent);
      scaled_sum += -d1 * std::exp(exponent * std::pow(n / (n - 1), 2));
      ++pairs;
    }
    scores.probability += sum / static_cast<double>(placed.size());
    if (pairs > 0) scores.score += (scaled_sum / pairs - d3) / static_cast<double>(placed.size());
  }
  return scores;
}

class Pclomp : public Adapter {};

TEST_P(Pclomp, HasNdtOmpsDefaults) {
  OmpNdt ndt;
  EXPECT_EQ(ndt.getResolution(), 1.0F);
  EXPECT_EQ(ndt.search_method, pclomp::DIRECT7);
  EXPECT_EQ(ndt.getOutlierRatio(), 0.55);
  EXPECT_EQ(ndt.getStepSize(), 0.1);
  EXPECT_EQ(ndt.getTransformationEpsilon(), 0.1);
  EXPECT_EQ(ndt.getMaximumIterations(), 35);
  OmpGicp gicp;
  EXPECT_EQ(gicp.getCorrespondenceRandomness(), 20);
  EXPECT_EQ(gicp.getMaximumIterations(), 200);
  EXPECT_EQ(gicp.getTransformationEpsilon(), 5e-4);
  EXPECT_EQ(gicp.getRotationEpsilon(), 2e-3);
  EXPECT_EQ(gicp.getMaxCorrespondenceDistance(), 5.0);
}

TEST_P(Pclomp, ScoresFollowTheFormulasAsTheTargetAndSettingsChange) {
  const auto ndt = make<OmpNdt>();
  EXPECT_EQ(ndt->calculateScore(*scan(1)), 0.0);
  for (const auto& [frame, resolution, outliers] :
       {std::tuple(0, 1.0, 0.55), std::tuple(0, 2.0, 0.3), std::tuple(2, 2.0, 0.3)}) {
    // Moved off the axes, where columns of points lie on the boundaries of cells.
    const Cloud::Ptr target(new Cloud);
    const Eigen::Matrix4f aside = shift(0.013F, 0.027F, 0.041F);
    pcl::transformPointCloud(*scan(frame), *target, aside);
    ndt->setInputTarget(target);
    ndt->setResolution(resolution);
    ndt->setOutlierRatio(outliers);
    for (const pclomp::NeighborSearchMethod search : kSearches) {
      SCOPED_TRACE(::testing::Message() << resolution << " m, search " << search);
      ndt->setNeighborhoodSearchMethod(search);
      const Cloud::Ptr source = scan(1);
      ndt->setInputSource(source);
      ndt->align(*source, aside * truth(frame, 1));
      const OmpScores expected = scores_by_formula(*target, *source, resolution, outliers, search);
      EXPECT_GT(expected.probability, 0.1);
      EXPECT_NEAR(ndt->getTransformationProbability(), expected.probability, 1e-3);
      EXPECT_NEAR(ndt->calculateScore(*source), expected.score, 1e-3);
    }
  }
  EXPECT_EQ(ndt->calculateScore(Cloud()), 0.0);
  EXPECT_EQ(ndt->calculateScore(Cloud(2, 1, point_at(kNan, 0, 0))), 0.0);
}

TEST_P(Pclomp, AMapAsTheTargetScoresAsItsCloudDoes) {
  const auto ndt = make<OmpNdt>();
  const Cloud::Ptr target = scan(0);
  ndt->setInputTarget(target);
  const double of_cloud = ndt->calculateScore(*scan(1));
  Context context(ndt->getContextOptions());
  const PreparedCloud prepared = context.prepare(view(&target->front().x, target->size(), 8));
  ndt->setInputTargetMap(context.build_map({}, ndt->getOptions()));
  EXPECT_EQ(ndt->calculateScore(*scan(1)), 0.0);
  ndt->setInputTargetMap(context.build_map(prepared, ndt->getOptions()));
  EXPECT_EQ(ndt->calculateScore(*scan(1)), of_cloud);
  ndt->setInputTarget(nullptr);
  EXPECT_EQ(ndt->calculateScore(*scan(1)), 0.0);
}

class PclompOnRealScans : public OnRealData {};

TEST_P(PclompOnRealScans, EveryClassAndSearchFindsThePose) {
  std::vector<BasePtr> registrations = {make<OmpGicp>()};
  for (const pclomp::NeighborSearchMethod search : kSearches) {
    const auto ndt = make<OmpNdt>();
    ndt->setNeighborhoodSearchMethod(search);
    registrations.push_back(ndt);
  }
  for (const BasePtr& registration : registrations) {
    const Eigen::Matrix4f pose =
        align(registration, load("hdl32_pair/target_10cm.bin"), load("hdl32_pair/source_10cm.bin"));
    EXPECT_TRUE(registration->hasConverged());
    EXPECT_LT(metres_between(pose, shift(0.489F, 0.121F, -0.025F)), 0.05) << pose;
  }
}

VOXREG_ON_BOTH_BACKENDS(Pclomp);
VOXREG_ON_BOTH_BACKENDS(PclompOnRealScans);

}  // namespace
}  // namespace voxreg::pcl_test
