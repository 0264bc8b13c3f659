#pragma once

#include <deque>
#include <filesystem>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include <voxreg/errors.hpp>

#include "io/cloud_file.hpp"
#include "io/sweep_times.hpp"

namespace voxreg::cli {

struct Scan {
  io::CloudFile cloud;
  std::vector<float> times;  ///< Seconds from the scan's middle, or none.
  std::string error;         ///< Set if the file could not be read; there are then no points.

  [[nodiscard]] PointView view() const {
    PointView points = cloud.view();
    if (!times.empty()) points.times = times.data();
    return points;
  }
};

/// Prefetches scans on other threads, since a GPU registers a scan faster than one thread reads it.
class ScanReader {
 public:
  /// `period` is the usual number of seconds between scans.
  ScanReader(std::vector<std::filesystem::path> files, double period)
      : files_(std::move(files)), period_(period) {}

  /// May be called once for each file.
  Scan next() {
    constexpr std::size_t kAhead = 4;
    while (started_ < files_.size() && pending_.size() <= kAhead) {
      pending_.push_back(std::async(std::launch::async, read, files_[started_++], period_));
    }
    Scan scan = pending_.front().get();
    pending_.pop_front();
    return scan;
  }

 private:
  static Scan read(const std::filesystem::path& file, double period) {
    Scan scan;
    try {
      scan.cloud = io::read_cloud(file);
      scan.times = io::sweep_times(scan.cloud, period);
    } catch (const FileError& error) {
      scan.error = error.what();
    }
    return scan;
  }

  std::vector<std::filesystem::path> files_;
  double period_;
  std::size_t started_ = 0;
  std::deque<std::future<Scan>> pending_;
};

}  // namespace voxreg::cli
