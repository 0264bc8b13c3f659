#include "engine/cpu/search.hpp"

#include "engine/cpu/group_finder.hpp"
#include "engine/cpu/nanoflann_finder.hpp"
#include "engine/cpu/simd.hpp"
#include "engine/cpu/tree_finder.hpp"

namespace voxreg::cpu {

namespace {

using core::Vec3f;
using std::uint32_t;

constexpr uint32_t kQueriesPerChunk = 8 * kFanOut;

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

/// A visitor that sums the weighted moments of the points within a radius.
struct BallMoments {
  NeighborRank bound;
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

/// A visitor that counts the points within a radius, and stops the traversal at `wanted`.
struct Counter {
  NeighborRank bound;
  uint32_t wanted;
  uint32_t found;

  void visit(const core::Leaf& /*leaf*/, const Distances& /*distances*/, uint32_t mask) {
    found += static_cast<uint32_t>(__builtin_popcount(mask));
    if (found >= wanted) bound = 0;
  }
};

struct Linker {
  NeighborRank bound;
  const core::LinkSearch& job;
  core::Query query;

  void visit(const core::Leaf& leaf, const Distances& distances, uint32_t mask) const {
    for (; mask != 0; mask &= mask - 1) {
      const uint32_t i = lowest_bit(mask);
      if (!job.links(query, distances[i], leaf.index[i])) continue;
      job.forest.join(job.forest.root(query.index), job.forest.root(leaf.index[i]));
    }
  }
};

template <typename Finder>
core::Moments moments_at(Vec3f point, const core::BoxTree& tree, const core::CovarianceSearch& job,
                         Finder& finder) {
  if (job.radius_squared > 0) {
    BallMoments ball{core::rank_of(job.radius_squared, core::kNone), point, job.falloff, {}};
    walk(tree, point, ball);
    return ball.moments;
  }
  core::Moments moments{};
  const uint32_t count = finder.find(point, core::kNoBound);
  for (uint32_t i = 0; i < count; ++i) {
    moments.add(tree.points[core::index_of(finder.found()[i])].position - point);
  }
  return moments;
}

/// The moments of up to 32 queries. Those that are a leaf of the tree are searched in groups first.
template <typename Finder>
void find_moments(uint32_t first, uint32_t count, const core::BoxTree& tree,
                  const core::CovarianceSearch& job, Finder& finder, core::Moments* all) {
  const bool in_groups = std::is_same_v<Finder, TreeFinder> && job.queries.points == nullptr &&
                         job.radius_squared == 0 && job.k <= GroupFinder::kMostNeighbors;
  uint32_t done = 0;
  for (uint32_t start = 0; in_groups && start < count; start += GroupFinder::kLanes) {
    const core::Leaf& leaf = tree.leaves[first / kFanOut];
    const uint32_t lanes = std::min(count - start, GroupFinder::kLanes);
    const GroupFinder group(tree, leaf, start, lanes, job.k);
    group.sum_moments(all + start);
    for (uint32_t lane = 0; lane < lanes; ++lane)
      done |= (group.succeeded(lane) ? 1U : 0U) << (start + lane);
  }
  for (uint32_t i = 0; i < count; ++i) {
    if ((done >> i & 1U) == 0)
      all[i] = moments_at(job.queries.at(tree, first + i).position, tree, job, finder);
  }
}

/// Computes up to 32 covariances, held as a structure of arrays so that `decompose` vectorises.
template <typename Finder>
void find_covariances(uint32_t first, uint32_t count, const core::BoxTree& tree,
                      const core::CovarianceSearch& job, Finder& finder) {
  core::Moments all[kFanOut];
  find_moments(first, count, tree, job, finder, all);
  float c[6][kFanOut] = {};
  for (uint32_t i = 0; i < count; ++i) {
    const core::Query query = job.queries.at(tree, first + i);
    const core::Moments& moments = all[i];
    const core::Sym3 a = moments.covariance();
    c[0][i] = a.xx, c[1][i] = a.xy, c[2][i] = a.xz, c[3][i] = a.yy, c[4][i] = a.yz, c[5][i] = a.zz;
    if (job.weights == nullptr) continue;
    job.weights[query.index] = moments.weight;
    job.covariances[query.index] = a;
  }
  if (job.weights != nullptr) return;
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
    const auto vector = [&](int row) { return Vec3f{s[row][i], s[row + 1][i], s[row + 2][i]}; };
    job.covariances[job.queries.at(tree, first + i).index] =
        job.regularize({vector(0), {vector(3), vector(6), vector(9)}});
  }
}

/// Runs queries `begin` to `end`, with one overload for each kind of search.
struct Chunk {
  CpuSearch choice;
  const detail::Tree& tree;
  uint32_t begin;
  uint32_t end;

  void operator()(const core::CovarianceSearch& job) const {
    with_finder(choice, tree, job.k, [&](auto& finder) {
      for (uint32_t first = begin; first < end; first += kFanOut) {
        find_covariances(first, std::min(kFanOut, end - first), tree.view, job, finder);
      }
    });
  }

  void operator()(const core::NearestSearch& job) const {
    with_finder(choice, tree, std::min(job.k, tree.view.size), [&](auto& finder) {
      for (uint32_t i = begin; i < end; ++i) {
        const Vec3f query = job.place(job.queries.points[i].position);
        const uint32_t count =
            core::NearestSearch::can_answer(query) ? finder.find(query, job.bound()) : 0;
        NeighborRank* row = job.found + std::size_t{i} * job.k;
        for (uint32_t j = 0; j < count; ++j) row[j] = job.reported(tree.view, finder.found()[j]);
        std::fill(row + count, row + job.k, job.bound());
      }
    });
  }

  void operator()(const core::MeanDistanceSearch& job) const {
    with_finder(choice, tree, job.k, [&](auto& finder) {
      for (uint32_t place = begin; place < end; ++place) {
        const core::Query query = job.queries.at(tree.view, place);
        const uint32_t count = finder.find(query.position, core::kNoBound);
        double sum = 0.0;
        for (uint32_t i = 0; i < count; ++i) sum += std::sqrt(core::distance_of(finder.found()[i]));
        job.report(query, sum);
      }
    });
  }

  void operator()(const core::CountSearch& job) const {
    with_simd([&] {
      for (uint32_t place = begin; place < end; ++place) {
        const core::Query query = job.queries.at(tree.view, place);
        Counter counter{job.bound(), job.wanted, 0};
        walk(tree.view, query.position, counter);
        job.report(query, counter.found);
      }
    });
  }

  void operator()(const core::LinkSearch& job) const {
    with_simd([&] {
      for (uint32_t place = begin; place < end; ++place) {
        const core::Query query = job.queries.at(tree.view, place);
        Linker linker{job.bound(), job, query};
        walk(tree.view, query.position, linker, core::LinkPruner{job, query});
      }
    });
  }
};

}  // namespace

void search(detail::ThreadPool& threads, CpuSearch finder, const detail::Tree& tree,
            const detail::Search& job) {
  const uint32_t count = std::visit([](const auto& chosen) { return chosen.queries.count; }, job);
  threads.run(detail::groups_for(count, kQueriesPerChunk), [&](uint32_t chunk) {
    const uint32_t begin = chunk * kQueriesPerChunk;
    std::visit(Chunk{finder, tree, begin, std::min(begin + kQueriesPerChunk, count)}, job);
  });
}

}  // namespace voxreg::cpu
