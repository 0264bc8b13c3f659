#include "arguments.hpp"

#include <cstdio>

#include <voxreg/build_info.hpp>
#include <voxreg/context.hpp>

namespace voxreg::bench {
namespace {

std::vector<Backend> backends_of(const std::string& word) {
  if (word == "auto") return {Backend::Auto};
  if (word == "cpu") return {Backend::Cpu};
  if (word == "cuda") return {Backend::Cuda};
  const GpuInfo gpu = gpu_info();
  if (gpu.usable) return {Backend::Cuda, Backend::Cpu};
  std::fprintf(stderr, "skipping the CUDA rows: %s\n", gpu.description.c_str());
  return {Backend::Cpu};
}

std::vector<Reduction> reductions_of(const std::string& word, Backend backend) {
  if (word == "fused") return {Reduction::Fused};
  if (word == "all" || (word.empty() && backend == Backend::Cuda)) {
    return {Reduction::Thrust, Reduction::Fused};
  }
  return {Reduction::Thrust};
}

}  // namespace

std::vector<Variant> variants_of(const Arguments& arguments) {
  std::vector<Variant> variants;
  for (const Backend backend : backends_of(arguments.backend)) {
    ContextOptions options;
    options.backend = backend;
    options.threads = arguments.threads;
    const Context context(options);
    options.backend = context.backend();
    options.threads = context.threads();
    for (const Reduction reduction : reductions_of(arguments.reduction, options.backend)) {
      variants.push_back({options, reduction});
    }
  }
  return variants;
}

}  // namespace voxreg::bench
