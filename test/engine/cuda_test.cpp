// What only the CUDA backend has: device input, streams and the fused reduction's grid.

#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <memory>
#include <thread>

#include <cuda_runtime_api.h>

#include "../../benchmark/speed/small_gpu.hpp"
#include "../../cuda/check.hpp"
#include "../../cuda/stream.hpp"
#include "api/context_state.hpp"
#include "engine/backends.hpp"
#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

class OnGpu : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }
};

std::shared_ptr<char> on_device(const void* host, std::size_t bytes) {
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, bytes), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(memory, host, bytes, cudaMemcpyHostToDevice), cudaSuccess);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  return {static_cast<char*>(memory), cudaFree};
}

template <typename T>
void expect_device_layouts_work(std::initializer_list<std::ptrdiff_t> strides) {
  std::vector<Eigen::Matrix<T, 3, 1>> points;
  for (const Eigen::Vector3f& point : random_points(3000, 20)) points.emplace_back(point.cast<T>());
  Context context = make_context(Backend::Cuda);
  for (const std::ptrdiff_t stride : strides) {
    constexpr std::size_t kStart = 4;  // Aligned to four bytes and no more.
    const auto step = static_cast<std::size_t>(stride);
    std::vector<char> bytes(kStart + (points.size() - 1) * step + 3 * sizeof(T));
    for (std::size_t i = 0; i < points.size(); ++i)
      std::memcpy(&bytes[kStart + i * step], points[i].data(), 3 * sizeof(T));
    const auto memory = on_device(bytes.data(), bytes.size());
    const PointView resident{memory.get() + kStart, points.size(), stride, sizeof(T),
                             view(points).scalar,   Memory::Device};
    for (const double downsample : {0.0, 1.0}) {
      const CloudOptions options{0, 100, downsample};
      EXPECT_EQ(context.points(context.prepare(resident, options)),
                context.points(context.prepare(view(points), options)));
    }
  }
}

TEST_F(OnGpu, DeviceInputEqualsHostInputAtAnyStride) {
  expect_device_layouts_work<float>({12, 16, 20, 32});
  expect_device_layouts_work<double>({24, 28});
}

TEST_F(OnGpu, PageableMemoryMayBeReusedAsSoonAsItsUploadIsQueued) {
  ContextOptions options;
  options.threads = 2;
  const std::unique_ptr<detail::Engine> engine = detail::make_cuda_engine(options);
  engine->enter();
  std::vector<detail::Buffer<int>> buffers;
  const std::size_t sizes[] = {1, 1001, 300'000, 3'000'000, 7};
  for (const std::size_t size : sizes) {
    std::vector<int> values(size, static_cast<int>(size));
    buffers.push_back(engine->from_host(values.data(), size));
    std::fill(values.begin(), values.end(), -1);
  }
  for (const detail::Buffer<int>& buffer : buffers)
    EXPECT_TRUE(engine->to_host(buffer) ==
                std::vector<int>(buffer.size(), static_cast<int>(buffer.size())));
  engine->leave();
}

TEST_F(OnGpu, PaddedRecordsOfAnyLengthArriveWhole) {
  Context context = make_context(Backend::Cuda);
  for (const std::size_t count : {1, 4, 5, 9, 2048, 2049, 400'001}) {
    const Points points = random_points(count, 20);
    const auto expected = context.points(context.prepare(view(points), {0, 100, 0}));
    for (const std::ptrdiff_t stride : {16, 22, 32}) {
      const auto step = static_cast<std::size_t>(stride);
      std::vector<char> bytes((count - 1) * step + sizeof points[0], '\xFF');
      for (std::size_t i = 0; i < count; ++i)
        std::memcpy(&bytes[i * step], points[i].data(), sizeof points[0]);
      const PointView padded{bytes.data(), count, stride};
      EXPECT_TRUE(context.points(context.prepare(padded, {0, 100, 0})) == expected) << count;
    }
  }
}

TEST_F(OnGpu, ThePinnedAllocatorLocksItsPages) {
  const std::vector<float, PinnedAllocator<float>> values(1000);
  cudaPointerAttributes found{};
  ASSERT_EQ(cudaPointerGetAttributes(&found, values.data()), cudaSuccess);
  EXPECT_EQ(found.type, cudaMemoryTypeHost);
}

TEST_F(OnGpu, ReadsDeviceInputInTheOrderOfTheCallersStream) {
  const Points points = random_points(1000, 20);
  const std::size_t bytes = points.size() * sizeof points[0];
  const auto filled = on_device(points.data(), bytes);
  const auto late = on_device(Points(points.size(), {0, 0, 0}).data(), bytes);
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    ContextOptions options;
    options.stream = stream;
    Context context(options);
    const PointView resident =
        view(reinterpret_cast<float*>(late.get()), points.size(), 3, Memory::Device);
    context.prepare(
        resident);  // Loading kernels and allocating could wait for the stream by chance.
    const auto dawdle = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    ASSERT_EQ(cudaLaunchHostFunc(stream, dawdle, nullptr), cudaSuccess);
    ASSERT_EQ(cudaMemcpyAsync(late.get(), filled.get(), bytes, cudaMemcpyDeviceToDevice, stream),
              cudaSuccess);
    EXPECT_EQ(context.points(context.prepare(resident)).back(), points.back().cast<double>());
  }
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST_F(OnGpu, ReadsDeviceInputAfterTheDefaultStreamsWork) {
  const Points points = random_points(1000, 20);
  const std::size_t bytes = points.size() * sizeof points[0];
  const auto filled = on_device(points.data(), bytes);
  const auto late = on_device(Points(points.size(), {0, 0, 0}).data(), bytes);
  Context context;
  PointView resident = view(reinterpret_cast<float*>(late.get()), points.size(), 3, Memory::Device);
  context.prepare(resident);
  const auto dawdle = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
  ASSERT_EQ(cudaLaunchHostFunc(nullptr, dawdle, nullptr), cudaSuccess);
  ASSERT_EQ(cudaMemcpyAsync(late.get(), filled.get(), bytes, cudaMemcpyDeviceToDevice),
            cudaSuccess);
  EXPECT_EQ(context.points(context.prepare(resident)).back(), points.back().cast<double>());

  resident.memory = Memory::Host;
  EXPECT_TRUE(refuses("marked as Memory::Host", [&] { context.prepare(resident); }));
}

TEST_F(OnGpu, StaysOffTheDefaultStream) {
  Context context;
  const auto align = [&](Reduction reduction) {
    Options options;
    options.cloud.downsample = 0.2;
    options.solver.reduction = reduction;
    return context.align(view(street_pair().target), view(street_pair().source), Pose::Identity(),
                         options);
  };
  align(Reduction::Thrust);
  align(Reduction::Fused);
  // While a blocking stream is being captured, any use of the default stream spoils the capture.
  cudaStream_t watcher = nullptr;
  ASSERT_EQ(cudaStreamCreate(&watcher), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(watcher, cudaStreamCaptureModeRelaxed), cudaSuccess);
  EXPECT_TRUE(align(Reduction::Thrust).converged());
  EXPECT_TRUE(align(Reduction::Fused).converged());
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(watcher, &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  EXPECT_EQ(cudaStreamDestroy(watcher), cudaSuccess);
}

TEST_F(OnGpu, FusedEqualsThrustOnAnyGridAndInSeveralLaunches) {
  Context context = make_context(Backend::Cuda);
  const PreparedCloud target = context.prepare(view(street_pair().target), {0, 100, 0.2});
  const PreparedCloud source = context.prepare(view(street_pair().source), {0, 100, 0.2});
  for (const Method method : kAllMethods) {
    for (const Optimizer optimizer : {Optimizer::GaussNewton, Optimizer::LevenbergMarquardt}) {
      Options options;
      options.method = method;
      options.solver.optimizer = optimizer;
      const Result thrust = context.align(target, source, Pose::Identity(), options);
      options.solver.reduction = Reduction::Fused;
      for (const detail::FusedLimits limits :
           {detail::FusedLimits{}, {1, 1024}, {2, 1024}, {1000, 2}}) {
        SCOPED_TRACE(std::string(to_string(method)) + ", blocks " + std::to_string(limits.blocks));
        detail::ContextAccess::engine(context).fused_limits = limits;
        const Result fused = context.align(target, source, Pose::Identity(), options);
        EXPECT_TRUE(is_near(fused, thrust.T_target_source, 1e-4, 1e-3));
        EXPECT_EQ(fused.iterations, thrust.iterations);
        EXPECT_TRUE(fused.hessian.isApprox(thrust.hessian, 1e-3));
      }
    }
  }
}

TEST_F(OnGpu, ManagedMemoryInAHostViewIsReadOnTheGpuAfterTheDefaultStreamsWork) {
  const Points points = random_points(1000, 20);
  const std::size_t bytes = points.size() * sizeof points[0];
  const auto filled = on_device(points.data(), bytes);
  void* memory = nullptr;
  ASSERT_EQ(cudaMallocManaged(&memory, bytes), cudaSuccess);
  auto* managed = static_cast<float*>(memory);
  const std::unique_ptr<float, decltype(&cudaFree)> owner(managed, cudaFree);
  const std::int32_t pageable[] = {999, 5, 7};
  Context context;
  for (const bool has_indices : {false, true}) {
    PointView late = view(managed, points.size());
    PointView plain = view(points);
    late.indices = plain.indices = has_indices ? pageable : nullptr;
    if (has_indices) late.index_count = plain.index_count = 3;
    std::memset(managed, 0, bytes);
    context.prepare(late);
    const auto dawdle = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    ASSERT_EQ(cudaLaunchHostFunc(nullptr, dawdle, nullptr), cudaSuccess);
    ASSERT_EQ(cudaMemcpyAsync(managed, filled.get(), bytes, cudaMemcpyDefault), cudaSuccess);
    const PreparedCloud read = context.prepare(late);
    EXPECT_EQ(context.points(read), context.points(context.prepare(plain)));
  }
}

TEST_F(OnGpu, RefusesAStreamThatIsCapturingAndLeavesTheCaptureWhole) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    ContextOptions options;
    options.stream = stream;
    Context context(options);
    const auto prepare = [&] { return context.prepare(view(street_pair().target)); };
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    EXPECT_TRUE(refuses("capturing a CUDA graph", prepare));
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
    EXPECT_GT(prepare().size(), 0U);
  }
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST_F(OnGpu, NoWorkIsLessUrgentThanTheCallersStream) {
  int most_urgent = 0;
  ASSERT_EQ(cudaDeviceGetStreamPriorityRange(nullptr, &most_urgent), cudaSuccess);
  cudaStream_t urgent = nullptr;
  ASSERT_EQ(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, most_urgent), cudaSuccess);
  Context context;
  {
    cuda::Stream side(detail::ContextAccess::engine(context), 0, nullptr, urgent);
    int priority = 0;
    ASSERT_EQ(cudaStreamGetPriority(side.handle(), &priority), cudaSuccess);
    EXPECT_EQ(priority, most_urgent);
    EXPECT_EQ(side.queue().urgent_priority, most_urgent);
  }
  EXPECT_EQ(cudaStreamDestroy(urgent), cudaSuccess);
}

#if CUDART_VERSION >= 12050
TEST_F(OnGpu, KeepsToTheShareOfTheGpuThatTheCallersStreamHas) {
  cudaStream_t confined = nullptr;
  std::thread([&] {
    ASSERT_NO_THROW(bench::confine_to_multiprocessors(8));
    ASSERT_EQ(cudaStreamCreateWithFlags(&confined, cudaStreamNonBlocking), cudaSuccess);
  }).join();
  ASSERT_NE(confined, nullptr);
  {
    ContextOptions on_stream;
    on_stream.stream = confined;
    Context context(on_stream);
    EXPECT_EQ(cuda::Stream(detail::ContextAccess::engine(context), 0, nullptr, confined)
                  .multiprocessors(),
              8U);
    const PointView target = view(street_pair().target);
    const PointView source = view(street_pair().source);
    Options options;
    options.solver.reduction = Reduction::Fused;
    const Result whole = Context().align(target, source, Pose::Identity(), options);
    EXPECT_TRUE(is_near(context.align(target, source, Pose::Identity(), options),
                        whole.T_target_source, 1e-3, 1e-2));
  }
  EXPECT_EQ(cudaStreamDestroy(confined), cudaSuccess);
}
#endif

TEST(CudaErrors, NameTheCallTheErrorAndTheRemedy) {
  for (const auto& [status, words] : {
         std::pair(cudaErrorIllegalAddress, "poisons the CUDA context"),
             std::pair(cudaErrorMpsClientTerminated, "poisons the CUDA context"),
             std::pair(cudaErrorExternalDevice, "poisons the CUDA context"),
#if CUDART_VERSION >= 12080
             std::pair(cudaErrorContained, "poisons the CUDA context"),
             std::pair(cudaErrorTensorMemoryLeak, "poisons the CUDA context"),
#endif
             std::pair(cudaErrorNoKernelImageForDevice, "CMAKE_CUDA_ARCHITECTURES"),
             std::pair(cudaErrorInsufficientDriver, "install an NVIDIA driver")
       }) {
    try {
      cuda::check(status, "someCall");
      ADD_FAILURE() << "no exception";
    } catch (const DeviceError& error) {
      const std::string message = error.what();
      EXPECT_EQ(message.find(std::string("someCall failed: ") + cudaGetErrorName(status)), 0U);
      EXPECT_NE(message.find(words), std::string::npos);
    }
  }
}

TEST_F(OnGpu, ARealAllocationFailureIsReportedOnceAndSurvived) {
  Context context = make_context(Backend::Cuda);
  try {
    static_cast<void>(detail::ContextAccess::engine(context).allocate<char>(std::size_t{1} << 46U));
    ADD_FAILURE() << "the GPU has 64 TiB";
  } catch (const OutOfMemory& error) {
    for (const char* words :
         {"70368744177664 more bytes", "cudaErrorMemoryAllocation", "bytes free"}) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  }
  EXPECT_TRUE(context.align(view(street_pair().target), view(street_pair().source)).converged());
}

TEST_F(OnGpu, ARealLaunchFailureIsReportedOnceAndSurvived) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (const Reduction reduction : {Reduction::Thrust, Reduction::Fused}) {
    ContextOptions on_stream;
    on_stream.stream = stream;
    Context context(on_stream);
    Options options;
    options.solver.reduction = reduction;
    const VoxelMap map = context.build_map(context.prepare(view(street_pair().target)));
    const PreparedCloud source = context.prepare(view(street_pair().source));
    const auto align = [&] { return context.align(map, source, Pose::Identity(), options); };
    const Result expected = align();

    // Waiting for a stream spoils its capture, and every launch on it fails until that ends.
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), cudaSuccess);
    ASSERT_NE(cudaStreamSynchronize(stream), cudaSuccess);
    static_cast<void>(cudaGetLastError());
    const std::function<void()> calls[] = {align, [&] { context.remove_radius_outliers(source); }};
    for (const auto& call : calls) {
      try {
        call();
        ADD_FAILURE() << "the launch did not fail";
      } catch (const DeviceError& error) {
        EXPECT_NE(std::string(error.what()).find(" failed: cudaErrorStreamCaptureInvalidated"),
                  std::string::npos)
            << error.what();
      }
      EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    }
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    static_cast<void>(cudaGetLastError());
    EXPECT_EQ(align().T_target_source.matrix(), expected.T_target_source.matrix());
  }
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST_F(OnGpu, DeviceAttributesEqualHostAttributes) {
  const Points points = random_points(3000, 5);
  const auto memory = on_device(points.data(), points.size() * sizeof points[0]);
  Context context = make_context(Backend::Cuda);
  const auto mean_heights = [&](const float* data, Memory where) {
    PointView scan = view(data, points.size(), 3, where);
    scan.attributes = data + 2;
    scan.attribute_count = 1;
    scan.attribute_stride = scan.point_stride;
    return context.attributes(context.prepare(scan, {0, 100, 1.0}));
  };
  EXPECT_EQ(mean_heights(reinterpret_cast<float*>(memory.get()), Memory::Device),
            mean_heights(points[0].data(), Memory::Host));
}

TEST_F(OnGpu, RefusesACloudFromTheOtherBackend) {
  Context cpu = make_context(Backend::Cpu);
  Context gpu = make_context(Backend::Cuda);
  const Points points = random_points(50, 3);
  EXPECT_TRUE(refuses("made on the CPU", [&] { gpu.build_map(cpu.prepare(view(points))); }));
  EXPECT_TRUE(refuses("made on GPU 0", [&] { cpu.build_map(gpu.prepare(view(points))); }));
}

}  // namespace
}  // namespace voxreg::test
