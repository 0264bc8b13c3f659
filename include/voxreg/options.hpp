#pragma once

#include <cstddef>
#include <limits>

#include <voxreg/enums.hpp>

namespace voxreg {

struct ContextOptions {
  Backend backend = Backend::Auto;
  int device = 0;  ///< CUDA device number.
  void* stream =
      nullptr;      ///< A `cudaStream_t` that outlives the context; null makes a private one.
  int threads = 0;  ///< CPU threads, the caller's included; 0 is every available core.
  CpuSearch cpu_search = CpuSearch::BoxTree;
  bool time_stages = false;  ///< Fill `Statistics::stage_ms`. Waits after each stage, so is slower.
};

/// How points become a `PreparedCloud`.
struct CloudOptions {
  /// Points nearer to or farther from the input frame's origin are left out. Metres.
  double min_range = 0.0;
  double max_range = std::numeric_limits<double>::infinity();
  double downsample = 0.0;  ///< Keep one centroid per cell of this size in metres; 0 keeps all.

  int covariance_neighbors = 20;  ///< The k nearest points, itself included, give a covariance.
  /// If above 0, all points within this many metres give it instead, each weighted by
  /// exp(-`covariance_falloff` d^2).
  double covariance_radius = 0.0;
  double covariance_falloff = 0.0;  ///< Per square metre.
  Regularization regularization = Regularization::Plane;
  double eigenvalue_floor = 1e-3;  ///< Square metres, for `MinEig` and `Frobenius`.
};

/// How a cloud becomes a `VoxelMap`.
struct MapOptions {
  double resolution = 1.0;  ///< Voxel edge in metres.
  double phase = 0.0;       ///< A point's cell is floor(x / resolution - phase); from 0 to 1.
  Accumulation accumulation = Accumulation::Additive;  ///< `Vgicp` only.
  /// Voxels with fewer points are not matched. 0 is 1 for `Vgicp`, 6 for `Ndt`, 7 for `NdtD2d`.
  int min_points = 0;
  /// `Ndt` only: square metres added to the diagonal of each voxel's scatter matrix.
  double scatter_prior = 0.0;
  double eigenvalue_floor = 1e-3;  ///< `NdtD2d` only: square metres.
};

/// How the pose is found and judged.
struct SolverOptions {
  Neighbors neighbors = Neighbors::Auto;  ///< Voxel methods only.
  double radius = 1.0;                    ///< Metres, for `Radius` and `CellRadius`.
  /// Pairs farther apart add no term. Metres, to the voxel's mean or the nearest point.
  double max_correspondence_distance = std::numeric_limits<double>::infinity();
  Kernel kernel = Kernel::None;
  double kernel_width = 1.0;  ///< In units of the pair's Mahalanobis distance; metres for the ICPs.
  double outlier_ratio = 0.55;  ///< `Ndt` only: between 0 and 1.
  bool voxelize_source = true;  ///< `NdtD2d` only: false matches the source's points themselves.

  Optimizer optimizer = Optimizer::GaussNewton;
  double initial_damping = 1e-6;  ///< Levenberg-Marquardt's, relative to the Hessian's diagonal.
  Reduction reduction = Reduction::Thrust;
  int max_iterations = 64;
  /// Converged when an undamped step moves the source's centre and turns it less than these, or
  /// when the steps reach their noise floor. Metres and radians; 0 is allowed.
  double translation_tolerance = 5e-4;
  double rotation_tolerance = 2e-3;

  double min_inlier_ratio = 0.05;  ///< A lower `Result::inlier_ratio` is `NoOverlap`.
  /// A lower `Result::fit_ratio` is `PoorFit`; 0 turns the check off.
  double min_fit_ratio = 0.3;
};

/// Everything about one registration. Pass the same object to each step.
struct Options {
  Method method = Method::Vgicp;
  CloudOptions cloud;
  MapOptions map;
  SolverOptions solver;
};

}  // namespace voxreg
