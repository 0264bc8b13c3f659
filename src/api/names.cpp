#include <cstddef>
#include <initializer_list>

#include <voxreg/enums.hpp>

namespace voxreg {

namespace {

/// `words` are in the enum's order.
template <typename Enum>
const char* pick(Enum value, std::initializer_list<const char*> words) {
  const auto place = static_cast<std::size_t>(value);
  return place < words.size() ? words.begin()[place] : "unknown";
}

}  // namespace

const char* to_string(Backend backend) {
  return pick(backend, {"auto", "cpu", "cuda"});
}

const char* to_string(Method method) {
  return pick(method, {"vgicp", "ndt", "ndt-d2d", "gicp", "plane-icp", "icp"});
}

const char* to_string(Neighbors neighbors) {
  return pick(neighbors, {"auto", "direct1", "direct7", "direct27", "radius", "cell-radius"});
}

const char* to_string(Regularization regularization) {
  return pick(regularization, {"none", "min-eig", "normalized-min-eig", "plane", "frobenius"});
}

const char* to_string(Accumulation accumulation) {
  return pick(accumulation, {"additive", "multiplicative"});
}

const char* to_string(Optimizer optimizer) {
  return pick(optimizer, {"gauss-newton", "levenberg-marquardt"});
}

const char* to_string(Kernel kernel) {
  return pick(kernel, {"none", "huber", "cauchy", "geman-mcclure"});
}

const char* to_string(CpuSearch search) {
  return pick(search, {"box-tree", "nanoflann"});
}

const char* to_string(Reduction reduction) {
  return pick(reduction, {"thrust", "fused"});
}

const char* to_string(Status status) {
  return pick(status, {"converged", "iteration_limit", "no_overlap", "too_few_points",
                       "sparse_voxels", "poor_fit", "no_progress", "outside_search", "ambiguous"});
}

const char* describe(Status status) {
  switch (status) {
    case Status::Converged:
      return "The pose converged.";
    case Status::IterationLimit:
      return "The pose was still moving at the iteration limit; allow more iterations, or give a "
             "better guess.";
    case Status::NoOverlap:
      return "Too little of the source lies near the target; give a better guess, or use larger "
             "voxels.";
    case Status::TooFewPoints:
      return "The target or the source has too few usable points; check the filters and the "
             "downsampling.";
    case Status::SparseVoxels:
      return "Too few voxels have enough points; choose a resolution that suits the clouds' size "
             "and density, or downsample less.";
    case Status::PoorFit:
      return "Too little of the source lies on the target's surfaces to trust the pose; give a "
             "better guess, or use larger voxels.";
    case Status::NoProgress:
      return "No step lowers the cost; give a better guess.";
    case Status::OutsideSearch:
      return "The best pose lies outside the searched region; search a larger one.";
    case Status::Ambiguous:
      return "Another pose fits nearly as well; search a smaller region, or wait for a more "
             "distinct view.";
  }
  return "Unknown status.";
}

}  // namespace voxreg
