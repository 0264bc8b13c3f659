#pragma once

// fast_gicp's settings as voxreg's options.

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

/// Adds to `Base` fast_gicp's voxel grid, whose cells are offset by half their edge.
template <typename Base>
class WithHalfCellGrid : public Base {
 public:
  void setResolution(double resolution) {
    this->options_.map.resolution = resolution;
    update_radius();
  }

  /// `radius` is in voxels, and only `DIRECT_RADIUS` reads it. If not given, it is 1.
  void setNeighborSearchMethod(fast_gicp::NeighborSearchMethod method, double radius = -1.0) {
    this->options_.solver.neighbors = to_native(method);
    cells_ = radius < 0 ? 1.0 : radius;
    // Under one voxel there is only the point's own.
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
