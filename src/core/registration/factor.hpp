#pragma once

// What one pair of a source point and a target Gaussian or point contributes, for every method.

#include "core/math/symmetric_eigen.hpp"
#include "core/registration/robust_kernel.hpp"

namespace voxreg::core {

/// The sum over one source point's pairs, as a quadratic in that point's displacement. The pairs
/// share a Jacobian, so it is applied once to this rather than once to each.
struct PointQuadratic {
  Sym3 hessian;
  Vec3f gradient;  ///< The cost's gradient with respect to the point.
  float cost;
  float best_score;  ///< NDT's best pair score.
  bool inlier;
  bool fits;
};

struct Factor {
  Method method;
  RobustKernel kernel;
  float limit_squared;   ///< Pairs farther apart add nothing.
  float gate_squared;    ///< Pairs farther apart make no inlier.
  float fit_squared;     ///< A point this near to the matched surface fits.
  float score_height;    ///< NDT: -d1.
  float score_decay;     ///< NDT: d2.
  float cauchy_squared;  ///< Distribution-to-distribution NDT: the resolution squared.

  /// `residual` runs from the target to the moved source point. Both covariances are in the
  /// target's axes.
  VOXREG_HD void add(PointQuadratic& quadratic, Vec3f residual, const Sym3& target,
                     const Sym3& source, float pair_weight) const {
    const float distance_squared = dot(residual, residual);
    if (!(distance_squared <= limit_squared)) return;
    const Sym3 information = information_of(target, source);
    const Vec3f force = information * residual;
    const float mahalanobis = larger(dot(residual, force), 0.0F);
    const Loss loss = kernel(mahalanobis);

    if (method == Method::NdtD2d)
      pair_weight *= cauchy_squared / (cauchy_squared + distance_squared);
    float weight = pair_weight * loss.weight;
    if (method == Method::Ndt) {
      // Cut off before the exponential turns denormal, which is slow on many CPUs.
      const float exponent = 0.5F * score_decay * loss.value;
      const float score = exponent < 40.0F ? score_height * std::exp(-exponent) : 0.0F;
      weight *= score_decay * score;
      quadratic.cost -= score;
      quadratic.best_score = larger(quadratic.best_score, score);
    } else {
      quadratic.cost += 0.5F * pair_weight * loss.value;
    }
    quadratic.hessian = quadratic.hessian + information * weight;
    quadratic.gradient = quadratic.gradient + force * weight;
    if (distance_squared <= gate_squared) {
      quadratic.inlier = true;
      // For a flat Gaussian, this quotient is the squared distance from its plane.
      quadratic.fits = quadratic.fits || mahalanobis <= fit_squared * trace(information);
    }
  }

 private:
  [[nodiscard]] VOXREG_HD Sym3 information_of(const Sym3& target, const Sym3& source) const {
    if (method == Method::Icp) return diagonal(1.0F);
    if (method != Method::PlaneIcp) return inverse(target + source);
    const SymmetricEigen spectrum = decompose(target);
    return outer(mark_smallest(spectrum.values, 1.0F, 0.0F) * spectrum.vectors);
  }
};

}  // namespace voxreg::core
