#pragma once

// Euclidean clustering. Options are valid.

#include <voxreg/filters.hpp>

#include "pipeline/cloud.hpp"

namespace voxreg::detail {

/// With a label for each point of `cloud`.
Clusters cluster(Call& call, const Cloud& cloud, const ClusterOptions& options);

Cloud keep_clusters(Call& call, const Cloud& cloud, const ClusterOptions& options);

}  // namespace voxreg::detail
