#pragma once

// Every public header includes this before its own code.

#if __cplusplus < 201703L
#error "voxreg needs C++17. Remove -std=c++14 or -std=c++11 from your flags, or use -std=c++17."
// Only a missing file stops the compiler, which would otherwise bury that line under hundreds.
#include <voxreg needs C++17>
#endif
