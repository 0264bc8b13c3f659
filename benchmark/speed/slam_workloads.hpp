#pragma once

#include "workloads.hpp"

namespace voxreg::bench {

/// `Odometry::add` on raw scans, with the library's defaults.
JobMaker scan_to_map(const WorkloadInputs& inputs);

/// The same, with an IMU and a time for each point.
JobMaker scan_to_map_imu(const WorkloadInputs& inputs);

/// `scan_to_map` with one scan every 100 ms.
JobMaker scan_to_map_10hz(const WorkloadInputs& inputs);

/// The same from pinned memory.
JobMaker scan_to_map_10hz_pinned(const WorkloadInputs& inputs);

/// `Context::align` from a guess so poor that it retries.
JobMaker retry(const WorkloadInputs& inputs);

/// `Context::search` from poor guesses.
JobMaker search(const WorkloadInputs& inputs);

/// `Context::align_batch` from a thousand guesses.
JobMaker batch(const WorkloadInputs& inputs);

}  // namespace voxreg::bench
