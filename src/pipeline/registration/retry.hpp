#pragma once

// Solves again, coarse to fine, where a solution has failed its check.

#include <vector>

#include "pipeline/registration/assess.hpp"

namespace voxreg::detail {

/// Retries each of `assessments` that has failed, if the options allow, and keeps its best pose.
/// `guesses` holds the guess that led to each.
void retry_failures(CallScope& call, const Formulation& problem, const std::vector<Pose>& guesses,
                    std::vector<Assessment>& assessments);

}  // namespace voxreg::detail
