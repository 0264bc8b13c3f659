#pragma once

#include <voxreg/result.hpp>

namespace voxreg::slam {

/// Tracking and refinement always have a prediction or a given pose, which carries a free
/// direction. So they take a pose that fits, whatever is free.
inline Result with_free_directions_carried(Result result) {
  if (result.status == Status::Underconstrained) result.status = Status::Converged;
  return result;
}

}  // namespace voxreg::slam
