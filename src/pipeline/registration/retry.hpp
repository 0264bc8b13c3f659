#pragma once

// Solves again, coarse to fine, where a solution has failed its check.

#include <vector>

#include "pipeline/registration/assess.hpp"

namespace voxreg::detail {

/// For runs of one problem, and their assessments from `assessment` on. Retries each run that has
/// failed, if the options allow, and keeps its best pose.
void retry_failures(CallScope& call, std::vector<Solution>::const_iterator first,
                    std::vector<Solution>::const_iterator last,
                    std::vector<Assessment>::iterator assessment);

}  // namespace voxreg::detail
