#pragma once

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// As `Context::search`.
Result relocalize(CallScope& call, const Formulation& setup, const Pose& guess,
                  const Options& options);

}  // namespace voxreg::detail
