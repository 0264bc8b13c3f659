#pragma once

#include "core/registration/problem.hpp"

namespace voxreg::cpu {

constexpr std::uint32_t kSumChunk = 128;  ///< Fixed, so any thread count sums alike.

/// The sum of `core::point_terms` over the chunk of elements that starts at `begin`.
core::Sums sum_chunk(const core::Problem& problem, const core::Pass& pass, std::uint32_t begin);

}  // namespace voxreg::cpu
