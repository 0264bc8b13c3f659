// The calls that move the contents of clouds and maps to and from the host.

#include <algorithm>
#include <tuple>

#include "api/context_state.hpp"
#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg {

namespace {

using detail::CallScope;
using detail::Cloud;
using detail::to_eigen;

core::Sym3 checked_covariance(const Eigen::Matrix3d& c) {
  if (!c.allFinite() || c.cwiseAbs().maxCoeff() > 1e30 || c.diagonal().minCoeff() < 0) {
    throw InvalidArgument("a covariance is not finite, or has a negative variance");
  }
  const Eigen::Matrix3f a = (0.5 * (c + c.transpose())).cast<float>();
  return {a(0, 0), a(0, 1), a(0, 2), a(1, 1), a(1, 2), a(2, 2)};
}

}  // namespace

PointCounts PreparedCloud::counts() const {
  return cloud_ ? cloud_->counts : PointCounts{};
}

int PreparedCloud::attribute_count() const {
  return cloud_ ? static_cast<int>(cloud_->attribute_count) : 0;
}

std::size_t VoxelMap::size() const {
  return map_ ? map_->size() : 0;
}

PointCounts VoxelMap::counts() const {
  return map_ ? map_->counts : PointCounts{};
}

Method VoxelMap::method() const {
  return map_ ? map_->method : Method::Vgicp;
}

MapOptions VoxelMap::options() const {
  return map_ ? map_->options : MapOptions{};
}

std::vector<std::string> VoxelMap::tiles() const {
  std::vector<std::string> names;
  if (!map_) return names;
  for (const auto& [name, tile] : map_->tiles) names.push_back(name);
  return names;
}

PreparedCloud Context::with_covariances(const PreparedCloud& cloud,
                                        const std::vector<Eigen::Matrix3d>& covariances) {
  Cloud copy = state().readable(cloud, "the cloud");
  if (covariances.size() != copy.size()) {
    throw InvalidArgument("there are " + std::to_string(covariances.size()) + " covariances for " +
                          std::to_string(copy.size()) + " points");
  }
  std::vector<core::Sym3> narrowed(covariances.size());
  std::transform(covariances.begin(), covariances.end(), narrowed.begin(), checked_covariance);
  return state().make_cloud([&](CallScope& call) {
    copy.given_covariances = std::make_shared<detail::Buffer<core::Sym3>>(
        call.engine().from_host(narrowed.data(), narrowed.size()));
    return copy;
  });
}

std::vector<Eigen::Vector3d> Context::points(const PreparedCloud& cloud) {
  const Cloud& held = state().readable(cloud, "the cloud");
  const auto placed = [origin = held.origin](const core::Point& point) {
    return to_eigen(origin + point.position.as<double>());
  };
  return state().run([&](CallScope& call) { return call.engine().to_host(*held.points, placed); });
}

std::vector<std::int32_t> Context::input_indices(const PreparedCloud& cloud) {
  const Cloud& held = state().readable(cloud, "the cloud");
  return state().run([&](CallScope& call) { return detail::input_indices(call.engine(), held); });
}

std::vector<float> Context::attributes(const PreparedCloud& cloud) {
  const Cloud& held = state().readable(cloud, "the cloud");
  return state().run([&](CallScope& call) { return call.engine().to_host(*held.attributes); });
}

std::vector<Normal> Context::normals(const PreparedCloud& cloud) {
  const Cloud& held = state().readable(cloud, "the cloud");
  if (held.size() == 0) return {};
  if (!held.normals) throw InvalidArgument("the cloud has no normals; see estimate_normals");
  const auto converted = [](const core::Normal& normal) {
    return Normal{{normal.direction.x, normal.direction.y, normal.direction.z}, normal.curvature};
  };
  return state().run(
      [&](CallScope& call) { return call.engine().to_host(*held.normals, converted); });
}

std::vector<Eigen::Matrix3d> Context::covariances(const PreparedCloud& cloud) {
  const Cloud& held = state().readable(cloud, "the cloud");
  const auto widened = [](const core::Sym3& covariance) { return to_eigen(covariance); };
  return state().run(
      [&](CallScope& call) { return call.engine().to_host(covariances_of(call, held), widened); });
}

std::vector<Voxel> Context::voxels(const VoxelMap& map) {
  const detail::Map& held = state().readable(map, "the map");
  const auto [keys, gaussians] = state().run([&](CallScope& call) {
    return std::pair(call.engine().to_host(held.voxels.keys.data(), held.size()),
                     call.engine().to_host(held.gaussians.data(), held.size()));
  });
  std::vector<Voxel> voxels(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const core::Gaussian& gaussian = gaussians[i];
    const core::Vec3d cell = core::cell_of(keys[i]).as<double>() + held.grid.anchor;
    voxels[i] = {to_eigen(cell).cwiseMax(-9e18).cwiseMin(9e18).cast<std::int64_t>(), gaussian.count,
                 gaussian.weight > 0,
                 to_eigen(held.grid.centre(keys[i]) + gaussian.mean.as<double>()),
                 to_eigen(gaussian.covariance)};
  }
  const auto order = [](const Voxel& v) { return std::tuple(v.cell.x(), v.cell.y(), v.cell.z()); };
  std::sort(voxels.begin(), voxels.end(),
            [&](const Voxel& a, const Voxel& b) { return order(a) < order(b); });
  return voxels;
}

}  // namespace voxreg
