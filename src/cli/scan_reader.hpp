#pragma once

#include <deque>
#include <filesystem>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include <voxreg/errors.hpp>

#include "io/cloud_file.hpp"

namespace voxreg::cli {

struct Scan {
  io::CloudFile cloud;
  std::string error;  ///< Set if the file could not be read; there are then no points.
};

/// Prefetches scans on other threads, since a GPU registers a scan faster than one thread reads it.
class ScanReader {
 public:
  explicit ScanReader(std::vector<std::filesystem::path> files) : files_(std::move(files)) {}

  /// May be called once for each file.
  Scan next() {
    constexpr std::size_t kAhead = 4;
    while (started_ < files_.size() && pending_.size() <= kAhead) {
      pending_.push_back(std::async(std::launch::async, read, files_[started_++]));
    }
    Scan scan = pending_.front().get();
    pending_.pop_front();
    return scan;
  }

  static Scan read(const std::filesystem::path& file) {
    Scan scan;
    try {
      scan.cloud = io::read_cloud(file);
    } catch (const FileError& error) {
      scan.error = error.what();
    }
    return scan;
  }

 private:
  std::vector<std::filesystem::path> files_;
  std::size_t started_ = 0;
  std::deque<std::future<Scan>> pending_;
};

}  // namespace voxreg::cli
