#include <atomic>

#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system/system_error.h>
#include <thrust/transform_reduce.h>

#include "block_sum.cuh"
#include "launch.cuh"
#include "thrust_loop.hpp"

namespace voxreg::cuda {

namespace {

/// The alignment lets Thrust move the sums with wide loads.
struct alignas(16) Sums : core::Sums {};

constexpr uint32_t kLookupsPerMultiprocessor = 1 << 22;

/// Gives Thrust its scratch memory from the context's pool, and keeps it for the next reduction.
struct PoolAllocator {
  using value_type = char;

  detail::Engine& engine;
  std::vector<detail::Buffer<char>>& scratch;  ///< Queued work may still use an outgrown one.
  bool fetches = true;
  const Sums* unfetched = nullptr;  ///< Otherwise, where the result is in device memory.

  char* allocate(std::ptrdiff_t bytes) {
    const auto size = static_cast<std::size_t>(bytes);
    if (scratch.empty() || scratch.back().size() < size)
      scratch.push_back(engine.allocate<char>(size));
    return scratch.back().data();
  }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}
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
  PoolAllocator& caller = static_cast<Policy&>(systems.sys2).get_allocator();
  if (caller.fetches) {
    *to = *static_cast<const Sums*>(caller.engine.fetch(from, sizeof(Sums)));
  } else {
    *to = {};
    caller.unfetched = from;
  }
}

struct PointTerms {
  core::Problem problem;
  core::Pass pass;

  VOXREG_HD Sums operator()(uint32_t i) const { return {core::point_terms(problem, pass, i)}; }
};

/// The terms of a pass that `take_step` will have chosen.
struct NextPointTerms {
  core::Problem problem;
  const ThrustLoop::OnDevice* loop;

  VOXREG_HD Sums operator()(uint32_t i) const {
    if (loop->finished) return {};
    core::Problem by_voxels = problem;
    by_voxels.by_voxels = true;  // Already true. This lets the compiler drop the other matcher.
    return {core::point_terms(by_voxels, loop->pass, i)};
  }
};

struct AddSums {
  VOXREG_HD Sums operator()(Sums a, const Sums& b) const {
    a += b;
    return a;
  }
};

template <typename Terms>
Sums sum_terms(Queue& queue, PoolAllocator& allocator, const Terms& terms, uint32_t begin,
               uint32_t end) {
  using Index = thrust::counting_iterator<uint32_t>;
  try {
    return thrust::transform_reduce(thrust::cuda::par_nosync(allocator).on(queue.stream),
                                    Index(begin), Index(end), terms, Sums{}, AddSums{});
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "thrust::transform_reduce");
    throw;
  }
}

/// The sums are at `unfetched` or, with a Thrust that does not call `assign_value`, in `fetched`.
__global__ void __launch_bounds__(kBlock)
    take_step(const VOXREG_GRID_CONSTANT core::SolverJob job,
              const VOXREG_GRID_CONSTANT core::SolverState start, bool is_first,
              const Sums* unfetched, const VOXREG_GRID_CONSTANT Sums fetched,
              ThrustLoop::OnDevice* loop, PinnedResults* results) {
  follow_earlier_kernels();
  __shared__ BlockSolver solver;
  const float total = (unfetched != nullptr ? *unfetched : fetched).values[lane()];
  copy_in_block(solver.state, is_first ? start : loop->state);
  if (__syncthreads_or(!is_first && loop->finished)) return;
  solver.step(job.problem, job.settings, total);
  copy_in_block(loop->state, solver.state);
  if (solver.state.finished) {
    copy_in_block(results->solver, solver.state);
    __threadfence_system();
    __syncthreads();
  } else {
    copy_in_block(loop->pass, solver.pass);
  }
  if (threadIdx.x > 0) return;
  loop->finished = solver.state.finished;
  results->progress = solver.state.finished ? core::kNone : solver.state.iterations;
}

}  // namespace

core::Totals reduce(Queue& queue, const core::Problem& problem, const core::Pass& pass) {
  std::vector<detail::Buffer<char>> scratch;
  PoolAllocator allocator{queue.engine, scratch};
  core::Totals totals{};
  in_slices(queue, problem.size, kLookupsPerMultiprocessor / problem.lookups_per_point(),
            [&](uint32_t begin, uint32_t end) {
              totals += sum_terms(queue, allocator, PointTerms{problem, pass}, begin, end);
            });
  return totals;
}

bool ThrustLoop::suits(const Queue& queue, const core::Problem& problem) {
  return problem.by_voxels && std::uint64_t{problem.size} * problem.lookups_per_point() <=
                                  std::uint64_t{kLookupsPerMultiprocessor} * queue.multiprocessors;
}

ThrustLoop::ThrustLoop(Queue& queue, const core::SolverJob& job, const core::SolverState& start)
    : queue_(queue),
      job_(job),
      start_(start),
      on_device_(queue.engine.allocate<OnDevice>(1)),
      queued_(start.iterations) {
  queue.results->progress = start.iterations;
  queue_iteration();
  if (queued_ < job.settings.max_iterations) queue_iteration();
}

void ThrustLoop::queue_iteration() {
  const bool is_first = queued_++ == start_.iterations;
  PoolAllocator allocator{queue_.engine, scratch_, false};
  const core::Problem& problem = job_.problem;
  const auto sum = [&](const auto& terms) {
    return sum_terms(queue_, allocator, terms, 0, problem.size);
  };
  const Sums fetched =
      is_first ? sum(PointTerms{problem, core::next_pass(problem, start_, job_.settings)})
               : sum(NextPointTerms{problem, on_device_.data()});
  launch(queue_, "the step kernel", take_step, 1, kBlock, job_, start_, is_first,
         allocator.unfetched, fetched, on_device_.data(), queue_.results);
}

core::SolverState ThrustLoop::finish() {
  for (uint32_t done = 0; (done = queue_.results->progress) != core::kNone;) {
    if (static_cast<int>(done) + 1 >= queued_ && queued_ < job_.settings.max_iterations) {
      detail::stop_if_interrupted();
      queue_iteration();
    } else if (const cudaError_t status = cudaStreamQuery(queue_.stream);
               status != cudaErrorNotReady) {
      check(status, "cudaStreamQuery");
    } else {
      static_cast<void>(cudaGetLastError());
    }
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  return queue_.results->solver;
}

}  // namespace voxreg::cuda
