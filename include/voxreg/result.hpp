#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <voxreg/enums.hpp>
#include <voxreg/geometry.hpp>

namespace voxreg {

/// What became of the input points.
struct PointCounts {
  std::size_t input = 0;
  std::size_t non_finite = 0;  ///< Skipped for a NaN or an infinity.
  /// Left out by `min_range`, `max_range` or a filter. A dropped centroid counts as one.
  std::size_t filtered = 0;
  std::size_t out_of_range = 0;  ///< Skipped as too far from the rest for the grid to address.
  std::size_t used = 0;          ///< Points left, after downsampling.
};

/// The cost and its derivatives at one pose, over the tangent space of `Vector6`. Correspondences,
/// information matrices and weights are held fixed, so the Gauss-Newton step solves
/// `hessian * delta = -gradient`.
struct Linearization {
  Matrix6 hessian = Matrix6::Zero();
  Vector6 gradient = Vector6::Zero();
  double cost = 0.0;        ///< Half the weighted squared error; for `Ndt`, minus the summed score.
  std::size_t inliers = 0;  ///< As in `Result`.
  double inlier_ratio = 0.0;  ///< As in `Result`.
  double fit_ratio = 0.0;     ///< As in `Result`.
  /// `Ndt` only: all pair scores over the source's size.
  double transformation_likelihood = 0.0;
  /// `Ndt` only: each point's best pair score, averaged over the points that have one.
  double nearest_voxel_likelihood = 0.0;
};

/// Cost, Hessian and inliers are those of the last linearisation, one step before the pose.
struct Result {
  Pose T_target_source = Pose::Identity();  ///< Always finite and rigid.
  Status status = Status::TooFewPoints;
  Backend backend = Backend::Cpu;  ///< The one that ran; never `Auto`.
  int iterations = 0;
  double cost = 0.0;
  Matrix6 hessian = Matrix6::Zero();
  /// Of the pose, over `Vector6`, with the prior and the locks. It covers noise, not bias; zero if
  /// nothing was matched.
  Matrix6 covariance = Matrix6::Zero();
  /// Unit directions that the scene barely constrains, weakest first.
  std::vector<Vector6> degenerate_directions;
  /// Source points that have a match. For the nearest-point methods the match must also be within
  /// a tenth of the source's radius, whatever the correspondence limit.
  std::size_t inliers = 0;
  double inlier_ratio = 0.0;  ///< `inliers` over `source_points.used`.
  double fit_ratio = 0.0;     ///< The share of source points that lie on the surface they matched.
  PointCounts target_points;
  PointCounts source_points;

  [[nodiscard]] bool converged() const { return status == Status::Converged; }
};

/// One result of a batch.
struct Candidate {
  std::size_t guess = 0;  ///< Which of the guesses led here.
  Result result;
};

/// `k` entries per query, nearest first; equal distances go to the earlier point.
struct NearestPoints {
  int k = 0;
  std::vector<std::int32_t> indices;     ///< Into the cloud's input; -1 where there is no point.
  std::vector<float> squared_distances;  ///< Square metres; infinite where there is no point.
};

}  // namespace voxreg
