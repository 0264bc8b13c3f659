#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <voxreg/io/cloud_file.hpp>
#include <voxreg/io/poses.hpp>
#include <voxreg/odometry.hpp>

namespace voxreg::io {

/// The unit of per-point times. `Period` is a share of the time between scans.
enum class TimeUnit : std::uint8_t { Auto, Seconds, Milli, Micro, Nano, Period };
/// A moment of a sweep.
enum class StampPlace : std::uint8_t { Auto, Start, Middle, End };

/// What the files do not say themselves. Each is the command's flag of the same name, and an empty
/// one is not given.
struct SequenceOptions {
  BinLayout bin_layout;
  std::string columns;
  std::filesystem::path times;   ///< Each scan's time. By default a times.txt beside the folder.
  std::optional<double> period;  ///< Seconds between scans, in place of any other times.
  bool deskew = true;
  TimeUnit time_unit = TimeUnit::Auto;
  StampPlace stamp = StampPlace::Auto;  ///< What a scan's time marks, or its row of `poses`.
  std::filesystem::path poses;          ///< The scans' poses, which also deskew them.
  std::filesystem::path calib;          ///< KITTI's calib.txt, if `poses` are the camera's.
  std::filesystem::path imu;
  std::filesystem::path imu_extrinsic;
  std::filesystem::path prior_poses;  ///< From wheels or another odometry.
  std::filesystem::path prior_extrinsic;
  std::vector<std::string> topics;  ///< A bag's LiDARs. Scans are in the frame of the first.
  std::string imu_topic;            ///< By default a bag's only one; "none" uses none.
  std::string prior_topic;          ///< The same for `nav_msgs/Odometry`.
  /// Every cloud of a folder is a scan, even if its name does not fit the others' series.
  bool any_names = false;
};

/// In the IMU's own axes.
struct ImuSample {
  double time = 0;
  Eigen::Vector3d rate = Eigen::Vector3d::Zero();  ///< Radians per second.
  std::optional<Eigen::Vector3d> acceleration;     ///< Metres per square second, with gravity's.
};

/// One scan of a `Sequence`. All times are seconds on one clock.
struct Scan {
  std::size_t index = 0;
  std::filesystem::path name;  ///< Its file. In a bag or among stations, its number follows.
  /// The moment that its pose refers to. For a sweep with no given pose, that is the middle.
  double time = 0;
  CloudFile cloud;
  std::vector<float> times;  ///< Each point's seconds from `time`; empty if it is not deskewed.
  /// "NAME: cause" if it cannot be read, or lacks its row of `poses`. It then has no points.
  std::string error;
  std::vector<std::string> warnings;

  std::optional<Pose> pose;            ///< From `SequenceOptions::poses`, or else from an E57 file.
  Vector6 velocity = Vector6::Zero();  ///< From those poses, as in `CloudOptions`.
  Vector6 acceleration = Vector6::Zero();  ///< Likewise.
  /// The samples since those of the last scan. They reach past the end of this sweep.
  std::vector<ImuSample> imu;
  std::vector<TimedPose> prior_poses;  ///< Likewise.

  /// The points with their times. Valid while this object lives and does not change.
  [[nodiscard]] PointView view() const {
    PointView points = cloud.view();
    if (!times.empty()) points.times = times.data();
    return points;
  }
  /// Gives the samples and then the scan to an `Odometry`, a `Localizer` or a `Slam`.
  template <typename Follower>
  Result add_to(Follower& follower) const {
    for (const auto& [moment, rate, push] : imu)
      push ? follower.add_imu(rate, *push, moment) : follower.add_gyro(rate, moment);
    for (const TimedPose& sample : prior_poses) follower.add_pose(sample.pose, sample.time);
    PointView points = view();
    std::vector<float> narrowed(cloud.has_intensity ? cloud.doubles.size() / 4 : 0);
    for (std::size_t i = 0; i < narrowed.size(); ++i)
      narrowed[i] = static_cast<float>(cloud.doubles[4 * i + 3]);
    if (cloud.has_intensity && cloud.size() > 0) {
      points.attributes = narrowed.empty() ? &cloud.floats[3] : narrowed.data();
      points.attribute_stride = narrowed.empty() ? 4 * sizeof(float) : sizeof(float);
      points.attribute_count = 1;
    }
    return follower.add(points, time);
  }
  /// Prepares the scan, deskewed by the motion of the given poses.
  PreparedCloud prepare(Context& context, CloudOptions options = {}) const {
    options.velocity = velocity;
    options.acceleration = acceleration;
    return context.prepare(view(), options);
  }
};

/// The scans of a folder or a bag in order of time, with their poses and the samples of other
/// sensors. A single cloud is a sequence of one. Only the Python package reads bags, LAS, E57, STL
/// and OBJ. One thread at a time may use it. Threads of its own read the next few scans.
class VOXREG_API Sequence {
 public:
  /// Throws `FileError` or `InvalidArgument` for what spoils the whole sequence. What spoils one
  /// scan is in `Scan::error`.
  explicit Sequence(const std::filesystem::path& path, const SequenceOptions& options = {});
  ~Sequence();
  Sequence(Sequence&& other) noexcept;
  Sequence& operator=(Sequence&& other) noexcept;
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  /// The next scan, or none at the end.
  std::optional<Scan> next();

  /// Lets a range-based `for` take the remaining scans.
  struct Iterator {
    Sequence* sequence;
    std::optional<Scan> scan;

    Scan& operator*() { return *scan; }  // NOLINT(bugprone-unchecked-optional-access)
    void operator++() { scan = sequence->next(); }
    bool operator!=(const Iterator& /*end*/) const { return scan.has_value(); }
  };
  Iterator begin() { return {this, next()}; }
  Iterator end() { return {this, std::nullopt}; }

  [[nodiscard]] std::size_t size() const;
  /// What was wrong or left unused when it was opened.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// Whether a scan, a stamp or a part of a bag has been found bad so far.
  [[nodiscard]] bool is_damaged() const;
  /// The options with which the commands follow these scans: their period, the places of the other
  /// sensors, and sizes from the scans.
  [[nodiscard]] OdometryOptions odometry_options() const {
    OdometryOptions options;
    describe(options);
    return options;
  }

 private:
  friend struct SequenceAccess;
  struct State;

  explicit Sequence(std::unique_ptr<State> state);
  void describe(OdometryOptions& options) const;

  std::unique_ptr<State> state_;
};

/// A folder's scans in the order of their names: "2.bin" before "10.bin". Hidden files, copies in
/// another format, and poses or notes beside the scans are left out.
VOXREG_API std::vector<std::filesystem::path> list_scans(const std::filesystem::path& folder);

}  // namespace voxreg::io
