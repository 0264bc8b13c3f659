#pragma once

// The bytes of a saved map. docs/map-format.md describes them.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <voxreg/options.hpp>
#include <voxreg/result.hpp>

#include "core/map/voxel.hpp"

namespace voxreg::detail {

struct StoredTable {
  std::string name;
  PointCounts counts;
  std::vector<core::Key> keys;
  std::vector<core::VoxelSums> sums;
};

struct StoredMap {
  Method method = Method::Vgicp;
  MapOptions options;
  std::size_t min_cloud_points = 0;
  core::Vec3d anchor{};
  std::vector<StoredTable> tables;  ///< The unnamed whole map, then its tiles sorted by name.
};

/// Voxels are written in the order of their keys, so equal maps give equal bytes.
std::string encode_map(const StoredMap& map);
/// The same bytes in pieces, so that they are never all in memory.
void encode_map(const StoredMap& map, const std::function<void(std::string_view)>& take);

/// Checks everything but the ranges of the options. Throws `InvalidArgument`.
StoredMap decode_map(std::string_view bytes);

/// The CRC-32 of zlib and PNG. `before` is that of the bytes that came before.
std::uint32_t crc32(std::string_view bytes, std::uint32_t before = 0);

}  // namespace voxreg::detail
