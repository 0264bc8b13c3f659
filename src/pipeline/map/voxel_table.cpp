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

CloudCells::CloudCells(Engine& engine, const Cloud& cloud, const Pose& T_map_cloud,
                       const core::Grid& grid)
    : engine_(engine), cloud_(cloud) {
  if (cloud.size() == 0) return;
  const core::CellGroups& groups =
      grouping_.emplace(engine, cloud.as_input(T_map_cloud), grid).view();
  engine.run(cloud.size(), groups);
  count_ = engine.count_outcomes(cloud.size(), core::CreateVoxels{groups, {}});
}

Tile CloudCells::summed(const core::Sym3* covariances, const core::VoxelModel& model,
                        Lifetime lifetime) && {
  if (!grouping_) return {{}, cloud_.counts};
  Grouping grouping = std::move(*grouping_);  // So that it is freed on return.
  engine_.await(count_);
  const std::uint32_t size = count_.kept();
  // The grouping's table is larger than needed, but saves clearing and filling another.
  const bool shares = lifetime == Lifetime::OneCall && cloud_.size() <= Engine::kFewElements &&
                      cloud_.size() >= entries_for(size);
  Tile tile{{engine_, size, size, shares ? grouping.share_cells(engine_) : CellTable()},
            counts_in_map(cloud_, count_.outcomes)};
  engine_.emit(count_, core::CreateVoxels{grouping.view(), tile.voxels.view()});
  add_points(engine_, grouping.view(), covariances, model, tile.voxels.view());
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
  const Count count = engine.classify(selection.from.size, selection);
  VoxelTable voxels(engine, count.kept(), static_cast<std::size_t>(growth * count.kept()));
  selection.to = voxels.view();
  engine.emit(count, selection);
  return voxels;
}

}  // namespace voxreg::detail
