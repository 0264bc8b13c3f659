// What `voxreg.io` is made of.

#include <mutex>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <voxreg/io.hpp>

#include "io/bin_reader.hpp"
#include "io/file_error.hpp"
#include "io/sequence/sequence_state.hpp"
#include "python/cloud_arrays.hpp"
#include "python/python_formats.hpp"
#include "python/without_gil.hpp"

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

io::BinLayout layout_of(const std::string& text) {
  return text.empty() ? io::BinLayout() : io::parse_bin_layout(text);
}

Anything read_cloud_file(const std::filesystem::path& path, const std::string& bin_layout,
                         const std::string& columns, bool as_surface) {
  io::CloudFile cloud = on_files([&] {
    io::CloudFile file = io::read_cloud(path, layout_of(bin_layout), columns);
    return as_surface ? io::surface_of(std::move(file)) : std::move(file);
  });
  const nb::list left_out = to_texts(cloud.left_out);
  return nb::borrow<Anything>(nb::make_tuple(to_arrays(std::move(cloud)), left_out));
}

Anything write_cloud_file(const std::filesystem::path& path, const Anything& fields) {
  io::CloudFile cloud;
  try {
    cloud = to_cloud(fields, true);
  } catch (const io::ParseError& error) {
    throw InvalidArgument(std::string("the cloud cannot be written: ") + error.what());
  }
  return nb::borrow<Anything>(to_texts(on_files([&] { return io::write_cloud(path, cloud); })));
}

nb::object matrices_of(std::vector<Pose> poses) {
  const std::size_t count = poses.size();
  for (Pose& pose : poses) pose.matrix().transposeInPlace();
  return nb::cast(adopt<double>(std::move(poses), {count, 4, 4}));
}

Anything read_pose_file(const std::filesystem::path& path) {
  return nb::borrow<Anything>(matrices_of(on_files([&] { return io::read_poses(path); })));
}

void write_pose_file(const std::filesystem::path& path, const ArrayLike& given) {
  const std::vector<Pose> poses = read_poses(given, "the poses");
  on_files([&] { io::write_poses(path, poses); });
}

/// `given` has every argument of `voxreg.io.Sequence`, with an enumerator as its number.
io::SequenceOptions sequence_options(const Anything& given) {
  io::SequenceOptions options;
  const auto text = [&](const char* name) {
    return given[name].is_none() ? std::string() : from_text(given[name]);
  };
  options.bin_layout = layout_of(text("bin_layout"));
  options.columns = text("columns");
  options.times = text("times");
  options.period = nb::cast<std::optional<double>>(given["period"]);
  options.deskew = nb::cast<bool>(given["deskew"]);
  options.time_unit = static_cast<io::TimeUnit>(nb::cast<int>(given["time_unit"]));
  options.stamp = static_cast<io::StampPlace>(nb::cast<int>(given["stamp"]));
  options.poses = text("poses");
  options.calib = text("calib");
  options.imu = text("imu");
  options.imu_extrinsic = text("imu_extrinsic");
  options.prior_poses = text("prior_poses");
  options.prior_extrinsic = text("prior_extrinsic");
  for (const nb::handle topic : given["topic"]) options.topics.push_back(from_text(topic));
  options.imu_topic = text("imu_topic");
  options.prior_topic = text("prior_topic");
  options.any_names = nb::cast<bool>(given["any_names"]);
  return options;
}

nb::object numbers_of(const Vector6& vector) {
  return nb::cast(adopt<double>(std::vector<double>(vector.begin(), vector.end()), {6}));
}

/// The members of `voxreg.io.Scan`.
nb::dict members_of(io::Scan scan) {
  std::vector<std::array<double, 7>> imu;
  for (const auto& [time, rate, acceleration] : scan.imu) {
    const Eigen::Vector3d push = acceleration.value_or(Eigen::Vector3d::Constant(NAN));
    imu.push_back({time, rate.x(), rate.y(), rate.z(), push.x(), push.y(), push.z()});
  }
  nb::list priors;
  for (const auto& [time, pose] : scan.prior_poses)
    priors.append(nb::make_tuple(time, matrices_of({pose})[0]));
  const std::size_t timed = scan.times.size();
  nb::dict members;
  members["index"] = scan.index;
  members["name"] = scan.name;
  members["time"] = scan.time;
  members["cloud"] = to_arrays(std::move(scan.cloud));
  members["times"] =
      timed > 0 ? nb::cast(adopt<float>(std::move(scan.times), {timed})) : nb::none();
  members["error"] = scan.error.empty() ? nb::none() : to_text(scan.error);
  members["warnings"] = to_texts(scan.warnings);
  members["pose"] = scan.pose ? nb::object(matrices_of({*scan.pose})[0]) : nb::none();
  members["velocity"] = numbers_of(scan.velocity);
  members["acceleration"] = numbers_of(scan.acceleration);
  members["imu"] = adopt<double>(std::move(imu), {scan.imu.size(), 7});
  members["prior_poses"] = priors;
  return members;
}

/// The number of scans, the warnings, the odometry's options, a function for the next scan, and
/// one that says whether anything was damaged.
Anything open_sequence(const std::filesystem::path& path, const Anything& given) {
  const io::SequenceOptions options = sequence_options(given);
  // A thread that needs the GIL could not be waited for at exit.
  const auto sequence = on_files([&] {
    return std::make_shared<io::Sequence>(io::SequenceAccess::without_threads(path, options));
  });
  const auto next = [sequence, mutex = std::make_shared<std::timed_mutex>()]() -> nb::object {
    std::optional<io::Scan> scan = on_files([&] {
      const auto lock = detail::lock_or_stop(*mutex);
      return sequence->next();
    });
    return scan ? nb::object(members_of(*std::move(scan))) : nb::none();
  };
  return nb::borrow<Anything>(nb::make_tuple(
      sequence->size(), to_texts(sequence->warnings()), sequence->odometry_options(),
      nb::cpp_function(next), nb::cpp_function([sequence] { return sequence->is_damaged(); })));
}

/// A function for one sensor's messages as they arrive, which reads them as a bag's are read. It
/// gives the cloud, the seconds from the stamp to the sweep's middle, the points' seconds from that
/// middle or None, and whether the message has times.
Anything open_sweeps() {
  const auto read = [clock = std::make_shared<detail::SweepClock>()](
                        nb::handle message, double stamp, std::optional<double> period) {
    io::CloudFile cloud = read_message(message);
    const std::optional<detail::SweepSpan> span = io::span_of(cloud);
    clock->period = period;
    const auto sweep = span ? clock->next(*span, stamp) : std::nullopt;
    nb::object times = nb::none();
    if (sweep) {
      std::vector<float> offsets(cloud.size());
      for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] = sweep->offset(cloud.stamps[i]);
      times = nb::cast(adopt<float>(std::move(offsets), {cloud.size()}));
    }
    return nb::make_tuple(to_arrays(std::move(cloud)), clock->lead(), times, span.has_value());
  };
  return nb::borrow<Anything>(nb::cpp_function(read, "message"_a, "stamp"_a, "period"_a.none()));
}

}  // namespace

void bind_files(nb::module_& module) {
  io::PythonFormats::provided = &python_formats();
  module
      .def("read_cloud", &read_cloud_file, "path"_a, "bin_layout"_a, "columns"_a,
           "as_surface"_a = false, "See `voxreg.io`.")
      .def("write_cloud", &write_cloud_file, "path"_a, "fields"_a, "See `voxreg.io`.")
      .def("read_poses", &read_pose_file, "path"_a, "See `voxreg.io`.")
      .def("write_poses", &write_pose_file, "path"_a, "poses"_a, "See `voxreg.io`.")
      .def("open_sweeps", &open_sweeps, "See `voxreg.ros`.")
      .def("open_sequence", &open_sequence, "path"_a, "options"_a, "See `voxreg.io.Sequence`.");
}

}  // namespace voxreg::python
