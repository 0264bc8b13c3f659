#include "pipeline/registration/support.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Eigenvalues>

#include <voxreg/detail/option_fields.hpp>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::SupportSums;

/// A patch is at least this many point spacings wide, so that it has enough points for a normal.
constexpr double kPatchOfSpacing = 2.5;

/// A cloud that is thinner than this, as a standard deviation, lies in one plane.
constexpr double kFlatOfPatch = 0.02;

/// The distance between `points` points that evenly cover a disc of this radius.
double even_spacing(double radius, std::uint32_t points) {
  return radius * std::sqrt(static_cast<double>(EIGEN_PI) / points);
}

/// The source's patches, and the memory that they point into.
struct SourcePatches {
  CellTable table;
  Buffer<std::uint32_t> slots;
  Buffer<core::PatchSums> sums;
  core::SupportProblem problem{};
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

std::shared_ptr<const SourcePatches> make_patches(Engine& engine, const Cloud& source,
                                                  const Map& target) {
  core::PointInput input = source.as_input();
  const std::uint32_t stride = groups_for(input.size, core::PatchSums::kMaxPoints);
  input.point_stride *= stride;
  input.size = input.stored = input.size / stride;

  const double resolution = target.options.resolution;
  const double size =
      std::max(resolution, kPatchOfSpacing * even_spacing(source.radius, input.size));
  const core::SymmetricEigen extent = ascending(core::decompose(source.scatter));
  const bool is_2d =
      extent.values.x < std::max(std::pow(kFlatOfPatch * size, 2), 1e-6 * extent.values.y);
  input.placed = true;
  input.rotation = grid_rotation(is_2d, extent.vectors.x);
  input.translation = input.rotation * source.pivot.as<double>() * -1.0;

  auto made = std::make_shared<SourcePatches>();
  made->table = CellTable(engine, input.size);
  made->slots = engine.allocate<std::uint32_t>(input.size);
  made->sums = engine.allocate<core::PatchSums>(input.size);
  const core::Patches patches{
      {input, {}, core::Grid::around({}, size, 0.5), made->table.view(), made->slots.data()},
      made->sums.data(),
      is_2d};
  made->problem = {patches, target.view(), static_cast<float>(1.0 / resolution),
                   static_cast<float>(size / resolution)};
  engine.run(input.size, core::GroupPatches{patches});
  const std::uint32_t batch = engine.batch_size(input.size);
  engine.run(groups_for(input.size, batch), core::SumPatches{patches, batch});
  return made;
}

Support support_from(const core::Totals& totals, const core::Patches& patches, double fit_ratio) {
  // A direction that no patch faces is degenerate rather than wrong. This prior gives it a value
  // that follows from the share of all patches that fit.
  constexpr double kPriorWeight = 0.3;
  // With less weight than this, the patches are too few to judge by.
  constexpr double kEnoughWeight = 20;
  constexpr double kFewPatches = 30;
  const double weight = totals.values[SupportSums::kWeight];
  const auto matrix_at = [&](int first) {
    const double* a = totals.values + first;
    return to_eigen(core::Mat3d{{a[0], a[1], a[2]}, {a[1], a[3], a[4]}, {a[2], a[4], a[5]}});
  };
  Eigen::Matrix3d fitting = matrix_at(SupportSums::kFitting);
  Eigen::Matrix3d tested = matrix_at(SupportSums::kTested);
  Eigen::Matrix3d whole = tested + matrix_at(SupportSums::kFar);
  const double share = weight > 0 ? totals.values[SupportSums::kFittingWeight] / weight : 0.0;
  // If a flat cloud is mostly filled, it is a surface and not a 2D scan. Its lines are only its
  // rim.
  if (patches.is_2d && 2 * tested(2, 2) > tested.trace()) {
    for (Eigen::Matrix3d* sum : {&fitting, &tested, &whole})
      *sum = Eigen::Vector3d(0, 0, (*sum)(2, 2)).asDiagonal();
  }
  const Eigen::Matrix3d prior = kPriorWeight * Eigen::Matrix3d::Identity();
  const double trust = std::min(weight / kEnoughWeight, 1.0);
  const auto against = [&](const Eigen::Matrix3d& all, double otherwise) {
    const double weakest =
        Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::Matrix3d>(
            fitting + share * share * prior, all + prior, Eigen::EigenvaluesOnly | Eigen::Ax_lBx)
            .eigenvalues()[0];
    // A few patches fit by chance more easily than many, so more of them must fit.
    const double power = 1 + std::min(std::pow(kFewPatches / std::max(all.trace(), 1.0), 2), 1.5);
    return std::clamp(trust * std::pow(std::max(weakest, 0.0), power) + (1 - trust) * otherwise,
                      0.0, 1.0);
  };
  return {against(tested, fit_ratio), against(whole, 0)};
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
    MapOptions options;
    options.resolution = std::clamp(
        std::max({source.radius / 32.0,
                  kPatchOfSpacing * even_spacing(source.radius, source.size()), of_target}),
        kShortest, kLongest);
    return std::make_shared<Map>(build_map(call, target, Method::Ndt, options));
  });
}

const core::SupportProblem& patches_of(CallScope& call, const Formulation& problem) {
  const Map& target = reference_map(call, problem);
  return call
      .obtain<SourcePatches>(problem.patches,
                             [&] {
                               return call.timed(&StageTimes::solve, [&] {
                                 return make_patches(call.engine(), *problem.pairing.source,
                                                     target);
                               });
                             })
      .problem;
}

std::vector<Support> support_of(CallScope& call, const Formulation& problem,
                                const std::vector<Placement>& placements) {
  if (placements.empty()) return {};
  const Map& target = reference_map(call, problem);
  const core::SupportProblem& source = patches_of(call, problem);
  return call.timed(&StageTimes::solve, [&] {
    std::vector<core::FloatPose> poses;
    poses.reserve(placements.size());
    for (const auto& [pose, fit_ratio] : placements) {
      poses.push_back(core::pose_in_grid(
          target.grid,
          {pose.rotation * transposed(source.patches.groups.input.rotation), pose.position}, {}));
    }
    const std::vector<core::Totals> totals = call.engine().sum_support(source, poses);
    std::vector<Support> supports(placements.size());
    for (std::size_t i = 0; i < supports.size(); ++i)
      supports[i] = support_from(totals[i], source.patches, placements[i].fit_ratio);
    return supports;
  });
}

}  // namespace voxreg::detail
