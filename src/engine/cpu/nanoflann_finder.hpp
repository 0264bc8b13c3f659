#pragma once

#include <vector>

#include "engine/engine.hpp"

namespace voxreg::cpu {

/// `TreeFinder`'s job, done by nanoflann's k-d tree, which is built on first use and kept with
/// `tree`. Among equally near points it may choose others. Only in a build with nanoflann.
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
