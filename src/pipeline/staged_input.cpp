#include "pipeline/staged_input.hpp"

#include <cstring>
#include <string>

#include <voxreg/errors.hpp>

namespace voxreg::detail {

namespace {

/// Up to this stride it is quicker to upload the padding than to squeeze it out.
constexpr std::ptrdiff_t kWidestUploadedStride = 64;

std::vector<char> packed(const core::PointInput& input, std::ptrdiff_t scalar_size) {
  std::vector<char> bytes(3 * static_cast<std::size_t>(scalar_size) * input.stored);
  char* to = bytes.data();
  for (std::ptrdiff_t i = 0; i < input.stored; ++i) {
    for (std::ptrdiff_t axis = 0; axis < 3; ++axis, to += scalar_size) {
      const char* from = input.data + i * input.point_stride + axis * input.component_stride;
      input.doubles ? std::memcpy(to, from, sizeof(double)) : std::memcpy(to, from, sizeof(float));
    }
  }
  return bytes;
}

void upload(Engine& engine, StagedInput& staged) {
  core::PointInput& input = staged.input;
  const std::ptrdiff_t scalar_size = input.doubles ? sizeof(double) : sizeof(float);
  const bool as_it_is = input.component_stride == scalar_size && input.point_stride % 4 == 0 &&
                        input.point_stride >= 0 && input.point_stride <= kWidestUploadedStride;
  std::vector<char> repacked;
  if (!as_it_is) {
    repacked = packed(input, scalar_size);
    input.data = repacked.data();
    input.point_stride = 3 * scalar_size;
    input.component_stride = scalar_size;
  }
  if (input.stored > 0) {
    // The last point's padding may lie outside the caller's memory.
    const std::ptrdiff_t bytes = input.point_stride * (input.stored - 1) + 3 * scalar_size;
    staged.points = engine.from_host(input.data, static_cast<std::size_t>(bytes));
  }
  input.data = staged.points.data();
  if (input.indices != nullptr) {
    staged.indices = engine.from_host(input.indices, input.size);
    input.indices = staged.indices.data();
  }
  if (input.times != nullptr && input.stored > 0) {
    std::vector<float> times(input.stored);
    for (std::uint32_t i = 0; i < input.stored; ++i) {
      std::memcpy(&times[i], input.times + i * input.time_stride, sizeof(float));
    }
    staged.times = engine.from_host(times.data(), times.size());
    input.times = reinterpret_cast<const char*>(staged.times.data());
    input.time_stride = sizeof(float);
  }
}

}  // namespace

core::PointInput describe_input(const PointView& view, const CloudOptions& options) {
  const Vector6& twist = options.velocity;
  return {static_cast<const char*>(view.data),
          view.point_stride,
          view.component_stride,
          view.scalar == Scalar::Float64,
          static_cast<std::uint32_t>(view.count),
          view.indices,
          static_cast<std::uint32_t>(view.index_count.value_or(view.count)),
          options.min_range * options.min_range,
          options.max_range * options.max_range,
          twist.isZero(0) ? nullptr : reinterpret_cast<const char*>(view.times),
          view.time_stride,
          {twist[0], twist[1], twist[2]},
          {twist[3], twist[4], twist[5]}};
}

StagedInput stage_input(Call& call, const PointView& view, const CloudOptions& options) {
  return call.timed(&StageTimes::upload, [&] {
    Engine& engine = call.engine();
    StagedInput staged{describe_input(view, options), {}, {}, {}};
    if (staged.input.size == 0) return staged;
    if (view.data != nullptr)
      engine.admit(view.data, view.memory == Memory::Device, "PointView::data");
    if (view.indices != nullptr)
      engine.admit(view.indices, view.memory == Memory::Device, "PointView::indices");
    if (view.times != nullptr)
      engine.admit(view.times, view.memory == Memory::Device, "PointView::times");
    if (view.memory == Memory::Host && engine.device() != Engine::kHost) upload(engine, staged);
    return staged;
  });
}

void check_indices(const core::Tally& tally, const core::PointInput& input) {
  if (tally.of[core::kBadIndex] == 0) return;
  throw InvalidArgument(std::to_string(tally.of[core::kBadIndex]) +
                        " of PointView::indices are outside the view's " +
                        std::to_string(input.stored) + " points");
}

}  // namespace voxreg::detail
