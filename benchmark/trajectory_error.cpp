#include "trajectory_error.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>

#include "timing.hpp"

namespace voxreg::bench {

PoseError pose_error(const Pose& reference, const Pose& estimate) {
  const Pose error = reference.inverse() * estimate;
  // References are printed to six digits, and acos of the trace would turn that into 0.1 degree.
  const double sine =
      std::hypot(error(2, 1) - error(1, 2), error(0, 2) - error(2, 0), error(1, 0) - error(0, 1));
  const double radians = std::atan2(sine, error.linear().trace() - 1.0);
  return {error.translation().norm(), radians * 180.0 / static_cast<double>(EIGEN_PI)};
}

TrajectoryError trajectory_error(const std::vector<Pose>& reference,
                                 const std::vector<Pose>& estimate) {
  if (reference.size() != estimate.size() || reference.size() < 2) {
    throw std::invalid_argument("trajectories need the same number of poses, and at least two");
  }
  const auto error_between = [&](std::size_t from, std::size_t to) {
    return pose_error(reference[from].inverse() * reference[to],
                      estimate[from].inverse() * estimate[to]);
  };

  std::vector<double> metres;
  std::vector<double> degrees;
  std::vector<double> travelled{0.0};
  for (std::size_t i = 1; i < reference.size(); ++i) {
    const PoseError error = error_between(i - 1, i);
    metres.push_back(error.metres);
    degrees.push_back(error.degrees);
    travelled.push_back(travelled.back() + pose_error(reference[i - 1], reference[i]).metres);
  }
  TrajectoryError result;
  result.step = {median(metres), median(degrees)};

  double sum = 0.0;
  int stretches = 0;
  for (std::size_t start = 0; start < reference.size(); ++start) {
    for (const double length : {20.0, 40.0, 60.0}) {
      const auto end =
          std::lower_bound(travelled.begin(), travelled.end(), travelled[start] + length);
      if (end == travelled.end()) break;
      sum += error_between(start, end - travelled.begin()).metres / (*end - travelled[start]);
      ++stretches;
    }
  }
  if (stretches > 0) result.drift_percent = 100.0 * sum / stretches;
  return result;
}

}  // namespace voxreg::bench
