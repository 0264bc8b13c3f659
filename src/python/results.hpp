#pragma once

// Python's forms of the results that hold long vectors.

#include <voxreg/filters.hpp>
#include <voxreg/result.hpp>

#include "python/arrays.hpp"

namespace voxreg::python {

struct NearestArrays {
  int k = 0;
  Array<std::int32_t> indices = adopt<std::int32_t, std::int32_t>({}, {0, 0});
  Array<float> squared_distances = adopt<float, float>({}, {0, 0});
};

struct ClusterArrays {
  Array<std::int32_t> labels = adopt<std::int32_t, std::int32_t>({}, {0});
  /// Signed, since NumPy turns sums of signed and unsigned integers into floats.
  Array<std::int64_t> sizes = adopt<std::int64_t, std::int64_t>({}, {0});
};

NearestArrays to_arrays(NearestPoints found);
ClusterArrays to_arrays(Clusters found);

}  // namespace voxreg::python
