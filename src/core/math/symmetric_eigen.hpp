#pragma once

#include "core/math/algebra.hpp"

namespace voxreg::core {

/// A covariance's eigenvalues, in no order, and the matching eigenvectors as rows.
struct SymmetricEigen {
  Vec3f values;
  Mat3f vectors;
};

/// One Jacobi rotation: zeroes `pq`. `rp` and `rq` couple the third axis to these two.
VOXREG_HD void jacobi_rotate(float& pp, float& qq, float& pq, float& rp, float& rq, Vec3f& p,
                             Vec3f& q) {
  const float off = std::fabs(pq) > 1e-12F ? pq : 0.0F;  // Denormals are slow on many CPUs.
  const float gap = 0.5F * (qq - pp);
  const float squared = gap * gap + off * off + 1e-30F;
  const float tangent =
      quick_divide(off, gap + std::copysign(squared * inverse_root(squared), gap));
  const float cosine = inverse_root(1.0F + tangent * tangent);
  const float sine = tangent * cosine;
  pp -= tangent * off;
  qq += tangent * off;
  pq = 0.0F;
  const float old_rp = rp;
  rp = cosine * old_rp - sine * rq;
  rq = sine * old_rp + cosine * rq;
  const Vec3f old_p = p;
  p = old_p * cosine - q * sine;
  q = old_p * sine + q * cosine;
}

/// Eigendecomposition by cyclic Jacobi. Unlike the closed form, it stays accurate for repeated
/// eigenvalues. The fixed sweep count avoids branches, so a loop that calls it vectorises.
VOXREG_HD SymmetricEigen decompose(const Sym3& covariance) {
  // Scale by the absolute sum: the trace can be <= 0 if the covariance is only rounding error.
  Sym3 a = covariance;
  const float scale = std::fabs(a.xx) + std::fabs(a.xy) + std::fabs(a.xz) + std::fabs(a.yy) +
                      std::fabs(a.yz) + std::fabs(a.zz) + 1e-30F;
  a = a * (1.0F / scale);
  Mat3f v = Mat3f::identity();
  VOXREG_UNROLL
  for (int sweep = 0; sweep < 4; ++sweep) {
    jacobi_rotate(a.xx, a.yy, a.xy, a.xz, a.yz, v.x, v.y);
    jacobi_rotate(a.xx, a.zz, a.xz, a.xy, a.yz, v.x, v.z);
    jacobi_rotate(a.yy, a.zz, a.yz, a.xy, a.xz, v.y, v.z);
  }
  return {Vec3f{a.xx, a.yy, a.zz} * scale, v};
}

/// Sorts the eigenvalues, with their vectors, from the smallest to the largest.
VOXREG_HD SymmetricEigen ascending(SymmetricEigen spectrum) {
  const auto order = [](float& a, float& b, Vec3f& u, Vec3f& v) {
    if (!(b < a)) return;
    const float value = a;
    const Vec3f vector = u;
    a = b, u = v;
    b = value, v = vector;
  };
  Vec3f& values = spectrum.values;
  Mat3f& vectors = spectrum.vectors;
  order(values.x, values.y, vectors.x, vectors.y);
  order(values.y, values.z, vectors.y, vectors.z);
  order(values.x, values.y, vectors.x, vectors.y);
  return spectrum;
}

VOXREG_HD Sym3 compose(Vec3f values, const Mat3f& vectors) {
  return outer(vectors.x) * values.x + outer(vectors.y) * values.y + outer(vectors.z) * values.z;
}

VOXREG_HD float largest(Vec3f values) {
  return larger(values.x, larger(values.y, values.z));
}

VOXREG_HD Vec3f at_least(Vec3f values, float least) {
  return {larger(values.x, least), larger(values.y, least), larger(values.z, least)};
}

/// Returns `values` with the smallest replaced by `marked`, and the other two by `rest`.
VOXREG_HD Vec3f mark_smallest(Vec3f values, float marked, float rest) {
  if (values.z <= values.x && values.z <= values.y) return {rest, rest, marked};
  return values.y <= values.x ? Vec3f{rest, marked, rest} : Vec3f{marked, rest, rest};
}

}  // namespace voxreg::core
