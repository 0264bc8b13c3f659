#pragma once

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// As `Context::suggest_resolution`.
double suggest_resolution(CallScope& call, const Cloud& target, const Cloud& source);

}  // namespace voxreg::detail
