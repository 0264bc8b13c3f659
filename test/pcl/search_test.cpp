// getFitnessScore and the search object, against PCL's own tree.

#include <thread>

#include "fixture.hpp"

namespace voxreg::pcl_test {
namespace {

using Search = Adapter;
using PclTree = pcl::search::KdTree<Point>;

bool has_cpu_tree(const BasePtr& registration) {
  const PclTree::Ptr tree = registration->getSearchMethodTarget();
  return dynamic_cast<const detail::LazySearch<Point, float>&>(*tree).has_cpu_tree();
}

void expect_pcl_score(const BasePtr& registration) {
  PclScore reference(registration->getInputTarget(), registration->getInputSource(),
                     registration->getFinalTransformation());
  for (const double range : {std::numeric_limits<double>::max(), 1.0, 0.01}) {
    const double expected = reference.getFitnessScore(range);
    EXPECT_NEAR(registration->getFitnessScore(range), expected, 1e-5 * expected) << range;
  }
}

TEST_P(Search, FitnessIsPclsAndNeedsNoCpuTree) {
  for (const BasePtr& registration : every_class()) {
    SCOPED_TRACE(registration->getClassName());
    align(registration, scan(0), scan(1));
    expect_pcl_score(registration);
    align(registration, shift(1000, 0, 0));
    expect_pcl_score(registration);
    registration->setInputTarget(scan(4));
    expect_pcl_score(registration);
    registration->setInputSource(scan(3));
    expect_pcl_score(registration);
    EXPECT_FALSE(has_cpu_tree(registration));
  }
}

TEST_P(Search, FitnessIsOverEveryPointWhateverTheOptionsLeaveOut) {
  const auto vgicp = make<Vgicp>();
  Options options = vgicp->getOptions();
  options.cloud.downsample = 0.5;
  options.cloud.max_range = 30.0;
  vgicp->setOptions(options);
  align(vgicp, scan(0), scan(1));
  EXPECT_LT(vgicp->getResult().target_points.used, scan(0)->size());
  expect_pcl_score(vgicp);
}

TEST_P(Search, AnswersAnyQueryAsPclDoes) {
  const Cloud::Ptr target = scan(0);
  target->insert(target->begin(), point_at(kNan, 0, 0));  // So that indices could slip.
  target->is_dense = false;
  const BasePtr registration = make<Vgicp>();
  registration->setInputTarget(target);
  registration->setInputSource(scan(1));
  Cloud queries;
  registration->align(queries);
  const PclTree::Ptr tree = registration->getSearchMethodTarget();
  PclTree reference;
  reference.setInputCloud(target);

  pcl::Indices indices;
  pcl::Indices expected_indices;
  std::vector<float> distances;
  std::vector<float> expected;
  for (const Point& query : queries) {
    ASSERT_EQ(tree->nearestKSearch(query, 1, indices, distances), 1);
    reference.nearestKSearch(query, 1, expected_indices, expected);
    ASSERT_FLOAT_EQ(distances[0], expected[0]);
    const Eigen::Vector3f offset = (*target)[indices[0]].getVector3fMap() - query.getVector3fMap();
    ASSERT_FLOAT_EQ(offset.squaredNorm(), expected[0]);
  }
  EXPECT_FALSE(has_cpu_tree(registration));

  for (const Point& query : {queries[0], queries[500], point_at(1e4F, 3, 2)}) {
    for (const int k : {1, 7, 2000, 100000}) {
      EXPECT_EQ(tree->nearestKSearch(query, k, indices, distances),
                reference.nearestKSearch(query, k, expected_indices, expected));
      EXPECT_EQ(indices, expected_indices);
      EXPECT_EQ(distances, expected);
    }
    for (const unsigned int most : {0U, 5U}) {
      EXPECT_EQ(tree->radiusSearch(query, 2.0, indices, distances, most),
                reference.radiusSearch(query, 2.0, expected_indices, expected, most));
      EXPECT_EQ(indices, expected_indices);
    }
  }
  ASSERT_EQ(tree->nearestKSearch(10, 1, indices, distances), 1);
  EXPECT_EQ(indices[0], 10);
}

TEST_P(Search, WithNoAnswerWritesOneEntryAtInfiniteDistance) {
  const BasePtr registration = make<Vgicp>();
  const auto expect_none = [&](const Point& query) {
    pcl::Indices indices;
    std::vector<float> distances;
    const PclTree::Ptr tree = registration->getSearchMethodTarget();
    EXPECT_EQ(tree->nearestKSearch(query, 1, indices, distances), 0);
    EXPECT_EQ(indices.size(), 1U);
    EXPECT_EQ(distances, std::vector<float>{kInfinity});
    EXPECT_EQ(tree->radiusSearch(query, 1.0, indices, distances), 0);
  };
  expect_none(point_at(1, 2, 3));
  registration->setInputTarget(Cloud::Ptr(new Cloud(30, 1, point_at(kNan, 0, 0))));
  expect_none(point_at(1, 2, 3));
  registration->setInputTarget(scan(0));
  expect_none(point_at(kNan, 2, 3));
}

TEST_P(Search, SeveralThreadsMayQuery) {
  const BasePtr registration = make<Vgicp>();
  const Eigen::Matrix4f pose = align(registration, scan(0), scan(1));
  std::vector<double> scores(4);
  std::vector<std::thread> threads;
  threads.reserve(scores.size());
  for (double& score : scores) {
    threads.emplace_back([&] { score = registration->getFitnessScore(); });
  }
  for (std::thread& thread : threads) thread.join();
  const double expected = PclScore(scan(0), scan(1), pose).getFitnessScore();
  for (const double score : scores) EXPECT_NEAR(score, expected, 1e-5 * expected);
}

TEST_P(Search, ANullOrUnfilledTreeStillGivesTheScore) {
  for (const PclTree::Ptr& tree : {PclTree::Ptr(), PclTree::Ptr(new PclTree)}) {
    const BasePtr registration = make<Vgicp>();
    registration->setInputTarget(scan(0));
    registration->setInputSource(scan(1));
    registration->setSearchMethodTarget(tree, true);
    align(registration);
    EXPECT_TRUE(registration->hasConverged());
    expect_pcl_score(registration);
  }
}

TEST_P(Search, ACallersTreeIsKeptAndFilled) {
  const BasePtr registration = make<Vgicp>();
  const PclTree::Ptr tree(new PclTree);
  registration->setSearchMethodTarget(tree);
  for (const int frame : {0, 2}) {
    align(registration, scan(frame), scan(1));
    EXPECT_EQ(registration->getSearchMethodTarget(), tree);
    expect_pcl_score(registration);
  }
}

TEST_P(Search, OutlivesItsOwnerAndServesOtherClouds) {
  BasePtr registration = make<Vgicp>();
  const Cloud::Ptr target = scan(0);
  align(registration, target, scan(1));
  const PclTree::Ptr tree = registration->getSearchMethodTarget();
  registration.reset();
  pcl::Indices indices;
  std::vector<float> distances;
  for (const Cloud::Ptr& cloud : {target, scan(7), target}) {
    if (tree->getInputCloud() != cloud) tree->setInputCloud(cloud);
    ASSERT_EQ(tree->nearestKSearch((*cloud)[42], 1, indices, distances), 1);
    EXPECT_EQ(indices[0], 42);
    EXPECT_EQ(distances[0], 0.0F);
  }
}

VOXREG_ON_BOTH_BACKENDS(Search);

}  // namespace
}  // namespace voxreg::pcl_test
