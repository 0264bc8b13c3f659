// A program written for fast_gicp. The only change is that it links to voxreg::fast_gicp.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include <pcl/io/pcd_io.h>
#include <pcl/point_types.h>

#include <fast_gicp/gicp/fast_vgicp_cuda.hpp>

namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;

Cloud::Ptr load(const std::string& path) {
  Cloud::Ptr cloud(new Cloud);
  if (pcl::io::loadPCDFile(path, *cloud) < 0) throw std::runtime_error("cannot read " + path);
  return cloud;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: fast_gicp_program TARGET.pcd SOURCE.pcd");

  fast_gicp::FastVGICPCuda<Point, Point> vgicp;
  vgicp.setResolution(1.0);
  vgicp.setInputTarget(load(argv[1]));
  vgicp.setInputSource(load(argv[2]));
  Cloud aligned;
  vgicp.align(aligned);

  std::cout << "T_target_source:\n" << vgicp.getFinalTransformation() << '\n';
  return vgicp.hasConverged() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
