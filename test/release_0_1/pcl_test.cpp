// Frozen: never edit this file. It uses every name of the PCL and fast_gicp classes of voxreg 0.1.

#include <array>
#include <fstream>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <gtest/gtest.h>

#include <fast_gicp/gicp/fast_gicp.hpp>
#include <fast_gicp/gicp/fast_gicp_st.hpp>
#include <fast_gicp/gicp/fast_vgicp.hpp>
#include <fast_gicp/gicp/fast_vgicp_cuda.hpp>
#include <fast_gicp/gicp/gicp_settings.hpp>
#include <fast_gicp/gicp/impl/fast_gicp_impl.hpp>
#include <fast_gicp/gicp/impl/fast_gicp_st_impl.hpp>
#include <fast_gicp/gicp/impl/fast_vgicp_cuda_impl.hpp>
#include <fast_gicp/gicp/impl/fast_vgicp_impl.hpp>
#include <fast_gicp/gicp/impl/lsq_registration_impl.hpp>
#include <fast_gicp/gicp/lsq_registration.hpp>
#include <fast_gicp/gicp/voxreg_settings.hpp>
#include <fast_gicp/ndt/impl/ndt_cuda_impl.hpp>
#include <fast_gicp/ndt/ndt_cuda.hpp>
#include <fast_gicp/ndt/ndt_settings.hpp>
#include <voxreg/pcl/extract_clusters.hpp>
#include <voxreg/pcl/gicp.hpp>
#include <voxreg/pcl/icp.hpp>
#include <voxreg/pcl/ndt.hpp>
#include <voxreg/pcl/normal_estimation.hpp>
#include <voxreg/pcl/radius_outlier_removal.hpp>
#include <voxreg/pcl/registration.hpp>
#include <voxreg/pcl/statistical_outlier_removal.hpp>
#include <voxreg/pcl/vgicp.hpp>
#include <voxreg/pcl/voxel_grid.hpp>

#ifndef USE_VGICP_CUDA
#error "voxreg::fast_gicp must define USE_VGICP_CUDA"
#endif

namespace release_0_1 {
namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;
using Registration = voxreg::Registration<Point, Point, float>;
using Lsq = fast_gicp::LsqRegistration<Point, Point>;

static_assert(std::is_base_of_v<pcl::Registration<Point, Point>, Registration>);
static_assert(std::is_base_of_v<voxreg::Registration<Point, Point>, Lsq>);
static_assert(std::is_same_v<Registration::Matrix4, Eigen::Matrix4f>);
static_assert(std::is_same_v<Registration::PointCloudSource, Cloud>);
static_assert(std::is_same_v<Registration::PointCloudTarget, Cloud>);
static_assert(std::is_same_v<Registration::PointCloudSourceConstPtr, Cloud::ConstPtr>);
static_assert(std::is_same_v<Registration::PointCloudTargetConstPtr, Cloud::ConstPtr>);
static_assert(std::is_same_v<Lsq::Scalar, float>);
static_assert(std::is_same_v<Lsq::Matrix4, Eigen::Matrix4f>);
static_assert(std::is_same_v<Lsq::PointCloudSource, Cloud>);

template <typename... Class>
constexpr bool kHavePointers =
    ((std::is_same_v<typename Class::Ptr, pcl::shared_ptr<Class>> &&
      std::is_same_v<typename Class::ConstPtr, pcl::shared_ptr<const Class>>)&&...);

static_assert(kHavePointers<Registration, voxreg::VGICP<Point, Point, float>,
                            voxreg::GICP<Point, Point, float>, voxreg::NDT<Point, Point, float>,
                            voxreg::ICP<Point, Point, float>>);
static_assert(
    kHavePointers<Lsq, fast_gicp::FastGICP<Point, Point>,
                  fast_gicp::FastGICPSingleThread<Point, Point>, fast_gicp::FastVGICP<Point, Point>,
                  fast_gicp::FastVGICPCuda<Point, Point>, fast_gicp::NDTCuda<Point, Point>>);
static_assert(kHavePointers<voxreg::VoxelGrid<Point>, voxreg::RadiusOutlierRemoval<Point>,
                            voxreg::StatisticalOutlierRemoval<Point>,
                            voxreg::NormalEstimation<Point, pcl::Normal>,
                            voxreg::EuclideanClusterExtraction<Point>>);

/// Whether the values are numbered from 0.
template <typename... Enum>
constexpr bool numbered(Enum... values) {
  int number = 0;
  return ((static_cast<int>(values) == number++) && ...);
}

using fast_gicp::NDTDistanceMode;
using fast_gicp::NearestNeighborMethod;
using fast_gicp::NeighborSearchMethod;
using fast_gicp::RegularizationMethod;
using fast_gicp::VoxelAccumulationMode;
static_assert(numbered(NDTDistanceMode::P2D, NDTDistanceMode::D2D));
static_assert(numbered(NearestNeighborMethod::CPU_PARALLEL_KDTREE,
                       NearestNeighborMethod::GPU_BRUTEFORCE,
                       NearestNeighborMethod::GPU_RBF_KERNEL));
static_assert(numbered(NeighborSearchMethod::DIRECT27, NeighborSearchMethod::DIRECT7,
                       NeighborSearchMethod::DIRECT1, NeighborSearchMethod::DIRECT_RADIUS));
static_assert(numbered(RegularizationMethod::NONE, RegularizationMethod::MIN_EIG,
                       RegularizationMethod::NORMALIZED_MIN_EIG, RegularizationMethod::PLANE,
                       RegularizationMethod::FROBENIUS));
static_assert(numbered(VoxelAccumulationMode::ADDITIVE, VoxelAccumulationMode::ADDITIVE_WEIGHTED,
                       VoxelAccumulationMode::MULTIPLICATIVE));

/// A sample scan with one point per 0.25 m.
Cloud::Ptr read_scan(const std::string& name) {
  std::ifstream file(VOXREG_SAMPLE_DIR "/" + name, std::ios::binary);
  const Cloud::Ptr raw(new Cloud);
  std::array<float, 4> values{};
  while (file.read(reinterpret_cast<char*>(values.data()), sizeof(values))) {
    raw->push_back(Point(values[0], values[1], values[2]));
  }
  voxreg::VoxelGrid<Point> grid;
  grid.setLeafSize(0.25F, 0.25F, 0.25F);
  grid.setInputCloud(raw);
  Cloud::Ptr thinned(new Cloud);
  grid.filter(*thinned);
  return thinned;
}

Eigen::Matrix4f true_pose() {
  std::ifstream file(VOXREG_SAMPLE_DIR "/T_target_source.txt");
  Eigen::Matrix4f pose = Eigen::Matrix4f::Identity();
  for (int i = 0; i < 12; ++i) file >> pose(i / 4, i % 4);
  return pose;
}

/// Aligns from 18 cm off, through PCL's base class.
void expect_aligns(pcl::Registration<Point, Point>& registration) {
  const Eigen::Matrix4f truth = true_pose();
  Eigen::Matrix4f guess = truth;
  guess(0, 3) += 0.15F;
  guess(1, 3) -= 0.1F;
  Cloud moved;
  registration.setMaximumIterations(200);
  registration.align(moved, guess);
  EXPECT_TRUE(registration.hasConverged());
  EXPECT_EQ(moved.size(), registration.getInputSource()->size());
  const Eigen::Matrix4f error = registration.getFinalTransformation() - truth;
  EXPECT_LT(error.col(3).norm(), 0.1);
  EXPECT_LT(error.leftCols(3).norm(), 0.015);
}

template <typename Class>
void use_backend_settings(Class& object) {
  voxreg::ContextOptions options = object.getContextOptions();
  options.threads = 2;
  object.setContextOptions(options);
  EXPECT_EQ(object.getNumThreads(), 2);
  object.setNumberOfThreads();
  object.setNumberOfThreads(2);
  object.setNumThreads(1);
  object.setBackend(voxreg::Backend::Cpu);
  EXPECT_EQ(object.getBackend(), voxreg::Backend::Cpu);
  const voxreg::Statistics statistics = object.getStatistics();
  EXPECT_LE(statistics.bytes_in_use, statistics.bytes_reserved);
}

template <typename Class>
void use_voxel_settings(Class& object) {
  object.setResolution(1.0);
  EXPECT_EQ(object.getResolution(), 1.0F);
  object.setNeighborhoodRadius(1.5);
  EXPECT_EQ(object.getNeighborhoodRadius(), 1.5);
  object.setNeighborhoodSearchMethod(voxreg::Neighbors::Direct7);
  EXPECT_EQ(object.getNeighborhoodSearchMethod(), voxreg::Neighbors::Direct7);
}

template <typename Class>
void use_nearest_settings(Class& object) {
  object.setMaxCorrespondenceDistance(1.0);
  object.setUseReciprocalCorrespondences(false);
  EXPECT_FALSE(object.getUseReciprocalCorrespondences());
}

template <typename Class>
void use_covariance_settings(Class& object) {
  object.setCorrespondenceRandomness(15);
  EXPECT_EQ(object.getCorrespondenceRandomness(), 15);
  object.setRegularizationMethod(voxreg::Regularization::Plane);
  EXPECT_EQ(object.getRegularizationMethod(), voxreg::Regularization::Plane);
  object.setRotationEpsilon(1e-3);
  EXPECT_EQ(object.getRotationEpsilon(), 1e-3);
  object.setMaximumOptimizerIterations(30);
  EXPECT_EQ(object.getMaximumOptimizerIterations(), 30);
  object.setTranslationGradientTolerance(0.02);
  EXPECT_EQ(object.getTranslationGradientTolerance(), 0.02);
  object.setRotationGradientTolerance(0.03);
  EXPECT_EQ(object.getRotationGradientTolerance(), 0.03);
  object.useBFGS();
  static_assert(std::is_same_v<typename Class::MatricesVector::value_type, Eigen::Matrix3d>);
  object.setSourceCovariances(typename Class::MatricesVectorPtr());
  object.setTargetCovariances(typename Class::MatricesVectorConstPtr());
}

class Release01Pcl : public testing::Test {
 protected:
  /// Uses what every registration class has, and registers the sample pair.
  void expect_registers(Registration& object) const {
    use_backend_settings(object);
    object.setOptions(object.getOptions());
    object.setReduction(voxreg::Reduction::Fused);
    EXPECT_EQ(object.getReduction(), voxreg::Reduction::Fused);
    object.setLocks(voxreg::Locks());
    EXPECT_FALSE(object.getLocks().z);
    object.setPosePrior(voxreg::PosePrior());
    EXPECT_TRUE(object.getPosePrior().has_value());
    object.setPosePrior(std::nullopt);
    object.setHoldDegenerate(false);
    EXPECT_FALSE(object.getHoldDegenerate());

    object.setInputTarget(target);
    object.setInputSource(source);
    expect_aligns(object);
    EXPECT_LT(object.getFitnessScore(1.0), 0.2);
    const voxreg::Result& result = object.getResult();
    EXPECT_TRUE(result.converged());
    EXPECT_NEAR(object.getFinalPose().translation().x(), true_pose()(0, 3), 0.1);
    EXPECT_GT(object.getHessian().trace(), 0.0);
    EXPECT_EQ(object.getFinalNumIteration(), result.iterations);
  }

  /// The same, with what every class of fast_gicp has.
  void expect_lsq_registers(Lsq& object) const {
    object.setRotationEpsilon(1e-3);
    object.setInitialLambdaFactor(1e-8);
    object.setDebugPrint(false);
    expect_registers(object);
    EXPECT_GT(object.getFinalHessian().trace(), 0.0);
    Eigen::Matrix<double, 6, 6> hessian = Eigen::Matrix<double, 6, 6>::Zero();
    Eigen::Matrix<double, 6, 1> gradient;
    EXPECT_DOUBLE_EQ(object.evaluateCost(true_pose(), &hessian, &gradient),
                     object.evaluateCost(true_pose()));
    EXPECT_GT(hessian.trace(), 0.0);
    object.swapSourceAndTarget();
    EXPECT_EQ(object.getInputSource(), target);
    object.clearSource();
    object.clearTarget();
  }

  template <typename Class>
  void expect_aligns_to_a_map(Class& object) const {
    voxreg::Context context(object.getContextOptions());
    const voxreg::PreparedCloud cloud =
        context.prepare(voxreg::view(&target->front().x, target->size(), 4));
    object.setInputTargetMap(context.build_map(cloud, object.getOptions()));
    expect_aligns(object);
  }

  Cloud::Ptr target = read_scan("target.bin");
  Cloud::Ptr source = read_scan("source.bin");
};

TEST_F(Release01Pcl, Vgicp) {
  voxreg::VGICP<Point, Point> vgicp;
  use_voxel_settings(vgicp);
  use_covariance_settings(vgicp);
  vgicp.setNeighborhoodSearchMethod(voxreg::Neighbors::Direct1);
  expect_registers(vgicp);
  voxreg::VGICP<Point, Point> copy(vgicp);
  expect_aligns_to_a_map(copy);
  copy = vgicp;
  expect_aligns(copy);
}

TEST_F(Release01Pcl, Ndt) {
  using Ndt = voxreg::NDT<Point, Point>;
  Ndt ndt;
  use_voxel_settings(ndt);
  ndt.setOulierRatio(0.4);
  EXPECT_EQ(ndt.getOutlierRatio(), 0.4);
  ndt.setOutlierRatio(0.5);
  EXPECT_EQ(ndt.getOulierRatio(), 0.5);
  ndt.setMinPointPerVoxel(6);
  ndt.setScatterPrior(0.01);
  EXPECT_EQ(ndt.getScatterPrior(), 0.01);
  ndt.setStepSize(0.5);
  EXPECT_EQ(ndt.getStepSize(), 0.5);
  expect_registers(ndt);
  EXPECT_GT(ndt.getTransformationLikelihood(), 0.0);
  EXPECT_GT(ndt.getTransformationProbability(), 0.0);
  EXPECT_GT(ndt.getNearestVoxelTransformationLikelihood(), 0.0);
  expect_aligns_to_a_map(ndt);

  Ndt::Affine3 affine;
  Ndt::Matrix4 matrix;
  Ndt::convertTransform(Eigen::Matrix<double, 6, 1>::Unit(1), affine);
  Ndt::convertTransform(Eigen::Matrix<double, 6, 1>::Unit(1), matrix);
  EXPECT_EQ(affine.translation().y(), 1.0F);
  EXPECT_EQ(matrix(1, 3), 1.0F);
}

TEST_F(Release01Pcl, GicpAndIcp) {
  constexpr auto kConverged =
      pcl::registration::DefaultConvergenceCriteria<float>::CONVERGENCE_CRITERIA_TRANSFORM;
  voxreg::GICP<Point, Point> gicp;
  use_nearest_settings(gicp);
  use_covariance_settings(gicp);
  expect_registers(gicp);
  EXPECT_EQ(gicp.getConvergeCriteria()->getConvergenceState(), kConverged);

  voxreg::ICP<Point, Point> icp;
  use_nearest_settings(icp);
  expect_registers(icp);
  EXPECT_EQ(icp.getConvergeCriteria()->getConvergenceState(), kConverged);
}

/// A user's class, which reaches the protected names.
class Derived : public Registration {
 public:
  Derived() : Registration("Derived", voxreg::Method::Vgicp) { options_.map.resolution = 1.0; }

  void use_protected_names() {
    EXPECT_LE(solvingOptions().solver.translation_tolerance, 1e-3);
    EXPECT_GT(linearizeAt(getFinalPose()).inliers, 0U);
    swapClouds();
    dropSource();
    dropTarget();
  }

 protected:
  void applySettings(voxreg::Options& options) const override {
    tighten(options.solver, 1e-3, 1e-3);
  }
  void computeTransformation(Cloud& output, const Matrix4& guess) override {
    Registration::computeTransformation(output, guess);
  }
  void moveOutput(Cloud& output) const override { Registration::moveOutput(output); }
};

TEST_F(Release01Pcl, ADerivedClass) {
  Derived derived;
  expect_registers(derived);
  derived.use_protected_names();
}

TEST_F(Release01Pcl, FastGicp) {
  fast_gicp::FastGICP<Point, Point> gicp;
  gicp.setMaxCorrespondenceDistance(1.0);
  gicp.setCorrespondenceRandomness(15);
  gicp.setRegularizationMethod(RegularizationMethod::PLANE);
  expect_lsq_registers(gicp);

  using Matrices = std::vector<Eigen::Matrix4d, Eigen::aligned_allocator<Eigen::Matrix4d>>;
  gicp.setInputSource(source);
  gicp.setInputTarget(target);
  gicp.setSourceCovariances(Matrices(source->size(), 2 * Eigen::Matrix4d::Identity()));
  gicp.setTargetCovariances(Matrices(target->size(), 3 * Eigen::Matrix4d::Identity()));
  EXPECT_NEAR(gicp.getSourceCovariances().at(0)(0, 0), 2.0, 1e-6);
  EXPECT_NEAR(gicp.getTargetCovariances().at(0)(0, 0), 3.0, 1e-6);

  fast_gicp::FastGICPSingleThread<Point, Point> single;
  single.setMaxCorrespondenceDistance(1.0);
  expect_lsq_registers(single);
}

TEST_F(Release01Pcl, FastVgicp) {
  fast_gicp::FastVGICP<Point, Point> vgicp;
  vgicp.setResolution(1.0);
  vgicp.setNeighborSearchMethod(NeighborSearchMethod::DIRECT_RADIUS, 1.0);
  vgicp.setNeighborSearchMethod(NeighborSearchMethod::DIRECT1);
  vgicp.setVoxelAccumulationMode(VoxelAccumulationMode::ADDITIVE);
  expect_lsq_registers(vgicp);

  fast_gicp::FastVGICPCuda<Point, Point> cuda;
  cuda.setResolution(1.0);
  cuda.setNeighborSearchMethod(NeighborSearchMethod::DIRECT1);
  cuda.setCorrespondenceRandomness(15);
  cuda.setRegularizationMethod(RegularizationMethod::PLANE);
  cuda.setKernelWidth(0.5);
  cuda.setKernelWidth(0.5, 3.0);
  cuda.setNearestNeighborSearchMethod(NearestNeighborMethod::GPU_BRUTEFORCE);
  expect_lsq_registers(cuda);
}

TEST_F(Release01Pcl, NdtCuda) {
  fast_gicp::NDTCuda<Point, Point> ndt;
  ndt.setResolution(1.0);
  ndt.setNeighborSearchMethod(NeighborSearchMethod::DIRECT7);
  ndt.setDistanceMode(NDTDistanceMode::D2D);
  expect_lsq_registers(ndt);
}

/// A 10 x 10 grid of 0.1 m on the plane z = 1.5, and then one point far away.
Cloud::Ptr patch_and_outlier() {
  Cloud::Ptr cloud(new Cloud);
  for (int x = 0; x < 10; ++x) {
    for (int y = 0; y < 10; ++y) {
      cloud->push_back(
          Point(2.05F + 0.1F * static_cast<float>(x), 0.05F + 0.1F * static_cast<float>(y), 1.5F));
    }
  }
  cloud->push_back(Point(20.5F, 0.5F, 1.5F));
  return cloud;
}

Cloud filter_patch(pcl::Filter<Point>& filter) {
  Cloud output;
  filter.setInputCloud(patch_and_outlier());
  filter.filter(output);
  return output;
}

TEST(Release01PclFilters, VoxelGrid) {
  voxreg::VoxelGrid<Point> grid;
  use_backend_settings(grid);
  grid.setLeafSize(1.0F, 1.0F, 1.0F);
  grid.setMinimumPointsNumberPerVoxel(2);
  const Cloud centroids = filter_patch(grid);
  ASSERT_EQ(centroids.size(), 1U);
  EXPECT_NEAR(centroids[0].x, 2.5, 1e-3);
}

TEST(Release01PclFilters, Outliers) {
  static_assert(std::is_default_constructible_v<voxreg::RadiusOutlierRemoval<Point>>);
  voxreg::RadiusOutlierRemoval<Point> radius(true);
  use_backend_settings(radius);
  radius.setSearchMethod(nullptr);
  radius.setRadiusSearch(0.5);
  radius.setMinNeighborsInRadius(1);
  EXPECT_EQ(filter_patch(radius).size(), 100U);
  EXPECT_EQ(*radius.getRemovedIndices(), pcl::Indices{100});

  static_assert(std::is_default_constructible_v<voxreg::StatisticalOutlierRemoval<Point>>);
  voxreg::StatisticalOutlierRemoval<Point> statistical(true);
  use_backend_settings(statistical);
  statistical.setSearchMethod(nullptr);
  statistical.setMeanK(5);
  statistical.setStddevMulThresh(1.0);
  EXPECT_EQ(filter_patch(statistical).size(), 100U);
  EXPECT_EQ(*statistical.getRemovedIndices(), pcl::Indices{100});
}

TEST(Release01PclFilters, Normals) {
  using Estimation = voxreg::NormalEstimation<Point, pcl::Normal>;
  static_assert(std::is_default_constructible_v<Estimation>);
  Estimation estimation(1);
  use_backend_settings(estimation);
  estimation.setInputCloud(patch_and_outlier());
  estimation.setKSearch(10);
  estimation.setViewPoint(0.0F, 0.0F, 0.0F);
  pcl::PointCloud<pcl::Normal> normals;
  estimation.compute(normals);
  EXPECT_NEAR(normals.at(55).normal_z, -1.0, 1e-3);
}

TEST(Release01PclFilters, Clusters) {
  using Extraction = voxreg::EuclideanClusterExtraction<Point>;
  static_assert(std::is_same_v<Extraction::KdTree, pcl::search::Search<Point>>);
  Extraction extraction;
  use_backend_settings(extraction);
  extraction.setSearchMethod(Extraction::KdTreePtr());
  EXPECT_EQ(extraction.getSearchMethod(), nullptr);
  extraction.setClusterTolerance(0.5);
  EXPECT_EQ(extraction.getClusterTolerance(), 0.5);
  extraction.setMinClusterSize(2);
  EXPECT_EQ(extraction.getMinClusterSize(), 2U);
  extraction.setMaxClusterSize(1000);
  EXPECT_EQ(extraction.getMaxClusterSize(), 1000U);
  extraction.setInputCloud(patch_and_outlier());
  std::vector<pcl::PointIndices> clusters;
  extraction.extract(clusters);
  ASSERT_EQ(clusters.size(), 1U);
  EXPECT_EQ(clusters[0].indices.size(), 100U);
}

}  // namespace
}  // namespace release_0_1
