// What `voxreg.io` and the `voxreg` command are made of.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "cli/command.hpp"
#include "cli/scan_timing.hpp"
#include "io/stored_field.hpp"
#include "python/field.hpp"
#include "python/python_formats.hpp"
#include "python/without_gil.hpp"

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

struct Anything : nb::object {
  NB_OBJECT_DEFAULT(Anything, object, "typing.Any", is_anything)
};

/// Unlike `without_gil`, it does not hold up a fork: it takes no lock, and may run Python's
/// readers.
template <typename Work>
auto on_files(const Work& work) {
  const Interruptible interruptible;
  const nb::gil_scoped_release released;
  return work();
}

int run_command(const std::vector<nb::bytes>& words) {
  std::vector<const char*> argv;
  argv.reserve(words.size());
  for (const nb::bytes& word : words) argv.push_back(word.c_str());
  return on_files([&] { return cli::run_command(static_cast<int>(argv.size()), argv.data()); });
}

Anything read_cloud_file(const std::filesystem::path& path, const std::string& bin_layout) {
  return nb::borrow<Anything>(to_array(on_files([&] {
    return cli::read_cloud(path, {bin_layout, {}, {}});
  })));
}

void write_cloud_file(const std::filesystem::path& path, const Anything& points) {
  const io::CloudFile cloud = to_cloud(points);
  on_files([&] {
    cli::check_cloud_output(path);
    cli::write_cloud(path, cloud, {}, {});
  });
}

Anything read_pose_file(const std::filesystem::path& path) {
  std::vector<Pose> poses = on_files([&] { return io::read_poses(path); });
  const std::size_t count = poses.size();
  for (Pose& pose : poses) pose.matrix().transposeInPlace();
  return nb::borrow<Anything>(nb::cast(adopt<double>(std::move(poses), {count, 4, 4})));
}

void write_pose_file(const std::filesystem::path& path, const ArrayLike& given) {
  const std::vector<Pose> poses = read_poses(given, "the poses");
  on_files([&] { io::write_poses(path, poses); });
}

struct ScanStream {
  ScanStream(const std::filesystem::path& path, const cli::InputFlags& flags)
      : source(path, flags),
        stamps(cli::TimingFlags().read_stamps(source)),
        clock(cli::TimingFlags().period_of(stamps)) {}

  /// The scan's name, the time of its middle, its points, and their seconds from that middle.
  nb::tuple read(std::size_t index) {
    cli::Scan scan = on_files([&] { return source.read(index); });
    if (!scan.error.empty()) {
      const std::filesystem::path& name = source.names()[index];
      throw FileError(name, scan.error.substr(name.string().size() + 2));
    }
    io::SweepTimes times = clock.next(scan.cloud, stamps[index]);
    const std::size_t timed = times.offsets.size();
    return nb::make_tuple(
        source.names()[index], times.middle, to_array(std::move(scan.cloud)),
        timed == 0 ? nb::none() : nb::cast(adopt<float>(std::move(times.offsets), {timed})));
  }

  cli::ScanSource source;
  std::vector<double> stamps;
  io::SweepClock clock;
};

std::tuple<std::size_t, std::vector<std::string>, Anything> open_scans(
    const std::filesystem::path& path, const std::string& topic, const std::string& bin_layout) {
  const auto stream = on_files([&] {
    return std::make_shared<ScanStream>(path, cli::InputFlags{bin_layout, topic, {}});
  });
  const cli::Bag* bag = stream->source.bag();
  return {stream->stamps.size(), bag != nullptr ? bag->warnings : std::vector<std::string>(),
          nb::borrow<Anything>(
              nb::cpp_function([stream](std::size_t index) { return stream->read(index); }))};
}

std::vector<std::optional<std::size_t>> wanted_fields(const std::vector<std::string>& names) {
  std::vector<io::StoredField> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back({name, {}});
  const io::WantedFields wanted(fields);
  return {wanted.axes[0], wanted.axes[1], wanted.axes[2], wanted.intensity, wanted.time};
}

}  // namespace

void bind_files(nb::module_& module) {
  cli::PythonFormats::provided = &python_formats();
  module.def("run_command", &run_command, "argv"_a, "Runs the command, and returns its exit code.")
      .def("read_cloud", &read_cloud_file, "path"_a, "bin_layout"_a, "See `voxreg.io`.")
      .def("write_cloud", &write_cloud_file, "path"_a, "points"_a, "See `voxreg.io`.")
      .def("read_poses", &read_pose_file, "path"_a, "See `voxreg.io`.")
      .def("write_poses", &write_pose_file, "path"_a, "poses"_a, "See `voxreg.io`.")
      .def("open_scans", &open_scans, "path"_a, "topic"_a, "bin_layout"_a,
           "The number of scans, any warnings, and a function to call with each scan's number.")
      .def("wanted_fields", &wanted_fields, "names"_a,
           "The places of x, y, z, intensity and time among the names. The last two may be None.");
}

}  // namespace voxreg::python
