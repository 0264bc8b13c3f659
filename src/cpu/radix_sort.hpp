#pragma once

#include "backend/engine.hpp"
#include "backend/thread_pool.hpp"

namespace voxreg::cpu {

/// `Engine::sort`, a byte at a time from the lowest.
void radix_sort(detail::Engine& engine, detail::ThreadPool& threads,
                detail::Buffer<std::uint64_t>& keys, detail::Buffer<std::uint32_t>& values,
                int bits);

}  // namespace voxreg::cpu
