#pragma once

// The output of a filter or clustering workload, in a form that lets voxreg and PCL be compared.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <Eigen/Core>

namespace voxreg::bench {

struct Partition {
  std::vector<std::int32_t> labels;  ///< Each point's cluster, in any numbering, or -1.
};

struct Centroids {
  std::vector<Eigen::Vector4d> cells;  ///< x, y, z, intensity, in any order.
};

struct KeptPoints {
  std::vector<std::int32_t> indices;  ///< Ascending.
};

struct Directions {
  std::vector<Eigen::Vector3f> normals;  ///< One for each point.
};

using Answer = std::variant<Partition, Centroids, KeptPoints, Directions>;

struct Agreement {
  bool agrees = false;
  std::string detail;  ///< What was compared, and how it came out.
};

/// By the rules in docs/benchmark.md. Both answers must be of one kind.
Agreement compare(const Answer& ours, const Answer& theirs);

}  // namespace voxreg::bench
