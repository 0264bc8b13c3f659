#pragma once

/// \file
/// Views a ROS `sensor_msgs/PointCloud2` as points. This header needs no ROS header itself.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <voxreg/detail/message_layout.hpp>
#include <voxreg/detail/quantile.hpp>
#include <voxreg/point_view.hpp>

namespace voxreg {

/// The points and per-point times of a ROS 1 or ROS 2 `sensor_msgs/PointCloud2`.
///
/// The coordinates are read in place if they are evenly spaced floats or doubles in this machine's
/// byte order, and the rows have no padding. Records need not be aligned. Any other layout is
/// converted. The message must outlive this object, and this object its `view()`.
class PointCloud2View {
 public:
  /// Throws `InvalidArgument`, naming the field, if the message lacks x, y or z or contradicts
  /// itself.
  template <typename Message>
  explicit PointCloud2View(const Message& message) {
    const detail::MessageLayout layout(message);
    if (layout.size() == 0) return;
    take_coordinates(layout);
    for (const char* name : {"time", "t", "timestamp", "offset_time"}) {
      const detail::MessageField* field = layout.find(name);
      if (field == nullptr) continue;
      take_times(layout, *field, detail::seconds_of(message.header.stamp));
      break;
    }
  }
  /// A temporary message would be gone before it is read.
  template <typename Message>
  explicit PointCloud2View(const Message&& message) = delete;

  /// The points, row by row. If the message has times, they are in seconds from its stamp. If they
  /// are on another clock than the stamp, they count from the earliest of them.
  [[nodiscard]] PointView view() const {
    PointView points = in_place_;
    if (!coordinates_.empty()) points.data = coordinates_.data();
    if (!times_.empty()) points.times = times_.data();
    return points;
  }

 private:
  void take_coordinates(const detail::MessageLayout& layout) {
    const detail::MessageField axes[] = {layout.require("x"), layout.require("y"),
                                         layout.require("z")};
    const auto& [x, y, z] = axes;
    in_place_ = voxreg::view<double>(nullptr, layout.size());
    if (layout.is_strided() && x.is_real() && y.type == x.type && z.type == x.type &&
        y.offset - x.offset == z.offset - y.offset) {
      in_place_.data = layout.first(x);
      in_place_.point_stride = layout.point_step();
      in_place_.component_stride = y.offset - x.offset;
      in_place_.scalar = x.size() == sizeof(float) ? Scalar::Float32 : Scalar::Float64;
      return;
    }
    coordinates_.reserve(3 * layout.size());
    for (std::size_t i = 0; i < layout.size(); ++i) {
      for (const detail::MessageField& axis : axes) coordinates_.push_back(layout.read(axis, i));
    }
  }

  void take_times(const detail::MessageLayout& layout, const detail::MessageField& field,
                  double stamp) {
    if (layout.is_strided() && field.name == "time" && field.is_real() &&
        field.size() == sizeof(float)) {
      in_place_.times = static_cast<const float*>(layout.first(field));
      in_place_.time_stride = layout.point_step();
      return;
    }
    // Drivers leave the time at 0 where there was no return, so 0 says nothing about the clock.
    std::vector<double> sample;
    for (std::size_t i = 0; i < layout.size(); i += layout.size() / 256 + 1) {
      const double time = layout.read(field, i);
      if (time != 0 && std::isfinite(time)) sample.push_back(time);
    }
    if (sample.empty()) return;
    const double typical = detail::median(sample);
    const double spread =
        detail::quantile(sample, 0.25, std::greater<>()) - detail::quantile(sample, 0.25);
    const bool nanoseconds = !field.is_real() || spread > 1000 || typical > 1e12;
    const double unit = nanoseconds ? 1e-9 : 1.0;
    const double middle = typical * unit;
    const auto is_in_sweep = [&](double time) {
      return time != 0 && std::abs(time - middle) < kLongestSweep;
    };

    double origin = 0;
    const bool may_be_absolute = field.name == "timestamp" || middle > kLongestSweep;
    if (may_be_absolute && std::abs(middle - stamp) < 1) {
      origin = stamp;
    } else if (may_be_absolute && middle > 1) {
      origin = middle;
      for (std::size_t i = 0; i < layout.size(); ++i) {
        const double time = layout.read(field, i) * unit;
        if (is_in_sweep(time)) origin = std::min(origin, time);
      }
    }
    times_.resize(layout.size());
    for (std::size_t i = 0; i < layout.size(); ++i) {
      const double time = layout.read(field, i) * unit;
      times_[i] = is_in_sweep(time) ? static_cast<float>(time - origin) : 0.0F;
    }
  }

  static constexpr double kLongestSweep = 10;  ///< Seconds.

  PointView in_place_;
  std::vector<double> coordinates_;  ///< Empty unless they had to be converted.
  std::vector<float> times_;         ///< Likewise.
};

}  // namespace voxreg
