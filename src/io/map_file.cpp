#include "io/map_file.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "io/file_error.hpp"

namespace voxreg::io {

namespace {

using std::uint32_t;
using std::uint64_t;

constexpr std::string_view kMagic = "VOXRGMAP";
constexpr uint32_t kVersion = 1;
constexpr std::size_t kVoxelBytes = 160;
static_assert(sizeof(core::Key) + sizeof(core::VoxelSums) == kVoxelBytes, "a new format version");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

struct Writer {
  std::string bytes;

  template <typename Stored, typename T>
  void field(const T& value) {
    const auto stored = static_cast<Stored>(value);
    bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
  }
};

struct Reader {
  std::string_view rest;

  std::string_view take(uint64_t size) {
    if (size > rest.size()) throw ParseError("the map is cut short");
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  template <typename Stored>
  Stored next() {
    Stored stored;
    take(sizeof stored).copy(reinterpret_cast<char*>(&stored), sizeof stored);
    return stored;
  }

  template <typename Stored, typename T>
  void field(T& value) {
    value = static_cast<T>(next<Stored>());
  }
};

/// Lists the header's fields once, for writing and for reading.
template <typename Archive, typename Map>
void header_fields(Archive& archive, Map& map) {
  archive.template field<std::int32_t>(map.method);
  archive.template field<std::int32_t>(map.options.accumulation);
  archive.template field<std::int32_t>(map.options.min_points);
  archive.template field<uint32_t>(map.fewest_points);
  for (auto* value : {&map.options.resolution, &map.options.phase, &map.options.scatter_prior,
                      &map.options.eigenvalue_floor, &map.anchor.x, &map.anchor.y, &map.anchor.z}) {
    archive.template field<double>(*value);
  }
}

template <typename Archive, typename Counts>
void count_fields(Archive& archive, Counts& counts) {
  for (auto* value :
       {&counts.input, &counts.non_finite, &counts.filtered, &counts.out_of_range, &counts.used}) {
    archive.template field<uint64_t>(*value);
  }
}

void write_layer(Writer& out, const StoredLayer& layer) {
  out.field<uint64_t>(layer.name.size());
  out.bytes += layer.name;
  count_fields(out, layer.counts);
  out.field<uint64_t>(layer.keys.size());
  std::vector<std::size_t> order(layer.keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return layer.keys[a] < layer.keys[b]; });
  for (const std::size_t voxel : order) {
    out.field<core::Key>(layer.keys[voxel]);
    out.field<core::VoxelSums>(layer.sums[voxel]);
  }
}

StoredLayer read_layer(Reader& in) {
  StoredLayer layer;
  layer.name = in.take(in.next<uint64_t>());
  count_fields(in, layer.counts);
  const auto voxels = in.next<uint64_t>();
  if (voxels > in.rest.size() / kVoxelBytes)
    throw ParseError("the map claims more voxels than it holds");
  layer.keys.reserve(voxels);
  layer.sums.reserve(voxels);
  for (uint64_t i = 0; i < voxels; ++i) {
    const auto key = in.next<core::Key>();
    if (key >> 63U != 0 || (i > 0 && key <= layer.keys.back()))
      throw ParseError("the map's keys are not valid and in order");
    layer.keys.push_back(key);
    layer.sums.push_back(in.next<core::VoxelSums>());
    const std::int64_t count = layer.sums.back().count;
    if (count < 1 || count > INT32_MAX) throw ParseError("a voxel's point count is out of range");
  }
  return layer;
}

/// Every tile's points must be among the whole map's, or removing it would make nonsense.
void check_tiles(const std::vector<StoredLayer>& layers) {
  const StoredLayer& whole = layers.front();
  std::vector<std::int64_t> in_tiles(whole.keys.size());
  for (std::size_t tile = 1; tile < layers.size(); ++tile) {
    if (layers[tile].name <= layers[tile - 1].name)
      throw ParseError("the map's tiles are not named in order");
    for (std::size_t i = 0; i < layers[tile].keys.size(); ++i) {
      const core::Key key = layers[tile].keys[i];
      const auto place = static_cast<std::size_t>(
          std::lower_bound(whole.keys.begin(), whole.keys.end(), key) - whole.keys.begin());
      const bool found = place < whole.keys.size() && whole.keys[place] == key;
      if (found) in_tiles[place] += layers[tile].sums[i].count;
      if (!found || in_tiles[place] > whole.sums[place].count)
        throw ParseError("a tile has points that the map lacks");
    }
  }
}

}  // namespace

uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = table[byte] >> 1U ^ table[byte] % 2 * 0xEDB88320U;
    }
    return table;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes)
    crc = kTable[(crc ^ static_cast<unsigned char>(byte)) % 256] ^ crc >> 8U;
  return ~crc;
}

std::string encode_map(const StoredMap& map) {
  Writer out{std::string(kMagic)};
  out.field<uint32_t>(kVersion);
  out.field<uint32_t>(map.layers.size());
  header_fields(out, map);
  for (const StoredLayer& layer : map.layers) write_layer(out, layer);
  out.field<uint32_t>(crc32(out.bytes));
  return std::move(out.bytes);
}

StoredMap decode_map(std::string_view bytes) {
  if (bytes.substr(0, kMagic.size()) != kMagic) throw ParseError("it is not a voxreg map");
  Reader in{bytes.substr(kMagic.size())};
  const auto version = in.next<uint32_t>();
  if (version != kVersion) {
    throw ParseError("it is a map of format version " + std::to_string(version) +
                     ", and this voxreg reads version " + std::to_string(kVersion));
  }
  const auto layers = in.next<uint32_t>();
  const std::size_t checked = bytes.size() - sizeof(uint32_t);
  if (Reader{bytes.substr(checked)}.next<uint32_t>() != crc32(bytes.substr(0, checked))) {
    throw ParseError("the map's checksum does not match: the file is damaged or cut short");
  }
  StoredMap map;
  header_fields(in, map);
  for (uint32_t i = 0; i < layers; ++i) map.layers.push_back(read_layer(in));
  const bool whole_anchor =
      within(map.anchor, 1e300) && within(floor(map.anchor) - map.anchor, 0.0);
  if (layers == 0 || !map.layers[0].name.empty() || in.rest.size() != sizeof(uint32_t) ||
      !whole_anchor) {
    throw ParseError("the map's header does not agree with its contents");
  }
  check_tiles(map.layers);
  return map;
}

}  // namespace voxreg::io
