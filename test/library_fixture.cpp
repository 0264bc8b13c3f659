#include "library_fixture.hpp"

#include <cstdlib>
#include <random>

#include "../benchmark/speed/small_gpu.hpp"
#include "api/context_state.hpp"

namespace voxreg::test {

namespace {

/// With `VOXREG_MULTIPROCESSORS`, each thread of a test runs on that share of the GPU.
void keep_to_share() {
#ifdef VOXREG_TESTS_CUDA
  thread_local const char* count = std::getenv("VOXREG_MULTIPROCESSORS");
  if (count != nullptr) bench::confine_to_multiprocessors(static_cast<unsigned>(std::stoul(count)));
  count = nullptr;
#endif
}

}  // namespace

Context make_context(ContextOptions options) {
  keep_to_share();
  Context context(options);
#ifndef __SANITIZE_ADDRESS__
  if (std::getenv("VOXREG_EXACT_MEMORY") == nullptr) return context;
#endif
  detail::ContextAccess::engine(context).pool().allocate_exactly();
  return context;
}

Context make_context(Backend backend) {
  ContextOptions options;
  options.backend = backend;
  return make_context(options);
}

void require_gpu() {
  static const GpuInfo gpu = gpu_info();
  if (gpu.usable) return keep_to_share();
  if (std::getenv("VOXREG_REQUIRE_GPU") != nullptr) FAIL() << gpu.description;
  GTEST_SKIP() << "no GPU: " << gpu.description;
}

void OnBackend::SetUp() {
  if (GetParam().backend == Backend::Cuda) require_gpu();
  if (!IsSkipped() && !HasFatalFailure()) context_ = make_context(GetParam().backend);
}

Options OnBackend::defaults(Method method) {
  Options options;
  options.method = method;
  options.solver.reduction = GetParam().reduction;
  return options;
}

Options OnBackend::options(Method method) {
  Options options = defaults(method);
  options.map.resolution = 1;
  options.cloud.downsample = 0;
  return options;
}

namespace {

constexpr Variant kCpu{"cpu", Backend::Cpu, Reduction::Thrust};
constexpr Variant kCuda{"cuda", Backend::Cuda, Reduction::Thrust};
constexpr Variant kCudaFused{"cuda_fused", Backend::Cuda, Reduction::Fused};

std::string variant_name(const testing::TestParamInfo<Variant>& variant) {
  return variant.param.name;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, OnBackend, testing::Values(kCpu, kCuda), variant_name);
INSTANTIATE_TEST_SUITE_P(, OnSolver, testing::Values(kCpu, kCuda, kCudaFused), variant_name);

Pair simulated_pair(const sim::Settings& settings) {
  const sim::Simulator simulator(settings);
  // Mounted askew, as real sensors are, so that no column of points lies on a cell boundary.
  const Pose T_mount_sensor = pose_of((Vector6() << 0.02, -0.03, 0.4, 0, 0, 0).finished());
  const auto scan = [&](int frame) {
    Points points;
    for (const Eigen::Vector4f& point : simulator.scan(frame)) points.emplace_back(point.head<3>());
    return moved(points, T_mount_sensor);
  };
  const Pose motion = simulator.T_world_sensor(40).inverse() * simulator.T_world_sensor(41);
  return {scan(40), scan(41), T_mount_sensor * motion * T_mount_sensor.inverse()};
}

const Pair& street_pair() {
  static const Pair pair = [] {
    sim::Settings settings;
    settings.step = 0.25;
    return simulated_pair(settings);
  }();
  return pair;
}

Pair room_pair() {
  using Box = Eigen::AlignedBox3d;
  using V = Eigen::Vector3d;
  const Box room(V(-4.1, -2.7, -1.3), V(4.9, 3.3, 1.4));
  const Box furniture[] = {{V(2.6, 1.4, -1.3), V(4.9, 3.3, 0.7)},
                           {V(-3.2, -2.7, -1.3), V(-1.4, -1.6, 0.3)},
                           {V(-2.4, 1.2, -1.3), V(-1.5, 2.1, 1.4)},
                           {V(1.3, -1.9, -1.3), V(2.9, -0.9, -0.5)}};
  const auto scan = [&](const Pose& T_room_sensor, unsigned seed) {
    Points points;
    for (const Eigen::Vector3f& r : random_points(20000, 2, seed)) {
      const V ray = r.cast<double>().normalized();
      const V along = T_room_sensor.linear() * ray;
      const auto to = [&](const V& corner) -> V {
        return (corner - T_room_sensor.translation()).cwiseQuotient(along);
      };
      double range = to(room.min()).cwiseMax(to(room.max())).minCoeff();
      for (const Box& box : furniture) {
        const double enter = to(box.min()).cwiseMin(to(box.max())).maxCoeff();
        const double leave = to(box.min()).cwiseMax(to(box.max())).minCoeff();
        if (enter > 0 && enter < leave) range = std::min(range, enter);
      }
      const double noise = 0.01 * std::sin(1e4 * r.x());
      points.emplace_back((ray * (range + noise)).cast<float>());
    }
    return points;
  };
  const Pose motion = yawed(0.07, 0.35, -0.2);
  return {scan(Pose::Identity(), 1), scan(motion, 2), motion};
}

Pose yawed(double yaw, double x, double y) {
  return pose_of((Vector6() << 0, 0, yaw, x, y, 0).finished());
}

Points scaled(Points points, float factor) {
  for (Eigen::Vector3f& point : points) point *= factor;
  return points;
}

Points random_points(std::size_t count, float edge, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> coordinate(-edge / 2, edge / 2);
  Points points(count);
  for (Eigen::Vector3f& point : points)
    point = {coordinate(random), coordinate(random), coordinate(random)};
  return points;
}

float squared_distance(const Eigen::Vector3f& a, const Eigen::Vector3f& b) {
  const Eigen::Vector3f d = a - b;
  const volatile float x = d.x() * d.x(), y = d.y() * d.y(), z = d.z() * d.z();  // Never fused.
  return x + y + z;
}

Points moved(const Points& points, const Pose& pose) {
  Points result;
  for (const Eigen::Vector3f& point : points)
    result.emplace_back((pose * point.cast<double>()).cast<float>());
  return result;
}

Pose pose_of(const Vector6& delta) {
  Pose pose = translation(delta[3], delta[4], delta[5]);
  const Eigen::Vector3d turn = delta.head<3>();
  if (turn.norm() > 0) pose.linear() = Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix();
  return pose;
}

Vector6 difference(const Pose& from, const Pose& to) {
  const Pose step = from.inverse() * to;
  const Eigen::AngleAxisd turn{Eigen::Matrix3d(step.linear())};
  return (Vector6() << turn.angle() * turn.axis(), step.translation()).finished();
}

Pose translation(double x, double y, double z) {
  Pose pose = Pose::Identity();
  pose.translation() << x, y, z;
  return pose;
}

testing::AssertionResult is_near(const Pose& pose, const Pose& expected, double metres,
                                 double degrees) {
  const double distance = (pose.translation() - expected.translation()).norm();
  const Eigen::Matrix3d turn = expected.linear().transpose() * pose.linear();
  const double angle = Eigen::AngleAxisd(turn).angle() * 180 / M_PI;
  if (distance <= metres && angle <= degrees) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << distance << " m and " << angle << " degrees";
}

testing::AssertionResult is_near(const Result& result, const Pose& expected, double metres,
                                 double degrees) {
  if (result.converged()) return is_near(result.T_target_source, expected, metres, degrees);
  return testing::AssertionFailure()
         << to_string(result.status) << " after " << result.iterations << " iterations, fit "
         << result.fit_ratio << "; " << is_near(result.T_target_source, expected, 0, 0).message();
}

bool are_equal(const std::vector<Voxel>& a, const std::vector<Voxel>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Voxel& x, const Voxel& y) {
    return x.cell == y.cell && x.points == y.points && x.mean == y.mean &&
           x.covariance == y.covariance;
  });
}

std::filesystem::path test_file(const std::string& name) {
  const char* folder = std::getenv("VOXREG_TEST_FILES");
  return std::filesystem::path(folder != nullptr ? folder : VOXREG_TEST_FILES) / name;
}

}  // namespace voxreg::test
