#pragma once

#include <string>

namespace voxreg::bench {

struct Hardware {
  std::string cpu;
  std::string simd;
  std::string gpu;  ///< Its description, or why there is none.
};

const Hardware& this_hardware();

}  // namespace voxreg::bench
