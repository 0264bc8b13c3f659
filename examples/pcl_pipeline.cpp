// Registers two PCD files in an ordinary PCL pipeline, changing only the registration class.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include <pcl/filters/voxel_grid.h>
#include <pcl/io/pcd_io.h>
#include <pcl/point_types.h>

#include <voxreg/pcl/vgicp.hpp>

namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;

Cloud::Ptr load_downsampled(const std::string& path) {
  const Cloud::Ptr cloud(new Cloud);
  if (pcl::io::loadPCDFile(path, *cloud) < 0) throw std::runtime_error("cannot read " + path);
  pcl::VoxelGrid<Point> grid;
  grid.setLeafSize(0.1F, 0.1F, 0.1F);
  grid.setInputCloud(cloud);
  Cloud::Ptr downsampled(new Cloud);
  grid.filter(*downsampled);
  return downsampled;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: pcl_pipeline TARGET.pcd SOURCE.pcd");

  const pcl::Registration<Point, Point>::Ptr registration(new voxreg::VGICP<Point, Point>);
  registration->setInputTarget(load_downsampled(argv[1]));
  registration->setInputSource(load_downsampled(argv[2]));
  Cloud aligned;
  registration->align(aligned);

  std::cout << "T_target_source:\n"
            << registration->getFinalTransformation() << '\n'
            << "fitness: " << registration->getFitnessScore() << '\n'
            << (registration->hasConverged() ? "converged\n" : "not converged\n");
  return registration->hasConverged() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
