#pragma once

#include <deque>
#include <filesystem>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "cli/cloud_files.hpp"

namespace voxreg::cli {

struct Scan {
  io::CloudFile cloud;
  std::string error;  ///< Set if the scan could not be read; there are then no points.
};

/// A sequence of scans: a folder, a bag, or one cloud.
class ScanSource {
 public:
  /// Lists the scans. Throws `FileError` if there are none, or this program cannot read them.
  ScanSource(const std::filesystem::path& path, const InputFlags& flags);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Each scan's file. A bag's scans are numbered from 0, as if it were a folder.
  [[nodiscard]] const std::vector<std::filesystem::path>& names() const { return names_; }
  /// The files that are read.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const {
    return bag_ ? bag_files_ : names_;
  }
  [[nodiscard]] bool is_one_cloud() const { return names_.front() == path_; }
  /// Null unless it is a bag.
  [[nodiscard]] const Bag* bag() const { return bag_.get(); }
  /// Prints what was wrong with a bag, if anything.
  void warn() const;

  /// Any number of threads may read files at once, but only one a bag.
  [[nodiscard]] Scan read(std::size_t scan) const;

 private:
  std::filesystem::path path_;
  InputFlags flags_;
  std::vector<std::filesystem::path> names_;
  std::vector<std::filesystem::path> bag_files_;
  std::unique_ptr<Bag> bag_;
};

/// Prefetches scans on other threads, since a GPU registers a scan faster than one thread reads it.
class ScanReader {
 public:
  explicit ScanReader(const ScanSource& source) : source_(source) { start_more(); }

  /// May be called once for each scan.
  Scan next();

 private:
  void start_more();

  const ScanSource& source_;
  std::size_t started_ = 0;
  std::deque<std::future<Scan>> pending_;
};

}  // namespace voxreg::cli
