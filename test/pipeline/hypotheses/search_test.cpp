// Batches, and the search around a poor guess.

#include "api/context_state.hpp"
#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

TEST_P(OnSolver, ABatchEqualsSingleAlignsAndIsRanked) {
  const PreparedCloud target = context().prepare(view(street_pair().target), {0, 100, 0.25});
  const PreparedCloud source = context().prepare(view(street_pair().source), {0, 30, 0.6});
  std::vector<Pose> guesses = {translation(500, 0, 0)};
  for (const Eigen::Vector3f& r : random_points(40, 0.4F))
    guesses.push_back(yawed(0.1 * r.z(), 0.2 + r.x(), r.y()));
  for (const bool constrained : {false, true}) {
    Options chosen = options();
    if (constrained) {
      chosen.solver.locks.roll = true;
      chosen.solver.optimizer = Optimizer::LevenbergMarquardt;
      detail::ContextAccess::engine(context()).fused_limits.passes_per_launch = 2;
    }
    const VoxelMap map = context().build_map(target, chosen);
    const std::vector<Candidate> ranked = context().align_batch(map, source, guesses, chosen);
    ASSERT_EQ(ranked.size(), guesses.size());
    EXPECT_EQ(ranked.back().guess, 0U);
    EXPECT_EQ(ranked.back().result.status, Status::NoOverlap);
    double last_support = 1;
    for (const auto& [guess, result] : ranked) {
      const Result single = context().align(map, source, guesses[guess], chosen);
      EXPECT_EQ(result.status, single.status);
      EXPECT_TRUE(is_near(result.T_target_source, single.T_target_source, 1e-3, 0.01));
      EXPECT_LE(result.support, last_support + 0.02);  // The rank also counts what lies far off.
      last_support = result.support;
    }
    EXPECT_TRUE(context().align_batch(map, source, {}, chosen).empty());
    EXPECT_EQ(context().align_batch(map, {}, guesses, chosen).at(3).result.status,
              Status::TooFewPoints);
  }
}

TEST_P(OnSolver, SearchFindsThePoseFromAPoorGuess) {
  const PreparedCloud target = context().prepare(view(street_pair().target), {0, 100, 0.25});
  const PreparedCloud source = context().prepare(view(street_pair().source), {0, 100, 0.4});
  for (const Method method : kVoxelMethods) {
    Options chosen = options(method);
    chosen.search = {4.0, 0.7};
    const Result result =
        context().search(context().build_map(target, chosen), source, yawed(0.6, -2, 2.5), chosen);
    EXPECT_TRUE(is_near(result, street_pair().T_target_source, 0.1, 0.5)) << to_string(method);
  }
}

TEST_P(OnSolver, SearchSaysWhenItCannotBeBelieved) {
  const auto prepare = [&](const Points& points) {
    return context().prepare(view(points), {0, 100, 0.4});
  };
  const VoxelMap map = context().build_map(prepare(street_pair().target), options());
  const PreparedCloud source = prepare(street_pair().source);
  Options chosen = options();
  chosen.search = {0.1, 0.0};
  EXPECT_EQ(context().search(map, source, yawed(0, 1.8, 0.7), chosen).status,
            Status::OutsideSearch);
  EXPECT_EQ(context().search(map, source, yawed(0.1, 0.2, 0), chosen).status,
            Status::OutsideSearch);
  const Result nowhere = context().search(map, source, translation(900, 0, 0), chosen);
  EXPECT_EQ(nowhere.status, Status::NoOverlap);
  EXPECT_EQ(nowhere.T_target_source.translation().x(), 900);
  chosen.search = {1.0, 0.1};
  chosen.solver.min_support = 0.999;
  EXPECT_EQ(context().search(map, source, Pose::Identity(), chosen).status, Status::PoorFit);

  // The same object twice, six metres apart.
  Points object;
  for (const Eigen::Vector3f& r : random_points(6000, 3.4F)) {
    object.push_back(r);
    object.back()[static_cast<int>(object.size() % 3)] = 1.7F;
  }
  Points twins = moved(object, translation(6, 0, 0));
  twins.insert(twins.end(), object.begin(), object.end());
  chosen = options();
  chosen.search = {5.0, 0.0};
  EXPECT_EQ(context()
                .search(context().build_map(context().prepare(view(twins)), chosen),
                        context().prepare(view(object)), translation(3, 0, 0), chosen)
                .status,
            Status::Ambiguous);

  chosen.search.translation = 1400;
  EXPECT_TRUE(refuses("limit is 100000.",
                      [&] { context().search(map, source, Pose::Identity(), chosen); }));
}

}  // namespace
}  // namespace voxreg::test
