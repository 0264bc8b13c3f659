#include "cli/align_report.hpp"

#include <array>
#include <cstdio>

#include <Eigen/Eigenvalues>

#include <voxreg/detail/twist.hpp>

namespace voxreg::cli {

namespace {

Matrix6 to_report(const AlignReport& report) {
  return detail::adjoint(Pose(Eigen::Translation3d(-report.about)));
}

/// The standard deviations in the worst direction, in metres and in degrees.
std::pair<double, double> sigmas_of(const AlignReport& report) {
  const Matrix6 covariance =
      to_report(report) * report.result.covariance * to_report(report).transpose();
  const auto worst = [&](int first) {
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
    solver.computeDirect(covariance.block<3, 3>(first, first), Eigen::EigenvaluesOnly);
    return std::sqrt(std::max(solver.eigenvalues()[2], 0.0));
  };
  return {worst(3), worst(0) * 180 / static_cast<double>(EIGEN_PI)};
}

/// The same space of directions as the result's, by a basis in which each is as near as may be to
/// one axis.
std::vector<Vector6> free_directions_of(const AlignReport& report) {
  std::vector<Vector6> basis;
  basis.reserve(report.result.degenerate_directions.size());
  for (const Vector6& direction : report.result.degenerate_directions)
    basis.emplace_back((to_report(report) * direction).normalized());
  const double lever = report.radius;
  const Vector6 scale = (Vector6() << lever, lever, lever, 1, 1, 1).finished();
  for (Vector6& direction : basis) {
    Eigen::Index axis = 0;
    direction.cwiseProduct(scale).cwiseAbs().maxCoeff(&axis);
    direction /= direction[axis];
    for (Vector6& other : basis) {
      if (&other != &direction) other -= other[axis] * direction;
    }
  }
  for (Vector6& direction : basis) direction.normalize();
  return basis;
}

}  // namespace

std::string free_directions_in_words(const AlignReport& report) {
  std::string words;
  for (const Vector6& direction : free_directions_of(report)) {
    const bool turns = report.radius * direction.head<3>().norm() > direction.tail<3>().norm();
    const Eigen::Vector3d axis = direction.segment<3>(turns ? 0 : 3).normalized();
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%s (%.2f, %.2f, %.2f)",
                  turns ? "rotation about" : "translation along", axis.x(), axis.y(), axis.z());
    words.append(words.empty() ? "" : ", ").append(text.data());
  }
  return words;
}

void print_as_json(const AlignReport& report) {
  const Result& result = report.result;
  Json directions = Json::array();
  for (const Vector6& direction : result.degenerate_directions)
    directions.push_back(numbers_of(direction));
  Json candidates = Json::array();
  for (const Result& candidate : result.candidates) {
    candidates.push_back({{"T_target_source", rows_of(candidate.T_target_source.matrix())},
                          {"support", candidate.support}});
  }
  print_json({{"T_target_source", rows_of(result.T_target_source.matrix())},
              {"converged", result.converged()},
              {"status", to_string(result.status)},
              {"backend", to_string(result.backend)},
              {"method", to_string(report.method)},
              {"iterations", result.iterations},
              {"inliers", result.inliers},
              {"inlier_ratio", result.inlier_ratio},
              {"fit_ratio", result.fit_ratio},
              {"support", result.support},
              {"rms_m", result.rms},
              {"overlap", result.overlap},
              {"sigma_m", sigmas_of(report).first},
              {"sigma_deg", sigmas_of(report).second},
              {"retried", result.retried},
              {"resolution", result.resolution},
              {"cost", result.cost},
              {"time_ms", report.time_ms},
              {"covariance", rows_of(result.covariance)},
              {"degenerate_directions", directions},
              {"candidates", candidates},
              {"target", json_of(report.target)},
              {"source", json_of(report.source)}});
}

void print_text(const AlignReport& report) {
  const Result& result = report.result;
  std::printf("status   %s after %d iteration%s (%s on %s, %.1f ms)\n", to_string(result.status),
              result.iterations, result.iterations == 1 ? "" : "s", to_string(report.method),
              to_string(result.backend), report.time_ms);
  print_cloud("target", report.target);
  print_cloud("source", report.source);
  std::printf("inliers  %.1f %% of the source, and %.1f %% lies on the surface\n",
              100.0 * result.inlier_ratio, 100.0 * result.fit_ratio);
  std::printf("support  %.2f", result.support);
  if (uses_voxel_map(report.method)) std::printf(" with voxels of %g m", result.resolution);
  std::puts(result.retried ? ", after a retry" : "");
  std::printf("surfaces %.3g m RMS apart, over the %.0f %% of the source that overlaps\n",
              result.rms, 100 * result.overlap);
  const auto [metres, degrees] = sigmas_of(report);
  std::printf("sigma    %.2g m and %.2g deg in the worst direction%s\n", metres, degrees,
              report.about.isZero(0) ? "" : ", at the source's centre");
  for (const Vector6& d : free_directions_of(report)) {
    std::printf(
        "free     degenerate direction: rotation (%.2f, %.2f, %.2f), translation (%.2f, %.2f, "
        "%.2f)\n",
        d[0], d[1], d[2], d[3], d[4], d[5]);
  }
  if (result.candidates.size() > 1) {
    std::printf("others  ");
    for (std::size_t i = 1; i < result.candidates.size(); ++i)
      std::printf(" %.2f", result.candidates[i].support);
    std::puts(" (the support of the other candidates; --json has their poses)");
  }
  std::puts("T_target_source");
  // An error in the rotation grows with the coordinates, and should stay under a micrometre.
  const int decimals =
      std::max(9, 7 + static_cast<int>(std::log10(1 + report.about.norm() + report.radius)));
  for (const auto& row : result.T_target_source.matrix().rowwise()) {
    for (int column = 0; column < 3; ++column)
      std::printf("%*.*f ", decimals + 4, decimals, row[column]);
    std::printf("%13.6f\n", row[3]);
  }
}

}  // namespace voxreg::cli
