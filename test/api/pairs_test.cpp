#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

/// Small scans of a street, 0.25 m apart.
const std::vector<std::vector<Eigen::Vector4f>>& few_scans() {
  static const auto scans = [] {
    sim::Settings settings;
    settings.step = 0.25;
    settings.columns = 256;
    const sim::Simulator simulator(settings);
    return std::vector{simulator.scan(0), simulator.scan(1), simulator.scan(2)};
  }();
  return scans;
}

void expect_agreement(const Result& many, const Result& single) {
  EXPECT_EQ(many.status, single.status);
  EXPECT_EQ(many.retried, single.retried);
  EXPECT_EQ(many.backend, single.backend);
  EXPECT_EQ(many.source_points.used, single.source_points.used);
  EXPECT_TRUE(is_near(many.T_target_source, single.T_target_source, 0.001, 0.01));
  EXPECT_NEAR(many.support, single.support, 0.02);
}

TEST_P(OnSolver, EachOfManyPairsAgreesWithItsSingleCall) {
  const auto& scans = few_scans();
  const std::pair<int, int> indices[] = {{0, 1}, {1, 2}, {2, 1}, {0, 1}};
  for (const Method method : kAllMethods) {
    SCOPED_TRACE(to_string(method));
    Options chosen = options(method);
    chosen.cloud.downsample = 0.25;
    std::vector<CloudPair> pairs;
    for (const auto& [target, source] : indices)
      pairs.push_back({view(scans[target]), view(scans[source]),
                       translation(0.25 * (source - target), 0.05, 0)});
    const std::vector<Result> results = context().align_pairs(pairs, chosen);
    const std::vector<Linearization> fits = context().linearize_pairs(pairs, chosen);
    ASSERT_EQ(results.size(), pairs.size());
    ASSERT_EQ(fits.size(), pairs.size());
    EXPECT_EQ(results[3].T_target_source.matrix(), results[0].T_target_source.matrix());
    for (std::size_t i = 0; i < 3; ++i) {
      const PreparedCloud target = context().prepare(view(scans[indices[i].first]), chosen.cloud);
      const PreparedCloud source = context().prepare(view(scans[indices[i].second]), chosen.cloud);
      expect_agreement(results[i],
                       context().align(target, source, pairs[i].T_target_source, chosen));
      const Linearization fit =
          context().linearize(target, source, pairs[i].T_target_source, chosen);
      EXPECT_EQ(fits[i].inliers, fit.inliers);
      EXPECT_TRUE(fits[i].hessian.isApprox(fit.hessian, 1e-4));
      EXPECT_TRUE(fits[i].gradient.isApprox(fit.gradient, 1e-3));
    }
  }
}

TEST_P(OnBackend, ManyMapsBuiltTogetherEqualThoseBuiltAlone) {
  const auto& scans = few_scans();
  const Options chosen = options(Method::NdtD2d);
  // Each cloud has its own number of voxels, and there are more clouds than one wait can count.
  std::vector<CloudPair> pairs;
  for (std::size_t i = 0; i < 40; ++i) {
    PointView target = view(scans[0]);
    PointView source = view(scans[1]);
    target.count = i == 5 ? 0 : target.count - 100 * i;
    source.count -= 150 * i;
    pairs.push_back({target, source, translation(0.25, 0, 0)});
  }
  const std::vector<Linearization> fits = context().linearize_pairs(pairs, chosen);
  ASSERT_EQ(fits.size(), pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const PreparedCloud target = context().prepare(std::get<PointView>(pairs[i].target));
    const Linearization alone = context().linearize(
        context().build_map(target, chosen),
        context().prepare(std::get<PointView>(pairs[i].source)), pairs[i].T_target_source, chosen);
    EXPECT_EQ(fits[i].status, i == 5 ? Status::TooFewPoints : Status::Converged) << i;
    EXPECT_EQ(fits[i].inliers, alone.inliers) << i;
    EXPECT_TRUE(fits[i].hessian.isApprox(alone.hessian, 1e-4)) << i;
  }
}

TEST_P(OnSolver, EachOfManyPairsGetsItsOwnVerdict) {
  const auto& scans = few_scans();
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  const PreparedCloud target = context().prepare(view(scans[0]), chosen.cloud);
  const PreparedCloud source = context().prepare(view(scans[1]), chosen.cloud);
  const VoxelMap map = context().build_map(target, chosen);
  Pose bent = Pose::Identity();
  bent(0, 0) = 2;
  PointView missing;
  missing.count = 5;
  const std::vector<CloudPair> pairs = {{map, source},
                                        {map, source, yawed(0.45, 3.5, -2.5)},
                                        {target, view(scans[1]), translation(500, 0, 0)},
                                        {map, PreparedCloud()},
                                        {map, source, bent},
                                        {missing, source},
                                        {context().build_map(target, options(Method::Ndt)), source},
                                        {view(scans[0]), source}};
  const std::vector<Result> results = context().align_pairs(pairs, chosen);
  ASSERT_EQ(results.size(), pairs.size());
  for (const std::size_t i : {0, 1, 2, 7})
    expect_agreement(results[i], context().align(map, source, pairs[i].T_target_source, chosen));
  EXPECT_TRUE(results[0].converged());
  EXPECT_TRUE(results[1].converged() && results[1].retried);
  EXPECT_EQ(results[2].status, Status::NoOverlap);
  EXPECT_EQ(results[3].status, Status::TooFewPoints);
  const std::vector<Linearization> fits = context().linearize_pairs(pairs, chosen);
  for (const auto& [i, cause] : {std::pair(4, "rigid"), {5, "the target"}, {6, "built for ndt"}}) {
    EXPECT_EQ(results[i].status, Status::Failed);
    EXPECT_NE(results[i].error.find(cause), std::string::npos) << results[i].error;
    EXPECT_EQ(fits[i].error, results[i].error);
  }
  EXPECT_EQ(fits[7].status, Status::Converged);

  EXPECT_TRUE(context().align_pairs({}).empty());
  chosen.solver.max_iterations = 0;
  EXPECT_TRUE(refuses("max_iterations", [&] { context().align_pairs(pairs, chosen); }));
}

TEST_P(OnBackend, PairsThatDoNotFitInMemoryRunInParts) {
  const auto& scans = few_scans();
  ContextOptions limited;
  limited.backend = GetParam().backend;
  limited.memory_limit = estimate_memory(scans[0].size(), scans[1].size(), 4000);
  Context small = make_context(limited);
  // Copies, since equal views would be prepared only once.
  const std::size_t count = limited.memory_limit / (40 * scans[0].size()) + 2;
  const std::vector<std::vector<Eigen::Vector4f>> sources(count, scans[1]);
  const Points huge = random_points(limited.memory_limit / 8, 100);
  std::vector<CloudPair> pairs;
  pairs.reserve(count);
  for (const auto& source : sources) pairs.push_back({view(scans[0]), view(source)});
  pairs[1].source = view(huge);
  const std::vector<Result> results = small.align_pairs(pairs);
  const Result single = context().align(view(scans[0]), view(scans[1]));
  ASSERT_EQ(results.size(), count);
  for (std::size_t i = 0; i < count; ++i) {
    if (i != 1) expect_agreement(results[i], single);
  }
  EXPECT_EQ(results[1].status, Status::Failed);
  EXPECT_NE(results[1].error.find("bytes"), std::string::npos) << results[1].error;
  EXPECT_LE(small.statistics().peak_bytes_reserved, limited.memory_limit);
  EXPECT_EQ(small.statistics().bytes_in_use, 0U);
}

}  // namespace
}  // namespace voxreg::test
