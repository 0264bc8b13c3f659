#include "launch.cuh"

namespace voxreg::cuda {

namespace {

constexpr uint32_t kTaskBlock = 128;
constexpr uint32_t kElementsPerMultiprocessor = 1 << 19;

template <typename Task>
__global__ void __launch_bounds__(kTaskBlock) run_task(Task task, uint32_t begin, uint32_t end) {
  follow_earlier_kernels();
  const uint32_t i = begin + thread_index();
  if (i < end) task(i);
}

template <typename Task>
void launch_task(Queue& queue, uint32_t count, const Task& task) {
  in_slices(queue, count, kElementsPerMultiprocessor, [&](uint32_t begin, uint32_t end) {
    launch(queue, "an element-wise kernel", run_task<Task>,
           detail::groups_for(end - begin, kTaskBlock), kTaskBlock, task, begin, end);
  });
}

}  // namespace

void run(Queue& queue, uint32_t count, const detail::Task& task) {
  std::visit([&](const auto& chosen) { launch_task(queue, count, chosen); }, task);
}

}  // namespace voxreg::cuda
