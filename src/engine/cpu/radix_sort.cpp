#include "engine/cpu/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace voxreg::cpu {

void radix_sort(detail::Engine& engine, detail::ThreadPool& threads,
                detail::Buffer<std::uint64_t>& keys, detail::Buffer<std::uint32_t>& values,
                int bits) {
  using std::uint32_t;
  constexpr uint32_t kDigits = 256;
  const auto count = static_cast<uint32_t>(keys.size());
  const uint32_t chunk_size =
      std::max(8192U, detail::groups_for(count, static_cast<uint32_t>(threads.threads())));
  const uint32_t chunks = detail::groups_for(count, chunk_size);
  auto next_keys = engine.allocate<std::uint64_t>(count);
  auto next_values = engine.allocate<uint32_t>(count);
  std::vector<std::array<uint32_t, kDigits>> places(chunks);

  for (int shift = 0; shift < bits; shift += 8) {
    const auto for_each_key = [&](uint32_t chunk, const auto& body) {
      const std::uint64_t* from = keys.data();
      const uint32_t end = std::min((chunk + 1) * chunk_size, count);
      for (uint32_t i = chunk * chunk_size; i < end; ++i) body(i, (from[i] >> shift) % kDigits);
    };
    threads.run(chunks, [&](uint32_t chunk) {
      std::array<uint32_t, kDigits> counts{};
      for_each_key(chunk, [&](uint32_t /*i*/, std::size_t digit) { ++counts[digit]; });
      places[chunk] = counts;
    });
    uint32_t total = 0;
    for (uint32_t digit = 0; digit < kDigits; ++digit) {
      for (auto& chunk : places) chunk[digit] = std::exchange(total, total + chunk[digit]);
    }
    threads.run(chunks, [&](uint32_t chunk) {
      std::array<uint32_t, kDigits> next = places[chunk];
      for_each_key(chunk, [&](uint32_t i, std::size_t digit) {
        const uint32_t place = next[digit]++;
        next_keys.data()[place] = keys.data()[i];
        next_values.data()[place] = values.data()[i];
      });
    });
    std::swap(keys, next_keys);
    std::swap(values, next_values);
  }
}

}  // namespace voxreg::cpu
