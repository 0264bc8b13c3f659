#include "pipeline/cloud/neighbors.hpp"

#include <algorithm>

#include <voxreg/detail/quantile.hpp>

#include "pipeline/cloud/staged_input.hpp"

namespace voxreg::detail {

namespace {

using core::kFanOut;
using core::NeighborRank;
using std::uint32_t;

/// Bits per axis of the sort key: enough that a cell of the curve holds about one leaf of a scan.
/// Any order gives the same answers; a finer one gives tighter boxes and a slower sort.
int curve_bits(uint32_t points) {
  if (points <= 50'000) return 8;
  if (points <= 200'000) return 10;
  return points <= 4'000'000 ? 16 : 18;
}

/// The points of one cell of the curve are in no order, so each of their searches reads them all.
/// If the samples show that this would take longer than the rest, as for a dense clump far from the
/// pivot, returns a detail that sorts such a clump. Otherwise returns 0.
double detail_for_clumps(const Cloud& cloud, const core::HilbertKeys& curve) {
  constexpr double kUsualPointsRead = 1024;
  constexpr double kDetailsInClump = 256;
  if (!cloud.samples) return 0;
  const std::vector<core::Vec3f>& samples = *cloud.samples;
  std::vector<std::pair<std::uint64_t, std::size_t>> cells(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto [x, y, z] = curve.cell_at(samples[i]).as<std::uint64_t>();
    cells[i] = {x << 40U | y << 20U | z, i};
  }
  std::sort(cells.begin(), cells.end());
  std::vector<double> gaps;
  for (auto a = cells.begin(); a != cells.end(); ++a) {
    for (auto b = a + 1; b != cells.end() && b->first == a->first; ++b) {
      const core::Vec3d gap = (samples[a->second] - samples[b->second]).as<double>();
      if (dot(gap, gap) == 0) break;  // Equal points are pruned by their indices.
      gaps.push_back(std::sqrt(dot(gap, gap)));
    }
  }
  const double share = 2 * static_cast<double>(gaps.size()) / std::pow(samples.size(), 2);
  if (gaps.size() < 3 || share * cloud.size() < kUsualPointsRead) return 0;
  return median(std::move(gaps)) / kDetailsInClump;
}

void run_one_by_one(Engine& engine, core::TreeSteps steps, double detail) {
  const uint32_t size = steps.leaves.size;
  auto keys = engine.allocate<std::uint64_t>(size);
  auto order = engine.allocate<uint32_t>(size);
  if (detail > 0) {
    engine.run(size, core::RepeatingKeys{steps.keys.points, 1 / detail, keys.data(), order.data()});
    engine.sort(keys, order, 3 * core::RepeatingKeys::kBits);
    steps.keys.has_order = true;
  }
  steps.keys.keys = keys.data();
  steps.keys.order = order.data();
  engine.run(size, steps.keys);
  engine.sort(keys, order, 3 * steps.keys.bits);
  steps.leaves.order = order.data();
  engine.run(groups_for(size, kFanOut) * kFanOut, steps.leaves);
  for (auto level = steps.lowest_level; level.children > 0; level = level.above())
    engine.run(level.elements(), level);
}

/// Runs a nearest-neighbour search in `cloud`, and downloads the `k` results of each query.
std::vector<NeighborRank> find_nearest(CallScope& call, const Cloud& cloud,
                                       core::NearestSearch search) {
  Engine& engine = call.engine();
  const auto found = engine.allocate<NeighborRank>(std::size_t{search.queries.count} * search.k);
  search.found = found.data();
  engine.search(tree_of(call, cloud), search);
  return engine.to_host(found);
}

}  // namespace

std::shared_ptr<const Tree> build_tree(Engine& engine, const Cloud& cloud, double detail) {
  const core::Point* points = cloud.points->data();
  const uint32_t leaves = groups_for(cloud.size(), kFanOut);
  auto tree = std::make_shared<Tree>();
  tree->leaves = engine.allocate<core::Leaf>(leaves);
  tree->nodes = engine.allocate<core::Node>(leaves / (kFanOut - 1) + core::kMaxTreeLevels);
  const float half_way = cloud.radius > 1e-20F ? cloud.radius : 1.0F;
  const core::TreeSteps steps{{points, cloud.pivot, half_way, curve_bits(cloud.size())},
                              {points, cloud.size(), tree->leaves.data()},
                              {tree->leaves.data(), nullptr, leaves, tree->nodes.data()}};
  if (detail == 0) detail = detail_for_clumps(cloud, steps.keys);
  if (detail > 0 || !engine.build_small_tree(steps)) run_one_by_one(engine, steps, detail);

  core::BoxTree& view = tree->view;
  view = {points, cloud.size(), tree->leaves.data(), {}, 0};
  for (auto level = steps.lowest_level; level.children > 0; level = level.above())
    view.levels[view.level_count++] = level.parents;
  return tree;
}

const Tree& tree_of(CallScope& call, const Cloud& cloud) {
  return call.obtain<Tree>(cloud.tree, [&] {
    return call.timed(&StageTimes::tree, [&] { return build_tree(call.engine(), cloud); });
  });
}

const Buffer<core::Sym3>& covariances_of(CallScope& call, const Cloud& cloud) {
  if (cloud.given_covariances) return *cloud.given_covariances;
  return call.obtain<Buffer<core::Sym3>>(cloud.covariances, [&] {
    auto covariances = std::make_shared<Buffer<core::Sym3>>();
    if (cloud.size() == 0) return covariances;
    const Tree& tree = tree_of(call, cloud);
    return call.timed(&StageTimes::covariances, [&] {
      *covariances = call.engine().allocate<core::Sym3>(cloud.size());
      const CloudOptions& options = cloud.options;
      const core::CovarianceSearch search{
          {cloud.size()},
          std::min(static_cast<uint32_t>(options.covariance_neighbors), cloud.size()),
          static_cast<float>(options.covariance_radius * options.covariance_radius),
          static_cast<float>(options.covariance_falloff),
          regularizer_of(options),
          covariances->data()};
      call.engine().search(tree, search);
      return covariances;
    });
  });
}

NearestPoints nearest_points(CallScope& call, const Cloud& cloud, const PointView& queries, int k) {
  Engine& engine = call.engine();
  const StagedInput staged = stage_input(call, queries, every_point());
  const core::PointInput& input = staged.input;
  if (input.indices != nullptr && input.size > 0) {
    PointCounts unused;
    count_skipped(engine.classify(input.size, core::KeepUsable{input, {}, {}, {}}).outcomes, input,
                  unused);
  }
  const std::size_t entries = std::size_t{input.size} * static_cast<std::size_t>(k);
  NearestPoints result{k, std::vector<std::int32_t>(entries, -1),
                       std::vector<float>(entries, core::kInfinity)};
  if (entries == 0 || cloud.size() == 0) return result;

  const auto points = engine.allocate<core::Point>(input.size);
  engine.run(input.size, core::ReadQueries{input, cloud.origin, points.data()});
  const std::vector<NeighborRank> ranks = find_nearest(call, cloud,
                                                       {{input.size, points.data()},
                                                        core::PivotTransform::unmoved(),
                                                        static_cast<uint32_t>(k),
                                                        core::kInfinity,
                                                        true,
                                                        nullptr});
  for (std::size_t i = 0; i < entries; ++i) {
    result.indices[i] = static_cast<std::int32_t>(core::index_of(ranks[i]));
    result.squared_distances[i] = core::distance_of(ranks[i]);
  }
  return result;
}

std::pair<double, double> pairs_within(CallScope& call, const Cloud& target, const Cloud& source,
                                       const core::PivotPose& pose, double max_distance) {
  const core::Vec3d shift = pose.position - target.origin;
  if (target.size() == 0 || source.size() == 0 || !within(shift, 1e38)) return {};
  const core::PivotTransform place{source.pivot, pose.rotation.as<float>(), shift.as<float>()};
  const core::NearestSearch search{{source.size(), source.points->data()}, place, 1,
                                   core::squared_length(max_distance),     false, nullptr};
  double sum = 0.0;
  double count = 0.0;
  for (const NeighborRank rank : find_nearest(call, target, search)) {
    if (core::index_of(rank) == core::kNone) continue;
    sum += core::distance_of(rank);
    count += 1.0;
  }
  return {count, sum};
}

}  // namespace voxreg::detail
