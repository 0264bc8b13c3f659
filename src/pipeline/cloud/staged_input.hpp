#pragma once

#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/result.hpp>

#include "pipeline/call_scope.hpp"

namespace voxreg::detail {

/// The caller's points in memory that the engine can read, and the buffers of any uploads.
struct StagedInput {
  core::PointInput input{};
  Buffer<char> points;  ///< Empty if the engine reads the caller's memory directly.
  Buffer<std::int32_t> indices;
  Buffer<float> times;
  Buffer<float> attributes;
};

/// Converts a validated view to a `core::PointInput` that still points at the caller's memory.
core::PointInput describe_input(const PointView& view, const CloudOptions& options);

/// Uploads a valid view if the engine cannot read it where it is.
StagedInput stage_input(CallScope& call, const PointView& view, const CloudOptions& options);

/// Whether a quick look at a small input in host memory shows that all its points are usable.
bool is_plainly_usable(const core::PointInput& input);

/// Adds the numbers of dropped points to `counts`. Throws `InvalidArgument` if any of the view's
/// indices was out of range.
void count_skipped(const core::OutcomeCounts& tally, const core::PointInput& input,
                   PointCounts& counts);

}  // namespace voxreg::detail
