#include "api/validation.hpp"

#include <cstdint>
#include <limits>
#include <sstream>

#include <Eigen/Cholesky>

#include <voxreg/errors.hpp>

namespace voxreg::detail {

namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
/// Lengths within these bounds keep their squares and cubes well inside a float's range.
constexpr double kShortest = 1e-6;
constexpr double kLongest = 1e9;
constexpr double kMaxPoints = 1 << 30;
constexpr double kMaxNeighbors = 1024;
constexpr double kMaxCellsInRadius = 8;
constexpr double kMaxAttributes = 1024;
constexpr double kMaxThreads = 1024;

/// NaN is in no range.
void check_range(double value, double least, double most, const char* name) {
  if (value >= least && value <= most) return;
  std::ostringstream message;
  message.precision(12);
  message << name << " must be ";
  most == kInfinite ? message << "at least " << least
                    : message << "from " << least << " to " << most;
  message << ", but is " << value;
  throw InvalidArgument(message.str());
}

void check_length_or_zero(double value, const char* name) {
  if (value != 0.0) check_range(value, kShortest, kLongest, name);
}

template <typename Enum>
void check_enum(Enum value, Enum last, const char* name) {
  check_range(static_cast<int>(value), 0, static_cast<int>(last), name);
}

void validate(const PosePrior& prior) {
  validated_pose(prior.T_target_source, "the prior's pose");
  const Matrix6& information = prior.information;
  const double size = information.cwiseAbs().sum();
  check_range(size, 0, 1e30, "the size of the prior's information");
  const double rounding = 1e-7 * size + 1e-300;
  const Eigen::Matrix<double, 6, 6> raised = information + rounding * Matrix6::Identity();
  if (!(information - information.transpose()).isZero(rounding) ||
      raised.llt().info() != Eigen::Success) {
    throw InvalidArgument("the prior's information must be symmetric and positive semi-definite");
  }
}

}  // namespace

void validate(const ContextOptions& options) {
  check_enum(options.backend, Backend::Cuda, "backend");
  check_enum(options.cpu_search, CpuSearch::Nanoflann, "cpu_search");
  check_range(options.device, 0, kInfinite, "device");
  check_range(options.threads, 0, kMaxThreads, "threads");
#ifndef VOXREG_HAS_NANOFLANN
  if (options.cpu_search == CpuSearch::Nanoflann) {
    throw InvalidArgument("cpu_search is Nanoflann, but voxreg was built without nanoflann");
  }
#endif
}

void validate(const PointView& view, const char* name) {
  const auto refuse = [name](const char* cause) {
    throw InvalidArgument(std::string(name) + cause);
  };
  check_enum(view.scalar, Scalar::Float64, "PointView::scalar");
  check_enum(view.memory, Memory::Device, "PointView::memory");
  check_range(static_cast<double>(view.count), 0, kMaxPoints, "the number of points");
  check_range(static_cast<double>(view.index_count.value_or(0)), 0, kMaxPoints,
              "the number of indices");
  if (view.data == nullptr && view.count > 0) refuse(" has points but its data is null");
  if (view.indices == nullptr && view.index_count > 0) refuse(" has an index count but no indices");
  if (view.indices != nullptr && !view.index_count) refuse(" has indices but no index count");
  check_range(view.attribute_count, 0, kMaxAttributes, "attribute_count");
  if (view.attributes == nullptr && view.attribute_count > 0 && view.count > 0) {
    refuse(" has an attribute count but no attributes");
  }
  if (view.attributes != nullptr && view.attribute_count == 0) {
    refuse(" has attributes but no attribute count");
  }
  const auto attribute_bytes = view.attribute_count * std::ptrdiff_t{sizeof(float)};
  if (view.attribute_stride != 0 && view.attribute_stride > -attribute_bytes &&
      view.attribute_stride < attribute_bytes) {
    refuse(" has an attribute_stride shorter than one point's attributes; strides are in bytes");
  }
  // The default strides suit arrays of their own, and would here read the next point's coordinates.
  const auto out_of_step = [&](const float* values, std::ptrdiff_t stride) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(values) - reinterpret_cast<std::uintptr_t>(view.data);
    return values != nullptr && view.count > 1 && view.point_stride > 0 && stride != 0 &&
           offset < static_cast<std::uintptr_t>(view.point_stride) && stride != view.point_stride;
  };
  if (out_of_step(view.attributes, view.attribute_stride) ||
      out_of_step(view.times, view.time_stride)) {
    refuse(" has attributes or times inside its points, so their stride must equal the points'");
  }
  const std::ptrdiff_t size = view.scalar == Scalar::Float64 ? sizeof(double) : sizeof(float);
  const auto too_short = [size](std::ptrdiff_t stride) { return stride > -size && stride < size; };
  if (too_short(view.component_stride) ||
      (view.point_stride != 0 && too_short(view.point_stride))) {
    refuse(" has a stride shorter than one coordinate; strides are in bytes");
  }
  const std::uintptr_t all_bits =
      reinterpret_cast<std::uintptr_t>(view.data) | reinterpret_cast<std::uintptr_t>(view.indices) |
      reinterpret_cast<std::uintptr_t>(view.times) | static_cast<std::uintptr_t>(view.time_stride) |
      reinterpret_cast<std::uintptr_t>(view.attributes) |
      static_cast<std::uintptr_t>(view.attribute_stride) |
      static_cast<std::uintptr_t>(view.point_stride) |
      static_cast<std::uintptr_t>(view.component_stride);
  if (view.memory == Memory::Device && all_bits % 4 != 0) {
    refuse(" is in device memory, so its address and strides must be multiples of 4 bytes");
  }
}

void validate(const CloudOptions& options) {
  check_range(options.min_range, 0, kLongest, "min_range");
  check_range(options.max_range, options.min_range, kInfinite, "max_range");
  check_length_or_zero(options.downsample, "downsample (if not 0)");
  check_range(options.covariance_neighbors, 3, kMaxNeighbors, "covariance_neighbors");
  check_length_or_zero(options.covariance_radius, "covariance_radius (if not 0)");
  check_range(options.covariance_falloff, 0, 1 / (kShortest * kShortest), "covariance_falloff");
  check_range(options.velocity.cwiseAbs().sum(), 0, kLongest, "the size of velocity");
  check_enum(options.regularization, Regularization::Frobenius, "regularization");
  check_range(options.eigenvalue_floor, kShortest * kShortest, kLongest, "eigenvalue_floor");
}

void validate(const MapOptions& options) {
  check_range(options.resolution, kShortest, kLongest, "resolution");
  check_range(options.phase, 0, 1, "phase");
  check_enum(options.accumulation, Accumulation::Multiplicative, "accumulation");
  check_range(options.min_points, 0, kInfinite, "min_points");
  check_range(options.scatter_prior, 0, kLongest, "scatter_prior");
  check_range(options.eigenvalue_floor, kShortest * kShortest, kLongest, "eigenvalue_floor");
}

void validate(const SolverOptions& options, double resolution) {
  check_enum(options.neighbors, Neighbors::CellRadius, "neighbors");
  check_range(options.radius, kShortest, kLongest, "radius");
  const bool by_radius =
      options.neighbors == Neighbors::Radius || options.neighbors == Neighbors::CellRadius;
  if (by_radius && resolution > 0) {
    check_range(options.radius / resolution, 0, kMaxCellsInRadius, "radius over resolution");
  }
  check_range(options.max_correspondence_distance, kShortest, kInfinite,
              "max_correspondence_distance");
  check_enum(options.kernel, Kernel::GemanMcClure, "kernel");
  check_range(options.kernel_width, kShortest, kLongest, "kernel_width");
  check_range(options.outlier_ratio, 1e-6, 1 - 1e-6, "outlier_ratio");
  check_range(options.max_weight_points, 1, kInfinite, "max_weight_points");
  check_enum(options.optimizer, Optimizer::LevenbergMarquardt, "optimizer");
  check_range(options.initial_damping, 0, 1e6, "initial_damping");
  check_enum(options.reduction, Reduction::Fused, "reduction");
  check_range(options.max_iterations, 1, kInfinite, "max_iterations");
  check_range(options.translation_tolerance, 0, kInfinite, "translation_tolerance");
  check_range(options.rotation_tolerance, 0, kInfinite, "rotation_tolerance");
  check_range(options.degeneracy_ratio, 0, 1, "degeneracy_ratio");
  if (options.prior) validate(*options.prior);
  check_range(options.min_inlier_ratio, 0, 1, "min_inlier_ratio");
  check_range(options.min_fit_ratio, 0, 1, "min_fit_ratio");
}

void validate(const SearchOptions& options) {
  check_range(options.translation, 0, kLongest, "search translation");
  check_range(options.yaw, 0, kInfinite, "search yaw");
  check_range(options.rival_margin, 0, 1, "rival_margin");
}

void validate(const VoxelGridOptions& options) {
  for (int axis = 0; axis < 3; ++axis)
    check_range(options.leaf_size[axis], kShortest, kLongest, "leaf_size");
  check_range(options.min_points, 0, kInfinite, "min_points");
}

void validate(const RadiusOutlierOptions& options) {
  check_range(options.radius, kShortest, kLongest, "radius");
  check_range(options.min_neighbors, 0, kInfinite, "min_neighbors");
}

void validate(const StatisticalOutlierOptions& options) {
  validate_neighbor_count(options.neighbors, "neighbors");
  check_range(options.deviations, -kLongest, kLongest, "deviations");
}

void validate(const NormalOptions& options) {
  check_range(options.neighbors, 3, kMaxNeighbors, "neighbors");
  check_length_or_zero(options.radius, "radius (if not 0)");
  if (!options.viewpoint.allFinite()) throw InvalidArgument("viewpoint is not finite");
}

void validate(const ClusterOptions& options) {
  check_range(options.tolerance, kShortest, kLongest, "tolerance");
  check_range(static_cast<double>(options.max_size), static_cast<double>(options.min_size),
              kInfinite, "max_size");
}

void validate(Method method) {
  check_enum(method, Method::Icp, "method");
}

void validate_neighbor_count(int k, const char* name) {
  check_range(k, 1, kMaxNeighbors, name);
}

Pose validated_pose(const Pose& pose, const char* name) {
  constexpr double kRigidity = 1e-3;
  if (!pose.matrix().allFinite()) throw InvalidArgument(std::string(name) + " is not finite");
  const Eigen::Matrix3d identity = Eigen::Matrix3d::Identity();
  Eigen::Matrix3d rotation = pose.linear();
  const double bottom_error =
      (pose.matrix().row(3) - Eigen::RowVector4d::UnitW()).cwiseAbs().maxCoeff();
  // Squaring doubles the error.
  const double error = 0.5 * (rotation.transpose() * rotation - identity).cwiseAbs().maxCoeff();
  if (!(error <= kRigidity && bottom_error <= kRigidity && rotation.determinant() > 0)) {
    throw InvalidArgument(std::string(name) +
                          " is not a rigid transform: it scales, shears or mirrors");
  }
  // Newton's iteration for the nearest rotation squares the error each time.
  for (int step = 0; step < 3 && error > 1e-15; ++step) {
    rotation = (0.5 * rotation * (3.0 * identity - rotation.transpose() * rotation)).eval();
  }
  Pose rigid = pose;
  rigid.linear() = rotation;
  rigid.makeAffine();
  return rigid;
}

}  // namespace voxreg::detail
