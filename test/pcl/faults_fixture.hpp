#pragma once

#include <random>
#include <tuple>

#include <fast_gicp/ndt/ndt_cuda.hpp>

#include "fixture.hpp"

namespace voxreg::pcl_test {

using Any = Registration<Point, Point>;
using AnyPtr = Any::Ptr;
using Make = std::function<AnyPtr()>;

/// Near enough to the truth that every method ends in the same optimum each time.
inline Eigen::Matrix4f near_truth() {
  return truth() * shift(0.03F, -0.02F, 0.01F);
}

inline Cloud::Ptr moved(const Cloud& cloud, const Eigen::Matrix4f& motion) {
  Cloud::Ptr result(new Cloud);
  pcl::transformPointCloud(cloud, *result, motion);
  return result;
}

/// Evenly spaced points of the cloud.
inline Cloud::Ptr sample_of(const Cloud& cloud, std::size_t count) {
  Cloud::Ptr result(new Cloud);
  for (std::size_t i = 0; i < count; ++i) result->push_back(cloud[i * cloud.size() / count]);
  return result;
}

/// A floor and two walls, `edge` metres long and a little rough.
inline Cloud::Ptr corner(int points, float edge, unsigned int seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> along(0.0F, edge);
  std::normal_distribution<float> across(0.25F, 0.01F);
  Cloud::Ptr cloud(new Cloud(points, 1));
  for (int i = 0; i < points; ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      (*cloud)[i].data[axis] = axis == i % 3 ? across(random) : along(random);
    }
  }
  return cloud;
}

inline void change_options(const AnyPtr& registration,
                           const std::function<void(Options&)>& change) {
  Options options = registration->getOptions();
  change(options);
  registration->setOptions(options);
}

inline Method method_of(const AnyPtr& registration) {
  return registration->getOptions().method;
}

inline bool is_rigid(const Eigen::Matrix4f& pose) {
  const Eigen::Matrix3f rotation = pose.topLeftCorner<3, 3>();
  return pose.allFinite() && (rotation.transpose() * rotation).isIdentity(1e-6F);
}

class Faults : public ::testing::TestWithParam<std::tuple<Backend, Reduction>> {
 protected:
  void SetUp() override { skip_without(std::get<Backend>(GetParam())); }

  /// Runs `check` with a maker of each class. fast_gicp's NDT brings the two other modes.
  static void for_each_class(const std::function<void(const Make&)>& check) {
    const auto ndt_cuda = [](fast_gicp::NDTDistanceMode mode) {
      const fast_gicp::NDTCuda<Point, Point>::Ptr ndt(new fast_gicp::NDTCuda<Point, Point>);
      ndt->setDistanceMode(mode);
      return ndt;
    };
    const std::pair<const char*, Make> classes[] = {
        {"VGICP", [] { return AnyPtr(new Vgicp); }},
        {"NDT", [] { return AnyPtr(new Ndt); }},
        {"NDT P2D", [&] { return ndt_cuda(fast_gicp::NDTDistanceMode::P2D); }},
        {"NDT D2D", [&] { return ndt_cuda(fast_gicp::NDTDistanceMode::D2D); }},
        {"GICP", [] { return AnyPtr(new Gicp); }},
        {"ICP", [] { return AnyPtr(new Icp); }}};
    for (const auto& entry : classes) {
      SCOPED_TRACE(entry.first);
      check([&] {
        AnyPtr registration = entry.second();
        registration->setBackend(std::get<Backend>(GetParam()));
        registration->setReduction(std::get<Reduction>(GetParam()));
        return registration;
      });
    }
  }

  /// The pose of the unspoiled pair.
  [[nodiscard]] Eigen::Matrix4f pose_by(const AnyPtr& registration) const {
    Eigen::Matrix4f pose = align(registration, target_, source_, guess_);
    EXPECT_TRUE(registration->hasConverged()) << to_string(registration->getResult().status);
    return pose;
  }

  const Cloud::ConstPtr target_ = scan(0);
  const Cloud::ConstPtr source_ = scan(1);
  const Eigen::Matrix4f guess_ = near_truth();
};

}  // namespace voxreg::pcl_test
