#pragma once

// The errors of odometry, localisation and refinement.

#include "study.hpp"

namespace voxreg::accuracy {

void run_odometry_test(const Study& study);
void run_localize_test(const Study& study);
void run_refine_test(const Study& study);

}  // namespace voxreg::accuracy
