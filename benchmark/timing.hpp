#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

#include "cli/median.hpp"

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

using cli::median;

/// The least value that 99 % of `values` do not exceed: the largest, if there are under 100.
inline double percentile_99(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[(values.size() * 99 + 99) / 100 - 1];
}

}  // namespace voxreg::bench
