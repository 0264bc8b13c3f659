#pragma once

// Runs a call on two clouds at the resolutions that suit them.

#include <functional>

#include "pipeline/cloud/resolution.hpp"
#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// Two clouds and the sizes to use on them.
struct SizedClouds {
  Cloud target;
  Cloud source;
  Options options;

  [[nodiscard]] Pairing pairing() const { return {nullptr, &target, &source, &options}; }
};

/// Two clouds, and options whose resolution is `kAuto`.
class Scales {
 public:
  /// A `raw` cloud was prepared for this call, and is still to be downsampled.
  Scales(CallScope& call, const Cloud& target, const Cloud& source, const Options& options,
         bool target_is_raw, bool source_is_raw);

  [[nodiscard]] SizedClouds to_find() const { return at(resolutions_.to_find); }

  /// Runs `step`, which moves the pose. If the pose does not fit, it is run at other sizes too. A
  /// converged pose is then finished at a finer size.
  [[nodiscard]] Result solved(const std::function<Result(const Pairing&)>& step,
                              const Pose& guess) const;

 private:
  [[nodiscard]] SizedClouds at(double resolution) const;
  /// Solves from `found` again at that size. Gives nothing if the pose is then known worse.
  [[nodiscard]] std::optional<Result> finished(const Result& found, const Pose& guess,
                                               double resolution) const;

  CallScope& call_;
  const Cloud& target_;
  const Cloud& source_;
  const Options& options_;
  bool target_is_raw_;
  bool source_is_raw_;
  Resolutions resolutions_;
};

}  // namespace voxreg::detail
