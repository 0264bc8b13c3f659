#pragma once

#include <vector>

#include "inputs.hpp"
#include "job.hpp"

namespace voxreg::bench {

struct Peer {
  const char* system;
  Job job;
};

/// PCL's GICP and NDT on `pair`. Only a build with PCL defines it.
std::vector<Peer> pcl_peers(const ScanPair& pair);

}  // namespace voxreg::bench
