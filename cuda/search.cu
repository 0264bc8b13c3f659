#include "launch.cuh"
#include "tree_walk.cuh"

namespace voxreg::cuda {

namespace {

using core::BoxTree;
using core::CovarianceSearch;
using core::Moments;
using core::NearestSearch;
using core::Vec3f;

constexpr uint32_t kSearchBlock = 128;
constexpr uint32_t kLeavesPerMultiprocessor = 1 << 22;  ///< To visit in one launch.

struct BallMoments {
  Rank bound;
  float falloff;
  Moments moments;

  __device__ void visit(const core::Leaf& leaf, Vec3f query) {
    const Rank rank = rank_in(leaf, query);
    if (rank >= bound) return;
    moments.add(leaf.position(lane()) - query, expf(-falloff * core::distance_of(rank)));
  }
};

/// This lane's share of the moments around the point at `place` in the tree's order.
template <bool kInBall>
__device__ __forceinline__ Moments moments_around(const BoxTree& tree, const CovarianceSearch& job,
                                                  uint32_t place) {
  const core::Leaf& own = tree.leaves[place / kWarp];
  const Vec3f query = own.position(place % kWarp);
  if constexpr (kInBall) {
    BallMoments ball{core::rank_of(job.radius_squared, core::kNone), job.falloff, {}};
    walk(tree, query, ball);
    return ball.moments;
  } else {
    Moments moments{};
    Rank first = 0;
    for (uint32_t done = 0; done < job.k; done += kWarp) {
      NearestFew nearest(min(job.k - done, kWarp), first,
                         core::rank_of(core::kInfinity, core::kNone));
      if (done == 0) nearest.seed(own, query);
      walk(tree, query, nearest, done == 0 ? place / kWarp : core::kNone);
      const uint32_t index = core::index_of(nearest.best);
      if (lane() < nearest.k && index < tree.size) moments.add(tree.points[index].position - query);
      first = nearest.bound + 1;
    }
    return moments;
  }
}

/// Writes raw covariances, one warp per point.
template <bool kInBall>
__global__ void __launch_bounds__(kSearchBlock)
    find_covariances(BoxTree tree, CovarianceSearch job, uint32_t begin, uint32_t end) {
  const uint32_t place = begin + thread_index() / kWarp;
  if (place >= end) return;
  const Moments mine = moments_around<kInBall>(tree, job, place);
  const core::Sym3& s = mine.second;
  float values[16] = {s.xx, s.xy,         s.xz,         s.yy,         s.yz,
                      s.zz, mine.first.x, mine.first.y, mine.first.z, mine.weight};
  const float sum = warp_sum_each(values);
  // Lanes 0 to 5 each finish one entry of `Moments::covariance`. A digit names the lane that holds
  // the first moment of the entry's row, or of its column.
  const float mean = sum / __shfl_sync(kAllLanes, sum, 9);
  const uint32_t digit = 4 * (lane() % 8);
  const float row = __shfl_sync(kAllLanes, mean, 0x877666U >> digit & 15U);
  const float column = __shfl_sync(kAllLanes, mean, 0x887876U >> digit & 15U);
  core::Sym3& covariance = job.covariances[tree.leaves[place / kWarp].index[place % kWarp]];
  if (lane() < 6) reinterpret_cast<float*>(&covariance)[lane()] = mean - row * column;
}

/// Apart from the search, so that each lane has a point of its own.
__global__ void regularize(CovarianceSearch job, uint32_t count) {
  const uint32_t i = thread_index();
  if (i < count) job.covariances[i] = job.regularize(core::decompose(job.covariances[i]));
}

__global__ void __launch_bounds__(kSearchBlock)
    find_one(BoxTree tree, NearestSearch job, uint32_t begin, uint32_t end) {
  const uint32_t i = begin + thread_index() / kWarp;
  if (i < end) find_nearest_one(tree, job, i);
}

__global__ void __launch_bounds__(kSearchBlock)
    find_several(BoxTree tree, NearestSearch job, uint32_t begin, uint32_t end) {
  const uint32_t i = begin + thread_index() / kWarp;
  if (i >= end) return;
  const Vec3f query = job.place(job.queries[i].position);
  Rank first = 0;
  for (uint32_t done = 0; done < job.k; done += kWarp) {
    NearestFew nearest(min(job.k - done, kWarp), first, job.bound());
    if (NearestSearch::can_answer(query) && first < job.bound()) walk(tree, query, nearest);
    if (lane() < nearest.k) {
      job.found[std::size_t{i} * job.k + done + lane()] = job.reported(tree, nearest.best);
    }
    first = nearest.bound + 1;
  }
}

/// Each round of 32 neighbours walks past those of the rounds before.
uint32_t leaves_for(uint32_t k) {
  const uint32_t rounds = detail::groups_for(k, kWarp);
  return 64 * rounds * rounds;
}

/// Runs `kernel` with one warp for each of `count` queries, which visit up to about `leaves` each.
template <typename Job>
void launch_search(Queue& queue, void (*kernel)(BoxTree, Job, uint32_t, uint32_t),
                   const BoxTree& tree, const Job& job, uint32_t count, uint32_t leaves) {
  in_slices(queue, count, std::max(kLeavesPerMultiprocessor / leaves, 16U),
            [&](uint32_t begin, uint32_t end) {
              launch(queue, "the neighbour search kernel", kernel,
                     detail::groups_for(end - begin, kSearchBlock / kWarp), kSearchBlock, tree, job,
                     begin, end);
            });
}

}  // namespace

void search(Queue& queue, const BoxTree& tree, const CovarianceSearch& job) {
  if (job.radius_squared > 0) {
    launch_search(queue, find_covariances<true>, tree, job, tree.size,
                  detail::groups_for(tree.size, kWarp));
  } else {
    launch_search(queue, find_covariances<false>, tree, job, tree.size, leaves_for(job.k));
  }
  launch(queue, "the regularisation kernel", regularize,
         detail::groups_for(tree.size, kSearchBlock), kSearchBlock, job, tree.size);
}

void search(Queue& queue, const BoxTree& tree, const NearestSearch& job) {
  launch_search(queue, job.k == 1 ? find_one : find_several, tree, job, job.count,
                leaves_for(job.k));
}

}  // namespace voxreg::cuda
