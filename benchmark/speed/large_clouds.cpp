#include "large_clouds.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

namespace voxreg::bench {
namespace {

Eigen::Map<const Eigen::Vector3f> point_of(const Scan& cloud, std::size_t index) {
  return Eigen::Map<const Eigen::Vector3f>(&cloud.floats[4 * index]);
}

void append(Scan& cloud, const Eigen::Vector3f& point) {
  cloud.floats.insert(cloud.floats.end(), {point.x(), point.y(), point.z(), 0.0F});
}

}  // namespace

Scan cropped(const Scan& cloud, std::size_t count) {
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    if (point_of(cloud, i).allFinite()) kept.push_back(i);
  }
  std::stable_sort(kept.begin(), kept.end(), [&](std::size_t a, std::size_t b) {
    return cloud.floats[4 * a] < cloud.floats[4 * b];
  });
  kept.resize(std::min(count, kept.size()));
  std::sort(kept.begin(), kept.end());
  Scan result;
  for (const std::size_t i : kept) append(result, point_of(cloud, i));
  return result;
}

Scan tiled(const Scan& tile, std::size_t count) {
  if (tile.size() == 0) throw std::invalid_argument("the map has no points");
  Eigen::AlignedBox3f box;
  for (std::size_t i = 0; i < tile.size(); ++i) box.extend(point_of(tile, i));
  // Whole metres keep each copy's voxels alike. Copies go towards negative x, because on the side
  // of the cut the scan reaches past the tile.
  const Eigen::Vector3f pitch = box.sizes().array().ceil() + 10.0F;
  constexpr std::size_t kCopiesPerRow = 4;

  Scan result;
  result.floats.reserve(4 * count);
  for (std::size_t copy = 0; result.size() < count; ++copy) {
    const std::size_t row = copy / kCopiesPerRow;
    const Eigen::Vector3f shift(-pitch.x() * static_cast<float>(copy % kCopiesPerRow),
                                pitch.y() * static_cast<float>(row), 0.0F);
    for (std::size_t i = 0; i < tile.size() && result.size() < count; ++i) {
      append(result, point_of(tile, i) + shift);
    }
  }
  return result;
}

Scan one_point_per_voxel(std::size_t count, double resolution) {
  const auto side = static_cast<std::size_t>(std::ceil(std::cbrt(static_cast<double>(count))));
  std::minstd_rand random;  // The standard fixes its sequence.
  const auto inside = [&](std::size_t cell) {
    const double offset = 0.1 + 0.8 * static_cast<double>(random()) / std::minstd_rand::max();
    return static_cast<float>((static_cast<double>(cell) + offset) * resolution);
  };
  Scan result;
  result.floats.reserve(4 * count);
  for (std::size_t i = 0; i < count; ++i) {
    append(result, {inside(i % side), inside(i / side % side), inside(i / side / side)});
  }
  return result;
}

}  // namespace voxreg::bench
