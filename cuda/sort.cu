#include <utility>

#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "launch.cuh"
#include "warp.cuh"

namespace voxreg::cuda {

namespace {

using detail::Buffer;
using std::uint64_t;

// One scan has too few keys to fill a GPU, so CUB's device-wide sort mostly waits between its dozen
// launches. For up to `kMaxTiles` tiles, each block sorts one tile instead, and each element finds
// its position by binary search in the other tiles. That is quadratic, but takes two launches.
constexpr uint32_t kTileThreads = 512;
constexpr uint32_t kKeysPerThread = 4;
constexpr uint32_t kTile = kTileThreads * kKeysPerThread;
constexpr uint32_t kMaxTiles = 24;
constexpr uint32_t kLanesPerKey = 8;

/// Sorts each tile. The last is padded with the largest key, which a stable sort leaves at the end.
__global__ void __launch_bounds__(kTileThreads)
    sort_tiles(const uint64_t* keys, const uint32_t* values, uint32_t count, int bits,
               uint32_t* tile_keys, uint32_t* tile_values) {
  using Sort = cub::BlockRadixSort<uint32_t, kTileThreads, kKeysPerThread, uint32_t, 5>;
  __shared__ typename Sort::TempStorage scratch;
  uint32_t my_keys[kKeysPerThread];
  uint32_t my_values[kKeysPerThread];
  for (uint32_t j = 0; j < kKeysPerThread; ++j) {
    const uint32_t i = thread_index() * kKeysPerThread + j;
    my_keys[j] = i < count ? static_cast<uint32_t>(keys[i]) : core::kNone;
    my_values[j] = i < count ? values[i] : core::kNone;
  }
  Sort(scratch).SortBlockedToStriped(my_keys, my_values, 0, bits);
  for (uint32_t j = 0; j < kKeysPerThread; ++j) {
    const uint32_t i = blockIdx.x * kTile + j * kTileThreads + threadIdx.x;
    tile_keys[i] = my_keys[j];
    tile_values[i] = my_values[j];
  }
}

/// How many of a tile's keys are below `key`.
__device__ uint32_t count_below(const uint32_t* tile, uint32_t key) {
  uint32_t below = 0;
#pragma unroll
  for (uint32_t step = kTile / 2; step > 0; step /= 2)
    below += tile[below + step - 1] < key ? step : 0;
  return below + (tile[below] < key ? 1 : 0);
}

__global__ void merge_tiles(const uint32_t* tile_keys, const uint32_t* tile_values, uint32_t count,
                            uint32_t tiles, uint32_t* values) {
  const uint32_t i = min(thread_index() / kLanesPerKey, count - 1);
  const uint32_t key = tile_keys[i];
  uint32_t place = 0;
  for (uint32_t tile = lane() % kLanesPerKey; tile < tiles; tile += kLanesPerKey) {
    // Equal keys in earlier tiles go first.
    const uint32_t below = count_below(tile_keys + tile * kTile, tile < i / kTile ? key + 1 : key);
    place += tile == i / kTile ? i % kTile : below;
  }
  for (uint32_t step = 1; step < kLanesPerKey; step *= 2)
    place += __shfl_xor_sync(kAllLanes, place, step);
  if (thread_index() == i * kLanesPerKey && place < count) values[place] = tile_values[i];
}

void sort_by_tiles(Queue& queue, const uint64_t* keys, uint32_t* values, uint32_t count, int bits) {
  const uint32_t tiles = detail::groups_for(count, kTile);
  const auto tile_keys = queue.engine.allocate<uint32_t>(tiles * kTile);
  const auto tile_values = queue.engine.allocate<uint32_t>(tiles * kTile);
  launch(queue, "the tile sort kernel", sort_tiles, tiles, kTileThreads, keys, values, count, bits,
         tile_keys.data(), tile_values.data());
  launch(queue, "the tile merge kernel", merge_tiles,
         detail::groups_for(count * kLanesPerKey, kBlock), kBlock, tile_keys.data(),
         tile_values.data(), count, tiles, values);
}

}  // namespace

void sort(Queue& queue, Buffer<uint64_t>& keys, Buffer<uint32_t>& values, int bits) {
  const auto count = static_cast<uint32_t>(keys.size());
  if (count <= kMaxTiles * kTile && bits < 32) {
    return sort_by_tiles(queue, keys.data(), values.data(), count, bits);
  }
  const auto spare_keys = queue.engine.allocate<uint64_t>(count);
  auto spare_values = queue.engine.allocate<uint32_t>(count);
  cub::DoubleBuffer<uint64_t> key_buffers(keys.data(), spare_keys.data());
  cub::DoubleBuffer<uint32_t> value_buffers(values.data(), spare_values.data());
  std::size_t bytes = 0;
  const auto sort_pairs = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, key_buffers, value_buffers,
                                          static_cast<int>(count), 0, bits, queue.stream),
          "cub::DeviceRadixSort::SortPairs");
  };
  sort_pairs(nullptr);
  sort_pairs(queue.engine.allocate<char>(bytes).data());
  if (value_buffers.Current() != values.data()) std::swap(values, spare_values);
}

}  // namespace voxreg::cuda
