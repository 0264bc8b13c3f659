#include <algorithm>
#include <cmath>
#include <utility>

#include "io/field.hpp"
#include "io/sequence/sequence_state.hpp"
#include "io/stored_field.hpp"

namespace voxreg::io {
namespace {

/// Where a stamp lies in its sweep, from 0 to 1.
std::optional<double> share_of(StampPlace place) {
  if (place == StampPlace::Auto) return std::nullopt;
  return place == StampPlace::Start ? 0.0 : place == StampPlace::End ? 1.0 : 0.5;
}

std::optional<double> seconds_of(TimeUnit unit, double period) {
  if (unit == TimeUnit::Auto) return std::nullopt;
  return unit == TimeUnit::Period ? period : std::pow(1e-3, static_cast<int>(unit) - 1);
}

/// The samples from `next` on, up to and with the first after `time`.
template <typename Sample>
std::vector<Sample> take_until(const std::vector<Sample>& samples, std::size_t& next, double time) {
  std::vector<Sample> taken;
  while (next < samples.size() && (next == 0 || samples[next - 1].time <= time))
    taken.push_back(samples[next++]);
  return taken;
}

}  // namespace

std::optional<detail::SweepSpan> span_of(const CloudFile& cloud) {
  const Field* field = cloud.stamps.empty() ? nullptr : find_times(cloud);
  if (field == nullptr) return std::nullopt;
  return detail::span_of(lower_case(field->name), !is_real(field->type), cloud.size(),
                         [&](std::size_t i) { return cloud.stamps[i]; });
}

Sequence::State::State(const std::filesystem::path& path, const SequenceOptions& given,
                       std::launch reading)
    : options(given), recording(open_recording(path, given)), reading_(reading) {
  if (!options.poses.empty()) poses.emplace(options.poses, options.calib, recording);
  if (poses && !poses->damage().empty()) recording.warn(options.poses, poses->damage(), true);
  start_clocks();
}

std::vector<Sequence::State::Sweep> Sequence::State::read(std::size_t scan) const {
  std::vector<Sweep> sweeps;
  for (const Recording::Part& part : recording.parts[scan]) {
    Sweep& sweep = sweeps.emplace_back();
    try {
      sweep.cloud = recording.read(part, recording.names[scan]);
      sweep.span = span_of(sweep.cloud);
      if (part.lidar > 0)
        sweep.cloud = moved_cloud(std::move(sweep.cloud), recording.T_scan_lidar[part.lidar]);
    } catch (const FileError& error) {
      sweep.error = error.what();
    }
  }
  return sweeps;
}

void Sequence::State::read_ahead(std::size_t count) {
  while (pending_.size() < count && given_scans + pending_.size() < recording.names.size())
    pending_.push_back(std::async(reading_, &State::read, this, given_scans + pending_.size()));
}

/// The first three scans show whether their points' times count on from one to the next. If they
/// do, and nothing else gives the scans' times, they give the period too.
void Sequence::State::start_clocks() {
  constexpr std::size_t kScansProbed = 3;
  read_ahead(kScansProbed);
  std::vector<double> centres;
  std::optional<detail::SweepSpan> span;
  double longest = 0;
  for (std::size_t i = 0; i < std::min(kScansProbed, pending_.size()); ++i) {
    if (recording.parts[i].front().lidar > 0) continue;
    std::vector<Sweep> sweeps = pending_[i].get();
    const bool is_untimed = !sweeps[0].span && sweeps[0].cloud.size() > 0;
    if (sweeps[0].span) span = sweeps[0].span;
    if (span) longest = std::max(longest, span->last - span->first);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): checked on this line
    centres.push_back(sweeps[0].span ? sweeps[0].span->centre() : NAN);
    std::promise<std::vector<Sweep>> again;
    again.set_value(std::move(sweeps));
    pending_[i] = again.get_future();
    if (is_untimed) break;
  }

  const bool is_assumed = !recording.has_clock && !options.period;
  const std::optional<double> row_period = poses && is_assumed ? poses->row_period() : std::nullopt;
  if (row_period) recording.set_period(*row_period);
  detail::SweepClock clock;
  clock.period = recording.period;
  clock.unit = seconds_of(options.time_unit, recording.period);
  clock.place = share_of(recording.place);
  bool is_measured = false;
  if (span &&
      std::count_if(centres.begin(), centres.end(), [](double c) { return !std::isnan(c); }) > 1) {
    const double step = usual_step(centres).value_or(0);
    clock.is_absolute = step > 0.75 * (span->last - span->first);
    const std::optional<double> unit = clock.unit_of(*span);
    is_measured = *clock.is_absolute && unit && is_assumed && !row_period;
    // To the microsecond, so that a period of 0.1 s stays just that.
    if (is_measured) recording.set_period(std::max(std::round(step * *unit * 1e6), 1.0) / 1e6);
    if (is_measured) clock.unit = unit;
    clock.period = recording.period;
  }
  // Shares of a period reach nearly 1. Less may as well be the seconds of a slow sensor.
  if (is_assumed && !row_period && !is_measured && !clock.unit && options.deskew &&
      recording.names.size() > 1 && span && span->first >= 0 && span->last <= 1 && longest > 0.3 &&
      longest < 0.9) {
    throw FileError(recording.path,
                    "its points' times could be seconds or shares of a sweep; give the seconds "
                    "between scans with --period");
  }
  clocks_.push_back(clock);
  // Another LiDAR has a rate and times of its own.
  clocks_.resize(recording.T_scan_lidar.size());
  for (detail::SweepClock& other : clocks_) other.place = clock.place;

  if (!poses || poses->is_by_time()) return;
  pose_stamps_ = recording.stamps.times;
  // With no other times, a folder that holds every fifth frame has five periods between its scans.
  if (!recording.has_clock && !is_measured) {
    pose_stamps_ = recording.frames();
    for (double& stamp : pose_stamps_) stamp *= recording.period;
  }
  for (std::size_t i = 0; row_period && i < pose_stamps_.size(); ++i)
    pose_stamps_[i] = poses->row_time(i).value_or(NAN);
}

void Sequence::State::warn_once(Scan& scan, const char* cause) {
  if (options.deskew && !std::exchange(has_warned_, true))
    scan.warnings.push_back(scan.name.string() + ": not deskewed: " + cause);
}

bool Sequence::State::merge(std::vector<Sweep> sweeps, Scan& scan) {
  const std::vector<Recording::Part>& parts = recording.parts[scan.index];
  const double stamp = recording.stamps.times[scan.index];
  bool is_timed = false;
  bool differ_in_time = false;
  std::size_t unread = 0;
  double lead = 0;
  for (std::size_t k = 0; k < sweeps.size(); ++k) {
    Sweep& sweep = sweeps[k];
    detail::SweepClock& clock = clocks_[parts[k].lidar];
    const double own_stamp = stamp + parts[k].after - parts[k].shift;
    const auto timed = sweep.span ? clock.next(*sweep.span, own_stamp) : std::nullopt;
    if (sweep.span && !timed && !recording.is_one_cloud())
      warn_once(scan, "its times do not fit the scans' period");
    if (k == 0) lead = clock.lead();
    const double shift = parts[k].after + clock.lead() - lead;
    is_timed = is_timed || timed;
    differ_in_time = differ_in_time || std::abs(shift) > recording.period / 100;
    const std::size_t first = scan.times.size();
    if (timed || sweeps.size() > 1)
      scan.times.resize(first + sweep.cloud.size(), static_cast<float>(shift));
    for (std::size_t i = 0; timed && i < sweep.cloud.size(); ++i)
      scan.times[first + i] = timed->offset(sweep.cloud.stamps[i], shift);
    if (k == 0) scan.cloud = std::move(sweep.cloud);
    if (k > 0) {
      const double held = white_of(scan.cloud.fields);
      const double added = white_of(sweep.cloud.fields);
      raise_white(scan.cloud.fields, held, added);
      raise_white(sweep.cloud.fields, added, held);
      append_cloud(scan.cloud, sweep.cloud);
    }
    if (sweep.error.empty()) continue;
    recording.is_damaged = true;
    if (++unread == sweeps.size()) scan.error = sweep.error;
    if (sweeps.size() > 1) scan.warnings.push_back(sweep.error);
  }
  if (!is_timed && !differ_in_time) scan.times.clear();
  scan.time = stamp + lead;
  return is_timed;
}

/// Finds the scan's pose, and makes its times count from the moment of that pose.
void Sequence::State::place(Scan& scan, bool is_timed) {
  if (!poses) return;
  const double stamp = recording.stamps.times[scan.index];
  const double middle = scan.time;
  // Rows that are paired with scans are at the middle, as `odometry` writes them, unless stated.
  if (poses->is_by_time()) {
    scan.time = is_timed ? poses->moment_for(stamp, middle) : stamp;
  } else if (options.stamp != StampPlace::Auto) {
    scan.time = stamp;
  }
  for (float& time : scan.times) time += static_cast<float>(middle - scan.time);
  scan.time = poses->row_time(scan.index).value_or(scan.time);
  scan.pose = poses->pose_of(scan.index, scan.time);
  if (!scan.pose) {
    scan.cloud = {};
    scan.times.clear();
    if (scan.error.empty())
      scan.error = scan.name.string() + ": " + options.poses.string() + " has no pose for it";
    recording.is_damaged = true;
  }
  if (scan.times.empty() || poses->set_motion(scan, clocks_[0].duration(), pose_stamps_)) return;
  if (recording.names.size() > 1) warn_once(scan, "the poses around it do not give its motion");
  scan.times.clear();
}

Scan Sequence::State::next() {
  constexpr std::size_t kScansAhead = 4;
  constexpr std::size_t kPointsAhead = 4'000'000;
  read_ahead(1);
  std::future<std::vector<Sweep>> sweeps = std::move(pending_.front());
  pending_.pop_front();
  Scan scan;
  scan.index = given_scans++;
  scan.name = recording.names[scan.index];
  read_ahead(1);
  const bool is_timed = merge(sweeps.get(), scan);
  most_points_ = std::max(most_points_, scan.cloud.size());
  if (most_points_ > 0) read_ahead(std::min(kPointsAhead / most_points_, kScansAhead));
  if (poses) {
    place(scan, is_timed);
  } else {
    if (!recording.own_poses.empty()) scan.pose = recording.own_poses[scan.index];
    if (!options.deskew && options.stamp == StampPlace::Auto)
      scan.time = recording.stamps.times[scan.index];
    if (last_time_ && scan.time <= *last_time_) scan.time = *last_time_ + recording.period / 100;
    last_time_ = scan.time;
  }
  if (!options.deskew) scan.times.clear();
  const double until = scan.time + 2 * recording.period;
  scan.imu = take_until(recording.imu, given_imu_, until);
  scan.prior_poses = take_until(recording.prior_poses, given_priors_, until);
  return scan;
}

Sequence::Sequence(const std::filesystem::path& path, const SequenceOptions& options)
    : Sequence(std::make_unique<State>(path, options, std::launch::async)) {}

Sequence::Sequence(std::unique_ptr<State> state) : state_(std::move(state)) {}

Sequence::~Sequence() = default;
Sequence::Sequence(Sequence&& other) noexcept = default;
Sequence& Sequence::operator=(Sequence&& other) noexcept = default;

std::optional<Scan> Sequence::next() {
  return state_->given_scans < size() ? std::optional(state_->next()) : std::nullopt;
}

std::size_t Sequence::size() const {
  return state_->recording.names.size();
}

const std::vector<std::string>& Sequence::warnings() const {
  return state_->recording.warnings;
}

bool Sequence::is_damaged() const {
  return state_->recording.is_damaged;
}

void Sequence::describe(OdometryOptions& options) const {
  options.period = state_->recording.period;
  options.T_sensor_imu = state_->recording.T_sensor_imu;
  options.T_sensor_body = state_->recording.T_sensor_body;
}

}  // namespace voxreg::io
