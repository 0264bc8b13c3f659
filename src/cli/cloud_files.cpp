#include "cli/cloud_files.hpp"

#include "cli/flags.hpp"
#include "io/atomic_file.hpp"
#include "io/bin_reader.hpp"
#include "io/cloud_format.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

bool is_for_python(const fs::path& path) {
  return PythonFormats::provided != nullptr && io::find_format(path) == io::CloudFormat::Las;
}

io::BinLayout layout_of(const InputFlags& flags) {
  return flags.bin_layout.empty() ? io::BinLayout() : io::parse_bin_layout(flags.bin_layout);
}

}  // namespace

void InputFlags::declare(CLI::App& app) {
  add_text(app, "--bin-layout", "NxTYPE", bin_layout,
           "The values of a point in a .bin file, as in 3xfloat32 or 4xfloat64");
}

void InputFlags::declare_with_bags(CLI::App& app) {
  declare(app);
  add_text(app, "--topic", "TOPIC", topic, "A bag's topic of clouds, if it has several");
}

void check_cloud_input(const fs::path& path, const InputFlags& flags) {
  layout_of(flags);
  if (!is_for_python(path)) io::require_format(path);
}

io::CloudFile read_cloud(const fs::path& path, const InputFlags& flags) {
  return is_for_python(path) ? PythonFormats::provided->read_las(path)
                             : io::read_cloud(path, layout_of(flags));
}

void check_cloud_output(const fs::path& path, const char* extra) {
  if (!is_for_python(path)) return io::check_cloud_output(path, extra);
  PythonFormats::provided->check_las_output(path);
  io::check_writable(path);
}

void write_cloud(const fs::path& path, const io::CloudFile& cloud, const io::Extras& extras,
                 const Origin& origin) {
  if (!is_for_python(path)) return io::write_cloud(path, cloud, extras);
  PythonFormats::provided->write_las(path, cloud, extras,
                                     is_for_python(origin.file) ? origin : Origin());
}

}  // namespace voxreg::cli
