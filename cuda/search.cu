#include "search.cuh"
#include "tree_walk.cuh"

namespace voxreg::cuda {

namespace {

using core::BoxTree;
using core::NearestSearch;
using core::Vec3f;

__global__ void __launch_bounds__(kSearchBlock)
    find_one(BoxTree tree, NearestSearch job, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t i = begin + warp_index();
  if (i < end) find_nearest_one(tree, job, i);
}

__global__ void __launch_bounds__(kSearchBlock)
    find_several(BoxTree tree, NearestSearch job, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t i = begin + warp_index();
  if (i >= end) return;
  const Vec3f query = job.place(job.queries.points[i].position);
  NeighborRank first = 0;
  for (uint32_t done = 0; done < job.k; done += kWarp) {
    NearestFew nearest(min(job.k - done, kWarp), first, job.bound());
    if (NearestSearch::can_answer(query) && first < job.bound()) walk(tree, query, nearest);
    if (lane() < nearest.k) {
      job.found[std::size_t{i} * job.k + done + lane()] = job.reported(tree, nearest.best);
    }
    first = nearest.bound + 1;
  }
}

__global__ void __launch_bounds__(kSearchBlock)
    find_spacings(BoxTree tree, core::MeanDistanceSearch job, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t place = begin + warp_index();
  if (place >= end) return;
  const core::Query query = job.queries.at(tree, place);
  double sum = 0.0;
  for_each_nearest(tree, query, job.k, [&](Vec3f point) {
    const Vec3f away = point - query.position;
    sum += sqrtf(core::unfused_squared_norm(away.x, away.y, away.z));
  });
  for (uint32_t step = 1; step < kWarp; step *= 2) sum += __shfl_xor_sync(kAllLanes, sum, step);
  if (lane() == 0) job.report(query, sum);
}

/// Counts the points within `bound`, and stops the traversal once there are enough.
struct Counter {
  NeighborRank bound;
  uint32_t wanted;
  uint32_t found;

  __device__ void visit(const core::Leaf& leaf, Vec3f query) {
    found += __popc(__ballot_sync(kAllLanes, rank_in(leaf, query) < bound));
    if (found >= wanted) bound = 0;
  }
};

__global__ void __launch_bounds__(kSearchBlock)
    find_counts(BoxTree tree, core::CountSearch job, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t place = begin + warp_index();
  if (place >= end) return;
  const core::Query query = job.queries.at(tree, place);
  Counter counter{job.bound(), job.wanted, 0};
  walk(tree, query.position, counter);
  if (lane() == 0) job.report(query, counter.found);
}

struct Linker {
  NeighborRank bound;
  core::LinkSearch job;
  core::Query query;

  /// Joins all sets to the lowest root, so that the lanes do not contend for the query's root.
  __device__ void visit(const core::Leaf& leaf, Vec3f position) const {
    const uint32_t index = leaf.index[lane()];
    const bool links = job.links(query, leaf.squared_distance(lane(), position), index);
    if (!__any_sync(kAllLanes, links)) return;
    const uint32_t ours = job.forest.root(query.index);
    const uint32_t theirs = links ? job.forest.root(index) : ours;
    const uint32_t earliest = warp_min(min(ours, theirs));
    if (theirs != ours) job.forest.join(theirs, earliest);
    if (lane() == 0) job.forest.join(ours, earliest);
  }
};

__global__ void __launch_bounds__(kSearchBlock)
    find_links(BoxTree tree, core::LinkSearch job, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t place = begin + warp_index();
  if (place >= end) return;
  const core::Query query = job.queries.at(tree, place);
  Linker linker{job.bound(), job, query};
  walk(tree, query.position, linker, core::kNone, core::LinkPruner{job, query});
}

/// Launches each kind of search.
struct Launcher {
  Queue& queue;
  const BoxTree& tree;

  /// Launches one warp per query. `leaves` estimates the most leaves that a query visits.
  template <typename Job>
  void run(void (*kernel)(BoxTree, Job, uint32_t, uint32_t), const Job& job,
           uint32_t leaves) const {
    launch_search(queue, kernel, job.queries.count, leaves, tree, job);
  }

  void operator()(const core::CovarianceSearch& job) const { find_covariances(queue, tree, job); }
  void operator()(const NearestSearch& job) const {
    run(job.k == 1 ? find_one : find_several, job, leaves_for(job.k));
  }
  void operator()(const core::MeanDistanceSearch& job) const {
    run(find_spacings, job, leaves_for(job.k));
  }
  void operator()(const core::CountSearch& job) const {
    run(find_counts, job, leaves_for(1) + job.wanted / 8);
  }
  void operator()(const core::LinkSearch& job) const {
    run(find_links, job, detail::groups_for(tree.size, kWarp));
  }
};

}  // namespace

void search(Queue& queue, const BoxTree& tree, const detail::Search& job) {
  std::visit(Launcher{queue, tree}, job);
}

}  // namespace voxreg::cuda
