#pragma once

#include <deque>
#include <future>

#include <voxreg/detail/sweep_clock.hpp>

#include "io/sequence/scan_poses.hpp"

namespace voxreg::io {

/// Of the points' times. There is none unless they differ.
std::optional<detail::SweepSpan> span_of(const CloudFile& cloud);

struct Sequence::State {
  /// A part of a scan as it was read.
  struct Sweep {
    CloudFile cloud;
    std::optional<detail::SweepSpan> span;
    std::string error;
  };

  State(const std::filesystem::path& path, const SequenceOptions& given, std::launch reading);

  /// Any number of threads may call it, for any scan.
  [[nodiscard]] std::vector<Sweep> read(std::size_t scan) const;
  Scan next();

  SequenceOptions options;
  Recording recording;
  std::optional<ScanPoses> poses;
  std::size_t given_scans = 0;

 private:
  void read_ahead(std::size_t count);
  void start_clocks();
  /// Merges the sweeps, and sets the scan's times from its middle. Returns whether a LiDAR timed
  /// any.
  bool merge(std::vector<Sweep> sweeps, Scan& scan);
  void place(Scan& scan, bool is_timed);
  void warn_once(Scan& scan, const char* cause);

  std::launch reading_;
  std::vector<detail::SweepClock> clocks_;  ///< For each LiDAR.
  std::vector<double> pose_stamps_;         ///< For each scan's row, if rows are not found by time.
  std::size_t most_points_ = 0;             ///< Of a scan so far.
  std::size_t given_imu_ = 0;
  std::size_t given_priors_ = 0;
  std::optional<double> last_time_;
  bool has_warned_ = false;
  /// Last, so that the threads end before what they read.
  std::deque<std::future<std::vector<Sweep>>> pending_;
};

/// Lets the command and the Python package reach inside a sequence.
struct SequenceAccess {
  static const Sequence::State& state(const Sequence& sequence) { return *sequence.state_; }

  /// A sequence that reads each scan when it is asked for, on the thread that asks.
  static Sequence without_threads(const std::filesystem::path& path,
                                  const SequenceOptions& options) {
    return Sequence(std::make_unique<Sequence::State>(path, options, std::launch::deferred));
  }
};

}  // namespace voxreg::io
