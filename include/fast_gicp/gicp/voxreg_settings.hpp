#pragma once

// Translates fast_gicp's settings to voxreg's options.

#include <limits>

#include <fast_gicp/gicp/gicp_settings.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/options.hpp>

namespace voxreg::detail {

inline Regularization to_native(fast_gicp::RegularizationMethod method) {
  using From = fast_gicp::RegularizationMethod;
  switch (method) {
    case From::NONE:
      return Regularization::None;
    case From::MIN_EIG:
      return Regularization::MinEig;
    case From::NORMALIZED_MIN_EIG:
      return Regularization::NormalizedMinEig;
    case From::PLANE:
      return Regularization::Plane;
    case From::FROBENIUS:
      return Regularization::Frobenius;
  }
  throw InvalidArgument("unknown RegularizationMethod");
}

inline Neighbors to_native(fast_gicp::NeighborSearchMethod method) {
  using From = fast_gicp::NeighborSearchMethod;
  switch (method) {
    case From::DIRECT27:
      return Neighbors::Direct27;
    case From::DIRECT7:
      return Neighbors::Direct7;
    case From::DIRECT1:
      return Neighbors::Direct1;
    case From::DIRECT_RADIUS:
      return Neighbors::CellRadius;
  }
  throw InvalidArgument("unknown NeighborSearchMethod");
}

/// Adds fast_gicp's voxel settings to `Base`. fast_gicp offsets its grid by half a cell.
template <typename Base>
class WithHalfCellGrid : public Base {
 public:
  void setResolution(double resolution) {
    this->options_.map.resolution = resolution;
    update_radius();
  }

  /// `radius` is in voxels and defaults to 1. Only `DIRECT_RADIUS` uses it.
  void setNeighborSearchMethod(fast_gicp::NeighborSearchMethod method, double radius = -1.0) {
    this->options_.solver.neighbors = to_native(method);
    cells_ = radius < 0 ? 1.0 : radius;
    // Any radius below one voxel selects only the voxel that holds the point.
    if (cells_ < 1.0) cells_ = 0.5;
    update_radius();
  }

 protected:
  WithHalfCellGrid(const char* name, Method method, Neighbors neighbors) : Base(name, method) {
    this->options_.map.phase = 0.5;
    this->options_.solver.max_weight_points = std::numeric_limits<int>::max();
    this->options_.solver.neighbors = neighbors;
  }

 private:
  void update_radius() { this->options_.solver.radius = cells_ * this->options_.map.resolution; }

  double cells_ = 1.0;
};

}  // namespace voxreg::detail
