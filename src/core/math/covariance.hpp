#pragma once

#include <voxreg/enums.hpp>

#include "core/math/symmetric_eigen.hpp"

namespace voxreg::core {

/// The weighted moments of a point's neighbours. Offsets are measured from that point, because
/// offsets from a distant origin would lose the variance to floating-point cancellation.
struct Moments {
  float weight;
  Vec3f first;
  Sym3 second;

  VOXREG_HD void add(Vec3f offset, float offset_weight = 1.0F) {
    weight += offset_weight;
    first = first + offset * offset_weight;
    second = second + outer(offset) * offset_weight;
  }

  [[nodiscard]] VOXREG_HD Sym3 covariance() const {
    const float share = 1.0F / weight;
    return second * share + outer(first * share) * -1.0F;
  }
};

struct Regularizer {
  Regularization mode;
  float floor;  ///< The eigenvalue floor, in square metres.

  [[nodiscard]] VOXREG_HD Sym3 operator()(const SymmetricEigen& spectrum) const {
    return compose(adjusted(at_least(spectrum.values, 0.0F)), spectrum.vectors);
  }

 private:
  [[nodiscard]] VOXREG_HD Vec3f adjusted(Vec3f values) const {
    constexpr float kThin = 1e-3F;
    switch (mode) {
      case Regularization::MinEig:
        return at_least(values, floor);
      case Regularization::NormalizedMinEig:
        return at_least(values * (1.0F / larger(largest(values), 1e-30F)), kThin);
      case Regularization::Plane:
        return mark_smallest(values, kThin, 1.0F);
      case Regularization::Frobenius: {
        const Vec3f relative = values * (1.0F / floor) + all(1.0F);  // The floor cancels out.
        const Vec3f inverted{1.0F / relative.x, 1.0F / relative.y, 1.0F / relative.z};
        return relative * std::sqrt(dot(inverted, inverted));
      }
      case Regularization::None:
        break;
    }
    return values;
  }
};

}  // namespace voxreg::core
