#include "cli/trajectory_error.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>

#include <voxreg/detail/poses.hpp>
#include <voxreg/detail/quantile.hpp>

namespace voxreg::cli {
namespace {

void check_sizes(const std::vector<Pose>& reference, const std::vector<Pose>& estimate) {
  if (reference.size() != estimate.size() || reference.size() < 2) {
    throw std::invalid_argument("trajectories need the same number of poses, and at least two");
  }
}

PoseError motion_error(const std::vector<Pose>& reference, const std::vector<Pose>& estimate,
                       std::size_t from, std::size_t to) {
  return pose_error(reference[from].inverse() * reference[to],
                    estimate[from].inverse() * estimate[to]);
}

}  // namespace

PoseError pose_error(const Pose& reference, const Pose& estimate) {
  const detail::PoseDistance error = detail::pose_distance(reference, estimate);
  return {error.shift, error.radians() * 180.0 / static_cast<double>(EIGEN_PI)};
}

TrajectoryError trajectory_error(const std::vector<Pose>& reference,
                                 const std::vector<Pose>& estimate) {
  check_sizes(reference, estimate);
  std::vector<double> metres;
  std::vector<double> degrees;
  for (std::size_t i = 1; i < reference.size(); ++i) {
    const PoseError error = motion_error(reference, estimate, i - 1, i);
    metres.push_back(error.metres);
    degrees.push_back(error.degrees);
  }
  TrajectoryError result;
  result.step = {detail::median(metres), detail::median(degrees)};

  const std::vector<double> travelled = distances_along(reference);
  double sum = 0.0;
  int stretches = 0;
  for (std::size_t start = 0; start < reference.size(); ++start) {
    for (const double length : {20.0, 40.0, 60.0}) {
      const auto end =
          std::lower_bound(travelled.begin(), travelled.end(), travelled[start] + length);
      if (end == travelled.end()) break;
      sum += motion_error(reference, estimate, start, end - travelled.begin()).metres /
             (*end - travelled[start]);
      ++stretches;
    }
  }
  if (stretches > 0) result.drift_percent = 100.0 * sum / stretches;
  return result;
}

std::optional<KittiError> kitti_error(const std::vector<Pose>& reference,
                                      const std::vector<Pose>& estimate) {
  check_sizes(reference, estimate);
  const std::vector<double> travelled = distances_along(reference);
  KittiError mean;
  for (std::size_t start = 0; start < reference.size(); start += 10) {
    for (int length = 100; length <= 800; length += 100) {
      const auto end =
          std::upper_bound(travelled.begin(), travelled.end(), travelled[start] + length);
      if (end == travelled.end()) break;
      const PoseError error = motion_error(reference, estimate, start, end - travelled.begin());
      mean.translation_percent += 100.0 * error.metres / length;
      mean.degrees_per_metre += error.degrees / length;
      ++mean.segments;
    }
  }
  if (mean.segments == 0) return std::nullopt;
  mean.translation_percent /= static_cast<double>(mean.segments);
  mean.degrees_per_metre /= static_cast<double>(mean.segments);
  return mean;
}

double fitted_error(const std::vector<Pose>& reference, const std::vector<Pose>& estimate) {
  const auto positions = [](const std::vector<Pose>& poses) {
    Eigen::Matrix3Xd columns(3, poses.size());
    for (Eigen::Index i = 0; i < columns.cols(); ++i) columns.col(i) = poses[i].translation();
    return columns;
  };
  const Eigen::Matrix3Xd from = positions(estimate);
  const Eigen::Matrix3Xd to = positions(reference);
  const Eigen::Affine3d fit(Eigen::Matrix4d(Eigen::umeyama(from, to, false)));
  return std::sqrt((fit * from - to).colwise().squaredNorm().mean());
}

std::vector<double> distances_along(const std::vector<Pose>& poses) {
  std::vector<double> travelled(poses.size(), 0.0);
  for (std::size_t i = 1; i < poses.size(); ++i) {
    travelled[i] = travelled[i - 1] + (poses[i].translation() - poses[i - 1].translation()).norm();
  }
  return travelled;
}

}  // namespace voxreg::cli
