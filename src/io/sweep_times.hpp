#pragma once

#include <vector>

#include "io/cloud_file.hpp"

namespace voxreg::io {

/// Each point's time in seconds from the middle of the scan, for scans `period` seconds apart.
///
/// Files do not say their unit, so it is the one that makes the sweep last between a hundredth of
/// the period and two periods: seconds, fractions of the period, or milli-, micro- or nanoseconds,
/// from any origin. Empty if there are no stamps or no unit does.
std::vector<float> sweep_times(const CloudFile& scan, double period);

}  // namespace voxreg::io
