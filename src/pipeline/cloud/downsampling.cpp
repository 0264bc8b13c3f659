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
  const auto sums = engine.allocate<core::CentroidSum>(input.size);
  const auto attribute_sums =
      engine.allocate<core::AttributeSum>(std::size_t{input.size} * input.attribute_count);
  // Use the finest step that cannot overflow. Cells far larger than the cloud (columns) need it.
  const double steps_per_edge = std::ldexp(1.0, 62 - std::ilogb(input.size));
  const core::Centroids cells{grouping.view(), sums.data(), attribute_sums.data(), steps_per_edge};
  const std::uint32_t batch = engine.batch_size(input.size);
  engine.run(groups_for(input.size, batch), core::SumRuns{cells, batch});
  engine.run(input.size, core::MergeRuns{cells});
  if (input.attribute_count > 0) engine.run(input.size, core::SumAttributes{cells});

  core::ListCentroids list{cells, like.origin, like.points->data(), options.min_points};
  Count count = engine.count_outcomes(input.size, list);
  const bool is_small = input.size <= Engine::kFewElements;
  if (!is_small) engine.await(count);
  const std::uint32_t room = is_small ? input.size : count.kept();
  auto points = engine.allocate<core::Point>(room);
  auto attributes = engine.allocate<float>(std::size_t{room} * input.attribute_count);
  const auto lacking = engine.allocate<float>(options.min_points > 1 ? room : 0);
  list.points = points.data();
  list.attributes = attributes.data();
  list.lacking = lacking.data();
  engine.emit(count, list);

  if (is_small) {
    engine.await(count);
    points.shrink(count.kept());
    attributes.shrink(points.size() * input.attribute_count);
  }
  Cloud cloud = like.with(std::move(points), std::move(attributes));
  count_skipped(count.outcomes, input, cloud.counts);
  return options.min_points > 1 ? keep_scored(engine, cloud, lacking, 0.0) : cloud;
}

}  // namespace voxreg::detail
