#pragma once

#include "pipeline/map/map.hpp"
#include "pipeline/map/map_format.hpp"

namespace voxreg::detail {

StoredMap download_map(Engine& engine, const Map& map);

/// The caller has validated `stored`.
Map upload_map(Engine& engine, const StoredMap& stored);

}  // namespace voxreg::detail
