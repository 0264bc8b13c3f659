#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system/system_error.h>
#include <thrust/transform_reduce.h>

#include "launch.cuh"

namespace voxreg::cuda {

namespace {

/// The alignment lets Thrust move the sums with wide loads.
struct alignas(16) Sums : core::Sums {};

constexpr uint32_t kLookupsPerMultiprocessor = 1 << 22;

/// Gives Thrust its scratch memory from the context's pool.
struct PoolAllocator {
  using value_type = char;

  detail::Engine& engine;

  char* allocate(std::ptrdiff_t bytes) {
    return static_cast<char*>(engine.pool().take(static_cast<std::size_t>(bytes)));
  }
  void deallocate(char* memory, std::size_t /*bytes*/) { engine.pool().give_back(memory); }
};

using Policy = decltype(thrust::cuda::par_nosync(std::declval<PoolAllocator&>()));

/// Thrust calls this before it copies the result to the host. That copy follows the kernels on
/// their stream and is itself waited for, so a wait here would only keep it from being queued
/// early.
[[maybe_unused]] cudaError_t synchronize_stream(Policy& /*policy*/) {
  return cudaSuccess;
}

/// Thrust calls this to copy the result to the host. A kernel does that sooner than `cudaMemcpy`.
template <typename Host>
void assign_value(thrust::cuda_cub::cross_system<Host, Policy>& systems, Sums* to, Sums* from) {
  detail::Engine& engine = static_cast<Policy&>(systems.sys2).get_allocator().engine;
  *to = *static_cast<const Sums*>(engine.fetch(from, sizeof(Sums)));
}

struct PointTerms {
  core::Problem problem;
  core::Pass pass;

  VOXREG_HD Sums operator()(uint32_t i) const { return {core::point_terms(problem, pass, i)}; }
};

struct AddSums {
  VOXREG_HD Sums operator()(Sums a, const Sums& b) const {
    a += b;
    return a;
  }
};

}  // namespace

core::Totals reduce(Queue& queue, const core::Problem& problem, const core::Pass& pass) {
  using Index = thrust::counting_iterator<uint32_t>;
  PoolAllocator scratch{queue.engine};
  core::Totals totals{};
  try {
    in_slices(queue, problem.size, kLookupsPerMultiprocessor / problem.lookups_per_point(),
              [&](uint32_t begin, uint32_t end) {
                totals += thrust::transform_reduce(
                    thrust::cuda::par_nosync(scratch).on(queue.stream), Index(begin), Index(end),
                    PointTerms{problem, pass}, Sums{}, AddSums{});
              });
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "thrust::transform_reduce");
    throw;
  }
  return totals;
}

}  // namespace voxreg::cuda
