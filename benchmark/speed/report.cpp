#include "report.hpp"

#include <algorithm>
#include <cstdio>

#include "hardware.hpp"
#include "stages.hpp"

namespace voxreg::bench {
namespace {

double per_point(std::size_t bytes, std::size_t points) {
  return static_cast<double>(bytes) / static_cast<double>(std::max<std::size_t>(points, 1));
}

bool is_checkable(const Row& row) {
  return row.system == "voxreg" && row.measurement.answer;
}

void print_comparison(const Row& row) {
  if (!row.against_pcl) {
    std::printf("  not checked: no row of PCL's");
  } else if (row.measurement.valid) {
    std::printf("  %.1fx PCL; %s", row.against_pcl->speedup, row.against_pcl->detail.c_str());
  } else {
    std::printf("  INVALID: unlike PCL: %s", row.against_pcl->detail.c_str());
  }
}

void print_label_header() {
  std::printf("\n%-20s %-8s %-7s %-9s", "workload", "system", "backend", "reduction");
}

void print_label(const Row& row) {
  std::printf("%-20s %-8s %-7s %-9s", row.workload.c_str(), row.system.c_str(), row.backend.c_str(),
              row.reduction.c_str());
}

}  // namespace

cli::Json json_of(const Row& row) {
  const Measurement& measured = row.measurement;
  const Hardware& hardware = this_hardware();
  cli::Json json = {{"workload", row.workload},        {"system", row.system},
                    {"backend", row.backend},          {"reduction", row.reduction},
                    {"median_ms", measured.median_ms}, {"p99_ms", measured.p99_ms},
                    {"valid", measured.valid},         {"repetitions", measured.repetitions},
                    {"points", measured.points},       {"simulated", row.simulated},
                    {"threads", row.threads},          {"cpu", hardware.cpu},
                    {"simd", hardware.simd},           {"gpu", hardware.gpu}};
  if (measured.cpu_ms) json["cpu_ms"] = *measured.cpu_ms;
  if (const auto& accuracy = measured.accuracy) {
    json["status"] = to_string(accuracy->status);
    json["iterations"] = accuracy->iterations;
    json["error_m"] = accuracy->worst.metres;
    json["error_deg"] = accuracy->worst.degrees;
    json["misses"] = accuracy->misses;
  }
  if (is_checkable(row)) json["checked"] = row.against_pcl.has_value();
  if (const auto& comparison = row.against_pcl) {
    json["check"] = comparison->detail;
    if (measured.valid) json["speedup"] = comparison->speedup;
  }
  if (row.peak_bytes) {
    json["allocations"] = measured.allocations;
    json["peak_bytes"] = *row.peak_bytes;
    json["peak_bytes_per_point"] = per_point(*row.peak_bytes, measured.points);
    for (const Stage& stage : kStages) json["stage_ms"][stage.name] = measured.stage_ms.*stage.ms;
  }
  return json;
}

void print_json(const std::vector<Row>& rows) {
  cli::Json json = cli::Json::array();
  for (const Row& row : rows) json.push_back(json_of(row));
  cli::print_json(json);
}

void print_hardware(int threads) {
  const Hardware& hardware = this_hardware();
  std::printf("CPU:   %s; threads: %d; SIMD: %s\nGPU:   %s\n", hardware.cpu.c_str(), threads,
              hardware.simd.c_str(), hardware.gpu.c_str());
}

void print_table_header() {
  print_label_header();
  std::printf(" %10s %10s %5s %5s %7s %7s %6s %8s %8s\n", "median ms", "p99 ms", "runs", "iter",
              "err cm", "err deg", "allocs", "peak MB", "B/point");
}

void print_table_row(const Row& row) {
  const Measurement& measured = row.measurement;
  print_label(row);
  std::printf(" %10.3f %10.3f %5d", measured.median_ms, measured.p99_ms, measured.repetitions);
  if (const auto& accuracy = measured.accuracy) {
    std::printf(" %5.1f %7.2f %7.3f", accuracy->iterations, 100.0 * accuracy->worst.metres,
                accuracy->worst.degrees);
  } else {
    std::printf(" %5s %7s %7s", "-", "-", "-");
  }
  if (row.peak_bytes) {
    std::printf(" %6zu %8.1f %8.0f", measured.allocations,
                static_cast<double>(*row.peak_bytes) / 1e6,
                per_point(*row.peak_bytes, measured.points));
  } else {
    std::printf(" %6s %8s %8s", "-", "-", "-");
  }
  if (!measured.valid && measured.accuracy) {
    const Status status = measured.accuracy->status;
    std::printf("  INVALID: %s", status == Status::Converged ? "wrong pose" : to_string(status));
  }
  if (measured.accuracy && measured.accuracy->misses > 0)
    std::printf("  %d missed", measured.accuracy->misses);
  if (measured.cpu_ms) std::printf("  %.2f ms of CPU time", *measured.cpu_ms);
  if (is_checkable(row)) print_comparison(row);
  std::printf("\n");
  std::fflush(stdout);
}

void print_stage_table(const std::vector<Row>& rows) {
  std::printf("\nMean stage times in ms, from a separate pass that waits after each stage:");
  print_label_header();
  for (const Stage& stage : kStages) std::printf(" %11s", stage.name);
  std::printf("\n");
  for (const Row& row : rows) {
    if (!row.peak_bytes) continue;
    print_label(row);
    for (const Stage& stage : kStages) std::printf(" %11.3f", row.measurement.stage_ms.*stage.ms);
    std::printf("\n");
  }
}

}  // namespace voxreg::bench
