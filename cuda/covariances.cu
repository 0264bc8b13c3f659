// Estimates each point's covariance from its neighbours.

#include "leaf_nearest.cuh"
#include "search.cuh"
#include "tree_walk.cuh"

namespace voxreg::cuda {

namespace {

using core::BoxTree;
using core::CovarianceSearch;
using core::Moments;
using core::Vec3f;

struct BallMoments {
  NeighborRank bound;
  float falloff;
  Moments moments;

  __device__ void visit(const core::Leaf& leaf, Vec3f query) {
    const NeighborRank rank = rank_in(leaf, query);
    if (rank >= bound) return;
    moments.add(leaf.position(lane()) - query, expf(-falloff * core::distance_of(rank)));
  }
};

/// The moments of `query`'s neighbours: the second in lanes 0 to 5, the first in 6 to 8, and the
/// weight in 9.
template <bool kInBall>
__device__ __forceinline__ float moments_around(const BoxTree& tree, const CovarianceSearch& job,
                                                const core::Query& query) {
  Moments mine{};
  if constexpr (kInBall) {
    BallMoments ball{core::rank_of(job.radius_squared, core::kNone), job.falloff, {}};
    walk(tree, query.position, ball);
    mine = ball.moments;
  } else {
    for_each_nearest(tree, query, job.k, [&](Vec3f point) { mine.add(point - query.position); });
  }
  const core::Sym3& s = mine.second;
  float values[16] = {s.xx, s.xy,         s.xz,         s.yy,         s.yz,
                      s.zz, mine.first.x, mine.first.y, mine.first.z, mine.weight};
  return warp_sum_each(values);
}

/// Lanes 0 to 5 each get one entry of `Moments::covariance`, from the sums of `moments_around`.
__device__ __forceinline__ float covariance_entry(float sum) {
  // Each hex digit is the lane that holds the first moment for that entry's row or column.
  const float mean = sum * (1.0F / __shfl_sync(kAllLanes, sum, 9));
  const uint32_t digit = 4 * (lane() % 8);
  const float row = __shfl_sync(kAllLanes, mean, 0x877666U >> digit & 15U);
  const float column = __shfl_sync(kAllLanes, mean, 0x887876U >> digit & 15U);
  return mean - row * column;
}

/// Writes raw covariances, one warp per point.
template <bool kInBall>
__global__ void __launch_bounds__(kSearchBlock)
    find_by_point(BoxTree tree, CovarianceSearch job, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t place = begin + warp_index();
  if (place >= end) return;
  const core::Query query = job.queries.at(tree, place);
  const float sum = moments_around<kInBall>(tree, job, query);
  const float entry = covariance_entry(sum);
  if (lane() < 6) reinterpret_cast<float*>(job.covariances + query.index)[lane()] = entry;
  if (lane() == 9 && job.weights != nullptr) job.weights[query.index] = sum;
}

/// The same for the k nearest, but each block also regularises its points. That is a little more
/// work, but saves a launch, which pays on a small cloud.
__global__ void __launch_bounds__(kSearchBlock)
    find_and_regularize(BoxTree tree, CovarianceSearch job) {
  follow_earlier_kernels();
  __shared__ core::Sym3 raw[kSearchWarps];
  __shared__ uint32_t indices[kSearchWarps];
  const core::Query query = job.queries.at(tree, min(warp_index(), job.queries.count - 1));
  const float entry = covariance_entry(moments_around<false>(tree, job, query));
  if (lane() < 6) reinterpret_cast<float*>(raw + threadIdx.x / kWarp)[lane()] = entry;
  if (lane() == 0) indices[threadIdx.x / kWarp] = query.index;
  __syncthreads();
  if (threadIdx.x < kSearchWarps && blockIdx.x * kSearchWarps + threadIdx.x < job.queries.count)
    job.covariances[indices[threadIdx.x]] = job.regularize(core::decompose(raw[threadIdx.x]));
}

/// A separate kernel from the search, so that it uses one thread per point rather than one warp.
__global__ void regularize(CovarianceSearch job, uint32_t count) {
  follow_earlier_kernels();
  const uint32_t i = thread_index();
  if (i < count) job.covariances[i] = job.regularize(core::decompose(job.covariances[i]));
}

__device__ __forceinline__ void report(const CovarianceSearch& job, uint32_t index,
                                       const Moments& moments) {
  const bool is_raw = job.weights != nullptr;
  const core::Sym3 covariance = moments.covariance();
  job.covariances[index] = is_raw ? covariance : job.regularize(core::decompose(covariance));
  if (is_raw) job.weights[index] = moments.weight;
}

/// Finishes most of a leaf's points with one warp, and sets a bit of `left` for each other one.
template <int Size>
__global__ void __launch_bounds__(kSearchBlock)
    find_by_leaf(const VOXREG_GRID_CONSTANT BoxTree tree, CovarianceSearch job, int effort,
                 uint32_t* left, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  __shared__ LeafScratch scratch[kSearchWarps];
  const uint32_t leaf = begin + warp_index();
  if (leaf >= end) return;
  const LeafNearest<Size> nearest(tree, leaf, job.k, effort, scratch[threadIdx.x / kWarp]);
  const uint32_t index = tree.leaves[leaf].index[lane()];
  const uint32_t failed = __ballot_sync(kAllLanes, index < tree.size && !nearest.succeeded());
  if (lane() == 0) left[leaf] = failed;
  if (index < tree.size && nearest.succeeded()) report(job, index, nearest.moments());
}

/// Finishes the points that `find_by_leaf` left. Those of one leaf go to different warps.
__global__ void __launch_bounds__(kSearchBlock)
    find_left(BoxTree tree, CovarianceSearch job, const uint32_t* left, uint32_t leaves,
              uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t warp = begin + warp_index();
  if (warp >= end) return;
  const uint32_t leaf = (warp + lane() * (leaves / kWarp)) % leaves;
  const bool is_left = (left[leaf] >> lane() & 1U) != 0;
  Moments moments{};
  for (uint32_t owners = __ballot_sync(kAllLanes, is_left); owners != 0; owners &= owners - 1) {
    const uint32_t owner = __ffs(owners) - 1;
    const uint32_t place = __shfl_sync(kAllLanes, leaf, owner) * kWarp + owner;
    const float sum = moments_around<false>(tree, job, job.queries.at(tree, place));
    const auto at = [sum](int i) { return __shfl_sync(kAllLanes, sum, i); };
    const Moments found{at(9), {at(6), at(7), at(8)}, {at(0), at(1), at(2), at(3), at(4), at(5)}};
    if (lane() == owner) moments = found;
  }
  if (is_left) report(job, tree.leaves[leaf].index[lane()], moments);
}

}  // namespace

void find_covariances(Queue& queue, const BoxTree& tree, const CovarianceSearch& job) {
  // Both are per multiprocessor.
  constexpr uint32_t kLeavesThatFill = 16;
  constexpr uint32_t kFewPoints = 192;
  const uint32_t count = job.queries.count;
  const uint32_t leaves = detail::groups_for(tree.size, kWarp);
  const bool in_ball = job.radius_squared > 0;
  if (!in_ball && job.queries.points == nullptr && job.k <= 32 &&
      leaves >= kLeavesThatFill * queue.multiprocessors) {
    const auto left = queue.engine.allocate<uint32_t>(leaves);
    const auto kernel = job.k <= 10   ? find_by_leaf<11>
                        : job.k <= 20 ? find_by_leaf<21>
                                      : find_by_leaf<33>;
    const uint32_t visits = kWarp * leaves_for(job.k);
    // No warp should run for much longer than all the others take together.
    const int effort = std::clamp<int>(10 * leaves / queue.multiprocessors, 250, 2000);
    launch_search(queue, kernel, leaves, visits, tree, job, effort, left.data());
    return launch_search(queue, find_left, leaves, visits, tree, job, left.data(), leaves);
  }
  if (!in_ball && job.weights == nullptr && job.k <= 32 &&
      count <= kFewPoints * queue.multiprocessors) {
    return launch(queue, "the neighbour search kernel", find_and_regularize,
                  detail::groups_for(count, kSearchWarps), kSearchBlock, tree, job);
  }
  launch_search(queue, in_ball ? find_by_point<true> : find_by_point<false>, count,
                in_ball ? leaves : leaves_for(job.k), tree, job);
  if (job.weights != nullptr) return;
  launch(queue, "the regularisation kernel", regularize, detail::groups_for(count, kSearchBlock),
         kSearchBlock, job, count);
}

}  // namespace voxreg::cuda
