#pragma once

#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/result.hpp>

#include "pipeline/call_scope.hpp"

namespace voxreg::detail {

/// The caller's points in memory that the engine can read, and the buffers of any uploads.
struct StagedInput {
  core::PointInput input{};
  Buffer<char> points;        ///< The caller's records as they are, if those were uploaded.
  Buffer<float> coordinates;  ///< Or only their coordinates.
  Buffer<std::int32_t> indices;
  Buffer<float> times;
  Buffer<float> attributes;
  Buffer<core::SweepPose> path;
  /// A small, plain input is uploaded as a cloud's points, in place of `points`.
  Buffer<core::Point> finished;
  bool is_finished = false;  ///< Whether they are all usable, so that nothing is left to do.
};

/// Converts a validated view to a `core::PointInput` that still points at the caller's memory.
core::PointInput describe_input(const PointView& view, const CloudOptions& options,
                                const core::SweepPath& path = {});

/// Whether the CPU may read all of a view.
bool is_on_host(const Engine& engine, const PointView& view);

/// Uploads a valid view if the engine cannot read it where it is. If the CPU may read the view,
/// `on_host` gets it meanwhile, as `Engine::upload_beside` runs its other work.
StagedInput stage_input(CallScope& call, const PointView& view, const CloudOptions& options,
                        const core::SweepPath& path = {},
                        const std::function<void(const core::PointInput&)>& on_host = {});

/// Adds the numbers of dropped points to `counts`. Throws `InvalidArgument` if any of the view's
/// indices was out of range.
void count_skipped(const core::OutcomeCounts& tally, const core::PointInput& input,
                   PointCounts& counts);

}  // namespace voxreg::detail
