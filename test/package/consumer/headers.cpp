// Compiles only if each drop-in's headers are reachable through its own target and no other.

#include <voxreg/build_info.hpp>

// A header that a real fast_gicp, which may be installed too, does not have.
#if __has_include(<fast_gicp/gicp/voxreg_settings.hpp>) != EXPECT_FAST_GICP
#error "fast_gicp's headers must come with voxreg::fast_gicp, and with it alone"
#endif

#if __has_include(<pclomp/ndt_omp.h>) != EXPECT_PCLOMP
#error "ndt_omp's headers must come with voxreg::pclomp, and with it alone"
#endif

int main() {
  return voxreg::build_info().version.empty() ? 1 : 0;
}
