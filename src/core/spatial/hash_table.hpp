#pragma once

#include "core/spatial/grid.hpp"

namespace voxreg::core {

/// A view of an open-addressing table from cell keys to indices. It owns nothing.
///
/// An empty slot has all its bits set. The owner keeps the load factor at most 0.5, so `claim`
/// always finds a slot; the probe loops are bounded anyway. Keys are stored apart from values
/// because most lookups of neighbouring cells miss, and so never read a value.
struct HashTable {
  Key* keys;
  uint32_t* values;
  uint32_t capacity;

  [[nodiscard]] VOXREG_HD static uint32_t hash(Key key) {
    key *= 0x9E3779B97F4A7C15ULL;
    key ^= key >> 32U;
    return static_cast<uint32_t>(key * 0xD6E8FEB86659FD93ULL >> 32U);
  }

  [[nodiscard]] VOXREG_HD uint32_t first_slot(Key key) const {
    return static_cast<uint32_t>(uint64_t{hash(key)} * capacity >> 32U);
  }
  [[nodiscard]] VOXREG_HD uint32_t slot_after(uint32_t slot) const {
    return slot + 1 < capacity ? slot + 1 : 0;
  }

  /// Starts a CPU's loads for `claim`. Its atomics would otherwise wait for one cache miss at a
  /// time.
  VOXREG_HD void prefetch([[maybe_unused]] Key key) const {
#ifndef __CUDA_ARCH__
    __builtin_prefetch(keys + first_slot(key), 1);
    __builtin_prefetch(values + first_slot(key), 1);
#endif
  }

  /// Returns the slot of `key`, inserting it if it is new. Several threads may claim at once.
  [[nodiscard]] VOXREG_HD uint32_t claim(Key key) const {
    if (key == kNoKey) return kNone;
    uint32_t slot = first_slot(key);
    for (uint32_t probe = 0; probe < capacity; ++probe, slot = slot_after(slot)) {
      Key held = atomic_load(keys + slot);
      if (held == kNoKey) held = atomic_compare_exchange(keys + slot, kNoKey, key);
      if (held == kNoKey || held == key) return slot;
    }
    return kNone;
  }

  /// Returns the value of `key`, or `kNone`. It must not run concurrently with `claim`.
  [[nodiscard]] VOXREG_HD uint32_t find(Key key) const {
    uint32_t slot = first_slot(key);
    for (uint32_t probe = 0; probe < capacity; ++probe, slot = slot_after(slot)) {
      const Key held = keys[slot];
      if (held == kNoKey) break;
      if (held == key) return values[slot];
    }
    return kNone;
  }
};

}  // namespace voxreg::core
