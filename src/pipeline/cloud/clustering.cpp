#include "pipeline/cloud/clustering.hpp"

#include <algorithm>

#include "pipeline/cloud/neighbors.hpp"

namespace voxreg::detail {

namespace {

using std::uint32_t;

Buffer<uint32_t> all_ones(Engine& engine, uint32_t size) {
  auto buffer = engine.allocate<uint32_t>(size);
  engine.fill_with_ones(buffer.data(), buffer.bytes());
  return buffer;
}

std::shared_ptr<const Tree> tree_for(CallScope& call, const Cloud& cloud,
                                     const ClusterOptions& options) {
  const double detail = std::max(options.tolerance / 4, 1e-30);
  return call.timed(&StageTimes::tree, [&] { return build_tree(call.engine(), cloud, detail); });
}

void link_neighbors(Engine& engine, const Tree& tree, float limit_squared, core::UnionFind forest) {
  const core::BoxTree& view = tree.view;
  engine.run(view.size - 1, core::ChainPoints{view.leaves, limit_squared, forest});
  const auto whole = engine.allocate<std::uint8_t>(tree.nodes.size() * core::kFanOut);
  core::FindWholeBoxes step{view.leaves, nullptr, nullptr, forest, nullptr};
  uint32_t boxes = view.size;
  for (int level = 0; level < view.level_count; ++level) {
    boxes = groups_for(boxes, core::kFanOut);
    step.whole = whole.data() + (view.levels[level] - view.levels[0]) * core::kFanOut;
    engine.run(boxes, step);
    step.nodes = view.levels[level];
    step.whole_below = step.whole;
  }
  engine.search(tree,
                core::LinkSearch{{view.size}, limit_squared, forest, view.levels[0], whole.data()});
}

/// Finds the connected components of a non-empty cloud, and owns their memory.
class Partition {
 public:
  Partition(Engine& engine, const Tree& tree, const ClusterOptions& options)
      : parents_(all_ones(engine, tree.view.size)), others_(all_ones(engine, tree.view.size)) {
    const uint32_t size = tree.view.size;
    view_ = {{parents_.data()},
             others_.data(),
             static_cast<uint32_t>(std::min<std::size_t>(options.min_size, size + 1)),
             static_cast<uint32_t>(std::min<std::size_t>(options.max_size, size))};
    // PCL rounds the tolerance to a float, and then its square.
    const auto tolerance = static_cast<float>(options.tolerance);
    link_neighbors(engine, tree, tolerance * tolerance, view_.forest);
    engine.run(groups_for(size, core::CountMembers::kBatch), core::CountMembers{view_, size});
  }

  [[nodiscard]] const core::Components& view() const { return view_; }

 private:
  Buffer<uint32_t> parents_;
  Buffer<uint32_t> others_;
  core::Components view_{};
};

/// The clusters' roots in the order of their labels.
Buffer<uint32_t> sorted_roots(Engine& engine, const core::Components& sets, uint32_t points) {
  const Count count = engine.classify(points, core::ListClusters{sets, {}, {}});
  if (count.kept() == 0) return {};
  auto keys = engine.allocate<std::uint64_t>(count.kept());
  auto roots = engine.allocate<uint32_t>(count.kept());
  engine.emit(count, core::ListClusters{sets, keys.data(), roots.data()});
  int bits = 1;
  while (sets.max_size >> bits != 0) ++bits;
  engine.sort(keys, roots, bits);
  return roots;
}

}  // namespace

Clusters cluster(CallScope& call, const Cloud& cloud, const ClusterOptions& options) {
  if (cloud.size() == 0) return {};
  Engine& engine = call.engine();
  const auto tree = tree_for(call, cloud, options);
  return call.timed(&StageTimes::filter, [&] {
    const Partition partition(engine, *tree, options);
    const auto labels = all_ones(engine, cloud.size());
    const auto roots = sorted_roots(engine, partition.view(), cloud.size());
    engine.run(static_cast<uint32_t>(roots.size()), core::LabelRoots{roots.data(), labels.data()});
    engine.run(cloud.size(), core::LabelMembers{partition.view().forest, labels.data()});

    // `kNone` becomes -1.
    Clusters clusters{
        engine.to_host(labels, [](uint32_t label) { return static_cast<std::int32_t>(label); }),
        std::vector<std::size_t>(roots.size())};
    for (const std::int32_t label : clusters.labels) {
      if (label >= 0) ++clusters.sizes[static_cast<std::size_t>(label)];
    }
    return clusters;
  });
}

Cloud keep_clusters(CallScope& call, const Cloud& cloud, const ClusterOptions& options) {
  if (cloud.size() == 0) return cloud;
  Engine& engine = call.engine();
  const auto tree = tree_for(call, cloud, options);
  return call.timed(&StageTimes::filter, [&] {
    const Partition partition(engine, *tree, options);
    const auto scores = engine.allocate<float>(cloud.size());
    engine.run(cloud.size(), core::ScoreMembers{partition.view(), scores.data()});
    return keep_scored(engine, cloud, scores, 0.0);
  });
}

}  // namespace voxreg::detail
