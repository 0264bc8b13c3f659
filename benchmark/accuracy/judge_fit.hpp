#pragma once

// Fits the judge's table, by judging recorded rulings again with other numbers.

#include "pair_trials.hpp"

namespace voxreg::accuracy {

/// Reports the present table and the best one, each with its counts on `cases`.
void fit_judge(const Study& study, std::vector<Case> cases);

}  // namespace voxreg::accuracy
