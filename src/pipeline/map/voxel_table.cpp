#include "pipeline/map/voxel_table.hpp"

#include <algorithm>

#include <voxreg/errors.hpp>

namespace voxreg::detail {

namespace {

constexpr std::uint32_t kMaxVoxels = 1U << 30U;

/// Small tables get more slots: most lookups miss, and a warp waits for its longest probe.
std::uint32_t entries_for(std::uint32_t voxels) {
  return voxels < (1U << 20U) ? 3 * voxels : voxels;
}

}  // namespace

VoxelTable::VoxelTable(Engine& engine, std::uint32_t count, std::size_t room, CellTable cells)
    : table(std::move(cells)), size(count) {
  if (count > kMaxVoxels) throw InvalidArgument("a map holds at most 2^30 voxels");
  const auto places = static_cast<std::uint32_t>(std::min<std::size_t>(room, kMaxVoxels));
  if (places == 0) return;
  if (table.view().capacity == 0) table = CellTable(engine, entries_for(places));
  keys = engine.allocate<core::Key>(places);
  sums = engine.allocate<core::VoxelSums>(places);
}

Tile sum_cloud(Engine& engine, const Cloud& cloud, const core::Sym3* covariances,
               const Pose& T_map_cloud, const core::Grid& grid, const core::VoxelModel& model,
               Lifetime lifetime) {
  const std::uint32_t points = cloud.size();
  if (points == 0) return {{}, cloud.counts};
  Grouping grouping(engine, cloud.as_input(T_map_cloud), grid);
  engine.run(points, grouping.view());
  const core::OutcomeCounts tally =
      engine.classify(points, core::CreateVoxels{grouping.view(), {}});
  const std::uint32_t size = tally.of[core::kKept];
  // The grouping's table is larger than needed, but saves clearing and filling another.
  const bool shares = lifetime == Lifetime::OneCall && points <= Engine::kFewElements &&
                      points >= entries_for(size);
  Tile tile{{engine, size, size, shares ? grouping.share_cells(engine) : CellTable()},
            counts_in_map(cloud, tally)};
  engine.emit(points, core::CreateVoxels{grouping.view(), tile.voxels.view()});
  add_points(engine, grouping.view(), covariances, model, tile.voxels.view());
  return tile;
}

PointCounts counts_in_map(const Cloud& cloud, const core::OutcomeCounts& tally) {
  const std::uint32_t lost = tally.of[core::kOutOfRange] + tally.of[core::kNonFinite];
  PointCounts counts = cloud.counts;
  counts.out_of_range += lost;
  counts.used -= lost;
  return counts;
}

void add_points(Engine& engine, const core::CellGroups& groups, const core::Sym3* covariances,
                const core::VoxelModel& model, const core::VoxelTableView& voxels) {
  const std::uint32_t batch = engine.batch_size(groups.input.size);
  engine.run(groups_for(groups.input.size, batch),
             core::SumVoxels{groups, covariances, groups.input.rotation.as<float>(), model, voxels,
                             batch});
}

VoxelTable select_voxels(Engine& engine, core::CopyVoxels selection, double growth) {
  const std::uint32_t kept = engine.classify(selection.from.size, selection).of[core::kKept];
  VoxelTable voxels(engine, kept, static_cast<std::size_t>(growth * kept));
  selection.to = voxels.view();
  engine.emit(selection.from.size, selection);
  return voxels;
}

}  // namespace voxreg::detail
