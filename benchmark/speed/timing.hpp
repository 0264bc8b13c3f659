#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include <voxreg/detail/quantile.hpp>

namespace voxreg::bench {

/// Wall time since it was made.
class Stopwatch {
 public:
  [[nodiscard]] double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

using detail::median;

/// At most 1 % of `values` exceed it. Of 100 or fewer it is the largest.
inline double percentile_99(const std::vector<double>& values) {
  return detail::quantile(values, 0.01, std::greater<>());
}

}  // namespace voxreg::bench
