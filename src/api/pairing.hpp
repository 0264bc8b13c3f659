#pragma once

// Checks the options against a target, and sets their sizes for it.

#include <string>

#include <voxreg/errors.hpp>

#include "api/validation.hpp"
#include "pipeline/hypotheses/align.hpp"
#include "pipeline/hypotheses/at_scale.hpp"
#include "pipeline/registration/evidence.hpp"

namespace voxreg::detail {

inline void validate_for_clouds(const Options& options) {
  validate(options.method);
  validate(options.map);
  validate(options.solver, uses_voxel_map(options.method) ? options.map.resolution : 0.0);
}

inline Options sized_for(const Cloud& /*target*/, const Options& options) {
  validate_for_clouds(options);
  return sized(options);
}

inline Options sized_for(const Map& target, Options options) {
  if (target.size() > 0 && options.method != target.method) {
    throw InvalidArgument(std::string("method is ") + to_string(options.method) +
                          ", but the map was built for " + to_string(target.method));
  }
  validate(options.solver, target.options.resolution);
  options.map = target.options;
  return sized(options);
}

inline Pairing paired(const Cloud& target, const Cloud& source, const Options& sized) {
  return {nullptr, &target, &source, &sized};
}

inline Pairing paired(const Map& target, const Cloud& source, const Options& sized) {
  return {&target, nullptr, &source, &sized};
}

/// Which clouds of a pair were prepared for this call.
struct Raw {
  bool target = false;
  bool source = false;
};

/// Returns `step(call, pairing)` at the sizes that the options give, or that suit the clouds. If
/// `guess` is set, the step moves the pose, which may then be finished at a finer size.
template <typename Target, typename Step>
auto at_its_sizes(CallScope& call, const Target& target, const Cloud& source,
                  const Options& options, Raw raw, const Pose* guess, const Step& step) {
  if constexpr (std::is_same_v<Target, Cloud>) {
    if (options.map.resolution == kAuto) {
      validate_for_clouds(options);
      const Scales scales(call, target, source, options, raw.target, raw.source);
      const auto at_size = [&](const Pairing& pairing) {
        validate_for_clouds(*pairing.options);
        return step(call, pairing);
      };
      if constexpr (std::is_same_v<decltype(at_size({})), Result>) {
        if (guess != nullptr) return scales.solved(at_size, *guess);
      }
      return at_size(scales.to_find().pairing());
    }
  }
  const Options sized = sized_for(target, options);
  return step(call, paired(target, source, sized));
}

/// Prepares a view for `at_its_sizes`.
inline Cloud prepare_for(CallScope& call, const PointView& view, const Options& options) {
  if (options.map.resolution == kAuto) return prepare_cloud(call, view, options.cloud);
  CloudOptions chosen = sized(options).cloud;
  Cloud cloud = prepare_cloud(call, view, chosen);
  if (options.cloud.downsample != kAuto || chosen.downsample == 0 || !needs_every_point(cloud))
    return cloud;
  chosen.downsample = 0;
  return prepare_cloud(call, view, chosen);
}

inline Linearization linearize_one(CallScope& call, const Formulation& problem, const Pose& pose) {
  return linearize_each(call, {start_at(problem, pose)})[0];
}

}  // namespace voxreg::detail
