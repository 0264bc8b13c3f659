#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace voxreg::sim {

inline constexpr double kPi = 3.14159265358979323846;
inline constexpr double kNoHit = std::numeric_limits<double>::infinity();

/// Plain numbers, because Eigen's expressions are a hundred times slower in a sanitizer build.
struct Vec3 {
  double x = 0.0;
  double y = 0.0;
  double z = 0.0;
};

enum class Shape : std::uint8_t { Box, Cylinder, Ellipsoid };

/// An upright shape that fills the box `center` +- `half_size`, turned by `yaw` about the vertical.
struct Solid {
  Shape shape = Shape::Box;
  Vec3 center;
  Vec3 half_size;
  double yaw = 0.0;
  float reflectivity = 0.5F;
};

/// Casts rays from one origin at one solid, in the frame where the solid spans -1 to 1.
class SolidCaster {
 public:
  SolidCaster(const Solid& solid, const Vec3& origin)
      : shape_(solid.shape),
        cos_(std::cos(solid.yaw)),
        sin_(std::sin(solid.yaw)),
        scale_{1.0 / solid.half_size.x, 1.0 / solid.half_size.y, 1.0 / solid.half_size.z},
        origin_(to_local(
            {origin.x - solid.center.x, origin.y - solid.center.y, origin.z - solid.center.z})) {}

  /// Metres along the unit vector `direction` to where the ray enters the solid, or `kNoHit`.
  [[nodiscard]] double range(const Vec3& direction) const {
    const Vec3 d = to_local(direction);
    const Vec3& o = origin_;
    Span span;
    if (shape_ == Shape::Box) {
      span.clip_to_slab(o.x, d.x);
      span.clip_to_slab(o.y, d.y);
    } else {
      const double round_z = shape_ == Shape::Ellipsoid ? 1.0 : 0.0;
      span.clip_to_quadric(d.x * d.x + d.y * d.y + round_z * d.z * d.z,
                           o.x * d.x + o.y * d.y + round_z * o.z * d.z,
                           o.x * o.x + o.y * o.y + round_z * o.z * o.z - 1.0);
    }
    span.clip_to_slab(o.z, d.z);
    if (span.enter <= 0.0 || span.enter > span.leave) return kNoHit;
    return span.enter;
  }

 private:
  /// The part of the ray that is inside.
  struct Span {
    double enter = -kNoHit;
    double leave = kNoHit;

    void clip(double from, double to) {
      enter = std::max(enter, std::min(from, to));
      leave = std::min(leave, std::max(from, to));
    }

    void clip_to_slab(double origin, double direction) {
      if (direction != 0.0) {
        clip((-1.0 - origin) / direction, (1.0 - origin) / direction);
      } else if (std::abs(origin) > 1.0) {
        *this = {kNoHit, -kNoHit};
      }
    }

    /// Keeps the t with a t^2 + 2 b t + c <= 0.
    void clip_to_quadric(double a, double b, double c) {
      const double discriminant = b * b - a * c;
      if (discriminant > 0.0) {
        const double root = std::sqrt(discriminant);
        clip((-b - root) / a, (-b + root) / a);
      } else if (c > 0.0) {
        *this = {kNoHit, -kNoHit};
      }
    }
  };

  [[nodiscard]] Vec3 to_local(const Vec3& v) const {
    return {(cos_ * v.x + sin_ * v.y) * scale_.x, (cos_ * v.y - sin_ * v.x) * scale_.y,
            v.z * scale_.z};
  }

  Shape shape_;
  double cos_;
  double sin_;
  Vec3 scale_;
  Vec3 origin_;
};

}  // namespace voxreg::sim
