#pragma once

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <voxreg/io.hpp>
#include <voxreg/pcl/gicp.hpp>
#include <voxreg/pcl/icp.hpp>
#include <voxreg/pcl/ndt.hpp>
#include <voxreg/pcl/vgicp.hpp>

#include "backends.hpp"
#include "sim/simulator.hpp"

namespace voxreg::pcl_test {

using Point = pcl::PointXYZI;
using Cloud = pcl::PointCloud<Point>;
using BasePtr = pcl::Registration<Point, Point>::Ptr;
using Vgicp = VGICP<Point, Point>;
using Ndt = NDT<Point, Point>;
using Gicp = GICP<Point, Point>;
using Icp = ICP<Point, Point>;

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline Point point_at(float x, float y, float z, float intensity = 0.0F) {
  Point point;
  point.x = x;
  point.y = y;
  point.z = z;
  point.intensity = intensity;
  return point;
}

inline sim::Simulator street() {
  sim::Settings settings;
  settings.columns = 256;
  settings.step = 0.3;
  return sim::Simulator(settings);
}

inline Cloud::Ptr scan(int frame) {
  Cloud::Ptr cloud(new Cloud);
  for (const Eigen::Vector4f& p : street().scan(frame)) {
    cloud->push_back(point_at(p[0], p[1], p[2], p[3]));
  }
  return cloud;
}

inline Eigen::Matrix4f truth(int target = 0, int source = 1) {
  const sim::Simulator drive = street();
  return (drive.T_world_sensor(target).inverse() * drive.T_world_sensor(source))
      .matrix()
      .cast<float>();
}

inline Eigen::Matrix4f shift(float x, float y, float z) {
  Eigen::Matrix4f pose = Eigen::Matrix4f::Identity();
  pose.topRightCorner<3, 1>() << x, y, z;
  return pose;
}

inline double metres_between(const Eigen::Matrix4f& a, const Eigen::Matrix4f& b) {
  return (a - b).topRightCorner<3, 1>().norm();
}

inline const Result& result_of(const BasePtr& registration) {
  return dynamic_cast<const Registration<Point, Point>&>(*registration).getResult();
}

inline Eigen::Matrix4f align(const BasePtr& registration,
                             const Eigen::Matrix4f& guess = Eigen::Matrix4f::Identity()) {
  Cloud output;
  registration->align(output, guess);
  return registration->getFinalTransformation();
}

inline Eigen::Matrix4f align(const BasePtr& registration, const Cloud::ConstPtr& target,
                             const Cloud::ConstPtr& source,
                             const Eigen::Matrix4f& guess = Eigen::Matrix4f::Identity()) {
  registration->setInputTarget(target);
  registration->setInputSource(source);
  return align(registration, guess);
}

/// Whether `call` throws a `Failure` that says `words`.
template <typename Failure = InvalidArgument>
::testing::AssertionResult refuses(const std::string& words, const std::function<void()>& call) {
  try {
    call();
  } catch (const Failure& error) {
    if (std::string(error.what()).find(words) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "no '" << words << "' in: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown about " << words;
}

/// PCL's own score at a given pose, with PCL's own tree.
class PclScore : public pcl::Registration<Point, Point> {
 public:
  PclScore(const Cloud::ConstPtr& target, const Cloud::ConstPtr& source,
           const Eigen::Matrix4f& pose) {
    target_ = target;
    input_ = source;
    tree_->setInputCloud(target);
    final_transformation_ = pose;
  }

 private:
  void computeTransformation(Cloud& /*output*/, const Matrix4& /*guess*/) override {}
};

class Adapter : public OnBackend {
 protected:
  template <typename Class>
  [[nodiscard]] typename Class::Ptr make() const {
    typename Class::Ptr registration(new Class);
    registration->setBackend(GetParam());
    return registration;
  }

  [[nodiscard]] std::vector<BasePtr> every_class() const {
    return {make<Vgicp>(), make<Ndt>(), make<Gicp>(), make<Icp>()};
  }
};

class OnRealData : public Adapter {
 protected:
  void SetUp() override {
    Adapter::SetUp();
    if (IsSkipped()) return;
    const char* folder = std::getenv("VOXREG_DATA");
    if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "VOXREG_DATA is not set";
    folder_ = folder;
  }

  [[nodiscard]] Cloud::Ptr load(const std::string& name) const {
    const std::vector<float> values = io::read_cloud(folder_ / name).floats;
    Cloud::Ptr cloud(new Cloud);
    for (std::size_t i = 0; i < values.size(); i += 4) {
      cloud->push_back(point_at(values[i], values[i + 1], values[i + 2], values[i + 3]));
    }
    return cloud;
  }

  std::filesystem::path folder_;
};

}  // namespace voxreg::pcl_test
