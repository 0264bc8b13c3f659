#pragma once

// Python's forms of the results that hold long vectors.

#include <voxreg/filters.hpp>
#include <voxreg/result.hpp>

#include "python/arrays.hpp"

namespace voxreg::python {

struct NearestArrays {
  int k = 0;
  Array<std::int32_t> indices;
  Array<float> squared_distances;
};

struct ClusterArrays {
  Array<std::int32_t> labels;
  Array<std::int64_t>
      sizes;  ///< Signed, since NumPy turns sums of signed and unsigned into floats.
};

NearestArrays to_arrays(NearestPoints found);
ClusterArrays to_arrays(Clusters found);

}  // namespace voxreg::python
