#pragma once

#include <voxreg/enums.hpp>

#include "engine/engine.hpp"
#include "engine/thread_pool.hpp"

namespace voxreg::cpu {

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const detail::Search& job);

}  // namespace voxreg::cpu
