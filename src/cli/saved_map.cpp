#include "cli/saved_map.hpp"

#include <cstdio>
#include <limits>

#include <Eigen/Eigenvalues>

#include <voxreg/context.hpp>
#include <voxreg/errors.hpp>

#include "cli/cloud_files.hpp"
#include "cli/files.hpp"
#include "cli/json.hpp"
#include "cli/messages.hpp"
#include "io/cloud_encoder.hpp"

namespace voxreg::cli {
namespace {

struct Contents {
  explicit Contents(const std::string& file) {
    if (!is_map(file) && io::find_format(file)) throw FileError(file, "it is a cloud, not a map");
    ContextOptions on_cpu;
    on_cpu.backend = Backend::Cpu;
    Context context(on_cpu);
    map = context.load_map(file);
    voxels = context.voxels(map);
  }

  VoxelMap map;
  std::vector<Voxel> voxels;
};

/// The direction of least spread, with its largest component positive.
Eigen::Vector3f normal_of(const Voxel& voxel) {
  if (!voxel.usable) return Eigen::Vector3f::Constant(std::numeric_limits<float>::quiet_NaN());
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes;
  const Eigen::Vector3f normal =
      axes.computeDirect(voxel.covariance).eigenvectors().col(0).cast<float>();
  return normal.maxCoeff() >= -normal.minCoeff() ? normal : Eigen::Vector3f(-normal);
}

}  // namespace

void describe_map(const std::string& file, bool as_json) {
  const auto [map, voxels] = Contents(file);
  Eigen::AlignedBox3d box;
  std::size_t points = 0;
  std::size_t usable = 0;
  for (const Voxel& voxel : voxels) {
    box.extend(voxel.mean);
    points += voxel.points;
    usable += voxel.usable ? 1 : 0;
  }
  if (as_json) {
    print_json({{"file", file},
                {"method", to_string(map.method())},
                {"resolution", map.options().resolution},
                {"voxels", voxels.size()},
                {"usable_voxels", usable},
                {"points", points},
                {"min", voxels.empty() ? Json() : numbers_of(box.min())},
                {"max", voxels.empty() ? Json() : numbers_of(box.max())},
                {"tiles", map.tiles()}});
    return;
  }
  std::printf("map      %zu voxels of %g m for %s, %zu of them usable\npoints   %zu\n",
              voxels.size(), map.options().resolution, to_string(map.method()), usable, points);
  for (int axis = 0; axis < 3 && !voxels.empty(); ++axis)
    std::printf("%c        %.3f to %.3f\n", "xyz"[axis], box.min()[axis], box.max()[axis]);
  for (const std::string& tile : map.tiles())
    std::printf("tile     \"%s\"\n", printable(tile).c_str());
}

void export_map(const std::string& file, const std::string& output, bool as_json) {
  if (!io::find_format(output))
    throw FileError(output, "a map can only be exported as a cloud: .pcd, .ply, .xyz or .csv");
  check_cloud_output(output, "normals");
  check_distinct({output}, {file});
  std::vector<double> values;
  std::vector<Eigen::Vector3f> normals;
  const Contents contents(file);
  for (const Voxel& voxel : contents.voxels) {
    const Eigen::Vector3d& mean = voxel.mean;
    values.insert(values.end(), {mean.x(), mean.y(), mean.z(), static_cast<double>(voxel.points)});
    normals.push_back(normal_of(voxel));
  }
  write_cloud(output, io::narrowed(std::move(values)), {{}, normals}, {});
  if (as_json) return print_json({{"output", output}, {"points", normals.size()}});
  std::printf("cloud    %zu voxel means with their normals\n", normals.size());
}

}  // namespace voxreg::cli
