#pragma once

namespace voxreg::cpu {

#ifdef __x86_64__

inline bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

// `flatten` inlines what the body calls into this AVX2 function: with GCC all of it, and with Clang
// the direct calls. No AVX2 copy of a shared inline function is emitted, so none can be run by
// accident on a CPU without AVX2.
template <typename Body>
__attribute__((target("avx2,bmi,bmi2"), flatten)) void run_with_avx2(const Body& body) {
  body();
}

#endif

/// Runs `body`, compiled for the widest vectors that this CPU has. There is no fused multiply-add,
/// so every path gives the same bits. Other architectures use their baseline, such as Arm's NEON.
template <typename Body>
void with_simd(const Body& body) {
#ifdef __x86_64__
  if (has_avx2()) return run_with_avx2(body);
#endif
  body();
}

}  // namespace voxreg::cpu
