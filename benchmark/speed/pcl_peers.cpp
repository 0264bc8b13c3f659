#include "pcl_peers.hpp"

#include <pcl/point_types.h>
#include <pcl/registration/gicp.h>
#include <pcl/registration/ndt.h>

// PCL's library holds this one, so there is no need to compile it again.
extern template class pcl::NormalDistributionsTransform<pcl::PointXYZ, pcl::PointXYZ>;

namespace voxreg::bench {
namespace {

using Cloud = pcl::PointCloud<pcl::PointXYZ>;

// Both count their iterations in a protected member.
template <typename Registration>
struct Counted : Registration {
  [[nodiscard]] int iterations() const { return this->nr_iterations_; }
};

struct Gicp : Counted<pcl::GeneralizedIterativeClosestPoint<pcl::PointXYZ, pcl::PointXYZ>> {
  Gicp() { setMaxCorrespondenceDistance(1.0); }
};

struct Ndt : Counted<pcl::NormalDistributionsTransform<pcl::PointXYZ, pcl::PointXYZ>> {
  Ndt() {
    setResolution(1.0F);
    // With its defaults, it stops after one step of 0.1 m, far short of the pose.
    setStepSize(1.0);
    setTransformationEpsilon(1e-4);
  }
};

Cloud::ConstPtr to_pcl(const Scan& scan) {
  const Cloud::Ptr cloud(new Cloud);
  for (std::size_t i = 0; i < scan.floats.size(); i += 4) {
    const pcl::PointXYZ point(scan.floats[i], scan.floats[i + 1], scan.floats[i + 2]);
    if (point.getVector3fMap().allFinite()) cloud->push_back(point);
  }
  return cloud;
}

template <typename Registration>
Job peer_job(const ScanPair& pair) {
  Job job;
  job.expected = {pair.T_target_source};
  job.bound = pair.bound;
  job.points = pair.target.size() + pair.source.size();
  job.run = [target = to_pcl(pair.target), source = to_pcl(pair.source)](std::size_t) {
    Result result;
    if (target->empty() || source->empty()) return result;  // PCL 1.13 would crash.
    Registration registration;
    registration.setInputTarget(target);
    registration.setInputSource(source);
    Cloud aligned;
    registration.align(aligned);
    result.T_target_source.matrix() = registration.getFinalTransformation().template cast<double>();
    result.status = registration.hasConverged() ? Status::Converged : Status::NoProgress;
    result.iterations = registration.iterations();
    return result;
  };
  return job;
}

}  // namespace

std::vector<Peer> pcl_peers(const ScanPair& pair) {
  return {{"pcl-gicp", peer_job<Gicp>(pair)}, {"pcl-ndt", peer_job<Ndt>(pair)}};
}

}  // namespace voxreg::bench
