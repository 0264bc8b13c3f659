#pragma once

#include "workloads.hpp"

namespace voxreg::bench {

/// The `pair` workload through a `pcl::Registration` pointer to `voxreg::VGICP`, without and with
/// `getFitnessScore`. Only a build with PCL defines them.
JobMaker pair_pcl(const WorkloadInputs& inputs);
JobMaker pair_pcl_fitness(const WorkloadInputs& inputs);

}  // namespace voxreg::bench
