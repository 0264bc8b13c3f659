#pragma once

#include "pipeline/setup.hpp"

namespace voxreg::detail {

/// As `Context::search`.
Result relocalize(Call& call, const Setup& setup, const Pose& guess, const Options& options);

}  // namespace voxreg::detail
