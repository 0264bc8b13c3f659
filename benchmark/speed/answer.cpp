#include "answer.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>

#include "inputs.hpp"

namespace voxreg::bench {
namespace {

using std::to_string;

/// Numbers the clusters in the order of their first points. Returns how many there are.
std::size_t renumber(std::vector<std::int32_t>& labels) {
  std::unordered_map<std::int32_t, std::int32_t> numbers;
  for (std::int32_t& label : labels) {
    if (label < 0) continue;
    label = numbers.try_emplace(label, static_cast<std::int32_t>(numbers.size())).first->second;
  }
  return numbers.size();
}

Agreement agreement(Partition ours, Partition theirs) {
  const std::string clusters = to_string(renumber(ours.labels)) + " clusters";
  const std::size_t their_clusters = renumber(theirs.labels);
  if (ours.labels == theirs.labels) return {true, "the same " + clusters};
  return {false, "another partition, " + clusters + " against " + to_string(their_clusters)};
}

std::vector<double> sorted_along(const Centroids& centroids, const Eigen::Vector4d& direction) {
  std::vector<double> values;
  values.reserve(centroids.cells.size());
  for (const Eigen::Vector4d& cell : centroids.cells) values.push_back(cell.dot(direction));
  std::sort(values.begin(), values.end());
  return values;
}

Agreement agreement(const Centroids& ours, const Centroids& theirs) {
  const std::string cells = to_string(ours.cells.size()) + " cells";
  if (ours.cells.size() != theirs.cells.size()) {
    return {false, cells + " against " + to_string(theirs.cells.size())};
  }
  // Rounding can move a centroid into the next cell, so cells cannot be paired by key. Compare
  // sorted projections instead: one per value, and an oblique one that couples all four.
  Eigen::Matrix<double, 4, 5> directions;
  directions << Eigen::Matrix4d::Identity(), Eigen::Vector4d(0.3, 0.5, 0.7, 1.0);
  const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-3; };
  for (Eigen::Index i = 0; i < directions.cols(); ++i) {
    const std::vector<double> a = sorted_along(ours, directions.col(i));
    const std::vector<double> b = sorted_along(theirs, directions.col(i));
    if (!std::equal(a.begin(), a.end(), b.begin(), near)) {
      return {false, "other means in the " + cells};
    }
  }
  return {true, "the same " + cells};
}

Agreement agreement(const KeptPoints& ours, const KeptPoints& theirs) {
  std::vector<std::int32_t> differing;
  std::set_symmetric_difference(ours.indices.begin(), ours.indices.end(), theirs.indices.begin(),
                                theirs.indices.end(), std::back_inserter(differing));
  const std::string kept = to_string(ours.indices.size()) + " points kept";
  if (differing.empty()) return {true, "the same " + kept};
  // Allow 1 in 10,000 to differ, since rounding decides for a point at the threshold.
  return {differing.size() * 10000 <= theirs.indices.size(),
          kept + ", " + to_string(differing.size()) + " differ"};
}

Agreement agreement(const Directions& ours, const Directions& theirs) {
  const std::size_t count = theirs.normals.size();
  if (ours.normals.size() != count) {
    return {false, to_string(ours.normals.size()) + " normals against " + to_string(count)};
  }
  std::size_t alike = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Eigen::Vector3f& a = ours.normals[i];
    const Eigen::Vector3f& b = theirs.normals[i];
    if (a.dot(b) >= std::cos(kDegree) || (a.hasNaN() && b.hasNaN())) ++alike;
  }
  // Allow 1 % to differ: neighbours on one scan ring are nearly collinear, so rounding decides.
  return {(count - alike) * 100 <= count,
          to_string(alike) + " of " + to_string(count) + " normals within 1 degree"};
}

}  // namespace

Agreement compare(const Answer& ours, const Answer& theirs) {
  return std::visit(
      [&](const auto& kind) {
        return agreement(kind, std::get<std::decay_t<decltype(kind)>>(theirs));
      },
      ours);
}

}  // namespace voxreg::bench
