// The CUDA backend's streams and memory. Its kernels are in the .cu files beside this one.

#include <algorithm>
#include <optional>
#include <thread>

#include <voxreg/errors.hpp>

#include "engine/backends.hpp"
#include "staging.hpp"
#include "stream.hpp"
#include "thrust_loop.hpp"

namespace voxreg::detail {

namespace {

using cuda::check;
using cuda::DeviceScope;
using std::uint32_t;

/// The work limit of one solver launch, in voxel lookups. That is some tens of milliseconds, well
/// under the watchdog timeout of a GPU that drives a display.
constexpr std::uint64_t kLookupsPerMultiprocessor = 1 << 21;

constexpr uint32_t kHelpers = 8;
/// The most that one scan takes, with its times, when it is deskewed several times.
constexpr int kUploadsOfAScan = 12;

class CudaEngine final : public Engine {
 public:
  /// A helper is an engine that `share_out` lends. `lender` is then the lending engine's stream.
  CudaEngine(const ContextOptions& options, std::shared_ptr<MemoryPool> memory,
             cudaStream_t lender = nullptr)
      : Engine(std::move(memory)),
        device_(options.device),
        is_helper_(lender != nullptr),
        threads_(std::min(options.threads, static_cast<int>(kHelpers)), kUploadsOfAScan) {
    const DeviceScope scope(device_);
    check(scope.status(), "cudaSetDevice");
    cooperative_ = cuda::device_attribute(cudaDevAttrCooperativeLaunch, device_) != 0;
    main_ = std::make_unique<cuda::Stream>(*this, device_,
                                           static_cast<cudaStream_t>(options.stream), lender);
    // Blocks that start early would wait in places that the other helpers could use.
    if (is_helper_) main_->queue().launches_early = false;
    current_ = main_.get();
  }

  ~CudaEngine() override {
    const DeviceScope scope(device_);
    staging_.release();
    side_.reset();
    main_.reset();
  }
  CudaEngine(const CudaEngine&) = delete;
  CudaEngine& operator=(const CudaEngine&) = delete;

  [[nodiscard]] int device() const override { return device_; }

  /// One element per thread until the GPU is full. Beyond that, batches save atomic additions.
  [[nodiscard]] uint32_t batch_size(uint32_t count) const override {
    return std::clamp(count / (512 * multiprocessors()), 1U, 8U);
  }

  void enter() override {
    if (!main_->is_own()) refuse_capture();
    const cudaError_t status = scope_.emplace(device_).status();
    if (status != cudaSuccess) scope_.reset();
    check(status, "cudaSetDevice");
    pool().keep_idle_slabs(true);
  }

  void leave() noexcept override {
    if (side_) side_->drain();
    main_->drain();
    forked_ = false;
    quarantine_.release();
    pool().keep_idle_slabs(false);
    staging_.stream_is_idle();
    scope_.reset();
  }

  void wait() override {
    current_->wait();
    if (current_ != main_.get()) return;
    staging_.stream_is_idle();
    if (!forked_) quarantine_.release();
  }

  void beside(uint32_t count, const std::function<void()>& work) override {
    fork(count) ? on_side(work) : work();
  }

  void join() override {
    if (!forked_) return;
    main_->follow(side_->queue().stream);
    side_->forget_work();
    forked_ = false;
    quarantine_.release();
  }

  [[nodiscard]] uint32_t helper_limit() const override { return kHelpers; }

  void share_out(uint32_t count, const std::function<void(Engine&, uint32_t)>& work) override {
    ContextOptions options;
    options.device = device_;
    options.threads = 1;
    while (helpers_.size() < count) {
      helpers_.push_back(std::make_unique<CudaEngine>(
          options, std::make_shared<MemoryPool>(shared_pool()), main_->handle()));
    }
    // Work on the caller's stream may still be writing the input.
    check(cudaStreamSynchronize(queue().stream), "cudaStreamSynchronize");
    threads_.run(count, [&, caller = std::this_thread::get_id()](uint32_t i) {
      // A worker would otherwise go back to device 0 afterwards, and so initialise that GPU.
      if (std::this_thread::get_id() != caller) check(cudaSetDevice(device_), "cudaSetDevice");
      work(*helpers_[i], i);
    });
  }

  void check_input_memory(const void* memory, bool on_device, const char* name) override {
    const cudaPointerAttributes found = cuda::attributes_of(memory);
    if (!on_device && found.type != cudaMemoryTypeManaged) {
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
    if (main_->is_own()) main_->follow(cudaStreamLegacy);
  }

  [[nodiscard]] Residence residence_of(const void* memory) const override {
    const cudaMemoryType type = cuda::attributes_of(memory).type;
    if (type == cudaMemoryTypeUnregistered) return Residence::Pageable;
    return type == cudaMemoryTypeHost ? Residence::Pinned : Residence::Device;
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    staging_.upload(to, from, bytes, queue());
  }

  void upload_made(void* to, std::size_t bytes, const Maker& make) override {
    staging_.upload_made(to, bytes, make, queue());
  }

  void upload_triples(void* to, const char* from, std::ptrdiff_t stride,
                      std::size_t count) override {
    staging_.upload_triples(to, from, stride, count, queue());
  }

  void upload_beside(const std::function<void()>& uploads,
                     const std::function<void()>& other) override {
    staging_.beside(uploads, other);
  }

  const void* fetch(const void* from, std::size_t bytes) override {
    const bool is_small = bytes <= sizeof queue().results->fetched &&
                          reinterpret_cast<std::uintptr_t>(from) % 16 == 0;
    void* to = is_small ? queue().results->fetched : staging_.buffer();
    if (is_small) {
      cuda::copy_by_kernel(queue(), to, from, bytes);
    } else {
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, queue().stream),
            "cudaMemcpyAsync");
    }
    wait();
    return to;
  }

  void fill_with_ones(void* memory, std::size_t bytes) override {
    cuda::fill_with_ones(queue(), memory, bytes);
  }

  void run(uint32_t count, const Task& task) override { cuda::run(queue(), count, task); }

  Count count_outcomes(uint32_t elements, const Selection& selection) override {
    return cuda::count_outcomes(queue(), elements, selection);
  }

  void await(Count& count) override { cuda::await(queue(), count); }

  void emit(const Count& count, const Selection& selection) override {
    cuda::emit(queue(), count, selection);
  }

  void sort(Buffer<std::uint64_t>& keys, Buffer<uint32_t>& values, int bits) override {
    cuda::sort(queue(), keys, values, bits);
  }

  bool build_small_tree(const core::TreeSteps& steps) override {
    return cuda::build_small_tree(queue(), steps);
  }

  void search(const Tree& tree, const Search& job) override {
    cuda::search(queue(), tree.view, job);
  }

  core::Totals reduce(const core::Problem& problem, const core::Pass& pass) override {
    return cuda::reduce(queue(), problem, pass);
  }

  bool solve(const core::SolverJob& job, Reduction reduction, core::SolverState& state,
             FollowingCheck& following) override {
    const auto [on_device, constraints] = uploaded({job});
    if (reduction == Reduction::Fused && solve_fused(on_device[0], state, following)) return true;
    if (!cuda::ThrustLoop::suits(queue(), job.problem)) return false;
    const bool overlaps = following.problem && fork(job.problem.size);
    cuda::ThrustLoop loop(queue(), on_device[0], state);
    finish_with(following, overlaps, loop.pose(), [&] { state = loop.finish(); });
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
        std::min(groups_for(points, cuda::kBlock), multiprocessors());
    const auto count = static_cast<uint32_t>(states.size());
    // A few solvers of one problem are quicker with several blocks each.
    const FusedLimits limits = limits_for(lookups * count);
    const bool fused =
        jobs.size() == 1 && count <= multiprocessors() && limits.passes_per_launch > 0;
    if (!fused && (passes == 0 || 8 * states.size() < blocks_one_could_use)) return false;

    const auto [on_device, constraints] = uploaded(jobs);
    const auto own_jobs = from_host(on_device.data(), jobs.size() > 1 ? jobs.size() : 0);
    const auto buffer = from_host(states.data(), states.size());
    const auto scratch = allocate<std::uint64_t>(fused ? cuda::fused_scratch(queue()) : 0);
    const std::size_t slice =
        kLookupsPerMultiprocessor /
            (std::max<std::uint64_t>(passes, 1) * std::max<std::uint64_t>(lookups, 2048)) *
            multiprocessors() +
        1;
    const auto unfinished = [](const core::SolverState& state) { return !state.finished; };
    while (std::any_of(states.begin(), states.end(), unfinished)) {
      stop_if_interrupted();
      if (fused) {
        cooperative_ =
            cuda::solve_fused(queue(), on_device[0], limits, scratch.data(), buffer.data(), count);
        if (!cooperative_) return solve_batch(jobs, states);
      }
      for (std::size_t first = 0; first < states.size() && !fused; first += slice) {
        if (first > 0) wait();  // Work that is queued cannot be interrupted.
        stop_if_interrupted();
        cuda::solve_batch(queue(), on_device[0],
                          jobs.size() > 1 ? own_jobs.data() + first : nullptr,
                          static_cast<uint32_t>(passes), buffer.data() + first,
                          static_cast<uint32_t>(std::min(slice, states.size() - first)));
      }
      states = to_host(buffer);
    }
    return true;
  }

  std::vector<core::CheckTotals> sum_support(const std::vector<core::SupportJob>& jobs) override {
    join();
    if (jobs.empty()) return {};
    std::vector<core::CheckTotals> totals = cuda::sum_support(queue(), jobs);
    main_->forget_work();
    return totals;
  }

 private:
  [[nodiscard]] uint32_t multiprocessors() const { return main_->multiprocessors(); }

  /// A call waits for its results, which would spoil the caller's graph.
  void refuse_capture() const {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(main_->handle(), &capture), "cudaStreamIsCapturing");
    if (capture != cudaStreamCaptureStatusActive) return;
    throw InvalidArgument(
        "the context's stream is capturing a CUDA graph; voxreg waits for its results, so its "
        "calls cannot be captured");
  }

  /// The limits of a fused launch whose passes each take `lookups`. It may allow no pass.
  [[nodiscard]] FusedLimits limits_for(std::uint64_t lookups) const {
    const std::uint64_t passes =
        cooperative_ ? kLookupsPerMultiprocessor * multiprocessors() / lookups : 0;
    return {fused_limits.blocks,
            static_cast<uint32_t>(std::min<std::uint64_t>(fused_limits.passes_per_launch, passes))};
  }

  bool solve_fused(const core::SolverJob& job, core::SolverState& state,
                   FollowingCheck& following) {
    const FusedLimits limits =
        limits_for(std::uint64_t{job.problem.size} * job.problem.lookups_per_point());
    if (limits.passes_per_launch == 0) return false;
    const auto scratch = allocate<std::uint64_t>(cuda::fused_scratch(queue()));
    const auto pose = allocate<core::PivotPose>(1);
    const core::SolverState& solved = queue().results->solver;
    while (!state.finished) {
      stop_if_interrupted();
      const bool overlaps = following.problem && fork(job.problem.size);
      cooperative_ = cuda::solve_fused(queue(), job, limits, scratch.data(), state, pose.data());
      if (!cooperative_) return false;
      finish_with(following, overlaps, pose.data(), [] {});
      state = solved;
    }
    return true;
  }

  /// Prepares the check while a solver runs, and lets `queue_rest` queue the solver's remaining
  /// work. It then runs the check at `pose`, and waits.
  void finish_with(FollowingCheck& following, bool overlaps, const core::PivotPose* pose,
                   const std::function<void()>& queue_rest) {
    core::SupportProblem support{};
    const auto make = [&] { support = following.problem(); };
    if (following.problem) overlaps ? on_side(make) : make();
    queue_rest();
    if (following.problem) {
      join();
      following.sums = cuda::sum_support(queue(), support, pose);
      main_->forget_work();
    }
    wait();
  }

  /// Makes the side stream follow the work so far, if steps over `count` elements gain from it.
  bool fork(uint32_t count) {
    if (is_helper_ || count > kFewElements) return false;
    if (!side_) side_ = std::make_unique<cuda::Stream>(*this, device_, nullptr, main_->handle());
    side_->follow(main_->queue().stream);
    forked_ = true;
    return true;
  }

  void on_side(const std::function<void()>& work) {
    const auto back = [this](cuda::Stream* /*side*/) { current_ = main_.get(); };
    const std::unique_ptr<cuda::Stream, decltype(back)> side(current_ = side_.get(), back);
    quarantine_.hold_during(work);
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

  cuda::Queue& queue() {
    cuda::Queue& queue = current_->queue();
    queue.is_urgent = forked_ && current_ == main_.get();
    return queue;
  }

  int device_;
  bool is_helper_;
  bool cooperative_ = false;
  ThreadPool threads_;
  cuda::Staging staging_{threads_};
  std::unique_ptr<cuda::Stream> main_;
  std::unique_ptr<cuda::Stream> side_;  ///< For `beside`, made on first use.
  cuda::Stream* current_ = nullptr;
  bool forked_ = false;  ///< Whether the side stream has work that the main one does not follow.
  MemoryPool::Quarantine quarantine_{pool()};
  std::vector<std::unique_ptr<CudaEngine>> helpers_;
  std::optional<DeviceScope> scope_;
};

}  // namespace

std::unique_ptr<Engine> make_cuda_engine(const ContextOptions& options) {
  return std::make_unique<CudaEngine>(
      options, std::make_shared<MemoryPool>(cuda::make_device_memory(options.device)));
}

}  // namespace voxreg::detail
