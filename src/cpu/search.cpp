#include "cpu/search.hpp"

#include "cpu/nanoflann_finder.hpp"
#include "cpu/simd.hpp"
#include "cpu/tree_finder.hpp"

namespace voxreg::cpu {

namespace {

using core::Vec3f;
using std::uint32_t;

constexpr uint32_t kLeavesPerChunk = 8;
constexpr uint32_t kQueriesPerChunk = 256;

/// Calls `body(finder)` with the chosen finder.
template <typename Body>
void with_finder([[maybe_unused]] CpuSearch choice, const detail::Tree& tree, uint32_t k,
                 const Body& body) {
#ifdef VOXREG_HAS_NANOFLANN
  if (choice == CpuSearch::Nanoflann) {
    NanoflannFinder finder(tree, k);
    return body(finder);
  }
#endif
  TreeFinder finder(tree.view, k);
  with_simd([&] { body(finder); });
}

/// Sums the weighted moments of every point that it is shown.
struct BallMoments {
  Rank bound;
  Vec3f centre;
  float falloff;
  core::Moments moments;

  void visit(const core::Leaf& leaf, const Distances& distances, uint32_t mask) {
    for (; mask != 0; mask &= mask - 1) {
      const uint32_t i = lowest_bit(mask);
      moments.add(leaf.position(i) - centre, std::exp(-falloff * distances[i]));
    }
  }
};

template <typename Finder>
core::Sym3 covariance_at(Vec3f point, const core::BoxTree& tree, const core::CovarianceSearch& job,
                         Finder& finder) {
  if (job.radius_squared > 0) {
    BallMoments ball{core::rank_of(job.radius_squared, core::kNone), point, job.falloff, {}};
    walk(tree, point, ball);
    return ball.moments.covariance();
  }
  core::Moments moments{};
  const uint32_t count = finder.find(point, core::rank_of(core::kInfinity, core::kNone));
  for (uint32_t i = 0; i < count; ++i) {
    moments.add(tree.points[core::index_of(finder.found()[i])].position - point);
  }
  return moments.covariance();
}

/// One leaf's covariances. They lie entry by entry, so that their decomposition vectorises.
template <typename Finder>
void leaf_covariances(const core::Leaf& leaf, uint32_t count, const core::BoxTree& tree,
                      const core::CovarianceSearch& job, Finder& finder) {
  float c[6][kFanOut] = {};
  for (uint32_t i = 0; i < count; ++i) {
    const core::Sym3 a = covariance_at(leaf.position(i), tree, job, finder);
    c[0][i] = a.xx, c[1][i] = a.xy, c[2][i] = a.xz, c[3][i] = a.yy, c[4][i] = a.yz, c[5][i] = a.zz;
  }
  float s[12][kFanOut];
  for (uint32_t i = 0; i < kFanOut; ++i) {
    const auto [values, v] =
        core::decompose({c[0][i], c[1][i], c[2][i], c[3][i], c[4][i], c[5][i]});
    s[0][i] = values.x, s[1][i] = values.y, s[2][i] = values.z;
    s[3][i] = v.x.x, s[4][i] = v.x.y, s[5][i] = v.x.z;
    s[6][i] = v.y.x, s[7][i] = v.y.y, s[8][i] = v.y.z;
    s[9][i] = v.z.x, s[10][i] = v.z.y, s[11][i] = v.z.z;
  }
  for (uint32_t i = 0; i < count; ++i) {
    const auto vector = [&](int first) {
      return Vec3f{s[first][i], s[first + 1][i], s[first + 2][i]};
    };
    job.covariances[leaf.index[i]] = job.regularize({vector(0), {vector(3), vector(6), vector(9)}});
  }
}

}  // namespace

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const core::CovarianceSearch& job) {
  const core::BoxTree& view = tree.view;
  const uint32_t leaves = detail::groups_for(view.size, kFanOut);
  threads.run(detail::groups_for(leaves, kLeavesPerChunk), [&](uint32_t chunk) {
    with_finder(finder, tree, job.k, [&](auto& chosen) {
      const uint32_t end = std::min((chunk + 1) * kLeavesPerChunk, leaves);
      for (uint32_t leaf = chunk * kLeavesPerChunk; leaf < end; ++leaf) {
        const uint32_t count = std::min(kFanOut, view.size - leaf * kFanOut);
        leaf_covariances(view.leaves[leaf], count, view, job, chosen);
      }
    });
  });
}

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const core::NearestSearch& job) {
  threads.run(detail::groups_for(job.count, kQueriesPerChunk), [&](uint32_t chunk) {
    with_finder(finder, tree, std::min(job.k, tree.view.size), [&](auto& chosen) {
      const uint32_t end = std::min((chunk + 1) * kQueriesPerChunk, job.count);
      for (uint32_t i = chunk * kQueriesPerChunk; i < end; ++i) {
        const Vec3f query = job.place(job.queries[i].position);
        const uint32_t count =
            core::NearestSearch::can_answer(query) ? chosen.find(query, job.bound()) : 0;
        Rank* row = job.found + std::size_t{i} * job.k;
        for (uint32_t j = 0; j < count; ++j) row[j] = job.reported(tree.view, chosen.found()[j]);
        std::fill(row + count, row + job.k, job.bound());
      }
    });
  });
}

}  // namespace voxreg::cpu
