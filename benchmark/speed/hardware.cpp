#include "hardware.hpp"

#include <fstream>

#include <sys/utsname.h>

#include <voxreg/build_info.hpp>

namespace voxreg::bench {
namespace {

std::string cpu_model() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::size_t separator = line.find(": ");
    if (line.rfind("model name", 0) == 0 && separator != std::string::npos) {
      return line.substr(separator + 2);
    }
  }
  // Most Arm kernels name no model.
  utsname system{};
  return uname(&system) == 0 ? system.machine : "unknown";
}

}  // namespace

const Hardware& this_hardware() {
  static const Hardware hardware{cpu_model(), build_info().simd, gpu_info().description};
  return hardware;
}

}  // namespace voxreg::bench
