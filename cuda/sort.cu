#include <utility>

#include <cub/device/device_radix_sort.cuh>

#include "queue.hpp"

namespace voxreg::cuda {

using detail::Buffer;
using std::uint64_t;

void sort(Queue& queue, Buffer<uint64_t>& keys, Buffer<uint32_t>& values, int bits) {
  const auto count = static_cast<uint32_t>(keys.size());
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
