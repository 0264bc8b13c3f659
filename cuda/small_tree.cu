// Builds the box tree of one scan in three launches.
//
// A scan has too few keys to fill a GPU, so CUB's device-wide sort mostly waits between its dozen
// launches. Here each block sorts one tile instead, and each point finds its position by binary
// search in the other tiles. That is quadratic, which limits the number of tiles.

#include <cub/block/block_radix_sort.cuh>

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

constexpr uint32_t kTileThreads = 512;
constexpr uint32_t kKeysPerThread = 2;
constexpr uint32_t kTile = kTileThreads * kKeysPerThread;
constexpr uint32_t kMaxTiles = 64;
constexpr uint32_t kThreadsPerNode = core::kFanOut * 4;

struct Tiles {
  uint32_t count;
  uint32_t* keys;
  uint32_t* indices;
  uint32_t* bounded_nodes;  ///< A counter for the last kernel.
};

/// Sorts each tile. The last is padded with the largest key, which a stable sort leaves at the end.
__global__ void __launch_bounds__(kTileThreads)
    sort_tiles(core::HilbertKeys hilbert, uint32_t points, Tiles tiles) {
  follow_earlier_kernels();
  using Sort = cub::BlockRadixSort<uint32_t, kTileThreads, kKeysPerThread, uint32_t, 5>;
  __shared__ typename Sort::TempStorage scratch;
  uint32_t keys[kKeysPerThread];
  uint32_t indices[kKeysPerThread];
#pragma unroll
  for (uint32_t j = 0; j < kKeysPerThread; ++j) {
    const uint32_t i = thread_index() * kKeysPerThread + j;
    keys[j] = i < points ? static_cast<uint32_t>(hilbert.key(i)) : core::kNone;
    indices[j] = i < points ? i : core::kNone;
  }
  Sort(scratch).SortBlockedToStriped(keys, indices, 0, 3 * hilbert.bits);
  for (uint32_t j = 0; j < kKeysPerThread; ++j) {
    const uint32_t i = blockIdx.x * kTile + j * kTileThreads + threadIdx.x;
    tiles.keys[i] = keys[j];
    tiles.indices[i] = indices[j];
  }
  if (thread_index() == 0) *tiles.bounded_nodes = 0;
}

/// A block places 32 consecutive keys, and its warps share the tiles. The lanes of a warp then
/// search for similar keys in one tile, and read nearly the same addresses.
__global__ void __launch_bounds__(kBlock) merge_tiles(Tiles tiles, core::FillLeaves leaves) {
  follow_earlier_kernels();
  __shared__ uint32_t warp_places[kWarps][kWarp];
  const uint32_t i = blockIdx.x * kWarp + lane();
  const uint32_t key = tiles.keys[i];
  constexpr uint32_t kTogether = 3;  // Searches that advance together, so that their loads overlap.
  uint32_t place = 0;
  for (uint32_t first = threadIdx.x / kWarp; first < tiles.count; first += kTogether * kWarps) {
    uint32_t next[kTogether];
    uint32_t limit[kTogether];
#pragma unroll
    for (uint32_t j = 0; j < kTogether; ++j) {
      const uint32_t tile = first + j * kWarps;
      next[j] = min(tile, tiles.count - 1) * kTile;
      place -= next[j];
      // Equal keys in earlier tiles go first. With a limit of 0, a search counts nothing.
      limit[j] = tile < i / kTile ? key + 1 : tile > i / kTile && tile < tiles.count ? key : 0;
    }
#pragma unroll
    for (uint32_t left = kTile; left > 0; left /= 2) {
      const uint32_t step = left > 1 ? left / 2 : 1;
#pragma unroll
      for (uint32_t j = 0; j < kTogether; ++j)
        next[j] += tiles.keys[next[j] + step - 1] < limit[j] ? step : 0;
    }
    for (const uint32_t end : next) place += end;
  }
  place = sum_over_warps(place, warp_places) + i % kTile;
  if (threadIdx.x < kWarp)
    leaves.put(i < leaves.size ? min(place, leaves.size - 1) : i, tiles.indices[i]);
}

/// Each block fills one node of the lowest level. The last to finish fills the levels above.
__global__ void __launch_bounds__(kThreadsPerNode)
    bound_levels(core::BoundChildren level, uint32_t* finished_blocks) {
  follow_earlier_kernels();
  level(thread_index());
  __threadfence();
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(finished_blocks, 1) == gridDim.x - 1)) return;
  __threadfence();
  for (level = level.above(); level.children > 0; level = level.above()) {
    for (uint32_t i = threadIdx.x; i < level.elements(); i += kThreadsPerNode) level(i);
    __syncthreads();
  }
}

}  // namespace

bool build_small_tree(Queue& queue, const core::TreeSteps& steps) {
  const uint32_t points = steps.leaves.size;
  const uint32_t count = detail::groups_for(points, kTile);
  if (count > kMaxTiles || 3 * steps.keys.bits >= 32) return false;
  const auto memory = queue.engine.allocate<uint32_t>(2 * count * kTile + 1);
  const Tiles tiles{count, memory.data(), memory.data() + count * kTile,
                    memory.data() + 2 * count * kTile};
  launch(queue, "the tile sort kernel", sort_tiles, count, kTileThreads, steps.keys, points, tiles);
  launch(queue, "the tile merge kernel", merge_tiles, steps.lowest_level.children, kBlock, tiles,
         steps.leaves);
  launch(queue, "the bounding kernel", bound_levels, steps.lowest_level.parent_count(),
         kThreadsPerNode, steps.lowest_level, tiles.bounded_nodes);
  return true;
}

}  // namespace voxreg::cuda
