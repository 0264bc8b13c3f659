#include "pcl_adapter.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <stdexcept>

#include <voxreg/pcl/vgicp.hpp>

namespace voxreg::bench {
namespace {

using Point = pcl::PointXYZI;
using Cloud = pcl::PointCloud<Point>;
using Vgicp = VGICP<Point, Point>;

Cloud::Ptr to_pcl(const Scan& scan) {
  Cloud::Ptr cloud(new Cloud);
  cloud->resize(scan.floats.size() / 4);
  for (std::size_t i = 0; i < cloud->size(); ++i) {
    std::copy_n(&scan.floats[4 * i], 3, (*cloud)[i].data);
    (*cloud)[i].intensity = scan.floats[4 * i + 3];
  }
  return cloud;
}

Job adapter_job(const ScanPair& pair, const Options& options, bool with_fitness) {
  const Vgicp::Ptr vgicp(new Vgicp);
  vgicp->setOptions(options);
  const Cloud::Ptr target = to_pcl(pair.target);
  const Cloud::Ptr source = to_pcl(pair.source);

  Job job;
  job.expected = {pair.T_target_source};
  job.bound = pair.bound;
  job.points = target->size() + source->size();
  job.own_context = {[vgicp](const ContextOptions& context) { vgicp->setContextOptions(context); },
                     [vgicp] { return vgicp->getStatistics(); }};
  // The class caches a cloud's preprocessing. Reordering the points defeats that cache.
  job.start_lap = [target, source] {
    for (const Cloud::Ptr& cloud : {target, source}) {
      if (!cloud->empty()) std::rotate(cloud->begin(), cloud->begin() + 1, cloud->end());
    }
  };
  job.run = [vgicp, target, source, with_fitness](std::size_t) {
    const pcl::Registration<Point, Point>::Ptr registration = vgicp;
    registration->setInputTarget(target);
    registration->setInputSource(source);
    Cloud aligned;
    registration->align(aligned);
    if (with_fitness) {
      const bool scored = registration->getFitnessScore() < std::numeric_limits<double>::max();
      if (registration->hasConverged() && !scored) throw std::logic_error("there is no fitness");
    }
    return vgicp->getResult();
  };
  return job;
}

JobMaker through_base_pointer(const WorkloadInputs& inputs, bool with_fitness) {
  return [pair = inputs.scans.small_pair(), with_fitness](Context&, const Options& options) {
    return adapter_job(pair, options, with_fitness);
  };
}

}  // namespace

JobMaker pair_pcl(const WorkloadInputs& inputs) {
  return through_base_pointer(inputs, false);
}

JobMaker pair_pcl_fitness(const WorkloadInputs& inputs) {
  return through_base_pointer(inputs, true);
}

}  // namespace voxreg::bench
