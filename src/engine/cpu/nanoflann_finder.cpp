#include "engine/cpu/nanoflann_finder.hpp"

#include <algorithm>

#include <nanoflann.hpp>

namespace voxreg::cpu {

namespace {

/// The cloud, as nanoflann reads it.
struct Dataset {
  const core::Point* points;
  std::size_t size;

  [[nodiscard]] std::size_t kdtree_get_point_count() const { return size; }

  [[nodiscard]] float kdtree_get_pt(std::size_t i, std::size_t axis) const {
    const core::Vec3f& position = points[i].position;
    return axis == 0 ? position.x : axis == 1 ? position.y : position.z;
  }

  template <typename Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

}  // namespace

struct NanoflannFinder::Index {
  using Metric = nanoflann::L2_Simple_Adaptor<float, Dataset>;

  explicit Index(const core::BoxTree& view) : dataset{view.points, view.size}, tree(3, dataset) {
#if NANOFLANN_VERSION < 0x143
    tree.buildIndex();
#endif
  }

  Dataset dataset;
  nanoflann::KDTreeSingleIndexAdaptor<Metric, Dataset, 3, std::uint32_t> tree;
};

NanoflannFinder::NanoflannFinder(const detail::Tree& tree, std::uint32_t k)
    : indices_(k), distances_(k), found_(k) {
  std::call_once(tree.other_index_built,
                 [&tree] { tree.other_index = std::make_shared<const Index>(tree.view); });
  index_ = static_cast<const Index*>(tree.other_index.get());
}

std::uint32_t NanoflannFinder::find(core::Vec3f query, core::NeighborRank limit) {
  const float coordinates[] = {query.x, query.y, query.z};
  const std::size_t near =
      index_->tree.knnSearch(coordinates, found_.size(), indices_.data(), distances_.data());
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < near; ++i) {
    const core::NeighborRank rank = core::rank_of(distances_[i], indices_[i]);
    if (rank < limit) found_[count++] = rank;
  }
  std::sort(found_.begin(), found_.begin() + count);
  return count;
}

}  // namespace voxreg::cpu
