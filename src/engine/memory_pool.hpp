#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include <voxreg/statistics.hpp>

namespace voxreg::detail {

/// Where a pool gets its memory: the system, or one GPU.
class MemorySource {
 public:
  virtual ~MemorySource() = default;
  /// Aligned to `MemoryPool::kAlignment`. Null when there is not enough.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  /// Describes a failed `allocate` for the error message: the call, and how much memory is free.
  [[nodiscard]] virtual std::string shortage() const = 0;
};

/// Sub-allocates from a few large slabs, so that the steady state makes no driver allocations.
/// Every buffer of a context comes from its pool, and keeps the pool alive. Thread-safe.
///
/// A returned block may be reused immediately. That is safe because only the owning context takes
/// blocks, its work is on one stream, and no public call returns with work in flight. Work on any
/// further stream returns its blocks to a `Quarantine`.
class MemoryPool {
 public:
  static constexpr std::size_t kAlignment = 256;

  /// Keeps returned blocks out of use until the work that may still touch them has finished.
  class Quarantine {
   public:
    explicit Quarantine(MemoryPool& pool) : pool_(pool) {}
    ~Quarantine() { release(); }
    Quarantine(const Quarantine&) = delete;
    Quarantine& operator=(const Quarantine&) = delete;

    /// Runs `work`, and holds the blocks that this thread returns meanwhile.
    void hold_during(const std::function<void()>& work);
    void release() noexcept;

   private:
    friend class MemoryPool;
    MemoryPool& pool_;
    char* last_held_ = nullptr;
  };

  explicit MemoryPool(std::unique_ptr<MemorySource> source) : source_(std::move(source)) {}
  /// A pool for another thread, which would otherwise spend most of its time waiting for the lock.
  /// It borrows small slabs from `parent`, and returns each once it is idle and not kept.
  explicit MemoryPool(const std::shared_ptr<MemoryPool>& parent);
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  /// Throws `OutOfMemory`.
  void* take(std::size_t bytes);
  void give_back(void* memory) noexcept;
  /// Gives back all of a block but its first `bytes`.
  void shrink(void* memory, std::size_t bytes);

  /// A pool that borrows must keep its idle slabs while its stream has work that may touch them.
  void keep_idle_slabs(bool keeps) noexcept;

  /// Makes every block an allocation of its own exact size, so that memory checkers see overruns.
  void allocate_exactly();

  /// Sets the most bytes that the pool may reserve.
  void set_limit(std::size_t bytes);
  /// For tests: makes the `count`-th `take` from now fail, once. A count of 0 cancels that.
  void fail_at(std::size_t count);

  /// Fills in the memory fields of `statistics`.
  void report(Statistics& statistics) const;

 private:
  using FreeBlocks = std::set<std::pair<std::size_t, char*>>;  ///< By size, then address.
  struct Block {
    std::size_t size;
    bool starts_slab;
    /// Holds the block's free-list node while it is in use, so that `give_back` never allocates.
    FreeBlocks::node_type entry;
    char* held_before = nullptr;  ///< In a quarantine: the block that it got before this one.

    [[nodiscard]] bool in_use() const { return !entry.empty(); }
  };
  using Blocks = std::map<char*, Block>;

  Blocks::iterator add_free_block(char* memory, std::size_t size, bool starts_slab);
  Blocks::iterator add_slab(std::size_t bytes);
  void make_free(Blocks::iterator block) noexcept;
  void merge_with_next(Blocks::iterator block) noexcept;
  Blocks::iterator release_if_idle_slab(Blocks::iterator block) noexcept;
  void release_idle_slabs(std::size_t larger_than = 0) noexcept;

  std::unique_ptr<MemorySource> source_;
  mutable std::mutex mutex_;
  Blocks blocks_;  ///< In address order, so that a block's neighbours are next to it.
  FreeBlocks free_;
  bool exact_ = false;
  bool borrows_ = false;
  bool keeps_idle_ = false;
  std::size_t limit_ = SIZE_MAX;
  std::size_t takes_until_failure_ = 0;
  Statistics statistics_;
};

}  // namespace voxreg::detail
