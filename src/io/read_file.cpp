#include "io/read_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include <voxreg/detail/interruption.hpp>

#include "io/descriptor.hpp"

namespace voxreg::io {

std::string read_file(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) throw FileError(path, last_error());
  if (S_ISDIR(status.st_mode)) throw FileError(path, "it is a folder, not a file");

  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(status.st_size));
  std::array<char, 65536> block;
  while (const ssize_t count = ::read(file.number(), block.data(), block.size())) {
    detail::stop_if_interrupted();
    if (count < 0 && errno != EINTR) throw FileError(path, last_error());
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

}  // namespace voxreg::io
