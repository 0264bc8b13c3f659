// Registers scans that are already on the GPU, on the caller's stream: device_input TARGET SOURCE

#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <cuda_runtime_api.h>

#include <voxreg/voxreg.hpp>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Stands in for a driver or a kernel that leaves x, y, z, intensity in device memory.
struct DeviceScan {
  DeviceScan(const char* path, cudaStream_t stream) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error(std::string("cannot read ") + path);
    const std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
    void* data = nullptr;
    check(cudaMalloc(&data, bytes.size()));
    memory.reset(data, cudaFree);
    check(cudaMemcpyAsync(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream));
    view = voxreg::view(static_cast<float*>(data), bytes.size() / 16, 4, voxreg::Memory::Device);
  }

  std::shared_ptr<void> memory;
  voxreg::PointView view;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: device_input TARGET.bin SOURCE.bin");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  voxreg::ContextOptions on_my_stream;
  on_my_stream.backend = voxreg::Backend::Cuda;
  on_my_stream.stream = stream;
  voxreg::Context context(on_my_stream);

  // There is no need to wait for these: voxreg's work follows them on the stream.
  const DeviceScan target(argv[1], stream);
  const DeviceScan source(argv[2], stream);
  voxreg::Options options;
  options.cloud.downsample = 0.25;
  options.solver.reduction = voxreg::Reduction::Fused;
  const auto result = context.align(target.view, source.view, voxreg::Pose::Identity(), options);
  std::cout << "T_target_source:\n"
            << result.T_target_source.matrix() << '\n'
            << voxreg::to_string(result.status) << '\n';
  return result.converged() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
