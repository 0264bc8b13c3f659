#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <voxreg/voxreg.hpp>

#include "sim/simulator.hpp"

namespace voxreg::test {

using Points = std::vector<Eigen::Vector3f>;

constexpr Method kVoxelMethods[] = {Method::Vgicp, Method::Ndt, Method::NdtD2d};
constexpr Method kAllMethods[] = {Method::Vgicp, Method::Ndt,      Method::NdtD2d,
                                  Method::Gicp,  Method::PlaneIcp, Method::Icp};

/// Under ASan, or with VOXREG_EXACT_MEMORY set, buffers get allocations of their own exact size.
Context make_context(ContextOptions options);
Context make_context(Backend backend);

/// Skips the running test without a GPU; fails it instead if VOXREG_REQUIRE_GPU is set.
void require_gpu();

struct Variant {
  const char* name;
  Backend backend;
  Reduction reduction;
};

inline std::ostream& operator<<(std::ostream& out, const Variant& variant) {
  return out << variant.name;
}

/// Runs a test on each backend.
class OnBackend : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override;
  Context& context() { return context_.value(); }  // NOLINT(bugprone-unchecked-optional-access)
  /// With no size given.
  [[nodiscard]] static Options defaults(Method method = Method::Vgicp);
  /// With voxels of 1 m, and every point.
  [[nodiscard]] static Options options(Method method = Method::Vgicp);

 private:
  std::optional<Context> context_;
};

/// Runs a test on each backend and reduction.
class OnSolver : public OnBackend {};

struct Pair {
  Points target;
  Points source;
  Pose T_target_source = Pose::Identity();
};

/// Two scans of a simulated scene, one frame apart.
Pair simulated_pair(const sim::Settings& settings);
/// A quarter of a metre apart, which is within the reach of every method.
const Pair& street_pair();

/// Two scans from inside a furnished room of 9 by 6 m, 0.4 m and 4 degrees apart.
Pair room_pair();

/// Uniform in a cube of edge `edge` about the origin.
Points random_points(std::size_t count, float edge, unsigned seed = 1);
/// Rounded after each operation, as PCL's is.
float squared_distance(const Eigen::Vector3f& a, const Eigen::Vector3f& b);
Points moved(const Points& points, const Pose& pose);
/// The rotation `delta.head<3>()` and the translation `delta.tail<3>()`.
Pose pose_of(const Vector6& delta);
/// The inverse of `pose_of`, for the step from `from` to `to`.
Vector6 difference(const Pose& from, const Pose& to);
Pose translation(double x, double y, double z);
Pose yawed(double yaw, double x, double y);
Points scaled(Points points, float factor);

testing::AssertionResult is_near(const Pose& pose, const Pose& expected, double metres,
                                 double degrees);
/// Also requires convergence.
testing::AssertionResult is_near(const Result& result, const Pose& expected, double metres,
                                 double degrees);

/// To the bit.
bool are_equal(const std::vector<Voxel>& a, const std::vector<Voxel>& b);

/// A file in test/data, or in VOXREG_TEST_FILES if the tests run away from the sources.
std::filesystem::path test_file(const std::string& name);

/// Whether `call` throws `InvalidArgument` with `word` in its message.
template <typename Call>
testing::AssertionResult refuses(const std::string& word, const Call& call) {
  try {
    call();
  } catch (const InvalidArgument& error) {
    if (std::string(error.what()).find(word) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << '"' << error.what() << "\" does not name " << word;
  }
  return testing::AssertionFailure() << "bad " << word << " was accepted";
}

}  // namespace voxreg::test
