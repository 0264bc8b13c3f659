#pragma once

#include <vector>

#include "io/cloud_file.hpp"

namespace voxreg::io {

/// Each point's time in seconds from the middle of the scan, for scans `period` seconds apart.
///
/// Files do not state their time unit, so it is inferred: seconds, fractions of the period, or
/// milli-, micro- or nanoseconds, whichever makes the sweep last from 0.01 to 2 periods. The time
/// origin may be anything. Returns an empty vector if there are no stamps or no unit fits.
std::vector<float> sweep_times(const CloudFile& scan, double period);

}  // namespace voxreg::io
