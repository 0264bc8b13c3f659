#pragma once

// Whether `Result::covariance` is as large as the errors are.

#include "study.hpp"

namespace voxreg::accuracy {

/// Real scans have no exact poses, but the three poses between three scans must close a triangle.
void run_triangle_test(const Study& study);

/// Simulated pairs, by each method and at three levels of noise.
void run_covariance_test(const Study& study);

}  // namespace voxreg::accuracy
