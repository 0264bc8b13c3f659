#pragma once

#include <string>

#include "cli/cloud_report.hpp"

namespace voxreg::cli {

struct AlignReport {
  Result result;
  Method method = Method::Vgicp;
  double time_ms = 0.0;
  CloudReport target;
  CloudReport source;
  /// The point of the source that uncertainty and directions are given about: its origin, unless
  /// that is far from its points.
  Eigen::Vector3d about = Eigen::Vector3d::Zero();
  double radius = 1.0;  ///< Of the source. It makes rotations comparable with translations.
};

void print_as_json(const AlignReport& report);
void print_text(const AlignReport& report);

/// The free directions in words, such as "translation along (1.00, 0.02, 0.00)".
std::string free_directions_in_words(const AlignReport& report);

}  // namespace voxreg::cli
