#pragma once

#include <limits>
#include <optional>

#include <voxreg/context_options.hpp>
#include <voxreg/enums.hpp>
#include <voxreg/geometry.hpp>

namespace voxreg {

/// The default of a size, which lets the library choose. The resolution then suits the clouds, and
/// the other sizes follow from the resolution.
inline constexpr double kAuto = -std::numeric_limits<double>::infinity();

/// Preprocessing: how input points become a `PreparedCloud`.
struct CloudOptions {
  /// Points outside this range of distances from the input frame's origin are dropped. Metres.
  /// By default only missing returns are: two or more points at exactly (0, 0, 0). 0 keeps those.
  double min_range = kAuto;
  double max_range = std::numeric_limits<double>::infinity();
  /// Keep one centroid per cell of this size in metres; 0 keeps all. By default it is a quarter of
  /// the resolution for the voxel methods. `Context::prepare` knows no resolution, and keeps all.
  double downsample = kAuto;

  int covariance_neighbors = 20;  ///< Nearest points per covariance, counting the point itself.
  /// If above 0, the covariance uses all points within this many metres instead. A point at
  /// distance d has the weight `exp(-covariance_falloff * d^2)`.
  double covariance_radius = 0.0;
  double covariance_falloff = 0.0;  ///< Per square metre.
  Regularization regularization = Regularization::Plane;
  /// Square metres, for `MinEig` and `Frobenius`. By default 0.001 times the resolution squared.
  double eigenvalue_floor = kAuto;

  /// The sensor's twist in its own frame (rad/s, then m/s), for deskewing. Points that have
  /// `PointView::times` are moved to where the sensor would have seen them at time 0.
  Vector6 velocity = Vector6::Zero();
  Vector6 acceleration = Vector6::Zero();  ///< The change of `velocity` per second.
};

/// How a cloud becomes a `VoxelMap`.
struct MapOptions {
  double resolution = kAuto;  ///< Voxel edge in metres.
  double phase = 0.0;         ///< Grid offset, from 0 to 1: cell = floor(x / resolution - phase).
  Accumulation accumulation = Accumulation::Additive;  ///< `Vgicp` only.
  /// Voxels with fewer points are not matched. 0 means 1 for `Vgicp`, 6 for `Ndt`, 7 for `NdtD2d`.
  int min_points = 0;
  /// `Ndt` only: square metres added to the diagonal of each voxel's scatter matrix.
  double scatter_prior = 0.0;
  double eigenvalue_floor = kAuto;  ///< `NdtD2d` only. As in `CloudOptions`.
};

/// Degrees of freedom to hold at the guess. x, y and z fix the position of the source's origin
/// along the target's axes. If that origin is over 50 times the cloud's radius away, as in UTM
/// coordinates, they fix the cloud's centre instead. Roll, pitch and yaw forbid turning from the
/// guess about those axes.
struct Locks {
  bool x = false;
  bool y = false;
  bool z = false;
  bool roll = false;
  bool pitch = false;
  bool yaw = false;
};

/// A Gaussian prior on the pose, over the `Vector6` e from this pose to the solution. Give either
/// `covariance` or `information`.
struct PosePrior {
  Pose T_target_source = Pose::Identity();
  /// Adds `e^T * information * e / 2` to the method's cost, so it is in the units of
  /// `Result::hessian`. Symmetric and positive semi-definite.
  Matrix6 information = Matrix6::Zero();
  /// In square radians and square metres, as `Result::covariance` is.
  std::optional<Matrix6> covariance = std::nullopt;
};

/// How the pose is optimised, and how the result is checked.
struct SolverOptions {
  Neighbors neighbors = Neighbors::Auto;  ///< Voxel methods only.
  double radius = kAuto;  ///< Metres, for `Radius` and `CellRadius`. By default one voxel.
  /// Matches farther than this from the voxel's mean or the nearest point are ignored. Metres.
  /// By default it is one voxel for the nearest-point methods, and unlimited for the others.
  double max_correspondence_distance = kAuto;
  Kernel kernel = Kernel::None;
  double kernel_width = 1.0;  ///< In units of the pair's Mahalanobis distance; metres for the ICPs.
  double outlier_ratio = 0.55;  ///< `Ndt` only: between 0 and 1.
  /// `Vgicp` only: a voxel's weight is `sqrt(min(points, max_weight_points))`. Without a cap, the
  /// dense ground near a LiDAR dominates a raw scan. 1 gives all voxels the same weight.
  int max_weight_points = 16;
  bool voxelize_source = true;  ///< `NdtD2d` only: false matches the source's points themselves.

  Optimizer optimizer = Optimizer::GaussNewton;
  double initial_damping = 1e-6;  ///< Levenberg-Marquardt's, relative to the Hessian's diagonal.
  Reduction reduction = Reduction::Thrust;
  int max_iterations = 64;
  /// The solver converges when an undamped step moves the source's centre and rotates it by less
  /// than these (metres and radians), or when the steps reach their noise floor. 0 is allowed.
  double translation_tolerance = kAuto;  ///< By default 0.0005 voxel.
  double rotation_tolerance = 2e-3;

  Locks locks;
  std::optional<PosePrior> prior;
  /// A direction is free only if the surfaces see less than this share of a motion along it, by the
  /// mean squared cosine to their normals. 0 finds no direction free.
  double degeneracy_ratio = 0.05;
  bool hold_degenerate = true;  ///< Keep the pose at the guess along the free directions.

  double min_inlier_ratio = 0.05;  ///< A lower `Result::inlier_ratio` gives `NoOverlap`.
  double min_support = 0.4;  ///< A lower `Result::support` is `PoorFit`. 0 turns off all checks.
  /// If the pose fails its check or does not converge, solve again coarse to fine, and keep the
  /// best-supported pose. There is no retry with the check off, or with `max_iterations` below 10.
  bool retry = true;
};

/// The poses that `Context::search` and `Context::align_global` consider.
struct SearchOptions {
  double translation = 5.0;  ///< Metres from the guess, in the target's x and y.
  double yaw = 0.5;          ///< Radians to either side, about the target's z.
  /// The status is `Ambiguous` if a distinct pose has `support >= (1 - rival_margin) * best`.
  double rival_margin = 0.1;
  /// For `Context::align_global`: both clouds have z up, to within about 10 degrees.
  bool upright = false;
};

/// All the options of one registration. Pass the same object to each step.
struct Options {
  Method method = Method::Vgicp;
  CloudOptions cloud;
  MapOptions map;
  SolverOptions solver;
  SearchOptions search;
};

}  // namespace voxreg
