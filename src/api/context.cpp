// The construction of a `Context`, and its preprocessing and registration calls.

#include "api/context_state.hpp"
#include "api/pairing.hpp"
#include "engine/available_cores.hpp"
#include "engine/backends.hpp"
#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/cloud/resolution.hpp"
#include "pipeline/conversions.hpp"
#include "pipeline/hypotheses/align.hpp"
#include "pipeline/hypotheses/align_global.hpp"
#include "pipeline/hypotheses/search.hpp"
#include "pipeline/registration/evidence.hpp"

namespace voxreg {

namespace {

using detail::CallScope;
using detail::Cloud;
using detail::linearize_one;
using detail::Map;
using detail::Pairing;
using detail::validate;
using detail::validate_for_clouds;
using detail::validated_pose;

constexpr std::size_t kMostGuesses = 1'000'000;

std::unique_ptr<detail::Engine> choose_engine(const ContextOptions& options) {
  if (options.backend != Backend::Cpu) {
    const GpuInfo gpu = detail::probe_gpu(options.device);
    if (gpu.usable) return detail::make_cuda_engine(options);
    if (options.backend == Backend::Cuda)
      throw DeviceError("the CUDA backend is not available: " + gpu.description);
  }
  return detail::make_cpu_engine(options);
}

/// Returns `step(call, pairing)`. `guess` is as in `at_its_sizes`.
template <typename State, typename Target, typename Step>
auto run_on(State& state, const Target& target, const PreparedCloud& source, const Options& options,
            const Pose* guess, const Step& step) {
  const auto& held =
      state.readable(target, std::is_same_v<Target, VoxelMap> ? "the map" : "the target");
  const Cloud& cloud = state.readable(source, "the source");
  return state.run(
      [&](CallScope& call) { return at_its_sizes(call, held, cloud, options, {}, guess, step); });
}

/// The same for two views, which are prepared first.
template <typename State, typename Step>
Result run_on(State& state, const PointView& target, const PointView& source,
              const Options& options, const Pose* guess, const Step& step) {
  validate(target, "the target");
  validate(source, "the source");
  validate(options.cloud);
  validate_for_clouds(options);
  return state.run([&](CallScope& call) {
    const Cloud target_cloud = detail::prepare_for(call, target, options);
    // The target's covariances keep the GPU busy while the host copies the source. A long source
    // keeps it busy too, so the two clouds then get a stream each.
    const detail::MethodTraits traits = detail::traits_of(options.method);
    const bool starts_early = traits.target_covariances && options.map.resolution != kAuto;
    const bool overlaps = starts_early && source.count > detail::Engine::kFewElements / 4;
    const auto start = [&] { covariances_of(call, target_cloud); };
    if (starts_early) overlaps ? call.engine().beside(target_cloud.size(), start) : start();
    const Cloud source_cloud = detail::prepare_for(call, source, options);
    if (overlaps && traits.source_covariances) covariances_of(call, source_cloud);
    call.engine().join();
    return at_its_sizes(call, target_cloud, source_cloud, options, {true, true}, guess, step);
  });
}

/// Formulates the registration of `source` to `target`, and returns `step(call, problem, poses)`.
template <typename State, typename Step, typename Target, typename Source, typename Poses>
auto run_step(State& state, const Step& step, const Target& target, const Source& source,
              const Poses& poses, const Options& options, const Pose* guess = nullptr) {
  return run_on(state, target, source, options, guess,
                [&](CallScope& call, const Pairing& pairing) {
                  return step(call, formulate(call, pairing), poses);
                });
}

template <typename State, typename Target, typename Source>
Result run_align(State& state, const Target& target, const Source& source, const Pose& guess,
                 const Options& options) {
  const Pose rigid = validated_pose(guess, "the guess");
  return run_step(state, detail::align, target, source, rigid, options, &rigid);
}

template <typename State, typename Target, typename Source>
Result run_global(State& state, const Target& target, const Source& source,
                  const Options& options) {
  detail::validate_for_global(options);
  const Pose none = Pose::Identity();
  return run_on(state, target, source, options, &none, [](CallScope& call, const Pairing& pairing) {
    // Every method searches on voxels.
    validate(pairing.options->solver, pairing.options->map.resolution);
    return detail::align_global(call, pairing);
  });
}

}  // namespace

std::size_t estimate_memory(std::size_t target_points, std::size_t source_points,
                            std::optional<std::size_t> voxels) {
  // Worst-case bytes: all of a stage's buffers live at once, wide input records, sparsest tables.
  constexpr double kFixed = 32 << 20;
  constexpr double kPerPoint = 200;
  constexpr double kPerVoxel = 360;
  const double points = static_cast<double>(target_points) + static_cast<double>(source_points);
  const double bytes =
      kFixed + kPerPoint * points + kPerVoxel * (voxels ? static_cast<double>(*voxels) : points);
  return bytes < 1e19 ? static_cast<std::size_t>(bytes) : SIZE_MAX;
}

Context::Context(const ContextOptions& options) : state_(std::make_unique<State>()) {
  validate(options);
  ContextOptions settled = options;
  if (settled.threads == 0) settled.threads = detail::available_cores();
  state_->engine = choose_engine(settled);
  if (options.memory_limit > 0) state_->engine->pool().set_limit(options.memory_limit);
  state_->threads = settled.threads;
  state_->time_stages = options.time_stages;
}

Context::~Context() = default;
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;

Context::State& Context::state() const {
  if (!state_) throw InvalidArgument("this context has been moved from");
  return *state_;
}

Backend Context::backend() const {
  return state().engine->backend();
}

int Context::threads() const {
  return state().threads;
}

Statistics Context::statistics() const {
  const auto lock = detail::lock_or_stop(state().mutex);
  Statistics statistics;
  state().engine->pool().report(statistics);
  statistics.stage_ms = state().stage_ms;
  return statistics;
}

Result Context::align(const PointView& target, const PointView& source, const Pose& guess,
                      const Options& options) {
  return run_align(state(), target, source, guess, options);
}

PreparedCloud Context::prepare(const PointView& points, const CloudOptions& options) {
  validate(points, "the view");
  validate(options);
  return state().make_cloud(
      [&](CallScope& call) { return detail::prepare_cloud(call, points, options); });
}

VoxelMap Context::build_map(const PreparedCloud& cloud, const Options& options) {
  validate(options.method);
  validate(options.map);
  if (!uses_voxel_map(options.method)) {
    throw InvalidArgument(std::string("method ") + to_string(options.method) +
                          " has no voxel map; align to the prepared cloud itself");
  }
  const Cloud& points = state().readable(cloud, "the cloud");
  VoxelMap map;
  map.map_ = std::make_shared<Map>(state().run([&](CallScope& call) {
    const double suited =
        options.map.resolution == kAuto ? resolutions_for(call, points, points).to_find : 0;
    return detail::build_map(call, points, options.method, detail::sized(options, suited).map);
  }));
  return map;
}

Result Context::align(const VoxelMap& target, const PreparedCloud& source, const Pose& guess,
                      const Options& options) {
  return run_align(state(), target, source, guess, options);
}

Result Context::align(const PreparedCloud& target, const PreparedCloud& source, const Pose& guess,
                      const Options& options) {
  return run_align(state(), target, source, guess, options);
}

std::vector<Candidate> Context::align_batch(const VoxelMap& target, const PreparedCloud& source,
                                            const std::vector<Pose>& guesses,
                                            const Options& options) {
  if (guesses.size() > kMostGuesses) {
    throw InvalidArgument("the batch has " + std::to_string(guesses.size()) +
                          " guesses, and the limit is " + std::to_string(kMostGuesses));
  }
  std::vector<Pose> starts;
  starts.reserve(guesses.size());
  for (const Pose& guess : guesses) starts.push_back(validated_pose(guess, "a guess"));
  return run_step(state(), detail::align_batch, target, source, starts, options);
}

Result Context::search(const VoxelMap& target, const PreparedCloud& source, const Pose& guess,
                       const Options& options) {
  validate(options.search);
  return run_step(state(), detail::search, target, source, validated_pose(guess, "the guess"),
                  options);
}

Result Context::align_global(const PointView& target, const PointView& source,
                             const Options& options) {
  return run_global(state(), target, source, options);
}

Result Context::align_global(const VoxelMap& target, const PreparedCloud& source,
                             const Options& options) {
  return run_global(state(), target, source, options);
}

Result Context::align_global(const PreparedCloud& target, const PreparedCloud& source,
                             const Options& options) {
  return run_global(state(), target, source, options);
}

Result Context::assess(const PointView& target, const PointView& source,
                       const Pose& T_target_source, const Options& options) {
  return run_step(state(), detail::assess_pose, target, source,
                  validated_pose(T_target_source, "T_target_source"), options);
}

Result Context::assess(const VoxelMap& target, const PreparedCloud& source,
                       const Pose& T_target_source, const Options& options) {
  return run_step(state(), detail::assess_pose, target, source,
                  validated_pose(T_target_source, "T_target_source"), options);
}

Result Context::assess(const PreparedCloud& target, const PreparedCloud& source,
                       const Pose& T_target_source, const Options& options) {
  return run_step(state(), detail::assess_pose, target, source,
                  validated_pose(T_target_source, "T_target_source"), options);
}

double Context::suggest_resolution(const PreparedCloud& target, const PreparedCloud& source) {
  const Cloud& target_cloud = state().readable(target, "the target");
  const Cloud& source_cloud = state().readable(source, "the source");
  return state().run(
      [&](CallScope& call) { return resolutions_for(call, target_cloud, source_cloud).to_find; });
}

Linearization Context::linearize(const VoxelMap& target, const PreparedCloud& source,
                                 const Pose& T_target_source, const Options& options) {
  return run_step(state(), linearize_one, target, source,
                  validated_pose(T_target_source, "T_target_source"), options);
}

Linearization Context::linearize(const PreparedCloud& target, const PreparedCloud& source,
                                 const Pose& T_target_source, const Options& options) {
  return run_step(state(), linearize_one, target, source,
                  validated_pose(T_target_source, "T_target_source"), options);
}

NearestPoints Context::nearest(const PreparedCloud& cloud, const PointView& queries, int k) {
  const Cloud& points = state().readable(cloud, "the cloud");
  validate(queries, "the query view");
  detail::validate_neighbor_count(k, "k");
  return state().run(
      [&](CallScope& call) { return detail::nearest_points(call, points, queries, k); });
}

double Context::fitness(const PreparedCloud& target, const PreparedCloud& source,
                        const Pose& T_target_source, double max_distance) {
  const Cloud& target_cloud = state().readable(target, "the target");
  const Cloud& source_cloud = state().readable(source, "the source");
  if (!(max_distance >= 0)) throw InvalidArgument("max_distance must be at least 0");
  const core::PivotPose pose = detail::about_pivot(
      validated_pose(T_target_source, "T_target_source"), source_cloud.centre());
  return state().run([&](CallScope& call) {
    const auto [count, squares] =
        pairs_within(call, target_cloud, source_cloud, pose, max_distance);
    return count > 0 ? squares / count : detail::kUnlimited;
  });
}

}  // namespace voxreg
