#pragma once

#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/result.hpp>

#include "pipeline/call_scope.hpp"

namespace voxreg::detail {

/// A caller's points, where the engine can read them.
struct StagedInput {
  core::PointInput input{};
  Buffer<char> points;  ///< Empty where the engine reads the caller's memory.
  Buffer<std::int32_t> indices;
  Buffer<float> times;
  Buffer<float> attributes;
};

/// Describes a valid view in the caller's own memory.
core::PointInput describe_input(const PointView& view, const CloudOptions& options);

/// Uploads a valid view if the engine cannot read it where it is.
StagedInput stage_input(CallScope& call, const PointView& view, const CloudOptions& options);

/// Adds what `tally` skipped to `counts`. Throws `InvalidArgument` if a view's indices pointed
/// outside it.
void count_skipped(const core::OutcomeCounts& tally, const core::PointInput& input,
                   PointCounts& counts);

}  // namespace voxreg::detail
