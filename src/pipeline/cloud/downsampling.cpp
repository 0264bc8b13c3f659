#include "pipeline/cloud/downsampling.hpp"

#include <cmath>

#include "pipeline/cell_table.hpp"
#include "pipeline/cloud/staged_input.hpp"

namespace voxreg::detail {

namespace {

/// Returns the scaling that maps a cell of `leaf_size` to a unit cube.
core::Scaling scaling_for(const Eigen::Vector3d& leaf_size, bool in_float) {
  const auto inverse = [&](int axis) {
    return in_float ? double{1.0F / static_cast<float>(leaf_size[axis])} : 1.0 / leaf_size[axis];
  };
  return {{inverse(0), inverse(1), inverse(2)}, in_float};
}

}  // namespace

Cloud downsample(Engine& engine, const core::PointInput& input, const Cloud& like,
                 const VoxelGridOptions& options) {
  const core::Scaling scaling = scaling_for(options.leaf_size, input.is_plain_float());
  const Grouping grouping(engine, input, core::Grid::around(scaling(like.centre()), 1.0, 0.0),
                          scaling);
  const core::OutcomeCounts tally =
      engine.classify(input.size, core::Centroids{grouping.view(), {}, {}, {}, {}, {}});
  const std::uint32_t cells = tally.of[core::kKept];
  Cloud cloud = like.blank(engine, cells);
  count_skipped(tally, input, cloud.counts);
  const auto ranks = engine.allocate<std::uint32_t>(input.size);
  const auto sums = engine.allocate<core::CentroidSum>(cells);
  const auto attribute_sums = engine.allocate<core::AttributeSum>(cloud.attributes->size());
  const auto lacking = engine.allocate<float>(options.min_points > 1 ? cells : 0);

  // Use the finest step that cannot overflow. Cells far larger than the cloud (columns) need it.
  const double steps_per_edge = std::ldexp(1.0, 62 - std::ilogb(input.size));
  const core::Centroids centroids{grouping.view(),       ranks.data(),         sums.data(),
                                  attribute_sums.data(), cloud.points->data(), steps_per_edge};
  engine.emit(input.size, centroids);
  const std::uint32_t batch = engine.batch_size(input.size);
  engine.run(groups_for(input.size, batch), core::SumCentroids{centroids, batch});
  if (input.attribute_count > 0) engine.run(input.size, core::SumAttributes{centroids});
  engine.run(cells,
             core::FinishCentroids{centroids, cloud.origin, like.points->data(),
                                   cloud.attributes->data(), options.min_points, lacking.data()});
  return options.min_points > 1 ? keep_scored(engine, cloud, lacking, 0.0) : cloud;
}

}  // namespace voxreg::detail
