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

void fill(const fs::path& path, const Descriptor& file, const Producer& produce) {
  if (!file.is_open()) fail(path, last_error());
  produce([&](std::string_view bytes) {
    if (!file.write(bytes)) fail(path, last_error());
  });
}

void write_directly(const fs::path& path, int descriptor, const Producer& produce) {
  Descriptor file(descriptor);
  fill(path, file, produce);
  if (!file.close()) fail(path, last_error());
}

void replace(const fs::path& path, const struct stat* old, const Producer& produce) {
  const fs::path target = follow_links(path);
  std::random_device random;
  // Not built from the target's name, which may already be as long as a name can be.
  const fs::path temporary = folder_of(target) / (".voxreg-" + std::to_string(::getpid()) + "-" +
                                                  std::to_string(random()) + ".tmp");
  // A file with no name vanishes however the process ends. Not every file system has those.
  const int unnamed =
      ::access("/proc/self/fd", X_OK) == 0
          ? ::open(folder_of(target).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666)
          : -1;
  Descriptor file(unnamed >= 0
                      ? unnamed
                      : ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.is_open()) fail(path, last_error());
  // Some file systems have no permissions, so a failure is no reason to stop.
  if (old != nullptr) ::fchmod(file.number(), old->st_mode & 0777);
  try {
    fill(path, file, produce);
    const std::string link = "/proc/self/fd/" + std::to_string(unnamed);
    if (::fsync(file.number()) != 0 ||
        (unnamed >= 0 &&
         ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
        !file.close() || std::rename(temporary.c_str(), target.c_str()) != 0)
      fail(path, last_error());
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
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
  write_atomically(path, [bytes](const Sink& write) { write(bytes); });
}

void write_atomically(const fs::path& path, const Producer& produce) {
  check_writable(path);
  struct stat old = {};
  if (::stat(path.c_str(), &old) != 0) {
    replace(path, nullptr, produce);
  } else if (is_standard_output(old)) {
    std::fflush(stdout);
    write_directly(path, ::dup(STDOUT_FILENO), produce);
  } else if (S_ISREG(old.st_mode)) {
    replace(path, &old, produce);
  } else {
    write_directly(path, ::open(path.c_str(), O_WRONLY | O_CLOEXEC), produce);
  }
}

}  // namespace voxreg::io
