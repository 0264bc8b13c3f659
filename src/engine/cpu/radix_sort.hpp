#pragma once

#include "engine/engine.hpp"
#include "engine/thread_pool.hpp"

namespace voxreg::cpu {

/// Implements `Engine::sort` as a least-significant-digit radix sort, one byte per pass.
void radix_sort(detail::Engine& engine, detail::ThreadPool& threads,
                detail::Buffer<std::uint64_t>& keys, detail::Buffer<std::uint32_t>& values,
                int bits);

}  // namespace voxreg::cpu
