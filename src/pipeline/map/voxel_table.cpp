#include "pipeline/map/voxel_table.hpp"

#include <algorithm>

#include <voxreg/errors.hpp>

namespace voxreg::detail {

namespace {

constexpr std::uint32_t kMaxVoxels = 1U << 30U;

}  // namespace

VoxelTable::VoxelTable(Engine& engine, std::uint32_t count, std::size_t room) : size(count) {
  if (count > kMaxVoxels) throw InvalidArgument("a map holds at most 2^30 voxels");
  const auto places = static_cast<std::uint32_t>(std::min<std::size_t>(room, kMaxVoxels));
  if (places == 0) return;
  // Small tables get double the slots: most lookups miss, and a warp waits for its longest probe.
  table = CellTable(engine, places < (1U << 20U) ? 2 * places : places);
  keys = engine.allocate<core::Key>(places);
  sums = engine.allocate<core::VoxelSums>(places);
}

Tile sum_cloud(Engine& engine, const Cloud& cloud, const core::Sym3* covariances,
               const Pose& T_map_cloud, const core::Grid& grid, const core::VoxelModel& model) {
  const std::uint32_t points = cloud.size();
  if (points == 0) return {{}, cloud.counts};
  const core::PointInput input = cloud.as_input(T_map_cloud);
  const Grouping grouping(engine, input, grid);
  const core::OutcomeCounts tally =
      engine.classify(points, core::CreateVoxels{grouping.view(), {}});
  Tile tile{{engine, tally.of[core::kKept], tally.of[core::kKept]}, cloud.counts};
  const std::uint32_t lost = tally.of[core::kOutOfRange] + tally.of[core::kNonFinite];
  tile.counts.out_of_range += lost;
  tile.counts.used -= lost;

  const core::VoxelTableView voxels = tile.voxels.view();
  const std::uint32_t batch = engine.batch_size(points);
  engine.emit(points, core::CreateVoxels{grouping.view(), voxels});
  engine.run(groups_for(points, batch),
             core::SumVoxels{grouping.view(), covariances, input.rotation.as<float>(), model,
                             voxels, batch});
  return tile;
}

VoxelTable select_voxels(Engine& engine, core::CopyVoxels selection, double growth) {
  const std::uint32_t kept = engine.classify(selection.from.size, selection).of[core::kKept];
  VoxelTable voxels(engine, kept, static_cast<std::size_t>(growth * kept));
  selection.to = voxels.view();
  engine.emit(selection.from.size, selection);
  return voxels;
}

}  // namespace voxreg::detail
