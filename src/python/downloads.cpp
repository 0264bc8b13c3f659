// The methods of `Context` that give the contents of clouds and maps as NumPy arrays.

#include <cstddef>

#include "python/context.hpp"

namespace voxreg::python {

namespace {

template <typename Download>
auto download(const SharedContext& self, const PreparedCloud& cloud, Download method) {
  return self.run([&](Context& context) { return (context.*method)(cloud); });
}

Array<double> points(const SharedContext& self, const PreparedCloud& cloud) {
  return adopt<double>(download(self, cloud, &Context::points), {cloud.size(), 3});
}

Array<std::int32_t> input_indices(const SharedContext& self, const PreparedCloud& cloud) {
  return adopt<std::int32_t>(download(self, cloud, &Context::input_indices), {cloud.size()});
}

Array<float> attributes(const SharedContext& self, const PreparedCloud& cloud) {
  return adopt<float>(download(self, cloud, &Context::attributes),
                      {cloud.size(), static_cast<std::size_t>(cloud.attribute_count())});
}

// Covariances are symmetric, so it does not matter that Eigen stores them by columns.
Array<double> covariances(const SharedContext& self, const PreparedCloud& cloud) {
  std::vector<Eigen::Matrix3d> matrices = download(self, cloud, &Context::covariances);
  const std::size_t count = matrices.size();
  return adopt<double>(std::move(matrices), {count, 3, 3});
}

Table normals(const SharedContext& self, const PreparedCloud& cloud) {
  return adopt_table(download(self, cloud, &Context::normals),
                     {{"direction", "(3,)f4", offsetof(Normal, direction)},
                      {"curvature", "f4", offsetof(Normal, curvature)}});
}

Table voxels(const SharedContext& self, SharedMap& map) {
  return adopt_table(
      map.read(self, [](Context& context, const VoxelMap& held) { return context.voxels(held); }),
      {{"cell", "(3,)i8", offsetof(Voxel, cell)},
       {"points", "i8", offsetof(Voxel, points)},
       {"usable", "?", offsetof(Voxel, usable)},
       {"mean", "(3,)f8", offsetof(Voxel, mean)},
       {"covariance", "(3,3)f8", offsetof(Voxel, covariance)}});
}

}  // namespace

void bind_downloads(ContextClass& type) {
  type.def("points", &points, "cloud"_a, "N x 3, in the caller's frame and in input order.")
      .def("input_indices", &input_indices, "cloud"_a,
           "Each point's row in the input; after downsampling, that of its cell's first point.")
      .def("attributes", &attributes, "cloud"_a, "N x `cloud.attribute_count`.")
      .def("covariances", &covariances, "cloud"_a, "N x 3 x 3, after regularisation.")
      .def("normals", &normals, "cloud"_a,
           "A structured array with the fields `direction` and `curvature`, which are NaN for a "
           "point with fewer than three neighbours. The cloud must have come through "
           "`estimate_normals`.")
      .def("voxels", &voxels, "map"_a,
           "A structured array, sorted by cell, with the fields `cell`, `points`, `usable`, `mean` "
           "and `covariance`.");
}

}  // namespace voxreg::python
