#pragma once

// Clustering and the filters, on one raw scan.

#include "workloads.hpp"

namespace voxreg::bench {

/// The settings of voxreg's rows and of PCL's. Distances are metres.
inline constexpr double kClusterTolerance = 0.5;
inline constexpr double kLeafSize = 0.25;
inline constexpr double kOutlierRadius = 0.5;
inline constexpr int kFilterNeighbors = 20;
inline constexpr double kOutlierDeviations = 1.0;

/// The first frame of the drive. Non-finite points are left out, as PCL's classes expect.
Scan raw_scan(Inputs& inputs);

JobMaker cluster(const WorkloadInputs& inputs);
JobMaker voxel_grid(const WorkloadInputs& inputs);
JobMaker radius_outliers(const WorkloadInputs& inputs);
JobMaker statistical_outliers(const WorkloadInputs& inputs);
JobMaker normals(const WorkloadInputs& inputs);

}  // namespace voxreg::bench
