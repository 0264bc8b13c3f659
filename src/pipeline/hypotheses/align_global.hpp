#pragma once

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// As `Context::align_global`. The caller has checked that there are no locks and no prior.
Result align_global(CallScope& call, const Pairing& pairing);

}  // namespace voxreg::detail
