#include "python/python_formats.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "io/add_point.hpp"
#include "io/atomic_file.hpp"

namespace voxreg::python {

namespace {

namespace fs = std::filesystem;

template <typename T, std::size_t Columns>
using Rows = nb::ndarray<const T, nb::shape<-1, Columns>, nb::c_contig, nb::device::cpu>;

/// Runs `work` with the GIL. An error in Python becomes one about the file.
template <typename Work>
auto in_python(const fs::path& path, const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    if (error.matches(PyExc_MemoryError))
      throw FileError(path, "there is not enough memory for it");
    const nb::object cause =
        error.matches(PyExc_OSError) ? error.value().attr("strerror") : nb::none();
    std::string text = nb::str(cause.is_none() ? error.value() : nb::handle(cause)).c_str();
    if (error.matches(PyExc_ImportError)) text += "; run `pip install 'voxreg[all]'`";
    throw FileError(path, text);
  }
}

template <typename T>
bool add_rows(nb::handle points, const double* stamps, io::CloudFile& cloud) {
  Rows<T, 4> rows;
  if (!nb::try_cast(points, rows, false)) return false;
  for (std::size_t i = 0; i < rows.shape(0); ++i) {
    const std::array<T, 4> point = {rows(i, 0), rows(i, 1), rows(i, 2), rows(i, 3)};
    io::add_point(cloud, point, stamps != nullptr ? std::optional(stamps[i]) : std::nullopt);
  }
  return true;
}

/// From N x 4 points and their N x 1 times or None, without the missing returns.
io::CloudFile to_scan(const nb::object& points_and_times) {
  const nb::object times = points_and_times[1];
  const auto stamps = times.is_none() ? Rows<double, 1>() : nb::cast<Rows<double, 1>>(times);
  io::CloudFile cloud;
  if (!add_rows<float>(points_and_times[0], stamps.data(), cloud))
    add_rows<double>(points_and_times[0], stamps.data(), cloud);
  return cloud;
}

class PythonBag final : public cli::Bag {
 public:
  PythonBag(fs::path path, nb::object bag) : path_(std::move(path)), bag_(std::move(bag)) {
    stamps = nb::cast<std::vector<double>>(bag_.attr("stamps"));
    warnings = nb::cast<std::vector<std::string>>(bag_.attr("warnings"));
    const auto rates = nb::cast<Rows<double, 4>>(bag_.attr("gyro"));
    for (std::size_t i = 0; i < rates.shape(0); ++i)
      gyro.push_back({rates(i, 0), {rates(i, 1), rates(i, 2), rates(i, 3)}});
  }
  ~PythonBag() override {
    const nb::gil_scoped_acquire gil;
    bag_.reset();
  }
  PythonBag(const PythonBag&) = delete;
  PythonBag& operator=(const PythonBag&) = delete;

  io::CloudFile read(std::size_t scan) override {
    return in_python(path_ / std::to_string(scan),
                     [&] { return to_scan(bag_.attr("read")(scan)); });
  }

 private:
  fs::path path_;
  nb::object bag_;
};

nb::object las(const char* function) {
  return nb::module_::import_("voxreg._las").attr(function);
}

class Formats final : public cli::PythonFormats {
 public:
  [[nodiscard]] io::CloudFile read_las(const fs::path& path) const override {
    io::CloudFile cloud = in_python(path, [&] { return to_scan(las("read")(path)); });
    cloud.stamps_in_seconds = true;
    return cloud;
  }

  void check_las_output(const fs::path& path) const override {
    in_python(path, [&] { las("check_name")(path); });
  }

  void write_las(const fs::path& path, const io::CloudFile& cloud, const io::Extras& extras,
                 const cli::Origin& origin) const override {
    std::vector<std::array<std::uint32_t, 4>> marks;
    marks.reserve(extras.marks.size());
    for (const auto& [colour, label] : extras.marks)
      marks.push_back({colour[0], colour[1], colour[2], label});
    in_python(path, [&] {
      const auto bytes = nb::cast<nb::bytes>(las("encode")(
          path, to_array(cloud), adopt<std::uint32_t>(std::move(marks), {extras.marks.size(), 4}),
          adopt<float>(extras.normals, {extras.normals.size(), 3}),
          origin.file.empty() ? nb::none() : nb::cast(origin.file), origin.same_points));
      io::write_atomically(path, std::string_view(bytes.c_str(), bytes.size()));
    });
  }

  [[nodiscard]] std::unique_ptr<cli::Bag> open_bag(const fs::path& path, const std::string& topic,
                                                   const std::string& imu_topic) const override {
    return in_python(path, [&] {
      const auto text = [](const std::string& name) {
        return nb::steal(PyUnicode_DecodeFSDefault(name.c_str()));
      };
      const nb::object open = nb::module_::import_("voxreg._bag").attr("Bag");
      return std::make_unique<PythonBag>(path, open(path, text(topic), text(imu_topic)));
    });
  }
};

}  // namespace

const cli::PythonFormats& python_formats() {
  static const Formats formats;
  return formats;
}

nb::object to_array(io::CloudFile cloud) {
  const std::size_t size = cloud.size();
  return cloud.doubles.empty() ? nb::cast(adopt<float>(std::move(cloud.floats), {size, 4}))
                               : nb::cast(adopt<double>(std::move(cloud.doubles), {size, 4}));
}

io::CloudFile to_cloud(nb::handle points) {
  io::CloudFile cloud;
  if (Rows<float, 4> floats; nb::try_cast(points, floats, false)) {
    cloud.floats.assign(floats.data(), floats.data() + floats.size());
  } else {
    const auto doubles = nb::cast<Rows<double, 4>>(points);
    cloud.doubles.assign(doubles.data(), doubles.data() + doubles.size());
  }
  return cloud;
}

}  // namespace voxreg::python
