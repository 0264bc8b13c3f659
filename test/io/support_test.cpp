// Atomic writes and scan folders.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include <voxreg/io.hpp>

#include "io/atomic_file.hpp"
#include "io/descriptor.hpp"
#include "io/growing_file.hpp"
#include "scratch.hpp"

namespace voxreg::test {
namespace {

void write_much(const fs::path& path) {
  io::write_atomically(path, std::string(100000, 'n'));
}

std::ptrdiff_t count_files(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST(AtomicFile, ReplacesThroughALinkAndKeepsPermissions) {
  Scratch scratch;
  const fs::path file = scratch.write("file", "old and longer");
  const fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file, permissions);
  fs::create_symlink("file", scratch.path("link"));
  io::write_atomically(scratch.path("link"), "new");
  EXPECT_EQ(content(file), "new");
  EXPECT_TRUE(fs::is_symlink(scratch.path("link")));
  EXPECT_EQ(fs::status(file).permissions(), permissions);
  EXPECT_EQ(count_files(scratch.folder()), 2);
}

TEST(AtomicFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  Scratch scratch;
  const fs::path file = scratch.write("file", "old");
  // A limit on file size stops a write halfway, as a full disk does.
  rlimit before = {};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small = {1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &small), 0);
  const testing::AssertionResult refused = refuses(write_much, file, "cannot write");
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(refused);
  EXPECT_EQ(content(file), "old");
  EXPECT_EQ(count_files(scratch.folder()), 1);
}

// This device gives a real ENOSPC. It is written directly: filling a file system, to fail in the
// temporary file, takes the right to mount a small one.
TEST(AtomicFile, NamesAFullDevice) {
  if (!fs::is_character_file("/dev/full")) GTEST_SKIP() << "there is no /dev/full";
  const Scratch scratch;
  const fs::path link = scratch.path("full");
  fs::create_symlink("/dev/full", link);
  const std::string cause = std::generic_category().message(ENOSPC);
  EXPECT_TRUE(refuses(write_much, link, cause));
  EXPECT_TRUE(
      refuses([](const fs::path& path) { io::GrowingFile(path).append("row"); }, link, cause));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(count_files(scratch.folder()), 1);
}

TEST(AtomicFile, NamesWhatCannotBeWritten) {
  const Scratch scratch;
  EXPECT_TRUE(refuses(write_much, scratch.path("absent/file"), "folder does not exist"));
  EXPECT_TRUE(refuses(write_much, scratch.folder(), "is a folder"));
}

TEST(AtomicFile, WritesIntoAPipe) {
  const Scratch scratch;
  const fs::path pipe = scratch.path("pipe");
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const io::Descriptor reader(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK));
  io::write_atomically(pipe, "through");
  EXPECT_EQ(read_some(reader), "through");
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST(AtomicFile, AppendsToRedirectedStandardOutput) {
  const Scratch scratch;
  fs::create_symlink("/proc/self/fd/1", scratch.path("stdout"));
  testing::internal::CaptureStdout();
  std::fputs("first ", stdout);
  io::write_atomically(scratch.path("stdout"), "second");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "first second");
}

TEST(ScanFolder, ListsScansInNaturalOrder) {
  Scratch scratch;
  std::vector<fs::path> expected;
  for (const char* name : {"2.bin", "03.BIN", "10.bin", "1700000000.25.pcd", "1700000000.3.pcd",
                           "scan_1.9.ply", "scan_1.10.ply"}) {
    expected.push_back(scratch.write(name, ""));
  }
  for (const char* name : {"times.txt", "imu.csv", "._2.bin", "a.png"}) scratch.write(name, "");
  fs::create_directory(scratch.path("old.bin"));
  EXPECT_EQ(io::list_scans(scratch.folder()), expected);
}

TEST(ScanFolder, TakesTextScansAndRefusesNone) {
  Scratch scratch;
  EXPECT_TRUE(refuses(io::list_scans, scratch.folder(), "holds no"));
  EXPECT_TRUE(refuses(io::list_scans, scratch.path("absent"), "No such file"));
  const std::vector<fs::path> expected = {scratch.write("1.txt", "")};
  EXPECT_EQ(io::list_scans(scratch.folder()), expected);
}

TEST(AtomicFile, ASignalDuringTheWriteLeavesOnlyTheOldFile) {
  Scratch scratch;
  const fs::path file = scratch.write("a.voxmap", "old");
  if (!io::Descriptor(::open(scratch.folder().c_str(), O_WRONLY | O_TMPFILE, 0600)).is_open())
    GTEST_SKIP() << "this file system has no unnamed files";
  const auto interrupted = [](const io::Sink& write) {
    write("new");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(io::write_atomically(file, interrupted), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(content(file), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.folder()), {}), 1);
}

}  // namespace
}  // namespace voxreg::test
