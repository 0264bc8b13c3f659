#pragma once

#include <filesystem>
#include <string_view>

namespace voxreg::io {

/// Makes `bytes` the content of `path`, or throws `FileError` and leaves the old file whole: they
/// go to a temporary file beside it, which is flushed to the disk and renamed. Symbolic links are
/// followed and permissions kept. Pipes, devices and standard output are written directly.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Throws `FileError` if `path` plainly cannot be written, so that no work is done in vain.
void check_writable(const std::filesystem::path& path);

}  // namespace voxreg::io
