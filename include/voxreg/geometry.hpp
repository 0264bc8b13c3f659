#pragma once

#include <Eigen/Geometry>

#include <voxreg/detail/require_cxx17.hpp>

namespace voxreg {

// These types are unaligned so that their layout does not depend on the caller's -m flags.

/// A rigid transform in metres; converts to and from `Eigen::Isometry3d`. `T_target_source` maps
/// source coordinates to target coordinates.
using Pose = Eigen::Transform<double, 3, Eigen::Isometry, Eigen::DontAlign>;

/// A tangent vector: rotation (radians), then translation (metres). It perturbs a pose on the
/// right, `T_target_source * exp(delta)`, so it is in the source's axes and about its origin.
using Vector6 = Eigen::Matrix<double, 6, 1, Eigen::DontAlign>;

/// A Hessian, covariance or information matrix, in the tangent space and order of `Vector6`.
using Matrix6 = Eigen::Matrix<double, 6, 6, Eigen::DontAlign>;

}  // namespace voxreg
