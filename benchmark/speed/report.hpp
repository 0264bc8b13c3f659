#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/json.hpp"
#include "measure.hpp"

namespace voxreg::bench {

/// How an answer and its time compare with those of PCL's class in the same run.
struct Comparison {
  std::string detail;
  double speedup = 0.0;
};

/// One workload on one system, backend and reduction.
struct Row {
  std::string workload;
  std::string system = "voxreg";
  std::string backend = "cpu";
  std::string reduction = "none";
  int threads = 1;
  bool simulated = false;
  Measurement measurement;
  /// Present on voxreg's rows, which are also the only ones with allocations and stage times.
  std::optional<std::size_t> peak_bytes;
  std::optional<Comparison> against_pcl;
};

/// With the keys that docs/benchmark.md lists.
cli::Json json_of(const Row& row);

void print_json(const std::vector<Row>& rows);

void print_hardware(int threads);

/// The table is printed as it is measured, and the stage times follow it.
void print_table_header();
void print_table_row(const Row& row);
void print_stage_table(const std::vector<Row>& rows);

}  // namespace voxreg::bench
