#pragma once

#include <vector>

#include "engine/engine.hpp"

namespace voxreg::cpu {

/// An alternative to `TreeFinder` for builds with nanoflann. Its k-d tree is built on first use and
/// cached in `tree`. It may break ties between equally near points differently.
class NanoflannFinder {
 public:
  NanoflannFinder(const detail::Tree& tree, std::uint32_t k);

  std::uint32_t find(core::Vec3f query, core::NeighborRank limit);
  [[nodiscard]] const core::NeighborRank* found() const { return found_.data(); }

 private:
  struct Index;

  const Index* index_;
  std::vector<std::uint32_t> indices_;
  std::vector<float> distances_;
  std::vector<core::NeighborRank> found_;
};

}  // namespace voxreg::cpu
