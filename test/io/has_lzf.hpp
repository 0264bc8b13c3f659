#pragma once

namespace voxreg::test {

/// Whether this build reads compressed PCD files.
#ifdef VOXREG_HAS_LZF
constexpr bool kHasLzf = true;
#else
constexpr bool kHasLzf = false;
#endif

}  // namespace voxreg::test
