// The factory of a SLAM node that offers PCL's, ndt_omp's and fast_gicp's classes. It is written
// for those libraries. The only change is that it links to voxreg::pclomp and voxreg::fast_gicp.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include <pcl/io/pcd_io.h>
#include <pcl/registration/gicp.h>
#include <pcl/registration/ndt.h>
#include <pclomp/gicp_omp.h>
#include <pclomp/ndt_omp.h>

#include <fast_gicp/gicp/fast_gicp.hpp>
#include <fast_gicp/gicp/fast_vgicp_cuda.hpp>

namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;

pcl::Registration<Point, Point>::Ptr make_registration(const std::string& name) {
  if (name == "NDT_OMP") {
    using Ndt = pclomp::NormalDistributionsTransform<Point, Point>;
    Ndt::Ptr ndt(new Ndt);
    ndt->setNumThreads(2);
    ndt->setResolution(1.0F);
    ndt->setTransformationEpsilon(0.01);
    ndt->setNeighborhoodSearchMethod(pclomp::DIRECT7);
    return ndt;
  }
  if (name == "GICP_OMP") {
    using Gicp = pclomp::GeneralizedIterativeClosestPoint<Point, Point>;
    Gicp::Ptr gicp(new Gicp);
    gicp->setUseReciprocalCorrespondences(false);
    gicp->setMaxCorrespondenceDistance(1.0);
    gicp->setCorrespondenceRandomness(20);
    gicp->setMaximumOptimizerIterations(20);
    return gicp;
  }
  if (name == "FAST_GICP") return pcl::make_shared<fast_gicp::FastGICP<Point, Point>>();
  if (name == "FAST_VGICP_CUDA") return pcl::make_shared<fast_gicp::FastVGICPCuda<Point, Point>>();
  if (name == "GICP")
    return pcl::make_shared<pcl::GeneralizedIterativeClosestPoint<Point, Point>>();
  if (name == "NDT") return pcl::make_shared<pcl::NormalDistributionsTransform<Point, Point>>();
  throw std::runtime_error(
      "the names are NDT_OMP, GICP_OMP, FAST_GICP, FAST_VGICP_CUDA, GICP and NDT");
}

Cloud::Ptr load(const std::string& path) {
  Cloud::Ptr cloud(new Cloud);
  if (pcl::io::loadPCDFile(path, *cloud) < 0) throw std::runtime_error("cannot read " + path);
  return cloud;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: registration_factory NAME TARGET.pcd SOURCE.pcd");

  const pcl::Registration<Point, Point>::Ptr registration = make_registration(argv[1]);
  registration->setInputTarget(load(argv[2]));
  registration->setInputSource(load(argv[3]));
  Cloud aligned;
  registration->align(aligned);

  std::cout << "T_target_source:\n" << registration->getFinalTransformation() << '\n';
  return registration->hasConverged() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
