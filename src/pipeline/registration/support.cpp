#include "pipeline/registration/support.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include <Eigen/Eigenvalues>

#include <voxreg/detail/option_fields.hpp>

#include "pipeline/conversions.hpp"
#include "pipeline/map/coarse_maps.hpp"

namespace voxreg::detail {

namespace {

using core::CheckSums;

/// A patch is at least this many point spacings wide, so that it has enough points for a normal.
constexpr double kPatchOfSpacing = 2.5;

/// A cloud that is thinner than this, as a standard deviation, lies in one plane.
constexpr double kFlatOfPatch = 0.02;

/// The distance between `points` points that evenly cover a disc of this radius.
double even_spacing(double radius, std::uint32_t points) {
  return radius * std::sqrt(static_cast<double>(EIGEN_PI) / points);
}

/// A cloud's patches, which stay with it until patches of another size are asked for.
struct SourcePatches {
  double size;
  core::Mat3d rotation;
  bool is_2d;
  Buffer<core::Patch> list;
};

/// The rotation from the source's axes to those of the patches' grid. It is oblique, so that
/// neither level surfaces nor the target's voxels line up with the cells. For a cloud that lies in
/// one plane it takes `plane_normal` to z, since oblique cells would cut that plane into slivers.
core::Mat3d grid_rotation(bool is_2d, core::Vec3f plane_normal) {
  using Eigen::Vector3d;
  Pose turn(Eigen::AngleAxisd(0.6, is_2d ? Vector3d(0, 0, 1) : Vector3d(1, 2, 3).normalized()));
  if (is_2d) {
    const Vector3d up = to_eigen(plane_normal.as<double>()).normalized();
    const Vector3d along = up.unitOrthogonal();
    turn.linear() *= (Eigen::Matrix3d() << along, up.cross(along), up).finished().transpose();
  }
  return about_pivot(turn, {}).rotation;
}

/// The points that the patches are made of.
core::PointInput thinned_input(const Cloud& source) {
  core::PointInput input = source.as_input();
  const std::uint32_t stride = groups_for(input.size, core::PatchSums::kMaxPoints);
  input.point_stride *= stride;
  input.size = input.stored = input.size / stride;
  return input;
}

std::shared_ptr<const SourcePatches> make_patches(Engine& engine, const Cloud& source,
                                                  core::PointInput input, double size) {
  const core::SymmetricEigen extent = ascending(core::decompose(source.scatter));
  const bool is_2d =
      extent.values.x < std::max(std::pow(kFlatOfPatch * size, 2), 1e-6 * extent.values.y);
  input.placed = true;
  input.rotation = grid_rotation(is_2d, extent.vectors.x);
  input.translation = input.rotation * source.pivot.as<double>() * -1.0;

  auto list = engine.allocate<core::Patch>(input.size / core::Patches::kMinPoints);
  const auto sums = engine.allocate<core::PatchSums>(input.size);
  const Grouping grouping(engine, input, core::Grid::around({}, size, 0.5));
  const core::Patches patches{grouping.view(), sums.data(), list.data(), is_2d};
  engine.run(input.size, core::GroupPatches{patches});
  const std::uint32_t batch = engine.batch_size(input.size);
  engine.run(groups_for(input.size, batch), core::SumPatches{patches, batch});
  engine.emit(engine.count_outcomes(input.size, patches), patches);
  return std::make_shared<SourcePatches>(
      SourcePatches{size, input.rotation, is_2d, std::move(list)});
}

Eigen::Matrix3d matrix_at(const core::CheckTotals& sums, int first) {
  const double* a = sums.support.values + first;
  return to_eigen(core::Mat3d{{a[0], a[1], a[2]}, {a[1], a[3], a[4]}, {a[2], a[4], a[5]}});
}

}  // namespace

const Map& reference_map(CallScope& call, const Formulation& problem) {
  if (problem.pairing.map != nullptr) return *problem.pairing.map;
  return call.obtain<Map>(problem.reference_map, [&] {
    const Cloud& source = *problem.pairing.source;
    const Cloud& target = *problem.pairing.cloud;
    // The voxels must also be wide enough for the target's points to leave no gaps between them.
    const double of_target =
        std::min(even_spacing(target.radius, target.size()), source.radius / 4.0);
    const MapOptions options = map_options(std::clamp(
        std::max({source.radius / 32.0,
                  kPatchOfSpacing * even_spacing(source.radius, source.size()), of_target}),
        kShortest, kLongest));
    return std::make_shared<Map>(build_map(call, target, Method::Ndt, options));
  });
}

core::SupportProblem support_problem(CallScope& call, const Formulation& problem) {
  const Map& target = reference_map(call, problem);
  const Cloud& source = *problem.pairing.source;
  const core::PointInput input = thinned_input(source);
  const double resolution = target.options.resolution;
  const double size =
      std::max(resolution, kPatchOfSpacing * even_spacing(source.radius, input.size));
  const auto build = [&] { return make_patches(call.engine(), source, input, size); };
  const auto& patches = call.obtain<SourcePatches>(
      source.patches, build, [&](const SourcePatches& kept) { return kept.size == size; });
  return {patches.list.data(),
          static_cast<std::uint32_t>(patches.list.size()),
          transposed(patches.rotation),
          patches.is_2d,
          target.view(),
          static_cast<float>(1.0 / resolution),
          static_cast<float>(size / resolution)};
}

std::vector<core::CheckTotals> check(CallScope& call, const std::vector<Placement>& placements) {
  for (const Placement& placement : placements)
    reference_map(call, *placement.problem);  // A stage of its own.
  return call.timed(&StageTimes::solve, [&] {
    std::deque<core::SupportProblem> problems;
    std::vector<core::SupportJob> jobs;
    const Formulation* previous = nullptr;
    for (const Placement& placement : placements) {
      if (placement.sums != nullptr) continue;
      if (std::exchange(previous, placement.problem) != placement.problem)
        problems.push_back(support_problem(call, *placement.problem));
      jobs.push_back({&problems.back(), placement.pose});
    }
    const std::vector<core::CheckTotals> found = call.engine().sum_support(jobs);
    auto next = found.begin();
    std::vector<core::CheckTotals> all;
    all.reserve(placements.size());
    for (const Placement& placement : placements)
      all.push_back(placement.sums != nullptr ? *placement.sums : *next++);
    return all;
  });
}

bool is_filled(const core::CheckTotals& sums) {
  const Eigen::Matrix3d tested = matrix_at(sums, CheckSums::kTested);
  return 2 * tested(2, 2) > tested.trace();
}

Support support_from(const core::CheckTotals& sums, bool is_2d) {
  // A direction that no patch faces is free rather than wrong. This prior gives it a value that
  // follows from the share of all patches that fit.
  constexpr double kPriorWeight = 0.3;
  constexpr double kFewPatches = 30;
  const double* values = sums.support.values;
  const double weight = values[CheckSums::kWeight];
  if (!(weight > 0)) return {};
  Eigen::Matrix3d fitting = matrix_at(sums, CheckSums::kFitting);
  Eigen::Matrix3d tested = matrix_at(sums, CheckSums::kTested);
  Eigen::Matrix3d whole = tested + matrix_at(sums, CheckSums::kFar);
  if (is_2d && is_filled(sums)) {
    for (Eigen::Matrix3d* sum : {&fitting, &tested, &whole})
      *sum = Eigen::Vector3d(0, 0, (*sum)(2, 2)).asDiagonal();
  }
  const double share = values[CheckSums::kFittingWeight] / weight;
  const Eigen::Matrix3d prior = kPriorWeight * Eigen::Matrix3d::Identity();
  const auto against = [&](const Eigen::Matrix3d& all) {
    const Eigen::Matrix3d root = (all + prior).llt().matrixL().toDenseMatrix().inverse();
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
    solver.computeDirect(root * (fitting + share * share * prior) * root.transpose(),
                         Eigen::EigenvaluesOnly);
    // A few patches fit by chance more easily than many, so more of them must fit.
    const double power = 1 + std::min(std::pow(kFewPatches / std::max(all.trace(), 1.0), 2), 1.5);
    return std::min(std::pow(std::max(solver.eigenvalues()[0], 0.0), power), 1.0);
  };
  const double overlap = std::min(values[CheckSums::kOverlap] / weight, 1.0);
  return {against(tested), against(whole), overlap > 0 ? share / overlap : 0.0, overlap, weight};
}

}  // namespace voxreg::detail
