// Filters a KITTI scan, registers it and finds its objects, with one upload of the scan:
// filter_register_cluster TARGET.bin SCAN

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <voxreg/io.hpp>
#include <voxreg/voxreg.hpp>

namespace {

/// `prepare` uploads the scan. Each filter's input and output then stay in the backend's memory.
voxreg::PreparedCloud upload_and_filter(voxreg::Context& context, const char* path) {
  const voxreg::PreparedCloud raw = context.prepare(voxreg::io::read_cloud(path).view());

  voxreg::VoxelGridOptions grid;
  grid.leaf_size.setConstant(0.25);
  const voxreg::PreparedCloud thinned = context.voxel_grid(raw, grid);

  voxreg::RadiusOutlierOptions outliers;
  outliers.radius = 1.0;
  outliers.min_neighbors = 2;
  const voxreg::PreparedCloud kept = context.remove_radius_outliers(thinned, outliers);

  std::cout << path << ": " << raw.size() << " points, " << thinned.size() << " cells, "
            << kept.size() << " kept\n";
  return kept;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: filter_register_cluster TARGET.bin SCAN");
  voxreg::Context context;  // The GPU if there is one.
  const voxreg::VoxelMap map = context.build_map(upload_and_filter(context, argv[1]));

  const voxreg::PreparedCloud scan = upload_and_filter(context, argv[2]);
  const voxreg::Result result = context.align(map, scan);
  if (!result.converged()) {
    std::cerr << voxreg::describe(result.status) << '\n';
    return 1;
  }
  std::cout << "T_target_source:\n" << result.T_target_source.matrix() << '\n';

  voxreg::ClusterOptions objects;
  objects.tolerance = 0.5;
  objects.min_size = 20;
  const voxreg::Clusters clusters = context.cluster(scan, objects);  // Downloads no point.
  std::cout << clusters.sizes.size() << " clusters:";
  for (const std::size_t size : clusters.sizes) std::cout << ' ' << size;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
