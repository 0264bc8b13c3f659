#include "cli/cloud_report.hpp"

#include <cstdio>

namespace voxreg::cli {

Json json_of(const CloudReport& cloud) {
  return {{"file", cloud.file},
          {"points", cloud.in_file()},
          {"missing_returns", cloud.missing_returns},
          {"non_finite", cloud.counts.non_finite},
          {"filtered", cloud.counts.filtered},
          {"out_of_range", cloud.counts.out_of_range},
          {"used", cloud.counts.used}};
}

void print_cloud(const char* name, const CloudReport& cloud) {
  std::printf("%-9s%zu of %zu points used", name, cloud.counts.used, cloud.in_file());
  const auto print_skipped = [](std::size_t count, const char* reason) {
    if (count > 0) std::printf(", %zu %s", count, reason);
  };
  print_skipped(cloud.missing_returns, "at (0, 0, 0)");
  print_skipped(cloud.counts.non_finite, "not finite");
  print_skipped(cloud.counts.filtered, "outside the range limits");
  print_skipped(cloud.counts.out_of_range, "too far from the rest");
  std::putchar('\n');
}

}  // namespace voxreg::cli
