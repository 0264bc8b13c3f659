// The cases of PCL's own tests and tutorial.

#include <pcl/filters/approximate_voxel_grid.h>
#include <pcl/registration/ndt.h>

#include "fixture.hpp"
#include "io/pose_file.hpp"

// PCL's library holds this one, so there is no need to compile it again.
extern template class pcl::NormalDistributionsTransform<pcl::PointXYZI, pcl::PointXYZI>;

namespace voxreg::pcl_test {
namespace {

using PclCases = OnRealData;
using PclNdt = pcl::NormalDistributionsTransform<Point, Point>;

/// Not with `new`: PCL's library would release that with `free`, which ASan reports.
PclNdt::Ptr make_pcl_ndt() {
  return pcl::make_shared<PclNdt>();
}

void record(const BasePtr& registration) {
  const Result& result = result_of(registration);
  ::testing::Test::RecordProperty(
      registration->getClassName(),
      (::testing::Message() << to_string(result.status) << " iterations " << result.iterations
                            << " fit ratio " << result.fit_ratio << " fitness "
                            << registration->getFitnessScore())
          .GetString());
}

class Bunny : public OnRealData {
 protected:
  void expect_fitness_below(double bound, const BasePtr& registration) const {
    registration->setMaximumIterations(50);
    registration->setTransformationEpsilon(1e-8);
    align(registration, load("pcl/bun4.pcd"), load("pcl/bun0.pcd"));
    record(registration);
    EXPECT_LT(registration->getFitnessScore(), bound);
  }

  /// The right pose scores about 5e-5.
  void expect_right_and_converged(const BasePtr& registration) const {
    expect_fitness_below(1e-4, registration);
    EXPECT_TRUE(registration->hasConverged()) << to_string(result_of(registration).status);
  }
};

TEST_P(Bunny, Gicp) {
  expect_right_and_converged(make<Gicp>());
}

TEST_P(Bunny, Vgicp) {
  const auto vgicp = make<Vgicp>();
  vgicp->setResolution(0.025F);
  expect_right_and_converged(vgicp);
}

TEST_P(Bunny, Icp) {
  const auto icp = make<Icp>();
  icp->setMaxCorrespondenceDistance(0.05);
  expect_right_and_converged(icp);
}

TEST_P(Bunny, Ndt) {
  const auto ndt = make<Ndt>();
  ndt->setStepSize(0.05);
  ndt->setResolution(0.025F);
  expect_fitness_below(1e-3, ndt);
  // PCL's bound admits a pose 30 degrees off, where its own NDT stops. That is not convergence.
  EXPECT_EQ(ndt->hasConverged(), ndt->getFitnessScore() < 1e-4);

  const auto gicp = make<Gicp>();
  align(ndt, align(gicp, ndt->getInputTarget(), ndt->getInputSource()));
  EXPECT_TRUE(ndt->hasConverged());
  EXPECT_LT(ndt->getFitnessScore(), 1e-4);
}

TEST_P(PclCases, RoomScansFitNoWorseThanPclsNdt) {
  const Cloud::Ptr target = load("pcl/room_scan1.pcd");
  const Cloud::Ptr source(new Cloud);
  pcl::ApproximateVoxelGrid<Point> grid;
  grid.setLeafSize(0.2F, 0.2F, 0.2F);
  grid.setInputCloud(load("pcl/room_scan2.pcd"));
  grid.filter(*source);
  Eigen::Matrix4f guess = shift(1.79387F, 0.720047F, 0.0F);
  guess.topLeftCorner<3, 3>() = Eigen::AngleAxisf(0.6931F, Eigen::Vector3f::UnitZ()).matrix();

  const auto as_in_the_tutorial = [&](const auto& ndt) {
    ndt->setTransformationEpsilon(0.01);
    ndt->setStepSize(0.1);
    ndt->setResolution(1.0F);
    ndt->setMaximumIterations(35);
    align(ndt, target, source, guess);
    return ndt->getFitnessScore();
  };
  const double pcl_fitness = as_in_the_tutorial(make_pcl_ndt());
  RecordProperty("pcl", std::to_string(pcl_fitness));
  const auto ndt = make<Ndt>();
  as_in_the_tutorial(ndt);
  const auto vgicp = make<Vgicp>();
  align(vgicp, target, source, guess);
  for (const BasePtr& registration : {BasePtr(ndt), BasePtr(vgicp)}) {
    SCOPED_TRACE(registration->getClassName());
    record(registration);
    EXPECT_LE(registration->getFitnessScore(), pcl_fitness);
    EXPECT_TRUE(registration->hasConverged()) << to_string(result_of(registration).status);
  }
}

TEST_P(PclCases, EveryClassRegistersRealScansAtItsDefaults) {
  const Pose reference = io::read_pose(folder_ / "hdl32_pair/T_target_source.txt");
  for (const BasePtr& registration : every_class()) {
    SCOPED_TRACE(registration->getClassName());
    const Eigen::Matrix4f pose =
        align(registration, load("hdl32_pair/target_10cm.bin"), load("hdl32_pair/source_10cm.bin"));
    record(registration);
    EXPECT_TRUE(registration->hasConverged()) << to_string(result_of(registration).status);
    const bool by_points = registration->getClassName() == "voxreg::ICP";
    EXPECT_LT(metres_between(pose, reference.matrix().cast<float>()), by_points ? 0.1 : 0.05);
  }
}

TEST_P(PclCases, NdtLikelihoodIsPcls) {
  const Cloud::Ptr target = load("hdl32_pair/target_10cm.bin");
  const Cloud::Ptr source = load("hdl32_pair/source_10cm.bin");
  const auto ndt = make<Ndt>();
  const Eigen::Matrix4f pose = align(ndt, target, source);
  const PclNdt::Ptr reference = make_pcl_ndt();
  reference->setTransformationEpsilon(1e-8);
  reference->setStepSize(1e-6);  // So that it scores the pose it is given.
  align(reference, target, source, pose);
#if PCL_VERSION_COMPARE(>=, 1, 13, 0)
  const double expected = reference->getTransformationLikelihood();
#else
  const double expected = reference->getTransformationProbability();
#endif
  EXPECT_NEAR(ndt->getTransformationLikelihood(), expected, 1e-2 * expected);
}

TEST(PclNdtSurface, HasPclsDefaultsAndConversion) {
  Ndt ours;
  PclNdt theirs;
  EXPECT_EQ(ours.getResolution(), theirs.getResolution());
  EXPECT_EQ(ours.getStepSize(), theirs.getStepSize());
  EXPECT_EQ(ours.getMaximumIterations(), theirs.getMaximumIterations());
  EXPECT_EQ(ours.getTransformationEpsilon(), theirs.getTransformationEpsilon());
  Eigen::Matrix<double, 6, 1> x;
  x << 1, 2, 3, 0.1, -0.2, 0.3;
  Eigen::Matrix4f actual;
  Eigen::Matrix4f expected;
  Ndt::convertTransform(x, actual);
  PclNdt::convertTransform(x, expected);
  EXPECT_TRUE(actual.isApprox(expected));
}

VOXREG_ON_BOTH_BACKENDS(Bunny);
VOXREG_ON_BOTH_BACKENDS(PclCases);

}  // namespace
}  // namespace voxreg::pcl_test
