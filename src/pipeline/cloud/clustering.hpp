#pragma once

// Euclidean clustering. The caller has validated the options.

#include <voxreg/filters.hpp>

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// Returns one label for each point of `cloud`.
Clusters cluster(CallScope& call, const Cloud& cloud, const ClusterOptions& options);

Cloud keep_clusters(CallScope& call, const Cloud& cloud, const ClusterOptions& options);

}  // namespace voxreg::detail
