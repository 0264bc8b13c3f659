#pragma once

#include <voxreg/enums.hpp>

#include "core/math/portability.hpp"

namespace voxreg::core {

/// A robust loss rho(s) of a squared distance s, and the correspondence's weight d rho / d s.
struct Loss {
  float value;
  float weight;
};

struct RobustKernel {
  Kernel kind;
  float width_squared;

  [[nodiscard]] VOXREG_HD Loss operator()(float squared) const {
    if (kind == Kernel::None) return {squared, 1.0F};
    const float ratio = squared / width_squared;
    const float damped = 1.0F / (1.0F + ratio);
    if (kind == Kernel::Cauchy) return {width_squared * std::log1p(ratio), damped};
    if (kind == Kernel::GemanMcClure) return {squared * damped, damped * damped};
    if (ratio <= 1.0F) return {squared, 1.0F};
    const float widths = std::sqrt(ratio);
    return {width_squared * (2.0F * widths - 1.0F), 1.0F / widths};
  }
};

}  // namespace voxreg::core
