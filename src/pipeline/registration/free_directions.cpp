#include "pipeline/registration/free_directions.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

using core::SurfaceMatch;

/// How many surfaces face `step` by both of their normals. Noise tilts a normal by a few degrees,
/// so it adds nothing to this count, however many surfaces there are.
double surfaces_facing(const std::vector<SurfaceMatch>& matches, const Vector6& step, double voxel,
                       double noise) {
  constexpr double kLeastCosine = 0.3;
  const double least = std::max(kLeastCosine, 4 * noise);
  double count = 0;
  for (const SurfaceMatch& match : matches) {
    const Eigen::Vector3d arm = voxel * to_eigen(match.arm.as<double>());
    const Eigen::Vector3d along = (step.head<3>().cross(arm) + step.tail<3>()).normalized();
    const double cosine = std::abs(along.dot(to_eigen(match.normal.as<double>()))) -
                          std::abs(along.dot(to_eigen(match.error.as<double>())));
    count += match.weight * match.solidity * std::clamp((cosine - least) / kLeastCosine, 0.0, 1.0);
  }
  return count;
}

/// The information beyond what noise could give. A lock that is a few degrees from square to a
/// corridor would seem to hold the pose along it, so with locks a slope must be steeper to count.
Square excess_of(const core::CheckTotals& sums, double voxel, const Unlocked& unlocked) {
  constexpr double kLeastSlopeWithLocks = 0.06;
  Square excess = in_metres(sums.excess, voxel);
  if (unlocked.any_locked()) {
    excess.diagonal() -= std::pow(kLeastSlopeWithLocks, 2) *
                         std::abs(excess.diagonal().tail<3>().sum()) * unlocked.metric();
  }
  return excess;
}

/// How far a step moves points with these homogeneous moments, as a sum of squares.
Square motion_of(const Eigen::Matrix4d& moments) {
  const Eigen::Matrix3d unit = Eigen::Matrix3d::Identity();
  const Eigen::Matrix3d second = moments.topLeftCorner<3, 3>();
  const Eigen::Matrix3d coupling = unit.colwise().cross(moments.col(3).head<3>());
  return (Square() << second.trace() * unit - second, -coupling, coupling, moments(3, 3) * unit)
      .finished();
}

}  // namespace

Square in_metres(const core::Totals& totals, double voxel) {
  const Vector6 scale = (Vector6() << voxel, voxel, voxel, 1, 1, 1).finished();
  return scale.asDiagonal() * hessian_of(totals) * scale.asDiagonal();
}

std::vector<SurfaceMatch> matches_at(CallScope& call, const Formulation& problem,
                                     const core::PivotPose& pose, const core::CheckTotals& sums) {
  Engine& engine = call.engine();
  const core::SupportProblem patches = support_problem(call, problem);
  const core::FloatPose place = patches.float_pose(pose);
  const auto listed = engine.allocate<SurfaceMatch>(patches.size);
  engine.run(patches.size, core::ListMatches{patches, place, listed.data()});
  const bool lines_count = patches.is_2d && !is_filled(sums);
  const core::Vec3f up = place.place.rotation * core::Vec3f{0, 0, 1};
  std::vector<SurfaceMatch> all;
  all.reserve(listed.size() / 2);
  engine.read(listed.data(), listed.size(), [&](const auto* first, const auto* last) {
    std::copy_if(first, last, std::back_inserter(all),
                 [](const SurfaceMatch& match) { return match.weight > 0; });
  });
  if (!patches.is_2d) return all;
  std::vector<SurfaceMatch> matches;
  // A line has too few points to show its own thickness, so each is given that of them all.
  float squares = 0;
  float lines = 0;
  for (const SurfaceMatch& match : all) {
    squares += match.is_line ? match.weight * match.thickness * match.thickness : 0;
    lines += match.is_line ? match.weight : 0;
  }
  for (SurfaceMatch match : all) {
    if (match.is_line && !lines_count) continue;
    if (match.is_line) {
      match.thickness = std::sqrt(squares / lines);
      // It also keeps the scan in its plane. It has one normal, whose error follows its thickness.
      matches.push_back(match);
      matches.back().normal = up;
      match.error = cross(up, match.normal) * (2 * match.thickness);
    }
    matches.push_back(match);
  }
  return matches;
}

bool is_above_noise(const core::CheckTotals& sums, double voxel, const Unlocked& unlocked) {
  const Square excess = unlocked.restricted(excess_of(sums, voxel, unlocked), 1);
  return excess.llt().info() == Eigen::Success;
}

std::vector<FreeDirection> free_directions(const std::vector<SurfaceMatch>& matches,
                                           const core::CheckTotals& sums, double voxel,
                                           const Unlocked& unlocked, double most_seen) {
  // One surface may be clutter, and so may three in a thousand.
  constexpr double kFewestFacing = 1;
  constexpr double kShareOfClutter = 0.003;
  Square seen = Square::Zero();
  Square noise = Square::Zero();
  Eigen::Matrix4d moments = Eigen::Matrix4d::Zero();
  for (const SurfaceMatch& match : matches) {
    const double weight = match.weight * match.solidity;
    const Eigen::Vector3d arm = voxel * to_eigen(match.arm.as<double>());
    const auto add = [&](Square& sum, const Eigen::Vector3d& way) {
      const Eigen::Vector3d turn = arm.cross(way);
      const Vector6 row(turn.x(), turn.y(), turn.z(), way.x(), way.y(), way.z());
      sum.noalias() += row * (weight * row).transpose();
    };
    add(seen, to_eigen(match.normal.as<double>()));
    add(noise, to_eigen(match.error.as<double>()));
    const Eigen::Vector4d place = arm.homogeneous();
    moments.noalias() += place * (weight * place).transpose();
  }
  const double surfaces = moments(3, 3);
  const double scale = std::max(surfaces, 1.0);
  const Square motion = motion_of(moments) + Square(1e-4 * scale * unlocked.metric().asDiagonal());
  // The eigenvalues are the shares of a motion that the surfaces see. A locked one gets 1.
  const Square lengths = unlocked.restricted(motion, 1);
  const Eigen::GeneralizedSelfAdjointEigenSolver<Square> solver(unlocked.restricted(seen, 1),
                                                                lengths);
  const Square excess = excess_of(sums, voxel, unlocked);
  std::vector<FreeDirection> free;
  for (int i = 0; i < 6 && std::max(solver.eigenvalues()[i], 0.0) < most_seen; ++i) {
    const Vector6 step = solver.eigenvectors().col(i);
    const double tilt = std::sqrt(std::max(step.dot(noise * step), 0.0));
    if (step.dot(excess * step) <= 0 &&
        surfaces_facing(matches, step, voxel, tilt) < kFewestFacing + kShareOfClutter * surfaces)
      free.push_back({step * std::sqrt(scale), lengths * step / std::sqrt(scale)});
  }
  return free;
}

}  // namespace voxreg::detail
