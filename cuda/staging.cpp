#include "staging.hpp"

#include <algorithm>
#include <cstring>

#include "engine/engine.hpp"

namespace voxreg::cuda {

namespace {

constexpr int kMaxThreads = 8;
/// Smaller uploads are copied by one thread, because waking the others costs more than it saves.
constexpr std::size_t kMinSharedBytes = std::size_t{768} << 10U;
constexpr std::size_t kBytesPerTask = std::size_t{64} << 10U;
constexpr std::size_t kBytesPerPiece = std::size_t{1} << 20U;
constexpr std::size_t kAlignment = 256;
constexpr std::size_t kStagingBytes = detail::Engine::kMaxFetchedBytes;

bool is_pageable(const void* memory) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, memory), "cudaPointerGetAttributes");
  return found.type == cudaMemoryTypeUnregistered;
}

void send(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "cudaMemcpyAsync");
}

}  // namespace

Pinned allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "cudaHostAlloc");
  return Pinned(memory);
}

Staging::Staging(int threads) : threads_(std::min(threads, kMaxThreads)) {}

void* Staging::buffer() {
  if (!buffer_) buffer_ = allocate_pinned(kStagingBytes);
  return buffer_.get();
}

void Staging::upload(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  if (!is_pageable(from)) return send(to, from, bytes, stream);
  const std::size_t per_task = bytes < kMinSharedBytes ? kBytesPerPiece : kBytesPerTask;
  for (std::size_t done = 0; done < bytes; done += kBytesPerPiece) {
    const std::size_t size = std::min(kBytesPerPiece, bytes - done);
    if (used_ + size > kStagingBytes) {
      check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
      stream_is_idle();
    }
    const char* source = static_cast<const char*>(from) + done;
    char* piece = static_cast<char*>(buffer()) + used_;
    used_ += (size + kAlignment - 1) / kAlignment * kAlignment;
    const auto tasks = static_cast<std::uint32_t>((size + per_task - 1) / per_task);
    threads_.run(tasks, [&](std::uint32_t task) {
      const std::size_t start = task * per_task;
      std::memcpy(piece + start, source + start, std::min(per_task, size - start));
    });
    send(static_cast<char*>(to) + done, piece, size, stream);
  }
}

}  // namespace voxreg::cuda
