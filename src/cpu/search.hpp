#pragma once

#include <voxreg/enums.hpp>

#include "backend/engine.hpp"
#include "backend/thread_pool.hpp"

namespace voxreg::cpu {

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const core::CovarianceSearch& job);

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const core::NearestSearch& job);

}  // namespace voxreg::cpu
