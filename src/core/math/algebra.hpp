#pragma once

// Three-dimensional vectors and matrices. Eigen stays out of device code: parts of it compile there
// to nothing, without a warning.

#include "core/math/portability.hpp"

namespace voxreg::core {

template <typename T>
struct Vec3 {
  T x, y, z;

  template <typename U>
  [[nodiscard]] VOXREG_HD Vec3<U> as() const {
    return {static_cast<U>(x), static_cast<U>(y), static_cast<U>(z)};
  }
};
using Vec3f = Vec3<float>;
using Vec3d = Vec3<double>;
using Vec3i = Vec3<int32_t>;

template <typename T>
VOXREG_HD Vec3<T> operator+(Vec3<T> a, Vec3<T> b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <typename T>
VOXREG_HD Vec3<T> operator-(Vec3<T> a, Vec3<T> b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <typename T>
VOXREG_HD Vec3<T> operator*(Vec3<T> a, T scale) {
  return {a.x * scale, a.y * scale, a.z * scale};
}

template <typename T>
VOXREG_HD Vec3<T> all(T value) {
  return {value, value, value};
}

template <typename T>
VOXREG_HD T dot(Vec3<T> a, Vec3<T> b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <typename T>
VOXREG_HD Vec3<T> cross(Vec3<T> a, Vec3<T> b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <typename T>
VOXREG_HD Vec3<T> floor(Vec3<T> a) {
  return {std::floor(a.x), std::floor(a.y), std::floor(a.z)};
}

/// Whether every component's magnitude is at most `limit`. False for NaN.
template <typename T>
VOXREG_HD bool within(Vec3<T> a, T limit) {
  return std::fabs(a.x) <= limit && std::fabs(a.y) <= limit && std::fabs(a.z) <= limit;
}

template <typename T>
struct Mat3 {
  Vec3<T> x, y, z;  ///< Rows.

  [[nodiscard]] VOXREG_HD static Mat3 identity() { return {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}; }

  template <typename U>
  [[nodiscard]] VOXREG_HD Mat3<U> as() const {
    return {x.template as<U>(), y.template as<U>(), z.template as<U>()};
  }
};
using Mat3f = Mat3<float>;
using Mat3d = Mat3<double>;

template <typename T>
VOXREG_HD Vec3<T> operator*(const Mat3<T>& m, Vec3<T> v) {
  return {dot(m.x, v), dot(m.y, v), dot(m.z, v)};
}

template <typename T>
VOXREG_HD Vec3<T> operator*(Vec3<T> row, const Mat3<T>& m) {
  return m.x * row.x + m.y * row.y + m.z * row.z;
}

template <typename T>
VOXREG_HD Mat3<T> operator*(const Mat3<T>& a, const Mat3<T>& b) {
  return {a.x * b, a.y * b, a.z * b};
}

template <typename T>
VOXREG_HD Mat3<T> operator-(const Mat3<T>& a, const Mat3<T>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <typename T>
VOXREG_HD Mat3<T> transposed(const Mat3<T>& m) {
  return {{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}

/// A symmetric matrix.
struct alignas(8) Sym3 {
  float xx, xy, xz, yy, yz, zz;
};

VOXREG_HD Sym3 diagonal(float value) {
  return {value, 0, 0, value, 0, value};
}

VOXREG_HD Sym3 outer(Vec3f v) {
  return {v.x * v.x, v.x * v.y, v.x * v.z, v.y * v.y, v.y * v.z, v.z * v.z};
}

VOXREG_HD Sym3 operator+(const Sym3& a, const Sym3& b) {
  return {a.xx + b.xx, a.xy + b.xy, a.xz + b.xz, a.yy + b.yy, a.yz + b.yz, a.zz + b.zz};
}

VOXREG_HD Sym3 operator*(const Sym3& a, float s) {
  return {a.xx * s, a.xy * s, a.xz * s, a.yy * s, a.yz * s, a.zz * s};
}

VOXREG_HD Vec3f operator*(const Sym3& a, Vec3f v) {
  return {a.xx * v.x + a.xy * v.y + a.xz * v.z, a.xy * v.x + a.yy * v.y + a.yz * v.z,
          a.xz * v.x + a.yz * v.y + a.zz * v.z};
}

VOXREG_HD float trace(const Sym3& a) {
  return a.xx + a.yy + a.zz;
}

/// R A R'.
VOXREG_HD Sym3 rotated(const Sym3& a, const Mat3f& r) {
  const Vec3f x = a * r.x;
  const Vec3f y = a * r.y;
  const Vec3f z = a * r.z;
  return {dot(r.x, x), dot(r.x, y), dot(r.x, z), dot(r.y, y), dot(r.y, z), dot(r.z, z)};
}

/// Inverts a covariance by L D L' factorisation. The entries of D are raised to at least 1e-6 of
/// the trace, so the result is positive definite at any scale, even for an exact plane or line. A
/// zero matrix gives zero.
VOXREG_HD Sym3 inverse(const Sym3& a) {
  const float least = 1e-6F * trace(a);
  if (!(least > 1e-30F)) return {};
  const float d0 = 1.0F / larger(a.xx, least);
  const float l10 = a.xy * d0;
  const float l20 = a.xz * d0;
  const float d1 = 1.0F / larger(a.yy - l10 * a.xy, least);
  const float coupling = a.yz - l20 * a.xy;
  const float l21 = coupling * d1;
  const float d2 = 1.0F / larger(a.zz - l20 * a.xz - l21 * coupling, least);
  const float m = l10 * l21 - l20;  // The rows of L's inverse: (1), (-l10, 1), (m, -l21, 1).
  return {d0 + d1 * l10 * l10 + d2 * m * m,
          -d1 * l10 - d2 * m * l21,
          d2 * m,
          d1 + d2 * l21 * l21,
          -d2 * l21,
          d2};
}

/// A stored point, relative to its cloud's origin.
struct alignas(16) Point {
  Vec3f position;
  uint32_t tag;  ///< The point's input index or, if it represents a voxel, the voxel's point count.
};

}  // namespace voxreg::core
