#pragma once

#include "io/map_file.hpp"
#include "pipeline/map.hpp"

namespace voxreg::detail {

io::StoredMap download_map(Engine& engine, const Map& map);

/// `stored` is valid.
Map upload_map(Engine& engine, const io::StoredMap& stored);

}  // namespace voxreg::detail
