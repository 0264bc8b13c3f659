#pragma once

// The choices and outcomes of a registration. Free of Eigen, because device code reads them too.
// Saved maps and pickles hold their numbers, so a new enumerator goes at the end.

#include <voxreg/export.hpp>

namespace voxreg {

enum class Backend {
  Auto,  ///< The GPU when one works, else the CPU.
  Cpu,
  Cuda,
};

enum class Method {
  Vgicp,     ///< Source points with covariances against voxels of averaged covariances.
  Ndt,       ///< Source points against voxel distributions, with PCL's outlier-ratio score.
  NdtD2d,    ///< The source's voxel distributions against the target's.
  Gicp,      ///< Nearest points, with both covariances.
  PlaneIcp,  ///< Nearest points, measured along the target's normal.
  Icp,       ///< Nearest points.
};

/// The voxels that one source point is compared with. Each occupied one adds a term.
enum class Neighbors {
  Auto,        ///< `Direct1` for VGICP, `Direct7` for both NDTs.
  Direct1,     ///< The voxel that holds the point.
  Direct7,     ///< That and the six that share a face.
  Direct27,    ///< The whole 3 x 3 x 3 block.
  Radius,      ///< Those whose mean is within `radius` metres of the point.
  CellRadius,  ///< Those whose integer offset is no longer than `radius` / resolution.
};

namespace detail {

/// How a method's voxels get their covariance.
enum class VoxelKind {
  None,            ///< The method matches nearest points, and has no voxels.
  MeanCovariance,  ///< From the covariances of the voxel's points.
  PclScatter,      ///< From the spread of its points, regularised as in PCL's NDT.
  FlooredScatter,  ///< From the spread of its points, regularised as in fast_gicp's NDT.
};

/// All that the library knows of a method, apart from its name and its residual.
struct MethodTraits {
  VoxelKind voxels;
  bool target_covariances;  ///< Whether it reads a covariance for each target point.
  bool source_covariances;  ///< Whether it reads one for each source point.
  bool voxelizes_source;    ///< Whether the source's voxels can stand for its points.
  bool ndt_score;           ///< Whether its cost is NDT's score rather than a squared residual.
  double fit_tolerance;     ///< A point this near to its match fits. A share of the length scale.
  int min_voxel_points;     ///< The default of `MapOptions::min_points`.
  Neighbors neighbors;      ///< What `Neighbors::Auto` means.
  double start_spacing;     ///< Voxels between a search's starts, well within the method's reach.
};

/// One row for each `Method`, in its order. Point-to-point ICP has a wider fit tolerance because it
/// has no surface, so the gaps between points count as error too.
inline constexpr MethodTraits kMethodTraits[] = {
    {VoxelKind::MeanCovariance, true, true, false, false, 0.1, 1, Neighbors::Direct1, 3.0},
    {VoxelKind::PclScatter, false, false, false, true, 0.1, 6, Neighbors::Direct7, 1.5},
    {VoxelKind::FlooredScatter, false, false, true, false, 0.1, 7, Neighbors::Direct7, 1.5},
    {VoxelKind::None, true, true, false, false, 0.1, 0, Neighbors::Auto, 0.0},
    {VoxelKind::None, true, false, false, false, 0.1, 0, Neighbors::Auto, 0.0},
    {VoxelKind::None, false, false, false, false, 0.5, 0, Neighbors::Auto, 0.0},
};

/// All zero for a number that is no method.
constexpr MethodTraits traits_of(Method method) {
  const auto row = static_cast<unsigned>(method);
  return row < sizeof kMethodTraits / sizeof(MethodTraits) ? kMethodTraits[row] : MethodTraits{};
}

}  // namespace detail

/// Whether `method` matches against a `VoxelMap` rather than against nearest points.
constexpr bool uses_voxel_map(Method method) {
  return detail::traits_of(method).voxels != detail::VoxelKind::None;
}

/// What is done to a point's covariance C. `floor` is `CloudOptions::eigenvalue_floor`.
enum class Regularization {
  None,
  MinEig,            ///< Eigenvalues are raised to `floor`.
  NormalizedMinEig,  ///< Eigenvalues are divided by the largest, then raised to 0.001.
  Plane,             ///< Eigenvalues become 0.001, 1, 1.
  Frobenius,         ///< A times the Frobenius norm of A's inverse, with A = C + `floor` I.
};

/// How a VGICP voxel combines its points' Gaussians.
enum class Accumulation {
  Additive,        ///< The mean of the means and of the covariances.
  Multiplicative,  ///< Their product: inverse covariances are summed, and weight the mean.
};

enum class Optimizer {
  GaussNewton,         ///< Steps that keep pointing one way are lengthened, up to four times.
  LevenbergMarquardt,  ///< Damped, and every step is checked. More cautious, and slower.
};

enum class Kernel { None, Huber, Cauchy, GemanMcClure };

/// How the GPU sums the per-point terms. The CPU backend runs the same code for both.
enum class Reduction {
  Thrust,  ///< One `thrust::transform_reduce` per iteration; the host takes the step.
  Fused,   ///< The whole optimiser loop in one cooperative kernel.
};

/// The CPU backend's nearest-neighbour search. Both are exact.
enum class CpuSearch {
  BoxTree,    ///< The GPU's tree, walked with SIMD. The faster one.
  Nanoflann,  ///< Needs a build with nanoflann.
};

enum class Status {
  Converged,
  IterationLimit,  ///< Still moving after `max_iterations`. The pose is the last one.
  NoOverlap,       ///< Too little of the source is near the target. The pose is the guess.
  TooFewPoints,    ///< One side has too few usable points. The pose is the guess.
  SparseVoxels,    ///< Too few voxels have enough points. The pose is the guess.
  PoorFit,         ///< Stopped where the surfaces do not agree. The pose is the last one.
  NoProgress,      ///< No step lowers the cost, or it is not finite. The pose is the last good one.
  OutsideSearch,   ///< A search's best pose lies outside the region that it covered.
  Ambiguous,       ///< A search found another pose that fits nearly as well as its best.
};

/// The lower-case words that the command and its JSON use, such as "cuda", "ndt-d2d", "direct7",
/// "fused" and "no_overlap".
VOXREG_API const char* to_string(Backend backend);
VOXREG_API const char* to_string(Method method);
VOXREG_API const char* to_string(Neighbors neighbors);
VOXREG_API const char* to_string(Regularization regularization);
VOXREG_API const char* to_string(Accumulation accumulation);
VOXREG_API const char* to_string(Optimizer optimizer);
VOXREG_API const char* to_string(Kernel kernel);
VOXREG_API const char* to_string(CpuSearch search);
VOXREG_API const char* to_string(Reduction reduction);
VOXREG_API const char* to_string(Status status);

/// One sentence on what `status` means and what to try.
VOXREG_API const char* describe(Status status);

}  // namespace voxreg
