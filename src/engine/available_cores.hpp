#pragma once

#include <filesystem>
#include <optional>

namespace voxreg::detail {

/// The cores' worth of time that this process's control groups allow, as `docker --cpus` sets it,
/// rounded up. `root` is where /proc and /sys are.
std::optional<int> cpu_quota(const std::filesystem::path& root);

/// The cores that this process may run on, or its quota if that is less.
int available_cores();

}  // namespace voxreg::detail
