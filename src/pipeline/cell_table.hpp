#pragma once

#include <algorithm>
#include <utility>

#include "engine/engine.hpp"

namespace voxreg::detail {

/// Owns a `core::HashTable`. A new one is empty, with room for `entries` at a load of at most one
/// half.
class CellTable {
 public:
  CellTable() = default;

  CellTable(Engine& engine, std::uint32_t entries) {
    const std::uint32_t capacity = 2 * std::max(entries, 8U);
    // Keys and values share one allocation, so that a single fill clears both.
    memory_ = engine.allocate<core::Key>(std::size_t{capacity} + capacity / 2);
    engine.fill_with_ones(memory_.data(), memory_.bytes());
    view_ = {memory_.data(), reinterpret_cast<std::uint32_t*>(memory_.data() + capacity), capacity};
  }

  /// Takes over the keys of `other`, whose view stays valid. The caller must give each a value.
  CellTable(Engine& engine, CellTable&& other) : CellTable(std::move(other)) {
    own_values_ = engine.allocate<std::uint32_t>(view_.capacity);
    view_.values = own_values_.data();
  }

  [[nodiscard]] const core::HashTable& view() const { return view_; }

 private:
  Buffer<core::Key> memory_;
  Buffer<std::uint32_t> own_values_;
  core::HashTable view_{};
};

/// Owns the memory of a `core::CellGroups`, into which no point has been inserted yet.
class Grouping {
 public:
  Grouping(Engine& engine, const core::PointInput& input, const core::Grid& grid,
           const core::Scaling& scaling = {})
      : table_(engine, input.size),
        slots_(engine.allocate<std::uint32_t>(input.size)),
        view_{input, scaling, grid, table_.view(), slots_.data()} {}

  [[nodiscard]] const core::CellGroups& view() const { return view_; }
  /// Returns a table of the same cells, with no values yet. It must outlive the uses of `view`.
  CellTable share_cells(Engine& engine) { return {engine, std::move(table_)}; }

 private:
  CellTable table_;
  Buffer<std::uint32_t> slots_;
  core::CellGroups view_;
};

}  // namespace voxreg::detail
