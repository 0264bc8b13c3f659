#pragma once

#include <voxreg/pcl/registration.hpp>

namespace voxreg::detail {

/// The setters that `VGICP` and `NDT` share.
template <typename PointSource, typename PointTarget, typename Real>
class VoxelRegistration : public Registration<PointSource, PointTarget, Real> {
 public:
  /// Uses `map` as the target until the next `setInputTarget`, and adopts its resolution. `align`
  /// throws unless the map was built for this class's method, on this object's backend and device.
  /// A map has no points for `getFitnessScore`, so use `getSupport()` instead.
  void setInputTargetMap(const VoxelMap& map) {
    this->setInputTarget(nullptr);
    this->workspace().set_target_map(map);
    setResolution(map.options().resolution);
  }

  /// The voxel edge, in metres.
  void setResolution(double resolution) {
    this->options_.map.resolution = resolution;
    if (!radius_given_) this->options_.solver.radius = resolution;
  }
  [[nodiscard]] float getResolution() const {
    return static_cast<float>(this->options_.map.resolution);
  }

  void setNeighborhoodSearchMethod(Neighbors neighbors) {
    this->options_.solver.neighbors = neighbors;
  }
  [[nodiscard]] Neighbors getNeighborhoodSearchMethod() const {
    return this->options_.solver.neighbors;
  }

  /// Sets the radius in metres for `Neighbors::Radius` and `CellRadius`. Default: the resolution.
  void setNeighborhoodRadius(double radius) {
    this->options_.solver.radius = radius;
    radius_given_ = true;
  }
  [[nodiscard]] double getNeighborhoodRadius() const { return this->options_.solver.radius; }

  /// Makes `align` ignore its guess and find any pose, as `Context::align_global` does.
  void setGlobalRegistration(bool global) { global_ = global; }
  [[nodiscard]] bool getGlobalRegistration() const { return global_; }

  /// For global registration: both clouds have z up, to within about 10 degrees.
  void setUpright(bool upright) { this->options_.search.upright = upright; }
  [[nodiscard]] bool getUpright() const { return this->options_.search.upright; }

 protected:
  VoxelRegistration(const char* name, Method method, Neighbors neighbors)
      : Registration<PointSource, PointTarget, Real>(name, method) {
    this->options_.solver.neighbors = neighbors;
  }

  Result findPose(const Selection& selection, const Pose& guess) override {
    if (global_) return this->workspace().align_global(selection, this->solvingOptions());
    return Registration<PointSource, PointTarget, Real>::findPose(selection, guess);
  }

 private:
  bool global_ = false;
  bool radius_given_ = false;
};

}  // namespace voxreg::detail
