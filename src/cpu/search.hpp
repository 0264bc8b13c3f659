#pragma once

#include <voxreg/enums.hpp>

#include "backend/engine.hpp"
#include "backend/thread_pool.hpp"

namespace voxreg::cpu {

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const detail::Search& job);

}  // namespace voxreg::cpu
