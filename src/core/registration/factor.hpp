#pragma once

// The cost term of one correspondence (a source point and a target Gaussian or point), by method.

#include "core/math/symmetric_eigen.hpp"
#include "core/registration/robust_kernel.hpp"

namespace voxreg::core {

/// The cost of all of one source point's correspondences, as a quadratic in the point's position.
/// They share one Jacobian with respect to the pose, so it is applied once, to this sum.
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
  float limit_squared;   ///< Pairs farther apart than this add no cost.
  float gate_squared;    ///< Pairs farther apart than this do not count as inliers.
  float fit_squared;     ///< A point within this of the matched surface counts as fitting.
  float score_height;    ///< NDT: -d1.
  float score_decay;     ///< NDT: d2.
  float cauchy_squared;  ///< Distribution-to-distribution NDT: the resolution squared.

  /// Adds one correspondence to `quadratic`. `residual` is the transformed source point minus the
  /// target's point or mean. Both covariances are in the target's axes.
  VOXREG_HD void add(PointQuadratic& quadratic, Vec3f residual, const Sym3& target,
                     const Sym3& source, float pair_weight) const {
    if (dot(residual, residual) <= limit_squared)
      add(quadratic, residual, information_of(target, source), pair_weight);
  }

  /// The same with its information matrix, which for a voxel is the inverse of the covariances'
  /// sum.
  VOXREG_HD void add(PointQuadratic& quadratic, Vec3f residual, const Sym3& information,
                     float pair_weight) const {
    const float distance_squared = dot(residual, residual);
    if (!(distance_squared <= limit_squared)) return;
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
      // For a flat Gaussian, mahalanobis / trace is the squared distance from its plane.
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
