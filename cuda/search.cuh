#pragma once

// How the neighbour searches are launched.

#include "launch.cuh"

namespace voxreg::cuda {

constexpr uint32_t kSearchBlock = 128;
constexpr uint32_t kSearchWarps = kSearchBlock / kWarp;
constexpr uint32_t kLeavesPerMultiprocessor = 1 << 22;  ///< Leaf visits allowed per launch.

/// Estimates the leaves visited per query. Each round of 32 neighbours revisits the earlier ones.
inline uint32_t leaves_for(uint32_t k) {
  const uint32_t rounds = detail::groups_for(k, kWarp);
  return 64 * rounds * rounds;
}

/// Launches `kernel(arguments..., begin, end)` on `warps` warps, which each visit up to about
/// `leaves` leaves.
template <typename Kernel, typename... Arguments>
void launch_search(Queue& queue, Kernel kernel, uint32_t warps, uint32_t leaves,
                   const Arguments&... arguments) {
  in_slices(queue, warps, std::max(kLeavesPerMultiprocessor / leaves, 16U),
            [&](uint32_t begin, uint32_t end) {
              launch(queue, "the neighbour search kernel", kernel,
                     detail::groups_for(end - begin, kSearchWarps), kSearchBlock, arguments...,
                     begin, end);
            });
}

void find_covariances(Queue& queue, const core::BoxTree& tree, const core::CovarianceSearch& job);

}  // namespace voxreg::cuda
