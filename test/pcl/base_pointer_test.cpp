// The traps of pcl::Registration, met through a pointer to it.

#include "fixture.hpp"

namespace voxreg::pcl_test {
namespace {

using BasePointer = Adapter;

TEST_P(BasePointer, EveryClassFindsThePoseAndFillsTheOutput) {
  const Cloud::Ptr source = scan(1);
  source->header.frame_id = "lidar";
  // With 1 m voxels these sparse scans have a second optimum, where PCL's NDT ends as well.
  const auto ndt = make<Ndt>();
  ndt->setResolution(2.0);
  for (const BasePtr& registration :
       std::vector<BasePtr>{make<Vgicp>(), ndt, make<Gicp>(), make<Icp>()}) {
    SCOPED_TRACE(registration->getClassName());
    registration->setInputTarget(scan(0));
    registration->setInputSource(source);
    Cloud output;
    registration->align(output);
    EXPECT_TRUE(registration->hasConverged()) << to_string(result_of(registration).status);
    EXPECT_EQ(result_of(registration).backend, GetParam());
    const Eigen::Matrix4f pose = registration->getFinalTransformation();
    // Point-to-point matches hold the rings on the ground together.
    const bool by_points = registration->getClassName() == "voxreg::ICP";
    EXPECT_LT(metres_between(pose, truth()), by_points ? 0.25 : 0.05);
    ASSERT_EQ(output.size(), source->size());
    EXPECT_EQ(output.header.frame_id, "lidar");
    EXPECT_EQ(output.back().intensity, source->back().intensity);
    EXPECT_TRUE(output.back().getVector4fMap().isApprox(pose * source->back().getVector4fMap()));
  }
}

TEST_P(BasePointer, SettersOfTheBaseAreReadWhenSolving) {
  for (const BasePtr& registration : every_class()) {
    SCOPED_TRACE(registration->getClassName());
    const Eigen::Matrix4f first = align(registration, scan(0), scan(1));
    const int limit = registration->getMaximumIterations();

    registration->setMaximumIterations(1);
    align(registration);
    EXPECT_FALSE(registration->hasConverged());
    EXPECT_EQ(result_of(registration).status, Status::IterationLimit);
    EXPECT_EQ(result_of(registration).iterations, 1);

    registration->setMaximumIterations(limit);
    EXPECT_EQ(align(registration), first);

    registration->setMaxCorrespondenceDistance(1e-5);
    align(registration);
    EXPECT_EQ(result_of(registration).status, Status::NoOverlap);
  }
}

TEST_P(BasePointer, RotationEpsilonIsACosineAndZeroIsUnset) {
  const auto vgicp = make<Vgicp>();
  vgicp->setRotationEpsilon(10.0);
  const BasePtr registration = vgicp;
  registration->setTransformationEpsilon(10.0);
  const auto iterations_at = [&](double cosine) {
    registration->setTransformationRotationEpsilon(cosine);
    align(registration, scan(0), scan(1));
    EXPECT_NE(result_of(registration).status, Status::IterationLimit);
    return result_of(registration).iterations;
  };
  EXPECT_EQ(iterations_at(0.0), 1);
  EXPECT_EQ(iterations_at(0.5), 1);
  EXPECT_GT(iterations_at(std::cos(1e-5)), 2);
}

TEST_P(BasePointer, TinyEpsilonsConverge) {
  for (const double epsilon : {1e-8, 0.0}) {
    for (const BasePtr& registration : every_class()) {
      registration->setTransformationEpsilon(epsilon);
      registration->setMaximumIterations(100);
      align(registration, scan(0), scan(1));
      EXPECT_TRUE(registration->hasConverged()) << registration->getClassName() << ' ' << epsilon;
    }
  }
}

TEST_P(BasePointer, TooFewPointsNeverGiveThePreviousResult) {
  const Eigen::Matrix4f guess = shift(0.25F, 0.0F, 0.0F);
  const Cloud::Ptr one(new Cloud(1, 1, point_at(1, 2, 3)));
  const std::vector<Cloud::ConstPtr> bad = {nullptr, Cloud::Ptr(new Cloud), one};
  const Cloud::ConstPtr target = scan(0);
  const Cloud::ConstPtr source = scan(1);
  for (const BasePtr& registration : every_class()) {
    for (std::size_t i = 0; i < 2 * bad.size(); ++i) {
      SCOPED_TRACE(registration->getClassName() + std::to_string(i));
      align(registration, target, source, guess);
      ASSERT_TRUE(registration->hasConverged());
      const Cloud::ConstPtr& cloud = bad[i / 2];
      i % 2 == 0 ? registration->setInputSource(cloud) : registration->setInputTarget(cloud);
      EXPECT_EQ(align(registration, guess), guess);
      EXPECT_FALSE(registration->hasConverged());
      EXPECT_EQ(result_of(registration).status, Status::TooFewPoints);
      if (cloud != one) {
        EXPECT_EQ(registration->getFitnessScore(), std::numeric_limits<double>::max());
      }
    }
  }
}

TEST_P(BasePointer, NoOverlapReturnsTheGuess) {
  Eigen::Matrix4f guess = shift(1000.0F, 0.0F, 0.0F);
  guess.topLeftCorner<3, 3>() = Eigen::AngleAxisf(0.3F, Eigen::Vector3f::UnitZ()).matrix();
  for (const BasePtr& registration : every_class()) {
    EXPECT_EQ(align(registration, scan(0), scan(1), guess), guess);
    EXPECT_FALSE(registration->hasConverged());
    EXPECT_EQ(result_of(registration).status, Status::NoOverlap);
  }
}

TEST_P(BasePointer, AGuessThatIsNoPoseGivesTheIdentity) {
  const BasePtr registration = make<Vgicp>();
  Eigen::Matrix4f scaled = truth();
  scaled.topLeftCorner<3, 3>() *= 1.00001F;
  align(registration, scan(0), scan(1), scaled);
  EXPECT_TRUE(registration->hasConverged());

  scaled.topLeftCorner<3, 3>() *= 2.0F;
  for (const Eigen::Matrix4f& guess : {shift(kNan, 0, 0), shift(0, kInfinity, 0), scaled}) {
    EXPECT_EQ(align(registration, guess), Eigen::Matrix4f::Identity());
    EXPECT_FALSE(registration->hasConverged());
  }
}

TEST_P(BasePointer, TheOutputMayBeTheSource) {
  const Eigen::Matrix4f expected = align(make<Vgicp>(), scan(0), scan(1));
  const BasePtr registration = make<Vgicp>();
  const Cloud::Ptr source = scan(1);
  const Eigen::Vector4f before = source->back().getVector4fMap();
  registration->setInputTarget(scan(0));
  registration->setInputSource(source);
  registration->align(*source);
  EXPECT_EQ(registration->getFinalTransformation(), expected);
  EXPECT_TRUE(source->back().getVector4fMap().isApprox(expected * before));
}

TEST_P(BasePointer, IndicesSelectSourcePoints) {
  const Cloud::Ptr source = scan(1);
  const pcl::IndicesPtr indices(new pcl::Indices);
  const Cloud::Ptr selected(new Cloud);
  for (int i = 0; i < static_cast<int>(source->size()); i += 3) {
    indices->push_back(i);
    selected->push_back((*source)[i]);
  }
  const Eigen::Matrix4f expected = align(make<Vgicp>(), scan(0), selected);

  const BasePtr registration = make<Vgicp>();
  align(registration, scan(0), source);
  registration->setIndices(indices);
  Cloud output;
  registration->align(output);
  EXPECT_EQ(output.size(), indices->size());
  EXPECT_EQ(registration->getFinalTransformation(), expected);

  registration->setInputSource(nullptr);
  align(registration);
  EXPECT_EQ(result_of(registration).status, Status::TooFewPoints);
  EXPECT_EQ(align(registration, scan(0), source), expected);

  indices->clear();
  align(registration);
  EXPECT_EQ(result_of(registration).status, Status::TooFewPoints);
}

TEST_P(BasePointer, ContentsAreCapturedWhenSet) {
  const Cloud::Ptr target = scan(0);
  const Cloud::Ptr source = scan(1);
  const BasePtr registration = make<Vgicp>();
  registration->setInputTarget(target);
  registration->setInputSource(source);
  *target = *scan(3);
  *source = *scan(2);
  EXPECT_EQ(align(registration), align(make<Vgicp>(), scan(0), scan(1)));
  EXPECT_EQ(align(registration, target, source), align(make<Vgicp>(), scan(3), scan(2)));

  source->back().z = kNan;
  align(registration, target, source);
  EXPECT_EQ(result_of(registration).source_points.non_finite, 1U);
}

TEST_P(BasePointer, TheLastSourceIsNotPreparedAgainAsTheTarget) {
  for (const bool source_first : {false, true}) {
    const auto vgicp = make<Vgicp>();
    ContextOptions options = vgicp->getContextOptions();
    options.time_stages = true;
    vgicp->setContextOptions(options);
    const BasePtr registration = vgicp;
    align(registration, scan(0), scan(1));

    // An empty source has no covariances, so any time spent on them is the target's.
    if (source_first) registration->setInputSource(nullptr);
    registration->setInputTarget(scan(1));
    if (!source_first) registration->setInputSource(nullptr);
    const double before = vgicp->getStatistics().stage_ms.covariances;
    align(registration);
    EXPECT_EQ(vgicp->getStatistics().stage_ms.covariances, before);

    registration->setInputSource(scan(2));
    const double map_before = vgicp->getStatistics().stage_ms.map;
    EXPECT_EQ(align(registration), align(make<Vgicp>(), scan(1), scan(2)));
    EXPECT_EQ(vgicp->getStatistics().stage_ms.map, map_before);
  }
}

TEST_P(BasePointer, NonFinitePointsAreSkipped) {
  const Cloud::Ptr target = scan(0);
  const Cloud::Ptr source = scan(1);
  const Eigen::Matrix4f clean = align(make<Vgicp>(), target, source);
  const double score = PclScore(target, source, clean).getFitnessScore();
  for (const Cloud::Ptr& cloud : {target, source}) {
    cloud->insert(cloud->begin(), point_at(kNan, kNan, kNan));
    cloud->insert(cloud->begin() + 100, point_at(0, kInfinity, 0));
  }
  for (const bool dense : {false, true}) {
    target->is_dense = source->is_dense = dense;
    const BasePtr registration = make<Vgicp>();
    EXPECT_LT(metres_between(align(registration, target, source), clean), 1e-3);
    EXPECT_NEAR(registration->getFitnessScore(), score, 1e-3 * score);
  }
}

TEST_P(BasePointer, ACopyIsIndependent) {
  const auto original = make<Vgicp>();
  original->setResolution(0.8);
  const Eigen::Matrix4f pose = align(original, scan(0), scan(1));
  const double score = original->getFitnessScore();
  const BasePtr copy(new Vgicp(*original));
  const auto assigned = make<Vgicp>();
  *assigned = *original;

  align(original, scan(5), scan(6));
  for (const BasePtr& other : {copy, BasePtr(assigned)}) {
    EXPECT_NE(other->getSearchMethodTarget(), original->getSearchMethodTarget());
    EXPECT_EQ(other->getFitnessScore(), score);
    EXPECT_EQ(align(other), pose);
  }
}

VOXREG_ON_BOTH_BACKENDS(BasePointer);

}  // namespace
}  // namespace voxreg::pcl_test
