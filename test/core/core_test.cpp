// The shared maths and data structures, against oracles that share no code with them.

#include <map>
#include <random>
#include <set>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "core/registration/solver.hpp"
#include "core/spatial/tree_tasks.hpp"
#include "library_fixture.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::test {
namespace {

struct HostTable {
  explicit HostTable(std::uint32_t capacity)
      : keys(capacity, core::kNoKey),
        values(capacity, core::kNone),
        view{keys.data(), values.data(), capacity} {}

  std::vector<core::Key> keys;
  std::vector<std::uint32_t> values;
  core::HashTable view;
};

core::Sym3 with_eigenvalues(const Eigen::Vector3d& values, const Eigen::Vector3f& turn) {
  const Eigen::Matrix3d axes =
      Eigen::AngleAxisd(turn.norm(), turn.cast<double>().normalized()).matrix();
  const Eigen::Matrix3f a = (axes * values.asDiagonal() * axes.transpose()).cast<float>();
  return {a(0, 0), a(0, 1), a(0, 2), a(1, 1), a(1, 2), a(2, 2)};
}

TEST(Keys, CoverTheirRangeAndNothingElse) {
  constexpr int kLow = -core::kCellReach;
  constexpr int kHigh = core::kCellReach - 1;
  for (const int x : {kLow, -1, 0, kHigh}) {
    for (const int y : {kLow, -1, 0, kHigh}) {
      const core::Vec3i back = core::cell_of(core::key_of({x, y, x}));
      EXPECT_EQ(std::tuple(back.x, back.y, back.z), std::tuple(x, y, x));
      EXPECT_NE(core::key_of({x, y, x}), core::kNoKey);
    }
  }
  for (const int outside : {kLow - 1, kHigh + 1, INT32_MIN, INT32_MAX}) {
    EXPECT_EQ(core::key_of({0, outside, 0}), core::kNoKey);
  }
  const core::Grid grid = core::Grid::around({}, 0.5, 0.0);
  for (const double bad : {1e7, -1e30, std::nan("")})
    EXPECT_EQ(grid.key_at({0, 0, bad}), core::kNoKey);
}

TEST(HashTable, AgreesWithStdMapWhenEveryKeyCollides) {
  constexpr std::uint32_t kCapacity = 256;
  HostTable table(kCapacity);
  std::map<core::Key, std::uint32_t> expected;
  std::vector<core::Key> absent;
  for (int x = 0; absent.size() < 50; ++x) {
    const core::Key key = core::key_of({x, -x, 0});
    if (table.view.first_slot(key) != kCapacity - 3) continue;  // Probes wrap around.
    if (expected.size() == kCapacity / 2) {
      absent.push_back(key);
    } else {
      expected[key] = table.values[table.view.claim(key)] = static_cast<std::uint32_t>(x);
    }
  }
  for (const auto& [key, value] : expected) {
    EXPECT_EQ(table.view.find(key), value);
    EXPECT_EQ(table.values[table.view.claim(key)], value);
  }
  for (const core::Key key : absent) EXPECT_EQ(table.view.find(key), core::kNone);
  EXPECT_EQ(table.view.find(core::kNoKey), core::kNone);
}

TEST(HashTable, ProbesEndWhenItIsFullOrHasNoSlots) {
  HostTable table(8);
  for (int x = 0; x < 8; ++x) EXPECT_NE(table.view.claim(core::key_of({x, 0, 0})), core::kNone);
  EXPECT_EQ(table.view.claim(core::key_of({9, 0, 0})), core::kNone);
  EXPECT_EQ(table.view.find(core::key_of({9, 0, 0})), core::kNone);
  EXPECT_EQ(core::HashTable{}.find(0), core::kNone);
}

TEST(SymmetricEigen, MatchesEigenAtAnyScaleAndRank) {
  const std::vector<Eigen::Vector3d> spectra = {{1, 2, 3}, {0, 1, 1},       {0, 0, 1},
                                                {1, 1, 1}, {1e-4, 1e-2, 1}, {1, 1.0001, 1.0002}};
  for (const Eigen::Vector3d& values : spectra) {
    for (const double scale : {1e-12, 1.0, 1e12}) {
      for (const Eigen::Vector3f& turn : random_points(300, 6)) {
        const core::Sym3 a = with_eigenvalues(values * scale, turn);
        const core::SymmetricEigen found = core::decompose(a);
        Eigen::Vector3d sorted = detail::to_eigen(found.values.as<double>());
        std::sort(sorted.begin(), sorted.end());
        ASSERT_LT((sorted / scale - values).norm(), 1e-5);
        const Eigen::Matrix3d back = detail::to_eigen(core::compose(found.values, found.vectors));
        ASSERT_LT((back - detail::to_eigen(a)).norm() / scale, 1e-5);
      }
    }
  }
}

TEST(Inverse, MatchesEigenAndStaysFiniteWhenSingular) {
  for (const Eigen::Vector3f& turn : random_points(300, 6)) {
    const core::Sym3 a = with_eigenvalues({2e-3, 2, 2}, turn);
    EXPECT_TRUE(detail::to_eigen(core::inverse(a)).isApprox(detail::to_eigen(a).inverse(), 1e-3));
    EXPECT_TRUE(detail::to_eigen(core::inverse(with_eigenvalues({0, 0, 1}, turn))).allFinite());
  }
  EXPECT_EQ(core::trace(core::inverse({})), 0.0F);
}

TEST(RobustKernel, WeightIsTheDerivativeOfTheLoss) {
  for (const Kernel kind : {Kernel::None, Kernel::Huber, Kernel::Cauchy, Kernel::GemanMcClure}) {
    const core::RobustKernel kernel{kind, 2.0F};
    EXPECT_EQ(kernel(0).value, 0.0F);
    for (const float squared : {0.1F, 1.5F, 3.0F, 40.0F}) {
      const float slope =
          (kernel(squared * 1.01F).value - kernel(squared * 0.99F).value) / (squared * 0.02F);
      EXPECT_NEAR(kernel(squared).weight, slope, 2e-3 * slope);
    }
  }
}

TEST(HilbertCurve, VisitsEveryCellByUnitSteps) {
  std::map<std::uint64_t, Eigen::Vector3i> curve;
  for (std::uint32_t i = 0; i < 4096; ++i) {
    const core::Vec3<std::uint32_t> cell{i % 16, i / 16 % 16, i / 256};
    curve[core::hilbert_index(cell, 4)] = detail::to_eigen(cell.as<double>()).cast<int>();
  }
  ASSERT_EQ(curve.size(), 4096U);
  for (std::uint64_t i = 1; i < 4096; ++i)
    ASSERT_EQ((curve.at(i) - curve.at(i - 1)).squaredNorm(), 1);
}

TEST(WideSum, HoldsSmallAndLargeTermsTogether) {
  core::WideSum sum{};
  for (const float term : {1e9F, 0x1p-28F, -3.5F, -1e9F}) sum.add(term);
  EXPECT_EQ(sum.value(), -3.5 + 0x1p-28);
}

/// The sums of a quadratic cost with this Hessian and gradient.
core::Totals totals_of(const Matrix6& hessian, const Vector6& gradient) {
  core::Totals totals{};
  int next = 0;
  for (int row = 0; row < 6; ++row) {
    for (int column = row; column < 6; ++column) totals.values[next++] = hessian(row, column);
    totals.values[core::Totals::kGradient + row] = gradient[row];
  }
  return totals;
}

TEST(NewtonStep, MatchesEigenAndLeavesFreeDirectionsStill) {
  const Matrix6 root = Matrix6::Random() + 3 * Matrix6::Identity();
  const Matrix6 hessian = root * root.transpose();
  const Vector6 gradient = Vector6::Random();
  const auto solved = [](const core::Totals& totals, double damping) {
    const auto [turn, shift] = core::newton_step(totals, damping);
    return (Vector6() << turn.x, turn.y, turn.z, shift.x, shift.y, shift.z).finished();
  };
  for (const double damping : {0.0, 0.5}) {
    Matrix6 damped = hessian;
    damped.diagonal() *= 1 + damping;
    EXPECT_TRUE(solved(totals_of(hessian, gradient), damping)
                    .isApprox(-damped.ldlt().solve(gradient), 1e-4));
  }
  const Vector6 only_z = Vector6::Unit(5);
  EXPECT_TRUE(solved(totals_of(only_z * only_z.transpose(), only_z), 0).isApprox(-only_z, 1e-5));
}

TEST(Solver, DampingAloneIsNotConvergence) {
  const core::SolverSettings settings{true, 1000, 1e-3, 1e-3, 10, 0.01F};
  auto state = core::SolverState::start({core::Mat3d::identity(), {}}, 1e-6);
  core::Totals totals = totals_of(Matrix6::Identity(), Vector6::Unit(3));
  totals.values[core::Totals::kTrialChange] = 1;  // Every trial is worse.
  while (!state.finished) core::advance(state, totals, settings);
  EXPECT_EQ(state.status, Status::NoProgress);
  EXPECT_EQ(state.pose.position.x, 0.0);
}

TEST(Solver, SmallOscillationIsTheNoiseFloorButALargeOneIsNot) {
  for (const auto& [swing, status] :
       {std::pair(1e-3, Status::Converged), std::pair(0.3, Status::IterationLimit)}) {
    const core::SolverSettings settings{false, 64, 0, 0, 10, 0.01F};
    auto state = core::SolverState::start({core::Mat3d::identity(), {}}, 0);
    while (!state.finished) {
      const double pull = state.iterations % 2 == 0 ? swing : -swing;
      core::advance(state, totals_of(Matrix6::Identity(), Vector6::Unit(3) * pull), settings);
    }
    EXPECT_EQ(state.status, status);
  }
}

}  // namespace
}  // namespace voxreg::test
