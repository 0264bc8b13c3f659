#include "engine/memory_pool.hpp"

#include <algorithm>
#include <iterator>

#include <voxreg/errors.hpp>

namespace voxreg::detail {

namespace {

constexpr std::size_t kSmallestSlab = std::size_t{16} << 20U;
constexpr std::size_t kBorrowedSlab = kSmallestSlab / 4;

thread_local MemoryPool::Quarantine* active_quarantine = nullptr;

std::size_t aligned(std::size_t bytes) {
  return (bytes + MemoryPool::kAlignment - 1) / MemoryPool::kAlignment * MemoryPool::kAlignment;
}

class Lender final : public MemorySource {
 public:
  explicit Lender(std::shared_ptr<MemoryPool> pool) : pool_(std::move(pool)) {}

  void* allocate(std::size_t bytes) override { return pool_->take(bytes); }
  void release(void* memory) noexcept override { pool_->give_back(memory); }
  [[nodiscard]] std::string shortage() const override { return {}; }  // `take` throws instead.

 private:
  std::shared_ptr<MemoryPool> pool_;
};

}  // namespace

void MemoryPool::Quarantine::hold_during(const std::function<void()>& work) {
  const auto end = [](Quarantine* /*self*/) { active_quarantine = nullptr; };
  const std::unique_ptr<Quarantine, decltype(end)> active(active_quarantine = this, end);
  work();
}

void MemoryPool::Quarantine::release() noexcept {
  if (last_held_ == nullptr) return;
  const std::lock_guard lock(pool_.mutex_);
  while (last_held_ != nullptr) {
    const auto block = pool_.blocks_.find(last_held_);
    last_held_ = block->second.held_before;
    pool_.make_free(block);
  }
}

MemoryPool::MemoryPool(const std::shared_ptr<MemoryPool>& parent)
    : source_(std::make_unique<Lender>(parent)), exact_(parent->exact_), borrows_(true) {}

MemoryPool::~MemoryPool() {
  release_idle_slabs();
}

void* MemoryPool::take(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (takes_until_failure_ > 0) {
    takes_until_failure_ -= 1;
    if (takes_until_failure_ == 0) throw OutOfMemory("out of memory: an injected failure");
  }
  if (!exact_) bytes = aligned(bytes);
  const auto best_fit = exact_ ? free_.end() : free_.lower_bound({bytes, nullptr});
  const auto block = best_fit != free_.end() ? blocks_.find(best_fit->second) : add_slab(bytes);
  const std::size_t size = block->second.size;
  if (size > bytes) add_free_block(block->first + bytes, size - bytes, false);
  block->second.size = bytes;
  block->second.entry = free_.extract({size, block->first});
  statistics_.bytes_in_use += bytes;
  return block->first;
}

void MemoryPool::give_back(void* memory) noexcept {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.find(static_cast<char*>(memory));
  if (active_quarantine != nullptr && &active_quarantine->pool_ == this) {
    block->second.held_before = std::exchange(active_quarantine->last_held_, block->first);
  } else {
    make_free(block);
  }
}

void MemoryPool::shrink(void* memory, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.find(static_cast<char*>(memory));
  bytes = aligned(bytes);
  if (exact_ || bytes >= block->second.size) return;
  const auto rest = add_free_block(block->first + bytes, block->second.size - bytes, false);
  statistics_.bytes_in_use -= std::exchange(block->second.size, bytes) - bytes;
  merge_with_next(rest);
}

void MemoryPool::make_free(Blocks::iterator block) noexcept {
  block->second.entry.value().first = block->second.size;
  free_.insert(std::exchange(block->second.entry, {}));
  statistics_.bytes_in_use -= block->second.size;
  merge_with_next(block);
  if (!block->second.starts_slab) merge_with_next(--block);
  if (exact_ || (borrows_ && !keeps_idle_)) release_if_idle_slab(block);
}

void MemoryPool::keep_idle_slabs(bool keeps) noexcept {
  if (!borrows_) return;
  const std::lock_guard lock(mutex_);
  keeps_idle_ = keeps;
  if (!keeps) release_idle_slabs();
}

void MemoryPool::allocate_exactly() {
  const std::lock_guard lock(mutex_);
  exact_ = true;
}

void MemoryPool::set_limit(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes;
}

void MemoryPool::fail_at(std::size_t count) {
  const std::lock_guard lock(mutex_);
  takes_until_failure_ = count;
}

void MemoryPool::report(Statistics& statistics) const {
  const std::lock_guard lock(mutex_);
  statistics.allocations = statistics_.allocations;
  statistics.bytes_in_use = statistics_.bytes_in_use;
  statistics.bytes_reserved = statistics_.bytes_reserved;
  statistics.peak_bytes_reserved = statistics_.peak_bytes_reserved;
}

MemoryPool::Blocks::iterator MemoryPool::add_free_block(char* memory, std::size_t size,
                                                        bool starts_slab) {
  FreeBlocks entry{{size, memory}};  // Allocate first: a throw then changes neither container.
  const auto block = blocks_.emplace(memory, Block{size, starts_slab, {}}).first;
  free_.merge(entry);
  return block;
}

MemoryPool::Blocks::iterator MemoryPool::add_slab(std::size_t bytes) {
  if (!borrows_)
    release_idle_slabs(kSmallestSlab);  // Idle large slabs are too small for this request.
  // The extra 1/16 lets the next frame, which may be slightly larger, reuse this slab.
  const std::size_t roomy = bytes + bytes / (16 * kAlignment) * kAlignment;
  std::size_t size = exact_ ? bytes : std::max(roomy, borrows_ ? kBorrowedSlab : kSmallestSlab);
  const auto allowed = [&] { return size <= limit_ - statistics_.bytes_reserved; };
  void* memory = allowed() ? source_->allocate(size) : nullptr;
  if (memory == nullptr) {
    release_idle_slabs();
    size = bytes;
    memory = allowed() ? source_->allocate(size) : nullptr;
  }
  if (memory == nullptr) {
    const std::string cause =
        allowed() ? source_->shortage()
                  : "memory_limit is " + std::to_string(limit_) + " bytes, of which " +
                        std::to_string(limit_ - statistics_.bytes_reserved) + " are free";
    throw OutOfMemory("out of memory: " + std::to_string(bytes) +
                      " more bytes are needed, beside " + std::to_string(statistics_.bytes_in_use) +
                      " in use; " + cause);
  }
  statistics_.allocations += 1;
  statistics_.bytes_reserved += size;
  statistics_.peak_bytes_reserved =
      std::max(statistics_.peak_bytes_reserved, statistics_.bytes_reserved);
  return add_free_block(static_cast<char*>(memory), size, true);
}

void MemoryPool::merge_with_next(Blocks::iterator block) noexcept {
  const auto next = std::next(block);
  if (next == blocks_.end() || next->second.starts_slab) return;
  if (block->second.in_use() || next->second.in_use()) return;
  auto entry = free_.extract({block->second.size, block->first});
  entry.value().first = block->second.size += next->second.size;
  free_.insert(std::move(entry));
  free_.erase({next->second.size, next->first});
  blocks_.erase(next);
}

MemoryPool::Blocks::iterator MemoryPool::release_if_idle_slab(Blocks::iterator block) noexcept {
  const auto next = std::next(block);
  const bool ends_slab = next == blocks_.end() || next->second.starts_slab;
  if (!block->second.starts_slab || !ends_slab || block->second.in_use()) return next;
  free_.erase({block->second.size, block->first});
  source_->release(block->first);
  statistics_.bytes_reserved -= block->second.size;
  return blocks_.erase(block);
}

void MemoryPool::release_idle_slabs(std::size_t larger_than) noexcept {
  for (auto block = blocks_.begin(); block != blocks_.end();)
    block = block->second.size > larger_than ? release_if_idle_slab(block) : std::next(block);
}

}  // namespace voxreg::detail
