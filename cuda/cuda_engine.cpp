// The CUDA backend's stream and memory. Its kernels are in the .cu files beside this one.

#include <algorithm>
#include <optional>

#include <voxreg/errors.hpp>

#include "engine/backends.hpp"
#include "queue.hpp"
#include "staging.hpp"

namespace voxreg::detail {

namespace {

using cuda::check;
using cuda::DeviceScope;
using std::uint32_t;

/// The work limit of one solver launch, in voxel lookups. That is some tens of milliseconds, well
/// under the watchdog timeout of a GPU that drives a display.
constexpr std::uint64_t kLookupsPerMultiprocessor = 1 << 21;

class DeviceMemory final : public MemorySource {
 public:
  explicit DeviceMemory(int device) : device_(device) {}

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status != cudaErrorMemoryAllocation) {
      check(status, "cudaMalloc");
      return memory;
    }
    static_cast<void>(cudaGetLastError());
    return nullptr;
  }

  void release(void* memory) noexcept override {
    const DeviceScope scope(device_);  // A cloud may be destroyed on any thread, at any time.
    if (cudaFree(memory) != cudaSuccess) static_cast<void>(cudaGetLastError());
  }

  [[nodiscard]] std::string shortage() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return "cudaMalloc failed with cudaErrorMemoryAllocation, and the GPU has " +
           std::to_string(free) + " bytes free";
  }

 private:
  int device_;
};

struct Destroy {
  void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
  void operator()(cudaStream_t stream) const { static_cast<void>(cudaStreamDestroy(stream)); }
};

class CudaEngine final : public Engine {
 public:
  explicit CudaEngine(const ContextOptions& options)
      : Engine(std::make_unique<DeviceMemory>(options.device)),
        device_(options.device),
        staging_(options.threads) {
    const DeviceScope scope(device_);
    check(scope.status(), "cudaSetDevice");
    queue_.multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
    cooperative_ = attribute(cudaDevAttrCooperativeLaunch) != 0;
    queue_.stream = static_cast<cudaStream_t>(options.stream);
    if (queue_.stream == nullptr) {
      check(cudaStreamCreateWithFlags(&queue_.stream, cudaStreamNonBlocking), "cudaStreamCreate");
      own_stream_.reset(queue_.stream);
      cudaEvent_t event = nullptr;
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
      callers_work_.reset(event);
    }
    results_ = cuda::allocate_pinned(sizeof(cuda::PinnedResults));
    queue_.results = static_cast<cuda::PinnedResults*>(results_.get());
  }

  ~CudaEngine() override {
    const DeviceScope scope(device_);
    staging_.release();
    results_.reset();
    callers_work_.reset();
    own_stream_.reset();
  }
  CudaEngine(const CudaEngine&) = delete;
  CudaEngine& operator=(const CudaEngine&) = delete;

  [[nodiscard]] int device() const override { return device_; }

  /// One element per thread until the GPU is full. Beyond that, batches save atomic additions.
  [[nodiscard]] uint32_t batch_size(uint32_t count) const override {
    return std::clamp(count / (512 * queue_.multiprocessors), 1U, 8U);
  }

  void enter() override {
    const cudaError_t status = scope_.emplace(device_).status();
    if (status != cudaSuccess) scope_.reset();
    check(status, "cudaSetDevice");
  }

  void leave() noexcept override {
    // Work is still queued only after a failure. That failure is reported, so ignore errors here.
    if (busy_ && cudaStreamSynchronize(queue_.stream) != cudaSuccess) {
      static_cast<void>(cudaGetLastError());
    }
    busy_ = false;
    staging_.stream_is_idle();
    queue_.kept_per_block = {};
    scope_.reset();
  }

  void wait() override {
    if (busy_) check(cudaStreamSynchronize(queue_.stream), "cudaStreamSynchronize");
    busy_ = false;
    staging_.stream_is_idle();
  }

  void check_input_memory(const void* memory, bool on_device, const char* name) override {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, memory), "cudaPointerGetAttributes");
    if (!on_device) {
      if (found.type != cudaMemoryTypeDevice) return;
      throw InvalidArgument(std::string(name) +
                            " is in device memory, but is marked as Memory::Host");
    }
    const bool elsewhere = found.type == cudaMemoryTypeDevice && found.device != device_;
    if (found.type == cudaMemoryTypeUnregistered || found.devicePointer != memory || elsewhere) {
      throw InvalidArgument(std::string(name) + " is marked as device memory, but is not on GPU " +
                            std::to_string(device_));
    }
    // If the caller gave no stream, wait for the default stream, which may be writing the input.
    if (!own_stream_) return;
    check(cudaEventRecord(callers_work_.get(), cudaStreamLegacy), "cudaEventRecord");
    check(cudaStreamWaitEvent(queue().stream, callers_work_.get()), "cudaStreamWaitEvent");
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    staging_.upload(to, from, bytes, queue().stream);
  }

  const void* fetch(const void* from, std::size_t bytes) override {
    void* to =
        bytes <= sizeof queue_.results->fetched ? queue_.results->fetched : staging_.buffer();
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, queue().stream),
          "cudaMemcpyAsync");
    wait();
    return to;
  }

  void fill_with_ones(void* memory, std::size_t bytes) override {
    check(cudaMemsetAsync(memory, 0xFF, bytes, queue().stream), "cudaMemsetAsync");
  }

  void run(uint32_t count, const Task& task) override { cuda::run(queue(), count, task); }

  core::OutcomeCounts classify(uint32_t count, const Selection& selection) override {
    return cuda::classify(queue(), count, selection);
  }

  void emit(uint32_t count, const Selection& selection) override {
    cuda::emit(queue(), count, selection);
  }

  void sort(Buffer<std::uint64_t>& keys, Buffer<uint32_t>& values, int bits) override {
    cuda::sort(queue(), keys, values, bits);
  }

  void search(const Tree& tree, const Search& job) override {
    cuda::search(queue(), tree.view, job);
  }

  core::Totals reduce(const core::Problem& problem, const core::Pass& pass) override {
    const core::Totals totals = cuda::reduce(queue(), problem, pass);
    busy_ = false;  // Thrust waited for its result.
    return totals;
  }

  bool solve_fused(const core::Problem& problem, const core::SolverSettings& settings,
                   core::SolverState& state) override {
    const std::uint64_t passes = kLookupsPerMultiprocessor * queue_.multiprocessors /
                                 (std::uint64_t{problem.size} * problem.lookups_per_point());
    if (!cooperative_ || passes == 0) return false;
    FusedLimits limits = fused_limits;
    limits.passes_per_launch =
        static_cast<uint32_t>(std::min<std::uint64_t>(limits.passes_per_launch, passes));
    const auto [on_device, constraints] = uploaded({{problem, settings}});
    while (!state.finished)
      cuda::solve_fused(queue(), problem, on_device[0].settings, limits, state);
    return true;
  }

  bool solve_batch(const std::vector<core::SolverJob>& jobs,
                   std::vector<core::SolverState>& states) override {
    std::uint64_t lookups = 1;
    uint32_t points = 0;
    int iterations = 0;
    for (const auto& [problem, settings] : jobs) {
      lookups = std::max(lookups, std::uint64_t{problem.size} * problem.lookups_per_point());
      points = std::max(points, problem.size);
      iterations = std::max(iterations, settings.max_iterations);
    }
    // A single block cannot saturate its multiprocessor, so it gets half of the work limit.
    const std::uint64_t passes = std::min<std::uint64_t>({kLookupsPerMultiprocessor / 2 / lookups,
                                                          static_cast<std::uint64_t>(iterations),
                                                          fused_limits.passes_per_launch});
    const std::size_t blocks_one_could_use =
        std::min(groups_for(points, cuda::kBlock), queue_.multiprocessors);
    if (passes == 0 || 8 * states.size() < blocks_one_could_use) return false;

    const auto [on_device, constraints] = uploaded(jobs);
    const auto own_jobs = from_host(on_device.data(), jobs.size() > 1 ? jobs.size() : 0);
    const auto buffer = from_host(states.data(), states.size());
    const std::size_t slice = kLookupsPerMultiprocessor /
                                  (passes * std::max<std::uint64_t>(lookups, 2048)) *
                                  queue_.multiprocessors +
                              1;
    const auto unfinished = [](const core::SolverState& state) { return !state.finished; };
    while (std::any_of(states.begin(), states.end(), unfinished)) {
      for (std::size_t first = 0; first < states.size(); first += slice) {
        cuda::solve_batch(queue(), on_device[0],
                          jobs.size() > 1 ? own_jobs.data() + first : nullptr,
                          static_cast<uint32_t>(passes), buffer.data() + first,
                          static_cast<uint32_t>(std::min(slice, states.size() - first)));
      }
      states = to_host(buffer);
    }
    return true;
  }

  std::vector<core::Totals> sum_support(const core::SupportProblem& problem,
                                        const std::vector<core::FloatPose>& poses) override {
    std::vector<core::Totals> totals = cuda::sum_support(queue(), problem, poses);
    busy_ = poses.empty();  // Otherwise it has waited.
    return totals;
  }

 private:
  [[nodiscard]] uint32_t attribute(cudaDeviceAttr which) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_), "cudaDeviceGetAttribute");
    return static_cast<uint32_t>(value);
  }

  /// Uploads the constraints. Returns jobs that point at them, and the buffer that owns them.
  std::pair<std::vector<core::SolverJob>, Buffer<core::Constraints>> uploaded(
      std::vector<core::SolverJob> jobs) {
    std::vector<core::Constraints> all;
    for (const core::SolverJob& job : jobs) {
      if (job.settings.constraints != nullptr) all.push_back(*job.settings.constraints);
    }
    auto constraints = from_host(all.data(), all.size());
    const core::Constraints* next = constraints.data();
    for (core::SolverJob& job : jobs) {
      if (job.settings.constraints != nullptr) job.settings.constraints = next++;
    }
    return {std::move(jobs), std::move(constraints)};
  }

  /// Returns the queue for adding work, and marks the stream as busy.
  cuda::Queue& queue() {
    busy_ = true;
    return queue_;
  }

  int device_;
  cuda::Staging staging_;
  bool cooperative_ = false;
  bool busy_ = false;
  std::unique_ptr<CUstream_st, Destroy> own_stream_;
  std::unique_ptr<CUevent_st, Destroy> callers_work_;
  cuda::Pinned results_;
  std::optional<DeviceScope> scope_;
  cuda::Queue queue_{*this, nullptr, 0, nullptr, {}, {}};
};

}  // namespace

std::unique_ptr<Engine> make_cuda_engine(const ContextOptions& options) {
  return std::make_unique<CudaEngine>(options);
}

}  // namespace voxreg::detail
