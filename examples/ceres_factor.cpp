// voxreg's matching cost as a factor in Ceres: ceres_factor SCAN SCAN...
//
// Each scan is tied to the two before it, and Ceres solves for all poses at once. They start at one
// place, so the scans must lie within about a voxel of each other; your own would start from
// odometry.

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ceres/ceres.h>

#include <voxreg/io.hpp>
#include <voxreg/voxreg.hpp>

namespace {

/// T_map_scan, as two of Ceres's parameter blocks.
struct Node {
  Eigen::Quaterniond rotation;
  Eigen::Vector3d position;

  [[nodiscard]] Eigen::Isometry3d pose() const { return Eigen::Translation3d(position) * rotation; }
};

double value_of(double number) {
  return number;
}
template <int N>
double value_of(const ceres::Jet<double, N>& number) {
  return number.a;
}

/// At T_target_source * exp(d), voxreg's cost is about g'd + d'Hd / 2 more than at T_target_source.
/// With H = LL', that is |L^-1 g + L'd|^2 / 2 up to a constant, which gives six residuals. The
/// tangent d is a rotation and then a translation, both in the source's frame.
struct MatchingCost {
  voxreg::Context* context;
  voxreg::VoxelMap target;
  voxreg::PreparedCloud source;

  template <typename T>
  bool operator()(const T* target_rotation, const T* target_position, const T* source_rotation,
                  const T* source_position, T* residuals) const {
    using Vector = Eigen::Matrix<T, 3, 1>;
    const Eigen::Quaternion<T> to_target = Eigen::Quaternion<T>(target_rotation).conjugate();
    const Eigen::Quaternion<T> rotation = to_target * Eigen::Quaternion<T>(source_rotation);
    const Vector position = to_target * (Vector(source_position) - Vector(target_position));

    const auto value = [](const T& number) { return value_of(number); };
    const Node now{Eigen::Quaterniond(Eigen::Vector4d(rotation.coeffs().unaryExpr(value))),
                   position.unaryExpr(value)};
    const voxreg::Linearization fit = context->linearize(target, source, now.pose());
    const Eigen::LLT<Eigen::Matrix<double, 6, 6>> root(fit.hessian);
    if (fit.status != voxreg::Status::Converged || root.info() != Eigen::Success) return false;

    // d is zero, but carries the derivatives with respect to both poses.
    const Eigen::Quaternion<T> to_source = now.rotation.conjugate().cast<T>();
    Eigen::Matrix<T, 6, 1> d;
    d << (to_source * rotation).vec() * T(2), to_source * (position - now.position.cast<T>());
    const Eigen::Matrix<double, 6, 1> offset = root.matrixL().solve(fit.gradient);
    const Eigen::Matrix<double, 6, 6> slope = root.matrixU();
    Eigen::Map<Eigen::Matrix<T, 6, 1>> residual(residuals);
    residual = offset.cast<T>() + slope.cast<T>() * d;
    return true;
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: ceres_factor SCAN SCAN...");
  voxreg::Context context;
  voxreg::CloudOptions thinning;
  thinning.downsample = 0.25;

  // The map's frame is arbitrary. This one is turned and shifted, to show that it does not matter.
  const Node start{Eigen::Quaterniond(0.5, 0.5, -0.5, 0.5), {10, 20, 30}};
  std::vector<Node> nodes(argc - 1, start);
  std::vector<voxreg::VoxelMap> maps;
  ceres::Problem problem;
  for (int i = 0; i < argc - 1; ++i) {
    const auto scan = context.prepare(voxreg::io::read_cloud(argv[i + 1]).view(), thinning);
    maps.push_back(context.build_map(scan));
    double* rotation = nodes[i].rotation.coeffs().data();
    problem.AddParameterBlock(rotation, 4, new ceres::EigenQuaternionManifold);
    for (int earlier = std::max(i - 2, 0); earlier < i; ++earlier) {
      auto* cost = new MatchingCost{&context, maps[earlier], scan};
      problem.AddResidualBlock(new ceres::AutoDiffCostFunction<MatchingCost, 6, 4, 3, 4, 3>(cost),
                               nullptr, nodes[earlier].rotation.coeffs().data(),
                               nodes[earlier].position.data(), rotation, nodes[i].position.data());
    }
  }
  problem.SetParameterBlockConstant(nodes.back().rotation.coeffs().data());
  problem.SetParameterBlockConstant(nodes.back().position.data());

  // The matches change with the poses, so a good step can raise the residuals for a while.
  ceres::Solver::Options options;
  options.use_nonmonotonic_steps = true;
  options.parameter_tolerance = 1e-6;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  if (!summary.IsSolutionUsable()) throw std::runtime_error(summary.message);
  for (std::size_t i = 1; i < nodes.size(); ++i)
    std::cout << "T_target_source:\n"
              << (nodes[i - 1].pose().inverse() * nodes[i].pose()).matrix() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
