// Frozen: never edit this file. It uses every name of the native API of voxreg 0.1.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <voxreg/build_info.hpp>
#include <voxreg/context.hpp>
#include <voxreg/context_options.hpp>
#include <voxreg/enums.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/export.hpp>
#include <voxreg/filters.hpp>
#include <voxreg/geometry.hpp>
#include <voxreg/odometry.hpp>
#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/prepared_cloud.hpp>
#include <voxreg/result.hpp>
#include <voxreg/statistics.hpp>
#include <voxreg/voxel_map.hpp>
#include <voxreg/voxreg.hpp>

#ifndef VOXREG_API
#error "VOXREG_API is missing"
#endif

namespace release_0_1 {
namespace {

using namespace voxreg;
using Indices = std::vector<std::int32_t>;

std::vector<Eigen::Vector4f> read_scan(const std::string& name) {
  std::ifstream file(VOXREG_SAMPLE_DIR "/" + name, std::ios::binary);
  std::vector<Eigen::Vector4f> points;
  Eigen::Vector4f point;
  while (file.read(reinterpret_cast<char*>(point.data()), sizeof(point))) points.push_back(point);
  return points;
}

Pose true_pose() {
  std::ifstream file(VOXREG_SAMPLE_DIR "/T_target_source.txt");
  Pose pose = Pose::Identity();
  for (int i = 0; i < 12; ++i) file >> pose.matrix()(i / 4, i % 4);
  return pose;
}

void expect_right(const Result& result) {
  EXPECT_TRUE(result.converged()) << to_string(result.status);
  const Eigen::Isometry3d error(true_pose().inverse() * result.T_target_source);
  EXPECT_LT(error.translation().norm(), 0.1);
  EXPECT_LT(Eigen::AngleAxisd(error.linear()).angle(), 0.01);
}

/// `values` are numbered from 0, and have these words.
template <typename Enum>
void expect_enum(std::initializer_list<std::pair<Enum, const char*>> values) {
  int number = 0;
  for (const auto& [value, word] : values) {
    EXPECT_EQ(static_cast<int>(value), number++) << word;
    EXPECT_STREQ(to_string(value), word);
  }
}

ContextOptions on_cpu() {
  ContextOptions options;
  options.backend = Backend::Cpu;
  options.threads = 1;
  return options;
}

Options options_for(Method method) {
  Options options;
  options.method = method;
  options.cloud.downsample = 0.25;
  options.map.resolution = 1.0;
  options.solver.max_iterations = 200;
  return options;
}

/// A 10 x 10 grid of 0.1 m on the plane z = 1.5, and then one point far away.
std::vector<Eigen::Vector3d> patch_and_outlier() {
  std::vector<Eigen::Vector3d> points;
  for (int x = 0; x < 10; ++x) {
    for (int y = 0; y < 10; ++y) points.emplace_back(2.05 + 0.1 * x, 0.05 + 0.1 * y, 1.5);
  }
  points.emplace_back(20.5, 0.5, 1.5);
  return points;
}

class Release01 : public testing::Test {
 protected:
  Context context{on_cpu()};
  Options options = options_for(Method::Vgicp);
  std::vector<Eigen::Vector4f> target_scan = read_scan("target.bin");
  std::vector<Eigen::Vector4f> source_scan = read_scan("source.bin");
  PreparedCloud target = context.prepare(view(target_scan), options.cloud);
  PreparedCloud source = context.prepare(view(source_scan), options.cloud);
  std::vector<Eigen::Vector3d> patch_points = patch_and_outlier();
  PreparedCloud patch = context.prepare(view(patch_points));
};

TEST(Release01Names, Enums) {
  expect_enum<Backend>({{Backend::Auto, "auto"}, {Backend::Cpu, "cpu"}, {Backend::Cuda, "cuda"}});
  expect_enum<Method>({{Method::Vgicp, "vgicp"},
                       {Method::Ndt, "ndt"},
                       {Method::NdtD2d, "ndt-d2d"},
                       {Method::Gicp, "gicp"},
                       {Method::PlaneIcp, "plane-icp"},
                       {Method::Icp, "icp"}});
  expect_enum<Neighbors>({{Neighbors::Auto, "auto"},
                          {Neighbors::Direct1, "direct1"},
                          {Neighbors::Direct7, "direct7"},
                          {Neighbors::Direct27, "direct27"},
                          {Neighbors::Radius, "radius"},
                          {Neighbors::CellRadius, "cell-radius"}});
  expect_enum<Regularization>({{Regularization::None, "none"},
                               {Regularization::MinEig, "min-eig"},
                               {Regularization::NormalizedMinEig, "normalized-min-eig"},
                               {Regularization::Plane, "plane"},
                               {Regularization::Frobenius, "frobenius"}});
  expect_enum<Accumulation>(
      {{Accumulation::Additive, "additive"}, {Accumulation::Multiplicative, "multiplicative"}});
  expect_enum<Optimizer>({{Optimizer::GaussNewton, "gauss-newton"},
                          {Optimizer::LevenbergMarquardt, "levenberg-marquardt"}});
  expect_enum<Kernel>({{Kernel::None, "none"},
                       {Kernel::Huber, "huber"},
                       {Kernel::Cauchy, "cauchy"},
                       {Kernel::GemanMcClure, "geman-mcclure"}});
  expect_enum<Reduction>({{Reduction::Thrust, "thrust"}, {Reduction::Fused, "fused"}});
  expect_enum<CpuSearch>({{CpuSearch::BoxTree, "box-tree"}, {CpuSearch::Nanoflann, "nanoflann"}});
  expect_enum<Status>({{Status::Converged, "converged"},
                       {Status::IterationLimit, "iteration_limit"},
                       {Status::NoOverlap, "no_overlap"},
                       {Status::TooFewPoints, "too_few_points"},
                       {Status::SparseVoxels, "sparse_voxels"},
                       {Status::PoorFit, "poor_fit"},
                       {Status::NoProgress, "no_progress"},
                       {Status::OutsideSearch, "outside_search"},
                       {Status::Ambiguous, "ambiguous"}});
  EXPECT_STRNE(describe(Status::PoorFit), "");
  static_assert(static_cast<int>(Scalar::Float32) == 0 && static_cast<int>(Scalar::Float64) == 1);
  static_assert(static_cast<int>(Memory::Host) == 0 && static_cast<int>(Memory::Device) == 1);
  static_assert(uses_voxel_map(Method::Vgicp) && !uses_voxel_map(Method::Gicp));
}

TEST(Release01Names, Errors) {
  static_assert(std::is_base_of_v<std::runtime_error, Error>);
  EXPECT_THROW(throw Error("cause"), std::runtime_error);
  EXPECT_THROW(throw InvalidArgument("cause"), Error);
  EXPECT_THROW(throw DeviceError("cause"), Error);
  EXPECT_THROW(throw OutOfMemory("cause"), Error);
  EXPECT_THROW(throw FileError(std::filesystem::path("name"), "cause"), Error);
}

// Each struct is initialised by position and read by name, so a field can only be appended.
#define EXPECT_FIELDS(values, ...) EXPECT_TRUE(std::make_tuple values == std::tie(__VA_ARGS__))

TEST(Release01Names, TheFieldsOfOptions) {
  int stream = 0;
  const ContextOptions x{Backend::Cuda, 1, &stream, 2, CpuSearch::Nanoflann, 3, true};
  EXPECT_FIELDS((Backend::Cuda, 1, &stream, 2, CpuSearch::Nanoflann, 3U, true), x.backend, x.device,
                x.stream, x.threads, x.cpu_search, x.memory_limit, x.time_stages);

  const Vector6 ones = Vector6::Ones();
  const CloudOptions c{1.5, 2.5, 3.5, 4, 5.5, 6.5, Regularization::MinEig, 7.5, ones};
  EXPECT_FIELDS((1.5, 2.5, 3.5, 4, 5.5, 6.5, Regularization::MinEig, 7.5, ones), c.min_range,
                c.max_range, c.downsample, c.covariance_neighbors, c.covariance_radius,
                c.covariance_falloff, c.regularization, c.eigenvalue_floor, c.velocity);

  const MapOptions m{1.5, 0.5, Accumulation::Multiplicative, 2, 3.5, 4.5};
  EXPECT_FIELDS((1.5, 0.5, Accumulation::Multiplicative, 2, 3.5, 4.5), m.resolution, m.phase,
                m.accumulation, m.min_points, m.scatter_prior, m.eigenvalue_floor);

  const Locks l{true, false, true, false, false, true};
  EXPECT_FIELDS((true, false, true, false, false, true), l.x, l.y, l.z, l.roll, l.pitch, l.yaw);

  const PosePrior p{true_pose(), Matrix6::Identity()};
  EXPECT_TRUE(p.T_target_source.isApprox(true_pose()) && p.information.isIdentity());

  const SolverOptions s{Neighbors::Radius,
                        1.5,
                        2.5,
                        Kernel::Huber,
                        3.5,
                        0.25,
                        4,
                        false,
                        Optimizer::LevenbergMarquardt,
                        5.5,
                        Reduction::Fused,
                        6,
                        7.5,
                        8.5,
                        l,
                        p,
                        0.5,
                        true,
                        0.125,
                        0.75};
  EXPECT_FIELDS((Neighbors::Radius, 1.5, 2.5, Kernel::Huber, 3.5, 0.25, 4, false), s.neighbors,
                s.radius, s.max_correspondence_distance, s.kernel, s.kernel_width, s.outlier_ratio,
                s.max_weight_points, s.voxelize_source);
  EXPECT_FIELDS((Optimizer::LevenbergMarquardt, 5.5, Reduction::Fused, 6, 7.5, 8.5), s.optimizer,
                s.initial_damping, s.reduction, s.max_iterations, s.translation_tolerance,
                s.rotation_tolerance);
  EXPECT_FIELDS((true, 0.5, true, 0.125, 0.75), s.locks.x, s.degeneracy_ratio, s.hold_degenerate,
                s.min_inlier_ratio, s.min_fit_ratio);
  EXPECT_TRUE(s.prior.has_value());

  const SearchOptions r{1.5, 2.5, 0.25};
  EXPECT_FIELDS((1.5, 2.5, 0.25), r.translation, r.yaw, r.rival_margin);

  const Options o{Method::Ndt, c, m, s, r};
  EXPECT_FIELDS((Method::Ndt, 3.5, 0.5, 6, 2.5), o.method, o.cloud.downsample, o.map.phase,
                o.solver.max_iterations, o.search.yaw);

  const OdometryOptions d{o, 1.5, 2.5, 3.5};
  EXPECT_FIELDS((Method::Ndt, 1.5, 2.5, 3.5), d.registration.method, d.map_radius, d.max_speed,
                d.period);
}

TEST(Release01Names, TheFieldsOfFiltersAndViews) {
  const Eigen::Vector3d xyz(1, 2, 3);
  const VoxelGridOptions g{xyz, 4};
  EXPECT_FIELDS((xyz, 4), g.leaf_size, g.min_points);
  const RadiusOutlierOptions r{1.5, 2};
  EXPECT_FIELDS((1.5, 2), r.radius, r.min_neighbors);
  const StatisticalOutlierOptions s{3, 2.5};
  EXPECT_FIELDS((3, 2.5), s.neighbors, s.deviations);
  const NormalOptions n{3, 2.5, xyz};
  EXPECT_FIELDS((3, 2.5, xyz), n.neighbors, n.radius, n.viewpoint);
  const ClusterOptions c{1.5, 2, 3};
  EXPECT_FIELDS((1.5, 2U, 3U), c.tolerance, c.min_size, c.max_size);

  const std::int32_t index = 0;
  const float time = 0;
  const float value = 0;
  const PointView v{xyz.data(), 1,      24, 8, Scalar::Float64, Memory::Device, &index, 2, &time,
                    12,         &value, 3,  16};
  EXPECT_FIELDS((xyz.data(), 1U, 24, 8, Scalar::Float64, Memory::Device), v.data, v.count,
                v.point_stride, v.component_stride, v.scalar, v.memory);
  EXPECT_FIELDS((&index, 2U, &time, 12, &value, 3, 16), v.indices, v.index_count, v.times,
                v.time_stride, v.attributes, v.attribute_count, v.attribute_stride);
}

TEST(Release01Names, TheFieldsOfResults) {
  const PointCounts n{1, 2, 3, 4, 5};
  EXPECT_FIELDS((1U, 2U, 3U, 4U, 5U), n.input, n.non_finite, n.filtered, n.out_of_range, n.used);

  const Matrix6 one = Matrix6::Identity();
  const Matrix6 two = 2 * one;
  const Vector6 ones = Vector6::Ones();
  const Linearization l{one, ones, 1.5, 2, 3.5, 4.5, 5.5, 6.5};
  EXPECT_FIELDS((one, ones, 1.5, 2U, 3.5, 4.5, 5.5, 6.5), l.hessian, l.gradient, l.cost, l.inliers,
                l.inlier_ratio, l.fit_ratio, l.transformation_likelihood,
                l.nearest_voxel_likelihood);

  const Result r{true_pose(), Status::PoorFit, Backend::Cuda, 1, 2.5, one, two, {ones}, 3, 4.5, 5.5,
                 n,           PointCounts{6}};
  EXPECT_FIELDS((Status::PoorFit, Backend::Cuda, 1, 2.5, one, two, ones), r.status, r.backend,
                r.iterations, r.cost, r.hessian, r.covariance, r.degenerate_directions.at(0));
  EXPECT_FIELDS((3U, 4.5, 5.5, 1U, 6U), r.inliers, r.inlier_ratio, r.fit_ratio,
                r.target_points.input, r.source_points.input);
  const Candidate c{7, r};
  EXPECT_FIELDS((7U, 2.5), c.guess, c.result.cost);

  const StageTimes t{1.5, 2.5, 3.5, 4.5, 5.5, 6.5};
  EXPECT_FIELDS((1.5, 2.5, 3.5, 4.5, 5.5, 6.5), t.upload, t.filter, t.tree, t.covariances, t.map,
                t.solve);
  const Statistics s{1, 2, 3, 4, t};
  EXPECT_FIELDS((1U, 2U, 3U, 4U, 6.5), s.allocations, s.bytes_in_use, s.bytes_reserved,
                s.peak_bytes_reserved, s.stage_ms.solve);

  const BuildInfo b{"a", "b", "c", "d", "e", true};
  EXPECT_FIELDS(("a", "b", "c", "d", "e", true), b.version, b.compiler, b.cuda_version,
                b.cuda_architectures, b.simd, b.nanoflann);
  const GpuInfo g{true, "a"};
  EXPECT_FIELDS((true, "a"), g.usable, g.description);
}

TEST_F(Release01, DescribesTheBuildAndTheContext) {
  EXPECT_FALSE(build_info().version.empty());
  EXPECT_EQ(gpu_info().usable, gpu_info(0).usable);
  EXPECT_GT(estimate_memory(1000, 1000), 0U);
  EXPECT_GT(estimate_memory(1000, 1000, 10), 0U);

  Context other;
  EXPECT_NE(other.backend(), Backend::Auto);
  other = std::move(context);
  const Context moved(std::move(other));
  EXPECT_EQ(moved.backend(), Backend::Cpu);
  EXPECT_EQ(moved.threads(), 1);
  EXPECT_GT(moved.statistics().bytes_in_use, 0U);
}

TEST_F(Release01, AlignsWithEveryMethod) {
  for (const Method method :
       {Method::Vgicp, Method::Ndt, Method::NdtD2d, Method::Gicp, Method::PlaneIcp, Method::Icp}) {
    SCOPED_TRACE(to_string(method));
    options = options_for(method);
    if (!uses_voxel_map(method)) options.solver.max_correspondence_distance = 1.0;
    const Pose guess(Eigen::Translation3d(0.15, -0.1, 0.0) * true_pose());
    expect_right(context.align(view(target_scan), view(source_scan), guess, options));
    expect_right(context.align(target, source, guess, options));
  }
}

TEST_F(Release01, AlignsWithoutOptionalArguments) {
  expect_right(context.align(view(target_scan), view(source_scan)));
  expect_right(context.align(target, source));
  const VoxelMap map = context.build_map(target);
  expect_right(context.align(map, source));
  expect_right(context.align_batch(map, source, {true_pose()}).at(0).result);
  expect_right(context.search(map, source, true_pose()));
  EXPECT_GT(context.linearize(map, source, true_pose()).inliers, 0U);
  EXPECT_GT(context.linearize(target, source, true_pose()).inliers, 0U);
  EXPECT_LT(context.fitness(target, source, true_pose()),
            context.fitness(target, source, Pose::Identity()));
}

TEST_F(Release01, AlignsToAMap) {
  const VoxelMap map = context.build_map(target, options);
  const Result result = context.align(map, source, Pose::Identity(), options);
  expect_right(result);
  EXPECT_EQ(result.backend, Backend::Cpu);
  EXPECT_EQ(result.source_points.input, source_scan.size());
  EXPECT_GT(result.inlier_ratio, 0.5);
  EXPECT_GT(result.covariance.trace(), 0.0);

  const std::vector<Candidate> batch =
      context.align_batch(map, source, {Pose::Identity(), true_pose()}, options);
  expect_right(batch.at(0).result);
  EXPECT_LT(batch.at(0).guess, 2U);

  options.search.translation = 3.0;
  options.search.yaw = 0.2;
  expect_right(context.search(map, source, Pose(Eigen::Translation3d(2.0, 1.0, 0.0)), options));
}

TEST_F(Release01, LinearizesTowardsTheTruePose) {
  const Pose off(true_pose() * Eigen::Translation3d(0.0, 0.1, 0.0));
  const VoxelMap map = context.build_map(target, options);
  for (const Linearization& at : {context.linearize(map, source, off, options),
                                  context.linearize(target, source, off, options)}) {
    EXPECT_GT(at.gradient[4], 0.0);
    EXPECT_NEAR(-at.gradient[4] / at.hessian(4, 4), -0.1, 0.05);
  }
}

TEST_F(Release01, KeepsCovariances) {
  const std::vector<Eigen::Matrix3d> given(patch.size(), 2 * Eigen::Matrix3d::Identity());
  EXPECT_TRUE(context.covariances(context.with_covariances(patch, given)).at(7).isApprox(given[7]));
}

TEST_F(Release01, EditsAndSavesAMap) {
  EXPECT_EQ(VoxelMap().size(), 0U);
  options.map.phase = 0.0;
  VoxelMap map = context.build_map(patch, options);
  EXPECT_EQ(map.method(), Method::Vgicp);
  EXPECT_EQ(map.options().resolution, 1.0);
  const Voxel voxel = context.voxels(map).at(0);
  EXPECT_EQ(voxel.cell.x(), 2);
  EXPECT_EQ(voxel.points, 100U);
  EXPECT_TRUE(voxel.usable);
  EXPECT_TRUE(voxel.mean.isApprox(Eigen::Vector3d(2.5, 0.5, 1.5), 1e-3));
  EXPECT_LT(voxel.covariance(2, 2), voxel.covariance(0, 0));

  context.insert(map, patch);
  context.insert(map, patch, Pose(Eigen::Translation3d(0.0, 5.0, 0.0)));
  context.add_tile(map, "a", patch);
  context.add_tile(map, "b", patch, Pose(Eigen::Translation3d(0.0, 9.0, 0.0)));
  EXPECT_EQ(map.size(), 6U);
  context.remove_tile(map, "b");
  EXPECT_EQ(map.counts().used, 404U);
  context.crop(map, Eigen::Vector3d::Zero(), 10.0);

  const std::filesystem::path path =
      testing::TempDir() + "release_0_1_" + std::to_string(std::random_device()()) + ".voxmap";
  context.save_map(map, path);
  const VoxelMap loaded = context.load_map(path);
  std::filesystem::remove(path);
  EXPECT_EQ(loaded.size(), 2U);
  EXPECT_EQ(loaded.tiles(), std::vector<std::string>{"a"});
}

TEST_F(Release01, ViewsAndDownloadsPoints) {
  EXPECT_EQ(PreparedCloud().size(), 0U);
  const std::array<float, 12> values{1, 2, 3, 10, 4, 5, 6, 20, 7, 8, 9, 30};
  EXPECT_EQ(context.prepare(view(values.data(), 4)).counts().used, 4U);
  const Indices chosen{0, 2};
  PointView points = view(values.data(), 3, 4, Memory::Host);
  points.indices = chosen.data();
  points.index_count = chosen.size();
  points.attributes = &values[3];
  points.attribute_count = 1;
  points.attribute_stride = points.point_stride;
  const PreparedCloud cloud = context.prepare(points);
  EXPECT_EQ(cloud.attribute_count(), 1);
  EXPECT_EQ(context.input_indices(cloud), chosen);
  EXPECT_EQ(context.attributes(cloud), (std::vector<float>{10, 30}));
  EXPECT_TRUE(context.points(cloud).at(1).isApprox(Eigen::Vector3d(7, 8, 9), 1e-6));
}

TEST_F(Release01, FindsNearestPoints) {
  const std::vector<Eigen::Vector3f> query{{20.5F, 0.5F, 3.5F}};
  EXPECT_EQ(context.nearest(patch, view(query)).indices.at(0), 100);
  const NearestPoints found = context.nearest(patch, view(query), 2);
  EXPECT_EQ(found.k, 2);
  EXPECT_NEAR(found.squared_distances.at(0), 4.0, 1e-4);
  EXPECT_NEAR(context.fitness(patch, patch, Pose(Eigen::Translation3d(0.0, 0.0, 0.5)), 1.0), 0.25,
              1e-4);
}

TEST_F(Release01, FiltersAndClusters) {
  EXPECT_EQ(context.voxel_grid(patch, {Eigen::Vector3d::Ones(), 1}).size(), 2U);
  EXPECT_EQ(context.remove_radius_outliers(patch, {0.5, 1}, &patch).size(), 100U);
  EXPECT_EQ(context.remove_statistical_outliers(patch, {5, 1.0}, &patch).size(), 100U);
  EXPECT_EQ(context.keep_clusters(patch, {0.5, 2, 1000}).size(), 100U);

  const Normal normal =
      context.normals(context.estimate_normals(patch, {10, 0.0, Eigen::Vector3d::Zero()}, &patch))
          .at(55);
  EXPECT_NEAR(normal.direction.z(), -1.0, 1e-3);
  EXPECT_NEAR(normal.curvature, 0.0, 1e-3);

  const Clusters clusters = context.cluster(patch, {0.5, 1, 1000});
  EXPECT_EQ(clusters.sizes, (std::vector<std::size_t>{100, 1}));
  EXPECT_EQ(clusters.labels.at(100), 1);
  EXPECT_EQ(context.cluster(view(patch_points), {0.5, 2, 1000}).labels.at(100), -1);
}

TEST_F(Release01, FiltersWithoutOptionalArguments) {
  EXPECT_LE(context.voxel_grid(patch).size(), patch.size());
  EXPECT_LE(context.remove_radius_outliers(patch).size(), patch.size());
  EXPECT_LE(context.remove_statistical_outliers(patch).size(), patch.size());
  EXPECT_LE(context.keep_clusters(patch).size(), patch.size());
  EXPECT_EQ(context.estimate_normals(patch).size(), patch.size());
  EXPECT_EQ(context.cluster(patch).labels, context.cluster(view(patch_points)).labels);
}

TEST_F(Release01, FollowsTwoScans) {
  OdometryOptions settings;
  settings.registration = OdometryOptions::default_registration();
  Odometry first(settings, on_cpu());
  first.add(view(target_scan), 0.0);
  Odometry second;
  second = std::move(first);
  Odometry odometry(std::move(second));
  expect_right(odometry.add(view(source_scan)));
  EXPECT_EQ(odometry.context().voxels(odometry.map()).size(), odometry.map().size());
}

}  // namespace
}  // namespace release_0_1
