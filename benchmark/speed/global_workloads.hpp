#pragma once

// The workloads of `Context::align_global`. Each step's source is turned at random.

#include "workloads.hpp"

namespace voxreg::bench {

/// Two raw scans, five frames apart, from host memory. The source is turned about z.
JobMaker global_upright(const WorkloadInputs& inputs);

/// The same, with the source turned about any axis.
JobMaker global_any(const WorkloadInputs& inputs);

/// The odd scans of a long drive, upright, in a map of its even ones.
JobMaker global_map(const WorkloadInputs& inputs);

/// Twenty of those scans, in that map and in one that is ten times as large.
JobMaker global_map_1x(const WorkloadInputs& inputs);
JobMaker global_map_10x(const WorkloadInputs& inputs);

}  // namespace voxreg::bench
