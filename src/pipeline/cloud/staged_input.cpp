#include "pipeline/cloud/staged_input.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <string>

#include <voxreg/errors.hpp>

#include "engine/cpu/simd.hpp"

namespace voxreg::detail {

namespace {

/// Up to this stride in bytes, uploading the padding is faster than repacking the points.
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

/// Packs and uploads `count` floats per point, and redirects `data` and `stride` to the upload.
Buffer<float> upload_floats(Engine& engine, std::uint32_t points, std::uint32_t count,
                            const char*& data, std::ptrdiff_t& stride) {
  const std::size_t size = std::size_t{points} * count;
  const std::size_t row = count * sizeof(float);
  Buffer<float> buffer = engine.allocate<float>(size);
  if (stride == static_cast<std::ptrdiff_t>(row)) {
    engine.upload(buffer.data(), data, buffer.bytes());
  } else if (count == 3) {
    engine.upload_triples(buffer.data(), data, stride, points);
  } else {
    const auto make = [&](void* into, std::size_t start, std::size_t bytes) {
      const char* from = data + static_cast<std::ptrdiff_t>(start / row) * stride;
      if (count == 1) return copy_rows<4>(static_cast<char*>(into), from, stride, bytes);
      std::size_t column = start % row;
      for (std::size_t done = 0; done < bytes; done += sizeof(float)) {
        std::memcpy(static_cast<char*>(into) + done, from + column, sizeof(float));
        column += sizeof(float);
        if (column == row) column = 0, from += stride;
      }
    };
    engine.upload_made(buffer.data(), buffer.bytes(), make);
  }
  data = reinterpret_cast<const char*>(buffer.data());
  stride = static_cast<std::ptrdiff_t>(row);
  return buffer;
}

/// The byte offset at which the attributes end in a point's record, or 0 if they are outside it.
std::ptrdiff_t end_of_attributes(const core::PointInput& input) {
  if (input.attribute_count == 0 || input.attribute_stride != input.point_stride) return 0;
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(input.attributes) -
                                reinterpret_cast<std::uintptr_t>(input.data);
  if (offset > kWidestUploadedStride || offset % sizeof(float) != 0) return 0;
  const auto end = static_cast<std::ptrdiff_t>(offset + input.attribute_count * sizeof(float));
  return end <= input.point_stride ? end : 0;
}

/// Uploads the coordinates, and returns whether that took the attributes along.
bool upload_points(Engine& engine, StagedInput& staged) {
  core::PointInput& input = staged.input;
  const std::ptrdiff_t scalar_size = input.doubles ? sizeof(double) : sizeof(float);
  const bool is_adjacent = input.component_stride == scalar_size;
  // Pageable memory is copied anyway, so its padding may as well stay behind.
  if (is_adjacent && !input.doubles && end_of_attributes(input) == 0 &&
      engine.residence_of(input.data) == Residence::Pageable) {
    staged.coordinates = upload_floats(engine, input.stored, 3, input.data, input.point_stride);
    return false;
  }
  const bool as_it_is = is_adjacent && input.point_stride % 4 == 0 && input.point_stride >= 0 &&
                        input.point_stride <= kWidestUploadedStride;
  std::vector<char> repacked;
  if (!as_it_is) {
    repacked = packed(input, scalar_size);
    input.data = repacked.data();
    input.point_stride = 3 * scalar_size;
    input.component_stride = scalar_size;
  }
  // The last point's padding may lie outside the caller's memory.
  const std::ptrdiff_t attributes_end = as_it_is ? end_of_attributes(input) : 0;
  const std::ptrdiff_t bytes =
      input.point_stride * (input.stored - 1) + std::max(3 * scalar_size, attributes_end);
  staged.points = engine.from_host(input.data, static_cast<std::size_t>(bytes));
  if (attributes_end > 0) input.attributes = staged.points.data() + (input.attributes - input.data);
  input.data = staged.points.data();
  return attributes_end > 0;
}

/// Whether an array of a `Host` view is in managed memory, and aligned so that a GPU can read it.
bool is_resident(const Engine& engine, const void* memory, std::ptrdiff_t strides = 0) {
  return memory != nullptr && (reinterpret_cast<std::intptr_t>(memory) | strides) % 4 == 0 &&
         engine.residence_of(memory) == Residence::Device;
}

void upload(Engine& engine, StagedInput& staged) {
  core::PointInput& input = staged.input;
  if (input.indices != nullptr && !is_resident(engine, input.indices)) {
    staged.indices = engine.from_host(input.indices, input.size);
    input.indices = staged.indices.data();
  }
  if (input.stored == 0) return;
  const bool has_attributes =
      !is_resident(engine, input.data, input.point_stride | input.component_stride) &&
      upload_points(engine, staged);
  if (input.attribute_count > 0 && !has_attributes &&
      !is_resident(engine, input.attributes, input.attribute_stride)) {
    staged.attributes = upload_floats(engine, input.stored, input.attribute_count, input.attributes,
                                      input.attribute_stride);
  }
  if (input.times != nullptr && !is_resident(engine, input.times, input.time_stride))
    staged.times = upload_floats(engine, input.stored, 1, input.times, input.time_stride);
}

/// Whether each point is three adjacent floats that need no work, and are few enough that copying
/// them all is quicker than having the engine count the usable ones.
bool is_small_and_plain(const core::PointInput& input) {
  return input.size <= Engine::kFewElements && input.is_plain_float() && input.indices == nullptr &&
         input.component_stride == sizeof(float) && input.point_stride >= 12 &&
         input.min_range_squared == 0 && input.max_range_squared == core::kDoubleInfinity;
}

/// Copies points with their indices as tags. Returns whether they are all usable.
bool copy_as_points(const core::PointInput& input, std::int32_t first, std::int32_t count,
                    char* to) {
  using Words = std::int32_t __attribute__((vector_size(sizeof(core::Point))));
  const std::ptrdiff_t stride = input.point_stride;
  std::int32_t largest = 0;  // Magnitudes have the order of their bits.
  bool has_origin = false;
  cpu::with_simd([=, &largest, &has_origin, data = input.data] {
    const char* from = data + first * stride;
    char* into = to;
    Words most{};
    Words zeros{};
    const auto copy = [&](std::int32_t index, std::size_t bytes) {
      Words point{};
      std::memcpy(&point, from, bytes);
      const Words magnitude = point & 0x7FFFFFFF;
      most = most > magnitude ? most : magnitude;
      const Words is_zero = magnitude == 0;
      zeros |= is_zero & is_zero[1] & is_zero[2];
      point[3] = index;
      std::memcpy(into, &point, sizeof point);
      from += stride, into += sizeof point;
    };
    const std::int32_t last = first + count - 1;
#pragma GCC unroll 4
    for (std::int32_t i = first; i < last; ++i) copy(i, sizeof(Words));
    copy(last, sizeof(core::Vec3f));  // What follows it may not be the caller's memory.
    largest = std::max({most[0], most[1], most[2]});
    has_origin = zeros[0] != 0;
  });
  return core::bit_cast<float>(largest) < core::kLargestCoordinate &&
         !(has_origin && input.drops_origin);
}

void upload_as_points(Engine& engine, StagedInput& staged) {
  constexpr std::size_t kSize = sizeof(core::Point);
  core::PointInput& input = staged.input;
  staged.finished = engine.allocate<core::Point>(input.size);
  std::atomic<bool> usable = true;
  const auto make = [&](void* into, std::size_t start, std::size_t bytes) {
    if (!copy_as_points(input, static_cast<std::int32_t>(start / kSize),
                        static_cast<std::int32_t>(bytes / kSize), static_cast<char*>(into)))
      usable = false;
  };
  engine.upload_made(staged.finished.data(), staged.finished.bytes(), make);
  staged.is_finished = usable;
  input.data = reinterpret_cast<const char*>(staged.finished.data());
  input.point_stride = kSize;
  if (input.attribute_count == 0) return;
  staged.attributes = upload_floats(engine, input.size, input.attribute_count, input.attributes,
                                    input.attribute_stride);
}

}  // namespace

core::PointInput describe_input(const PointView& view, const CloudOptions& options,
                                const core::SweepPath& path) {
  const Vector6& twist = options.velocity;
  const Vector6& change = options.acceleration;
  core::PointInput input{static_cast<const char*>(view.data),
                         view.point_stride,
                         view.component_stride,
                         view.scalar == Scalar::Float64,
                         static_cast<std::uint32_t>(view.count),
                         view.indices,
                         static_cast<std::uint32_t>(view.index_count.value_or(view.count)),
                         std::pow(std::max(options.min_range, 0.0), 2),
                         options.max_range * options.max_range,
                         twist.isZero(0) && change.isZero(0) && path.size == 0
                             ? nullptr
                             : reinterpret_cast<const char*>(view.times),
                         view.time_stride,
                         {twist[0], twist[1], twist[2]},
                         {twist[3], twist[4], twist[5]},
                         {change[0], change[1], change[2]},
                         {change[3], change[4], change[5]},
                         reinterpret_cast<const char*>(view.attributes),
                         view.attribute_stride,
                         static_cast<std::uint32_t>(view.attribute_count)};
  input.drops_origin = options.min_range == kAuto;
  input.path = path;
  return input;
}

bool is_on_host(const Engine& engine, const PointView& view) {
  const std::initializer_list<const void*> arrays = {view.data, view.indices, view.times,
                                                     view.attributes};
  return view.memory == Memory::Host &&
         std::none_of(arrays.begin(), arrays.end(),
                      [&](const void* array) { return is_resident(engine, array); });
}

StagedInput stage_input(CallScope& call, const PointView& view, const CloudOptions& options,
                        const core::SweepPath& path,
                        const std::function<void(const core::PointInput&)>& on_host) {
  return call.timed(&StageTimes::upload, [&] {
    Engine& engine = call.engine();
    StagedInput staged{describe_input(view, options, path), {}, {}, {}, {}, {}, {}, {}};
    if (staged.input.size == 0) return staged;
    const auto check_input_memory = [&](const void* memory, const char* name) {
      if (memory != nullptr) engine.check_input_memory(memory, view.memory == Memory::Device, name);
    };
    check_input_memory(view.data, "PointView::data");
    check_input_memory(view.indices, "PointView::indices");
    check_input_memory(view.times, "PointView::times");
    check_input_memory(view.attributes, "PointView::attributes");
    if (path.size > 0 && engine.device() != Engine::kHost) {
      staged.path = engine.from_host(path.poses, path.size);
      staged.input.path.poses = staged.path.data();
    }
    if (view.memory != Memory::Host) return staged;
    const bool is_readable = is_on_host(engine, view);
    const auto uploads = [&] {
      if (options.downsample == 0 && is_small_and_plain(staged.input) && is_readable) {
        upload_as_points(engine, staged);
      } else if (engine.device() != Engine::kHost) {
        upload(engine, staged);
      }
    };
    engine.upload_beside(uploads, [&] {
      if (is_readable && on_host) on_host(describe_input(view, options, path));
    });
    return staged;
  });
}

void count_skipped(const core::OutcomeCounts& tally, const core::PointInput& input,
                   PointCounts& counts) {
  counts.non_finite += tally.of[core::kNonFinite];
  counts.filtered += tally.of[core::kFiltered];
  counts.out_of_range += tally.of[core::kOutOfRange];
  if (tally.of[core::kBadIndex] == 0) return;
  throw InvalidArgument(std::to_string(tally.of[core::kBadIndex]) +
                        " of PointView::indices are outside the view's " +
                        std::to_string(input.stored) + " points");
}

}  // namespace voxreg::detail
