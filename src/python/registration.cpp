// The methods of `Context` that prepare and register.

#include <limits>

#include "python/context.hpp"
#include "python/field.hpp"
#include "python/results.hpp"

namespace voxreg::python {

namespace {

struct AnyTarget : nb::object {
  NB_OBJECT_DEFAULT(AnyTarget, object, "voxreg._points.Points | PreparedCloud | VoxelMap",
                    is_anything)
};
struct AnySource : nb::object {
  NB_OBJECT_DEFAULT(AnySource, object, "voxreg._points.Points | PreparedCloud", is_anything)
};
struct PreparedTarget : nb::object {
  NB_OBJECT_DEFAULT(PreparedTarget, object, "PreparedCloud | VoxelMap", is_anything)
};

constexpr const char* kPrepared = "a PreparedCloud, from Context.prepare";

/// Runs `work(context, target)` for a map or a prepared cloud.
template <typename Work>
auto with_target(const SharedContext& self, nb::handle target, const Work& work) {
  if (nb::isinstance<SharedMap>(target)) return nb::cast<SharedMap&>(target).read(self, work);
  if (!nb::isinstance<PreparedCloud>(target)) {
    refuse(target, "with a prepared source, the target", std::string("a VoxelMap or ") + kPrepared);
  }
  const auto& cloud = nb::cast<const PreparedCloud&>(target);
  return self.run([&](Context& context) { return work(context, cloud); });
}

/// Runs `work(context, target, source)` for two arrays, or for a prepared source and its target.
template <typename Work>
Result with_clouds(const SharedContext& self, const AnyTarget& target, const AnySource& source,
                   const Work& work) {
  if (nb::isinstance<PreparedCloud>(source)) {
    const auto& cloud = nb::cast<const PreparedCloud&>(source);
    return with_target(self, target, [&](Context& context, const auto& held) {
      return work(context, held, cloud);
    });
  }
  if (nb::isinstance<SharedMap>(target) || nb::isinstance<PreparedCloud>(target)) {
    refuse(source, "with a map or a prepared target, the source", kPrepared);
  }
  const BorrowedPoints target_points(target, self.place(), "the target");
  const BorrowedPoints source_points(source, self.place(), "the source");
  return self.run(
      [&](Context& context) { return work(context, target_points.view(), source_points.view()); });
}

Result align(const SharedContext& self, const AnyTarget& target, const AnySource& source,
             const std::optional<ArrayLike>& guess, Copied<Options> options) {
  const Pose start = pose_or_identity(guess, "the guess");
  return with_clouds(self, target, source, [&](Context& context, const auto&... clouds) {
    return context.align(clouds..., start, or_default(options));
  });
}

Result align_global(const SharedContext& self, const AnyTarget& target, const AnySource& source,
                    Copied<Options> options) {
  return with_clouds(self, target, source, [&](Context& context, const auto&... clouds) {
    return context.align_global(clouds..., or_default(options));
  });
}

Result assess(const SharedContext& self, const AnyTarget& target, const AnySource& source,
              const ArrayLike& T_target_source, Copied<Options> options) {
  const Pose pose = read_pose(T_target_source, "T_target_source");
  return with_clouds(self, target, source, [&](Context& context, const auto&... clouds) {
    return context.assess(clouds..., pose, or_default(options));
  });
}

double suggest_resolution(const SharedContext& self, const PreparedCloud& target,
                          const PreparedCloud& source) {
  return self.run([&](Context& context) { return context.suggest_resolution(target, source); });
}

PreparedCloud prepare(const SharedContext& self, const Points& points,
                      Copied<CloudOptions> options) {
  const BorrowedPoints borrowed(points, self.place(), "the points");
  return self.run(
      [&](Context& context) { return context.prepare(borrowed.view(), or_default(options)); });
}

PreparedCloud with_covariances(const SharedContext& self, const PreparedCloud& cloud,
                               const ArrayLike& covariances) {
  const std::vector<double> numbers = read_numbers(covariances, {kAny, 3, 3}, "the covariances");
  return self.run([&](Context& context) {
    // This transposes each matrix, which is harmless because the library symmetrises it.
    std::vector<Eigen::Matrix3d> matrices(numbers.size() / 9);
    for (std::size_t i = 0; i < matrices.size(); ++i)
      matrices[i] = Eigen::Matrix3d(&numbers[9 * i]);
    return context.with_covariances(cloud, matrices);
  });
}

std::vector<Candidate> align_batch(const SharedContext& self, SharedMap& target,
                                   const PreparedCloud& source, const ArrayLike& guesses,
                                   Copied<Options> options) {
  const std::vector<Pose> starts = read_poses(guesses, "the guesses");
  return target.read(self, [&](Context& context, const VoxelMap& map) {
    return context.align_batch(map, source, starts, or_default(options));
  });
}

Result search(const SharedContext& self, SharedMap& target, const PreparedCloud& source,
              const ArrayLike& guess, Copied<Options> options) {
  const Pose start = read_pose(guess, "the guess");
  return target.read(self, [&](Context& context, const VoxelMap& map) {
    return context.search(map, source, start, or_default(options));
  });
}

Linearization linearize(const SharedContext& self, const PreparedTarget& target,
                        const PreparedCloud& source, const ArrayLike& T_target_source,
                        Copied<Options> options) {
  const Pose pose = read_pose(T_target_source, "T_target_source");
  return with_target(self, target, [&](Context& context, const auto& held) {
    return context.linearize(held, source, pose, or_default(options));
  });
}

NearestArrays nearest(const SharedContext& self, const PreparedCloud& cloud, const Points& queries,
                      int k) {
  const BorrowedPoints borrowed(queries, self.place(), "the queries");
  return to_arrays(
      self.run([&](Context& context) { return context.nearest(cloud, borrowed.view(), k); }));
}

double fitness(const SharedContext& self, const PreparedCloud& target, const PreparedCloud& source,
               const ArrayLike& T_target_source, double max_distance) {
  const Pose pose = read_pose(T_target_source, "T_target_source");
  return self.run(
      [&](Context& context) { return context.fitness(target, source, pose, max_distance); });
}

}  // namespace

void bind_registration(ContextClass& type) {
  const auto options = "options"_a = nb::none();
  type.def("align", &align, "target"_a, "source"_a, "guess"_a = nb::none(), options,
           "Finds `T_target_source`, from a rigid 4 x 4 guess or from the identity.\n\n"
           "Two arrays are prepared with `options.cloud`. A `PreparedCloud` is aligned to another, "
           "or to a `VoxelMap` that was built for `options.method`.")
      .def("align_global", &align_global, "target"_a, "source"_a, options,
           "Finds `T_target_source` with no guess, or says that it cannot. It takes what `align` "
           "takes. Set `options.search.upright` if both clouds are level.")
      .def("assess", &assess, "target"_a, "source"_a, "T_target_source"_a, options,
           "Gives a pose from elsewhere the verdict that `align` gives its own, without moving it.")
      .def("suggest_resolution", &suggest_resolution, "target"_a, "source"_a,
           "A voxel size that suits the extent, spacing and noise of both clouds.")
      .def("prepare", &prepare, "points"_a, options,
           "Filters and downsamples, and keeps a copy of the result.")
      .def("with_covariances", &with_covariances, "cloud"_a, "covariances"_a,
           "The same points with the caller's N x 3 x 3 covariances, used as they are.")
      .def("align_batch", &align_batch, "target"_a, "source"_a, "guesses"_a, options,
           "Aligns from each of N x 4 x 4 guesses, all at once. Converged results come first, and "
           "each group is ordered from the best fit.")
      .def("search", &search, "target"_a, "source"_a, "guess"_a, options,
           "Looks for the pose in the region `options.search` around a poor guess.")
      .def("linearize", &linearize, "target"_a, "source"_a, "T_target_source"_a, options,
           "One linearisation, for the caller's own optimiser. Leaves out the prior and the locks.")
      .def("nearest", &nearest, "cloud"_a, "queries"_a, "k"_a = 1,
           "The exact `k` nearest points of `cloud` to each query, at any distance.")
      .def("fitness", &fitness, "target"_a, "source"_a, "T_target_source"_a,
           "max_distance"_a.sig("...") = std::numeric_limits<double>::infinity(),
           "The mean squared distance, in square metres, from each moved source point to its "
           "nearest target point, over those within `max_distance` metres (by default, all). "
           "Infinite if there are none.");
}

}  // namespace voxreg::python
