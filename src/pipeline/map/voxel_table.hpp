#pragma once

#include <optional>

#include "pipeline/cell_table.hpp"
#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// Owns the memory of a `core::VoxelTableView`. Voxels are numbered in order of their first point.
struct VoxelTable {
  CellTable table;
  Buffer<core::Key> keys;
  Buffer<core::VoxelSums> sums;
  std::uint32_t size = 0;
  std::uint32_t stale_keys = 0;  ///< At most this many keys of removed voxels are still in `table`.

  VoxelTable() = default;
  /// Allocates capacity for `room` voxels. The caller must then insert the first `count`. If
  /// `cells` is given, it has their keys and no others.
  VoxelTable(Engine& engine, std::uint32_t count, std::size_t room, CellTable cells = {});

  [[nodiscard]] core::VoxelTableView view() const {
    return {table.view(), keys.data(), sums.data(), size};
  }
};

/// One cloud's contribution to a map.
struct Tile {
  VoxelTable voxels;
  PointCounts counts;
};

/// A map that is gone when the call returns may spend memory to be built sooner. It must not be
/// edited, because the values of its table's empty slots may be unset.
enum class Lifetime : std::uint8_t { Kept, OneCall };

/// A cloud's points, grouped by cell. The cells are counted while the caller queues other work.
class CloudCells {
 public:
  /// `cloud` must outlive this.
  CloudCells(Engine& engine, const Cloud& cloud, const Pose& T_map_cloud, const core::Grid& grid);

  /// Sums the points of each cell. `covariances` is null where the model needs none.
  Tile summed(const core::Sym3* covariances, const core::VoxelModel& model, Lifetime lifetime) &&;

 private:
  Engine& engine_;
  const Cloud& cloud_;
  std::optional<Grouping> grouping_;  ///< None for an empty cloud.
  Count count_;
};

/// A cloud's counts, without the points that `tally` shows to have no cell.
PointCounts counts_in_map(const Cloud& cloud, const core::OutcomeCounts& tally);

/// Adds grouped points to their voxels, which must exist.
void add_points(Engine& engine, const core::CellGroups& groups, const core::Sym3* covariances,
                const core::VoxelModel& model, const core::VoxelTableView& voxels);

/// Copies the voxels that `selection` keeps to a table with room for `growth` times as many.
VoxelTable select_voxels(Engine& engine, core::CopyVoxels selection, double growth);

}  // namespace voxreg::detail
