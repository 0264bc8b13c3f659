#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace voxreg::io {

/// Writes `bytes` to a temporary file beside `path`, syncs it and renames it over `path`. A failure
/// throws `FileError` and leaves the old file intact. Symbolic links are followed and permissions
/// kept. Pipes, devices and standard output are written directly.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

/// The same for bytes that `produce` gives to its argument in pieces.
using Sink = std::function<void(std::string_view)>;
using Producer = std::function<void(const Sink&)>;
void write_atomically(const std::filesystem::path& path, const Producer& produce);

/// Throws `FileError` if `path` plainly cannot be written, so that no work is done in vain.
void check_writable(const std::filesystem::path& path);

}  // namespace voxreg::io
