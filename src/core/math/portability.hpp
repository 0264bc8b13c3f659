#pragma once

// What differs between the host and the device, so that the rest of the core is written once.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define VOXREG_HD __host__ __device__ __forceinline__
#define VOXREG_HD_NOINLINE \
  inline __host__ __device__ __noinline__  // Keeps its registers out of callers.
#else
#define VOXREG_HD inline __attribute__((always_inline))
#define VOXREG_HD_NOINLINE inline
#endif

// Unrolling keeps small arrays in registers on the device, and lets the host vectorise callers.
#if defined(__CUDA_ARCH__)
#define VOXREG_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define VOXREG_UNROLL
#else
#define VOXREG_UNROLL _Pragma("GCC unroll 32")
#endif

namespace voxreg::core {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

constexpr uint32_t kNone = 0xFFFFFFFFU;  ///< No index.
constexpr float kInfinity = __builtin_huge_valf();
constexpr float kNan = __builtin_nanf("");
constexpr double kDoubleInfinity = __builtin_huge_val();

template <typename T>
VOXREG_HD T smaller(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
VOXREG_HD T larger(T a, T b) {
  return a < b ? b : a;
}

#ifdef __CUDA_ARCH__
VOXREG_HD float smaller(float a, float b) {
  return fminf(a, b);
}

VOXREG_HD float larger(float a, float b) {
  return fmaxf(a, b);
}
#endif

template <typename To, typename From>
VOXREG_HD To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// x^2 + y^2 + z^2 rounded after every operation, as PCL does it, so that neighbour tests agree
/// with PCL's to the bit. Host code is built with -ffp-contract=off.
VOXREG_HD float unfused_squared_norm(float x, float y, float z) {
#ifdef __CUDA_ARCH__
  return __fadd_rn(__fadd_rn(__fmul_rn(x, x), __fmul_rn(y, y)), __fmul_rn(z, z));
#else
  return x * x + y * y + z * z;
#endif
}

// On the device these two are single instructions, good to two units in the last place.

VOXREG_HD float inverse_root(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1.0F / std::sqrt(value);
#endif
}

VOXREG_HD float quick_divide(float numerator, float denominator) {
#ifdef __CUDA_ARCH__
  return __fdividef(numerator, denominator);
#else
  return numerator / denominator;
#endif
}

/// The square of a length, infinite where a float cannot hold it.
VOXREG_HD float squared_length(double length) {
  return length < 1e19 ? static_cast<float>(length * length) : kInfinity;
}

// Relaxed ordering is enough for these atomics, because results are read only by later stages.

template <typename T>
VOXREG_HD T atomic_load(const T* address) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile T*>(address);
#else
  return __atomic_load_n(address, __ATOMIC_RELAXED);
#endif
}

/// A load that may return an outdated value, because a GPU serves it from its L1 cache.
VOXREG_HD uint32_t stale_load(const uint32_t* address) {
#ifdef __CUDA_ARCH__
  return __ldca(address);
#else
  return atomic_load(address);
#endif
}

VOXREG_HD void atomic_store(uint32_t* address, uint32_t value) {
#ifdef __CUDA_ARCH__
  __stwb(address, value);
#else
  __atomic_store_n(address, value, __ATOMIC_RELAXED);
#endif
}

/// Returns the previous value.
template <typename T>
VOXREG_HD T atomic_compare_exchange(T* address, T expected, T desired) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  return atomicCAS(reinterpret_cast<Word*>(address), expected, desired);
#else
  __atomic_compare_exchange_n(address, &expected, desired, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return expected;
#endif
}

/// Returns whether `value` is now the smallest.
template <typename T>
VOXREG_HD bool atomic_min(T* address, T value) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  return value < atomicMin(reinterpret_cast<Word*>(address), static_cast<Word>(value));
#else
  T seen = atomic_load(address);
  while (value < seen && !__atomic_compare_exchange_n(address, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
  return value < seen;
#endif
}

template <typename T>
VOXREG_HD void atomic_add(T* address, T value) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  atomicAdd(reinterpret_cast<Word*>(address), static_cast<Word>(value));
#else
  __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
#endif
}

}  // namespace voxreg::core
