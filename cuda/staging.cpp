#include "staging.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <thread>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace voxreg::cuda {

namespace {

/// Smaller uploads are copied by one thread.
constexpr std::size_t kMinSharedBytes = std::size_t{96} << 10U;
/// Smaller ones take only the threads that are awake, since waking one costs more than it saves.
constexpr std::size_t kMinWakingBytes = std::size_t{512} << 10U;
/// Waking a thread takes about as much CPU time as its share of a scan. A whole piece wakes all.
constexpr int kMaxWoken = 2;
constexpr std::size_t kBytesPerPart = std::size_t{6} << 10U;
constexpr std::size_t kBytesPerTask = 4 * kBytesPerPart;
constexpr std::size_t kMinSentBytes = std::size_t{288} << 10U;
constexpr std::size_t kAlignment = 256;
constexpr std::size_t kStagingBytes = detail::Engine::kMaxFetchedBytes;
constexpr std::size_t kBytesPerPiece = kStagingBytes / 2 / kBytesPerTask * kBytesPerTask;

/// Copies without first reading the destination into the CPU's caches, from which a GPU reads
/// slowly. Others see the copy only after `finish_copies`.
void copy_past_caches(char* to, const char* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __x86_64__
  for (; done + 64 <= bytes; done += 64) {
    const auto* source = reinterpret_cast<const __m128i*>(from + done);
    __builtin_prefetch(from + std::min(done + 2048, bytes - 1), 0, 2);
    for (int i = 0; i < 4; ++i)
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + i, _mm_loadu_si128(source + i));
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

/// The same for three floats out of each `stride` bytes.
void pack_past_caches(char* to, const char* from, std::ptrdiff_t stride, std::size_t bytes) {
#ifdef __x86_64__
  // Each load takes a fourth float along, which after the last point may not be there.
  for (; bytes > 48 && stride >= 12; bytes -= 48, to += 48, from += 4 * stride) {
    const auto load = [&](int i) {
      return _mm_loadu_ps(reinterpret_cast<const float*>(from + i * stride));
    };
    __builtin_prefetch(from + 128 * stride, 0, 2);
    const __m128 a = load(0), b = load(1), c = load(2), d = load(3);
    auto* packed = reinterpret_cast<float*>(to);
    _mm_stream_ps(packed, _mm_shuffle_ps(a, _mm_shuffle_ps(a, b, _MM_SHUFFLE(0, 0, 2, 2)),
                                         _MM_SHUFFLE(2, 0, 1, 0)));
    _mm_stream_ps(packed + 4, _mm_shuffle_ps(b, c, _MM_SHUFFLE(1, 0, 2, 1)));
    _mm_stream_ps(packed + 8, _mm_shuffle_ps(_mm_shuffle_ps(c, d, _MM_SHUFFLE(0, 0, 2, 2)), d,
                                             _MM_SHUFFLE(2, 1, 2, 0)));
  }
#endif
  detail::copy_rows<12>(to, from, stride, bytes);
}

void finish_copies() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace

Pinned allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "cudaHostAlloc");
  return Pinned(memory);
}

void* Staging::buffer() {
  if (!buffer_) buffer_ = allocate_pinned(kStagingBytes);
  return buffer_.get();
}

void Staging::upload(void* to, const void* from, std::size_t bytes, const Queue& queue) {
  if (attributes_of(from).type != cudaMemoryTypeUnregistered) {
    return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, queue.stream),
                 "cudaMemcpyAsync");
  }
  const auto copy = [&](void* into, std::size_t start, std::size_t count) {
    copy_past_caches(static_cast<char*>(into), static_cast<const char*>(from) + start, count);
  };
  send(to, bytes, std::cref(copy), queue);
}

void Staging::upload_made(void* to, std::size_t bytes, const detail::Maker& make,
                          const Queue& queue) {
  const auto in_parts = [&](void* into, std::size_t start, std::size_t count) {
    alignas(64) char part[kBytesPerPart];
    for (std::size_t done = 0; done < count; done += sizeof part) {
      const std::size_t size = std::min(sizeof part, count - done);
      make(part, start + done, size);
      copy_past_caches(static_cast<char*>(into) + done, part, size);
    }
  };
  send(to, bytes, std::cref(in_parts), queue);
}

void Staging::upload_triples(void* to, const char* from, std::ptrdiff_t stride, std::size_t count,
                             const Queue& queue) {
  const auto pack = [&](void* into, std::size_t start, std::size_t bytes) {
    pack_past_caches(static_cast<char*>(into),
                     from + static_cast<std::ptrdiff_t>(start / 12) * stride, stride, bytes);
  };
  send(to, 12 * count, std::cref(pack), queue);
}

void Staging::beside(const std::function<void()>& uploads, const std::function<void()>& other) {
  const auto forget = [](Staging* self) { self->other_work_ = nullptr; };
  const std::unique_ptr<Staging, decltype(forget)> scope(this, forget);
  other_work_ = &other;
  uploads();
  if (other_work_ != nullptr) other();
}

void Staging::send(void* to, std::size_t bytes, const detail::Maker& make, const Queue& queue) {
  for (std::size_t done = 0; done < bytes; done += kBytesPerPiece) {
    const auto piece = [&](void* into, std::size_t start, std::size_t count) {
      make(into, done + start, count);
      finish_copies();
    };
    send_piece(static_cast<char*>(to) + done, std::min(kBytesPerPiece, bytes - done), piece, queue);
  }
}

void Staging::send_piece(char* to, std::size_t bytes, const detail::Maker& make,
                         const Queue& queue) {
  if (used_ + bytes > kStagingBytes) {
    check(cudaStreamSynchronize(queue.stream), "cudaStreamSynchronize");
    stream_is_idle();
  }
  char* staged = static_cast<char*>(buffer()) + used_;
  used_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;

  if (bytes < kMinSharedBytes) {
    make(staged, 0, bytes);
    return copy_by_kernel(queue, to, staged, bytes);
  }

  std::array<std::atomic<bool>, kBytesPerPiece / kBytesPerTask + 1> copied{};
  std::size_t sent = 0;
  const auto send_ready = [&](std::size_t least) {
    std::size_t ready = sent;
    while (copied[ready / kBytesPerTask]) ready += kBytesPerTask;
    ready = std::min(ready, bytes);
    if (ready - sent < least) return;
    copy_by_kernel(queue, to + sent, staged + sent, ready - sent);
    sent = ready;
  };
  const std::function<void()>* other = std::exchange(other_work_, nullptr);
  const std::uint32_t others = other != nullptr ? 1 : 0;
  const auto copy = [&, caller = std::this_thread::get_id()](std::uint32_t task) {
    // The caller comes first, and should be free to send. So the other work is the second task.
    if (task == 1 && other != nullptr) return (*other)();
    if (task > 1) task -= others;
    const std::size_t start = task * kBytesPerTask;
    make(staged + start, start, std::min(kBytesPerTask, bytes - start));
    copied[task] = true;
    if (std::this_thread::get_id() == caller && sent < bytes) send_ready(kMinSentBytes);
  };
  const std::uint32_t tasks = detail::groups_for(static_cast<std::uint32_t>(bytes), kBytesPerTask);
  const int woken = bytes < kBytesPerPiece ? kMaxWoken : threads_.threads();
  threads_.run_in_order(others + tasks, copy, bytes < kMinWakingBytes ? 0 : woken);
  if (sent < bytes) send_ready(1);
}

}  // namespace voxreg::cuda
