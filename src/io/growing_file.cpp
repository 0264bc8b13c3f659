#include "io/growing_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <string>
#include <utility>

#include "io/atomic_file.hpp"
#include "io/file_error.hpp"

namespace voxreg::io {

GrowingFile::GrowingFile(std::filesystem::path path) : path_(std::move(path)) {
  check_writable(path_);
}

void GrowingFile::append(std::string_view bytes) {
  if (!file_) {
    struct stat old = {};
    const bool exists = ::stat(path_.c_str(), &old) == 0;
    const bool is_output = exists && is_standard_output(old);
    if (!exists || (S_ISREG(old.st_mode) && !is_output)) {
      write_atomically(path_, bytes);
      size_ = static_cast<off_t>(std::exchange(bytes, {}).size());
    }
    file_.emplace(is_output ? ::dup(STDOUT_FILENO)
                            : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  }
  if (!file_->is_open() || !file_->write(bytes)) {
    std::string cause = "cannot write it: " + last_error();
    if (size_ && ::ftruncate(file_->number(), *size_) != 0) cause += "; its end may be cut short";
    throw FileError(path_, cause);
  }
  if (size_) *size_ += static_cast<off_t>(bytes.size());
}

void GrowingFile::close() {
  if (!file_) return;
  if ((size_ && ::fsync(file_->number()) != 0) || !file_->close()) {
    throw FileError(path_, "cannot write it: " + last_error());
  }
}

}  // namespace voxreg::io
