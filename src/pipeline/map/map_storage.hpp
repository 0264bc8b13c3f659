#pragma once

#include "pipeline/map/map.hpp"
#include "pipeline/map/map_format.hpp"

namespace voxreg::detail {

StoredMap download_map(Engine& engine, const Map& map);

/// `stored` is valid.
Map upload_map(Engine& engine, const StoredMap& stored);

}  // namespace voxreg::detail
