#pragma once

#include <cstdlib>
#include <string>

#include <gtest/gtest.h>

#include <voxreg/build_info.hpp>
#include <voxreg/enums.hpp>

namespace voxreg::pcl_test {

inline void skip_without(Backend backend) {
  if (backend != Backend::Cuda) return;
  static const GpuInfo gpu = gpu_info();
  if (gpu.usable) return;
  if (std::getenv("VOXREG_REQUIRE_GPU") != nullptr) FAIL() << gpu.description;
  GTEST_SKIP() << "no GPU: " << gpu.description;
}

class OnBackend : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override { skip_without(GetParam()); }
};

inline std::string backend_name(const ::testing::TestParamInfo<Backend>& test) {
  return to_string(test.param);
}

}  // namespace voxreg::pcl_test

#define VOXREG_ON_BOTH_BACKENDS(suite) \
  INSTANTIATE_TEST_SUITE_P(Pcl, suite, ::testing::Values(Backend::Cpu, Backend::Cuda), backend_name)
