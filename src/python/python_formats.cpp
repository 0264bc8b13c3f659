#include "python/python_formats.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "io/atomic_file.hpp"
#include "io/cloud_format.hpp"
#include "io/field.hpp"
#include "io/file_error.hpp"
#include "io/message_reader.hpp"
#include "io/triangles.hpp"
#include "python/cloud_arrays.hpp"

namespace voxreg::python {

namespace {

namespace fs = std::filesystem;

using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Runs `work` with the GIL. An error in Python becomes one about the file.
template <typename Work>
auto in_python(const fs::path& path, const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const io::ParseError& error) {
    throw FileError(path, error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    if (error.matches(PyExc_MemoryError))
      throw FileError(path, "there is not enough memory for it");
    const nb::object cause =
        error.matches(PyExc_OSError) ? error.value().attr("strerror") : nb::none();
    std::string text = from_text(nb::str(cause.is_none() ? error.value() : nb::handle(cause)));
    if (error.matches(PyExc_ImportError))
      text += "; run `pip install '.[all]'` in voxreg's source folder";
    throw FileError(path, text);
  }
}

nb::object function_in(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

std::string_view bytes_in(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::vector<std::string> texts_in(nb::handle list) {
  std::vector<std::string> texts;
  for (const nb::handle text : list) texts.push_back(from_text(text));
  return texts;
}

io::BagStream stream_of(nb::handle stream) {
  const auto numbers = [&](const char* name) {
    const auto array = nb::cast<nb::ndarray<const double, nb::c_contig>>(stream.attr(name));
    return std::vector<double>(array.data(), array.data() + array.size());
  };
  if (stream.is_none()) return {};
  return {from_text(stream.attr("name")), read_pose(stream.attr("pose"), "a transform"),
          numbers("stamps"), numbers("arrivals"), numbers("values")};
}

const char* writer_for(const fs::path& path) {
  return io::find_format(path) == io::CloudFormat::E57 ? "voxreg._e57_writer"
                                                       : "voxreg._las_writer";
}

class PythonBag final : public io::Bag {
 public:
  explicit PythonBag(nb::object bag) : bag_(std::move(bag)) {
    for (const nb::handle lidar : bag_.attr("lidars")) lidars.push_back(stream_of(lidar));
    imu = stream_of(bag_.attr("imu"));
    odometry = stream_of(bag_.attr("odometry"));
    files = nb::cast<std::vector<fs::path>>(bag_.attr("files"));
    notes = texts_in(bag_.attr("notes"));
    damage = texts_in(bag_.attr("damage"));
  }
  ~PythonBag() override {
    const nb::gil_scoped_acquire gil;
    bag_.reset();
  }
  PythonBag(const PythonBag&) = delete;
  PythonBag& operator=(const PythonBag&) = delete;

  [[nodiscard]] io::CloudFile read(std::size_t lidar, std::size_t number,
                                   const fs::path& name) const override {
    return in_python(name, [&] {
      const nb::object cloud = bag_.attr("read")(lidar, number);
      try {
        return read_message(cloud);
      } catch (const InvalidArgument& error) {
        throw FileError(name, error.what());
      }
    });
  }

 private:
  nb::object bag_;
};

class Formats final : public io::PythonFormats {
 public:
  [[nodiscard]] io::CloudFile read_las(const fs::path& path) const override {
    return in_python(path, [&] {
      const nb::object las = function_in("voxreg._las", "read")(path);
      io::CloudFile cloud = to_cloud(las.attr("fields"), false);
      const auto header = nb::cast<nb::bytes>(las.attr("header"));
      cloud.las_header.assign(header.c_str(), header.size());
      if (nb::cast<bool>(las.attr("has_system"))) cloud.las_system = cloud.las_header;
      for (std::string& what : texts_in(las.attr("left_out")))
        cloud.left_out.push_back(std::move(what));
      return cloud;
    });
  }

  [[nodiscard]] io::CloudFile read_mesh(const fs::path& path) const override {
    return in_python(path, [&] {
      const nb::object mesh = function_in("voxreg._mesh", "read")(path);
      const auto faces = nb::cast<nb::ndarray<const std::uint32_t, nb::c_contig>>(mesh[1]);
      io::CloudFile cloud = to_cloud(mesh[0], faces.size() > 0);
      for (const std::uint32_t* at = faces.data(); at != faces.data() + faces.size(); at += 3)
        cloud.faces.push_back({at[0], at[1], at[2]});
      io::check_sizes(cloud);
      io::recut_concave_fans(cloud);
      if (!cloud.faces.empty()) cloud.left_out.emplace_back("the faces");
      return cloud;
    });
  }

  [[nodiscard]] std::vector<Pose> list_stations(const fs::path& path) const override {
    return in_python(path, [&] {
      std::vector<Pose> poses;
      for (const nb::handle station : function_in("voxreg._e57", "stations")(path)) {
        const auto row = nb::cast<std::vector<double>>(station);
        const Eigen::Quaterniond turn(row[3], row[4], row[5], row[6]);
        // Some exporters write four zeros for no turn, which this leaves as the identity.
        poses.emplace_back(Eigen::Translation3d(row[0], row[1], row[2]) * turn.normalized());
        if (!poses.back().matrix().allFinite())
          throw io::ParseError("a station's pose is not finite");
      }
      return poses;
    });
  }

  [[nodiscard]] io::CloudFile read_station(const fs::path& path,
                                           std::size_t station) const override {
    return in_python(path, [&] {
      const nb::object contents = function_in("voxreg._e57", "read")(path, station);
      io::CloudFile cloud = to_cloud(contents[0], false);
      cloud.missing_returns += nb::cast<std::size_t>(contents[1]);
      cloud.left_out = texts_in(contents[2]);
      return cloud;
    });
  }

  void check_output(const fs::path& path) const override {
    in_python(path, [&] { function_in(writer_for(path), "check_name")(path); });
  }

  [[nodiscard]] std::vector<std::string> write(const fs::path& path,
                                               const io::CloudFile& cloud) const override {
    return in_python(path, [&] {
      const auto bytes = [](const std::string& text) {
        return nb::bytes(text.data(), text.size());
      };
      const nb::object encoded = function_in(writer_for(path), "encode")(
          path, *to_arrays(cloud, nb::handle()), bytes(cloud.las_header), bytes(cloud.las_system));
      io::write_atomically(path, bytes_in(nb::cast<Bytes>(encoded[0])));
      return texts_in(encoded[1]);
    });
  }

  [[nodiscard]] std::shared_ptr<io::Bag> open_bag(
      const fs::path& path, const io::SequenceOptions& options) const override {
    return in_python(path, [&] {
      // A file of samples takes the place of the bag's own.
      return std::make_shared<PythonBag>(function_in("voxreg._bag", "Bag")(
          path, to_texts(options.topics), to_text(options.imu.empty() ? options.imu_topic : "none"),
          !options.imu_extrinsic.empty(),
          to_text(options.prior_poses.empty() ? options.prior_topic : "none"),
          !options.prior_extrinsic.empty()));
    });
  }
};

}  // namespace

io::CloudFile read_message(nb::handle cloud) {
  const auto whole = [](nb::handle from, const char* member) {
    return nb::cast<std::uint32_t>(nb::int_(from.attr(member)));
  };
  const auto data = nb::cast<Bytes>(cloud.attr("data"));
  io::CloudMessage message{whole(cloud, "height"),
                           whole(cloud, "width"),
                           {},
                           whole(cloud, "is_bigendian") != 0 ? 1 : 0,
                           whole(cloud, "point_step"),
                           whole(cloud, "row_step"),
                           bytes_in(data)};
  for (const nb::handle field : cloud.attr("fields")) {
    message.fields.push_back({from_text(field.attr("name")), whole(field, "offset"),
                              static_cast<int>(whole(field, "datatype")), whole(field, "count")});
  }
  const nb::gil_scoped_release released;
  return io::parse_message(message);
}

const io::PythonFormats& python_formats() {
  static const Formats formats;
  return formats;
}

}  // namespace voxreg::python
