#pragma once

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// As `Context::search`.
Result search(CallScope& call, const Formulation& problem, const Pose& guess);

}  // namespace voxreg::detail
