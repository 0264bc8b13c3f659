#pragma once

// Programs with their own point type include this.

#include <pclomp/voxel_grid_covariance_omp.h>

#include <pcl/filters/impl/voxel_grid_covariance.hpp>
