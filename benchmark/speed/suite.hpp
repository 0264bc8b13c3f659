#pragma once

#include "arguments.hpp"

namespace voxreg::bench {

/// Times the workloads and prints their rows. Returns whether every row of voxreg's is valid.
bool run_suite(const Arguments& arguments);

}  // namespace voxreg::bench
