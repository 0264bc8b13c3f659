#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

#include "io/descriptor.hpp"
#include "io/file_error.hpp"

namespace voxreg::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const fs::path& path, const std::string& cause) {
  throw FileError(path, "cannot write it: " + cause);
}

/// Follows symbolic links to the final path, which need not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMaxLinks && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void write_directly(const fs::path& path, int descriptor, std::string_view bytes) {
  Descriptor file(descriptor);
  if (!file.is_open() || !file.write(bytes) || !file.close()) fail(path, last_error());
}

void replace(const fs::path& path, const struct stat* old, std::string_view bytes) {
  const fs::path target = follow_links(path);
  std::random_device random;
  // Not built from the target's name, which may already be as long as a name can be.
  const fs::path temporary = folder_of(target) / (".voxreg-" + std::to_string(::getpid()) + "-" +
                                                  std::to_string(random()) + ".tmp");
  Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.is_open()) fail(path, last_error());
  // Some file systems have no permissions, so a failure is no reason to stop.
  if (old != nullptr) ::fchmod(file.number(), old->st_mode & 0777);
  if (!file.write(bytes) || ::fsync(file.number()) != 0 || !file.close() ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const std::string cause = last_error();
    ::unlink(temporary.c_str());
    fail(path, cause);
  }
  // Sync the folder so that the rename survives a power cut. Even if this fails, one file is
  // intact.
  const Descriptor folder(::open(folder_of(target).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) ::fsync(folder.number());
}

}  // namespace

void check_writable(const fs::path& path) {
  struct stat old = {};
  if (::stat(path.c_str(), &old) == 0) {
    if (S_ISDIR(old.st_mode)) fail(path, "it is a folder");
    if (is_standard_output(old)) return;
    if (::access(path.c_str(), W_OK) != 0) fail(path, last_error());
    if (!S_ISREG(old.st_mode)) return;
  } else if (errno != ENOENT) {
    fail(path, last_error());
  }
  const fs::path folder = folder_of(follow_links(path));
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    fail(path, errno == ENOENT ? "its folder does not exist" : last_error());
  }
}

void write_atomically(const fs::path& path, std::string_view bytes) {
  check_writable(path);
  struct stat old = {};
  if (::stat(path.c_str(), &old) != 0) {
    replace(path, nullptr, bytes);
  } else if (is_standard_output(old)) {
    std::fflush(stdout);
    write_directly(path, ::dup(STDOUT_FILENO), bytes);
  } else if (S_ISREG(old.st_mode)) {
    replace(path, &old, bytes);
  } else {
    write_directly(path, ::open(path.c_str(), O_WRONLY | O_CLOEXEC), bytes);
  }
}

}  // namespace voxreg::io
