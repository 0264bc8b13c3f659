#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include <voxreg/errors.hpp>

#include "engine/backends.hpp"
#include "engine/cpu/point_sums.hpp"
#include "engine/cpu/radix_sort.hpp"
#include "engine/cpu/search.hpp"
#include "engine/cpu/simd.hpp"

namespace voxreg::detail {

namespace {

using cpu::kSumChunk;
using std::uint32_t;

class HostMemory final : public MemorySource {
 public:
  void* allocate(std::size_t bytes) override {
    void* memory = operator new (bytes, std::align_val_t{kPage}, std::nothrow);
#ifdef MADV_HUGEPAGE
    // Hash tables are read at random, and miss the TLB with small pages. This is only a hint.
    if (memory != nullptr) madvise(memory, bytes / kPage * kPage, MADV_HUGEPAGE);
#endif
    return memory;
  }
  void release(void* memory) noexcept override {
    operator delete (memory, std::align_val_t{kPage});
  }
  [[nodiscard]] std::string shortage() const override {
    return "the system refused";
  }

 private:
  static constexpr std::size_t kPage = 4096;
};

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const ContextOptions& options)
      : Engine(std::make_shared<MemoryPool>(make_host_memory())),
        threads_(options.threads),
        finder_(options.cpu_search) {}

  [[nodiscard]] int device() const override { return kHost; }
  [[nodiscard]] uint32_t batch_size(uint32_t /*count*/) const override { return 64; }

  void check_input_memory(const void* /*memory*/, bool on_device, const char* name) override {
    if (!on_device) return;
    throw InvalidArgument(std::string(name) + " is in device memory, but the backend is the CPU");
  }
  void upload(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void upload_made(void* to, std::size_t bytes, const Maker& make) override {
    constexpr std::size_t kPart = std::size_t{120} << 10U;
    threads_.run(static_cast<uint32_t>((bytes + kPart - 1) / kPart), [&](uint32_t part) {
      const std::size_t start = part * kPart;
      make(static_cast<char*>(to) + start, start, std::min(kPart, bytes - start));
    });
  }
  const void* fetch(const void* from, std::size_t /*bytes*/) override { return from; }
  void fill_with_ones(void* memory, std::size_t bytes) override {
    upload_made(memory, bytes, [](void* part, std::size_t /*start*/, std::size_t size) {
      std::memset(part, 0xFF, size);
    });
  }

  void run(uint32_t count, const Task& task) override {
    const auto run_chosen = [&](const auto& chosen) {
      const uint32_t size =
          std::clamp(count / (4 * static_cast<uint32_t>(threads_.threads())), 16U, 4096U);
      for_each_chunk(count, size, [&](uint32_t /*chunk*/, uint32_t begin, uint32_t end) {
        const auto local = chosen;  // A copy cannot alias what the task writes.
        for (uint32_t i = begin; i < end; ++i) local(i);
      });
    };
    std::visit(run_chosen, task);
  }

  /// The parts are chunks, and each has the rank of its first kept element.
  Count count_outcomes(uint32_t elements, const Selection& selection) override {
    std::vector<core::OutcomeCounts> tallies(groups_for(elements, kSelectionChunk));
    Count count{elements, allocate<uint32_t>(tallies.size())};
    const auto classify_chosen = [&](const auto& chosen) {
      for_each_chunk(elements, kSelectionChunk, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
        core::OutcomeCounts tally{};
        for (uint32_t i = begin; i < end; ++i) tally.count(chosen.classify(i));
        tallies[chunk] = tally;
      });
    };
    std::visit(classify_chosen, selection);
    for (std::size_t chunk = 0; chunk < tallies.size(); ++chunk) {
      count.parts.data()[chunk] = count.kept();
      count.outcomes = count.outcomes + tallies[chunk];
    }
    return count;
  }

  void emit(const Count& count, const Selection& selection) override {
    const auto emit_chosen = [&](const auto& chosen) {
      for_each_chunk(count.elements, kSelectionChunk,
                     [&](uint32_t chunk, uint32_t begin, uint32_t end) {
                       uint32_t rank = count.parts.data()[chunk];
                       for (uint32_t i = begin; i < end; ++i) {
                         if (chosen.classify(i) == core::kKept) chosen.emit(i, rank++);
                       }
                     });
    };
    std::visit(emit_chosen, selection);
  }

  void sort(Buffer<std::uint64_t>& keys, Buffer<uint32_t>& values, int bits) override {
    cpu::radix_sort(*this, threads_, keys, values, bits);
  }

  void search(const Tree& tree, const Search& job) override {
    cpu::search(threads_, finder_, tree, job);
  }

  core::Totals reduce(const core::Problem& problem, const core::Pass& pass) override {
    partial_sums_.resize(groups_for(problem.size, kSumChunk));
    threads_.run(static_cast<uint32_t>(partial_sums_.size()), [&](uint32_t chunk) {
      partial_sums_[chunk] = cpu::sum_chunk(problem, pass, chunk * kSumChunk);
    });
    core::Totals totals{};
    for (const core::Sums& sums : partial_sums_) totals += sums;
    return totals;
  }

  /// Runs each solver on one thread, with the same summation order as `reduce`.
  bool solve_batch(const std::vector<core::SolverJob>& jobs,
                   std::vector<core::SolverState>& states) override {
    if (states.size() < 2 * static_cast<std::size_t>(threads_.threads())) return false;
    threads_.run(static_cast<uint32_t>(states.size()), [&](uint32_t which) {
      const auto& [problem, settings] = jobs[which % jobs.size()];
      for (core::SolverState& state = states[which]; !state.finished;) {
        threads_.stop_if_abandoned();
        const core::Pass pass = core::next_pass(problem, state, settings);
        core::Totals totals{};
        for (uint32_t begin = 0; begin < problem.size; begin += kSumChunk) {
          totals += cpu::sum_chunk(problem, pass, begin);
        }
        core::advance(state, totals, settings);
      }
    });
    return true;
  }

  std::vector<core::CheckTotals> sum_support(const std::vector<core::SupportJob>& jobs) override {
    std::vector<core::CheckTotals> totals(jobs.size());
    for (std::size_t which = 0; which < jobs.size(); ++which) {
      const core::SupportProblem& problem = *jobs[which].problem;
      const core::FloatPose pose = problem.float_pose(jobs[which].pose);
      partial_checks_.resize(groups_for(problem.size, kSupportChunk));
      for_each_chunk(problem.size, kSupportChunk,
                     [&](uint32_t chunk, uint32_t begin, uint32_t end) {
                       core::CheckSums sums{};
                       for (uint32_t i = begin; i < end; ++i)
                         core::add_check_terms(sums, problem, pose, i);
                       partial_checks_[chunk] = sums;
                     });
      for (const core::CheckSums& sums : partial_checks_) totals[which] += sums;
    }
    return totals;
  }

 private:
  static constexpr uint32_t kSelectionChunk = 2048;
  static constexpr uint32_t kSupportChunk = 64;

  template <typename Body>
  void for_each_chunk(uint32_t count, uint32_t size, const Body& body) {
    threads_.run(groups_for(count, size), [&](uint32_t chunk) {
      cpu::with_simd([&] { body(chunk, chunk * size, std::min((chunk + 1) * size, count)); });
    });
  }

  ThreadPool threads_;
  CpuSearch finder_;
  std::vector<core::Sums> partial_sums_;
  std::vector<core::CheckSums> partial_checks_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const ContextOptions& options) {
  return std::make_unique<CpuEngine>(options);
}

std::unique_ptr<MemorySource> make_host_memory() {
  return std::make_unique<HostMemory>();
}

std::string cpu_simd() {
#if defined(__x86_64__)
  return cpu::has_avx2() ? "AVX2" : "SSE2";
#elif defined(__ARM_NEON)
  return "NEON";
#else
  return "none";
#endif
}

}  // namespace voxreg::detail
