#pragma once

#include "core/spatial/grid.hpp"

namespace voxreg::core {

/// A view of an open-addressing table from cell keys to indices. It owns nothing.
///
/// Both arrays start as all ones. The owner keeps the load at or below one half, so a claim always
/// finds a slot; every loop is bounded all the same. Keys lie apart from values because most probes
/// for neighbouring cells miss.
struct HashTable {
  Key* keys;
  uint32_t* values;
  uint32_t capacity;  ///< A power of two, or zero.

  [[nodiscard]] VOXREG_HD static uint32_t hash(Key key) {
    key *= 0x9E3779B97F4A7C15ULL;
    key ^= key >> 32U;
    return static_cast<uint32_t>(key * 0xD6E8FEB86659FD93ULL >> 32U);
  }

  /// The slot that holds `key`, taking an empty one if none does. Safe beside other claims.
  [[nodiscard]] VOXREG_HD uint32_t claim(Key key) const {
    if (key == kNoKey) return kNone;
    const uint32_t start = hash(key);
    for (uint32_t probe = 0; probe < capacity; ++probe) {
      const uint32_t slot = (start + probe) & (capacity - 1);
      Key held = atomic_load(keys + slot);
      if (held == kNoKey) held = atomic_compare_exchange(keys + slot, kNoKey, key);
      if (held == kNoKey || held == key) return slot;
    }
    return kNone;
  }

  /// The value of `key`, or `kNone`. Not safe beside claims.
  [[nodiscard]] VOXREG_HD uint32_t find(Key key) const {
    const uint32_t start = hash(key);
    for (uint32_t probe = 0; probe < capacity; ++probe) {
      const uint32_t slot = (start + probe) & (capacity - 1);
      const Key held = keys[slot];
      if (held == kNoKey) break;
      if (held == key) return values[slot];
    }
    return kNone;
  }
};

}  // namespace voxreg::core
