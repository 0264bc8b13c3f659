// The methods of `Context` that filter and cluster.

#include "python/context.hpp"
#include "python/results.hpp"

namespace voxreg::python {

namespace {

struct AnyCloud : nb::object {
  NB_OBJECT_DEFAULT(AnyCloud, object, "voxreg._points.Points | PreparedCloud", is_anything)
};

template <typename Settings>
void bind_filter(ContextClass& type, const char* name,
                 PreparedCloud (Context::*filter)(const PreparedCloud&, const Settings&),
                 const char* doc) {
  type.def(
      name,
      [filter](const SharedContext& self, const PreparedCloud& cloud, Copied<Settings> options) {
        return self.run(
            [&](Context& context) { return (context.*filter)(cloud, or_default(options)); });
      },
      "cloud"_a, "options"_a = nb::none(), doc);
}

template <typename Settings>
void bind_filter(ContextClass& type, const char* name,
                 PreparedCloud (Context::*filter)(const PreparedCloud&, const Settings&,
                                                  const PreparedCloud*),
                 const char* doc) {
  type.def(
      name,
      [filter](const SharedContext& self, const PreparedCloud& cloud, Copied<Settings> options,
               const PreparedCloud* surface) {
        return self.run([&](Context& context) {
          return (context.*filter)(cloud, or_default(options), surface);
        });
      },
      "cloud"_a, "options"_a = nb::none(), "surface"_a = nb::none(), doc);
}

ClusterArrays cluster(const SharedContext& self, const AnyCloud& points,
                      Copied<ClusterOptions> options) {
  const auto run = [&](const auto& input) {
    return to_arrays(
        self.run([&](Context& context) { return context.cluster(input, or_default(options)); }));
  };
  if (nb::isinstance<PreparedCloud>(points)) return run(nb::cast<const PreparedCloud&>(points));
  return run(BorrowedPoints(points, self.place(), "the points").view());
}

}  // namespace

void bind_filters(ContextClass& type) {
  bind_filter(type, "voxel_grid", &Context::voxel_grid,
              "One centroid for each occupied cell, with the means of its attributes.");
  bind_filter(type, "remove_radius_outliers", &Context::remove_radius_outliers,
              "The points with enough neighbours, in `surface` if there is one.");
  bind_filter(type, "remove_statistical_outliers", &Context::remove_statistical_outliers,
              "The points whose neighbours, in `surface` if there is one, are not unusually far.");
  bind_filter(type, "estimate_normals", &Context::estimate_normals,
              "The same points with normals, from neighbours in `surface` if there is one.");
  bind_filter(type, "keep_clusters", &Context::keep_clusters,
              "The points that `cluster` would give a label.");
  type.def("cluster", &cluster, "points"_a, "options"_a = nb::none(),
           "Euclidean clustering, with a label for each point of a prepared cloud or each row of "
           "an array. A row that is not finite, or not selected, gets -1.");
}

}  // namespace voxreg::python
