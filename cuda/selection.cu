// Stream compaction in two kernels. The first counts the kept elements, and the second writes them.

#include <numeric>
#include <stdexcept>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "launch.cuh"

namespace voxreg::cuda {

namespace {

using core::OutcomeCounts;

constexpr uint32_t kThreads = 512;
static_assert(kMaxSelectionBlocks <= kThreads);

/// The number of consecutive elements that each block processes.
uint32_t share_of(uint32_t count) {
  return detail::groups_for(detail::groups_for(count, kThreads), kMaxSelectionBlocks) * kThreads;
}

template <typename Selection>
__global__ void __launch_bounds__(kThreads)
    count_verdicts(Selection selection, uint32_t count, uint32_t share, uint32_t* kept,
                   OutcomeCounts* tallies) {
  follow_earlier_kernels();
  using Reduce = cub::BlockReduce<OutcomeCounts, kThreads>;
  __shared__ typename Reduce::TempStorage scratch;
  OutcomeCounts tally{};
  const uint32_t end = min((blockIdx.x + 1) * share, count);
  for (uint32_t i = blockIdx.x * share + threadIdx.x; i < end; i += kThreads) {
    tally.count(selection.classify(i));
  }
  tally = Reduce(scratch).Sum(tally);
  if (threadIdx.x == 0) {
    kept[blockIdx.x] = tally.of[core::kKept];
    tallies[blockIdx.x] = tally;
  }
}

template <typename Selection>
__global__ void __launch_bounds__(kThreads)
    emit_kept(Selection selection, uint32_t count, uint32_t share, const uint32_t* kept) {
  follow_earlier_kernels();
  using Scan = cub::BlockScan<uint32_t, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scratch;
  uint32_t rank = 0;
  uint32_t earlier = 0;
  Scan(scratch).ExclusiveSum(threadIdx.x < blockIdx.x ? kept[threadIdx.x] : 0, rank, earlier);
  const uint32_t end = min((blockIdx.x + 1) * share, count);
  for (uint32_t first = blockIdx.x * share; first < end; first += kThreads) {
    const uint32_t i = first + threadIdx.x;
    const bool keep = i < end && selection.classify(i) == core::kKept;
    uint32_t kept_here = 0;
    __syncthreads();
    Scan(scratch).ExclusiveSum(keep ? 1U : 0U, rank, kept_here);
    if (keep) selection.emit(i, earlier + rank);
    earlier += kept_here;
  }
}

OutcomeCounts* tallies_of(const Queue& queue, const detail::Count& count) {
  return queue.results->tallies[count.number % detail::Engine::kMaxOpenCounts];
}

}  // namespace

/// The parts are blocks, and each has the number of elements that it keeps.
detail::Count count_outcomes(Queue& queue, uint32_t elements, const detail::Selection& selection) {
  const uint32_t share = share_of(elements);
  const uint32_t blocks = elements > 0 ? detail::groups_for(elements, share) : 0;
  detail::Count count{elements, queue.engine.allocate<uint32_t>(blocks), queue.queued_counts++};
  const auto launch_chosen = [&](auto chosen) {
    launch(queue, "the counting kernel", count_verdicts<decltype(chosen)>, blocks, kThreads, chosen,
           elements, share, count.parts.data(), tallies_of(queue, count));
  };
  std::visit(launch_chosen, selection);
  return count;
}

void await(Queue& queue, detail::Count& count) {
  if (queue.queued_counts - count.number > detail::Engine::kMaxOpenCounts)
    throw std::logic_error("a count was awaited after a later one took its place");
  if (count.number >= queue.finished_counts) {
    queue.engine.wait();
    queue.finished_counts = queue.queued_counts;
  }
  const OutcomeCounts* tallies = tallies_of(queue, count);
  count.outcomes = std::accumulate(tallies, tallies + count.parts.size(), OutcomeCounts{});
}

void emit(Queue& queue, const detail::Count& count, const detail::Selection& selection) {
  const auto launch_chosen = [&](auto chosen) {
    launch(queue, "the compaction kernel", emit_kept<decltype(chosen)>,
           static_cast<uint32_t>(count.parts.size()), kThreads, chosen, count.elements,
           share_of(count.elements), count.parts.data());
  };
  std::visit(launch_chosen, selection);
}

}  // namespace voxreg::cuda
