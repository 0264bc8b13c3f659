#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <voxreg/options.hpp>

namespace voxreg::bench {

/// The command line. An empty string is an option that was not given.
struct Arguments {
  std::string backend = "auto";
  std::string reduction;
  int threads = 0;
  unsigned multiprocessors = 0;
  bool json = false;

  std::string velodyne;
  std::string poses;
  std::string calib;
  std::string output;

  std::string data;
  std::vector<std::string> workloads;
  int repetitions = 0;
  bool no_peers = false;
  bool scaling = false;
  std::size_t scaling_points = 1000000;
};

/// A combination of backend and reduction, which gets its own row in the report.
struct Variant {
  ContextOptions context;  ///< With the backend and the thread count settled.
  Reduction reduction = Reduction::Thrust;
};

/// At least one. Throws `DeviceError` if CUDA is asked for by name and there is no usable GPU.
std::vector<Variant> variants_of(const Arguments& arguments);

}  // namespace voxreg::bench
