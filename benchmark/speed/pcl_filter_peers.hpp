#pragma once

#include <string>

#include "inputs.hpp"
#include "job.hpp"

namespace voxreg::bench {

/// PCL's own class for a workload of filter_workloads.hpp, or nothing for any other. Only a build
/// with PCL defines it.
std::optional<Job> pcl_filter_peer(const std::string& workload, Inputs& inputs);

}  // namespace voxreg::bench
