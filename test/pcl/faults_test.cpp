// Inputs that are known to break registration libraries, through every class and reduction.

#include <thread>

#include "faults_fixture.hpp"

namespace voxreg::pcl_test {
namespace {

TEST_P(Faults, StraysAndPointsAtTheGridsOriginAndCornersLeaveThePose) {
  const Cloud::Ptr target(new Cloud(*target_));
  const Cloud::Ptr source(new Cloud(*source_));
  for (const float c : {0.1F, 1.0F, -1.0F, 1e7F, 1e30F}) target->push_back(point_at(c, c, c));
  const auto edge = [](int side) { return side == 0 ? -1048575.5F : 1048575.5F; };
  for (int i = 0; i < 8; ++i) target->push_back(point_at(edge(i & 1), edge(i & 2), edge(i & 4)));
  for (const float x : {-1e7F, -1e30F}) source->push_back(point_at(x, 0, 0));
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    EXPECT_LT(metres_between(align(registration, target, source, guess_), pose_by(make())), 2e-3);
    EXPECT_TRUE(registration->hasConverged());
    EXPECT_GT(registration->getResult().target_points.out_of_range, 0U);
  });
}

TEST_P(Faults, LargeSmallAndLargeTargetsEqualFreshObjects) {
  // The large pair is about 0.05 m apart from point to point.
  const Cloud::Ptr targets[] = {corner(200'000, 13, 1), corner(2000, 4, 2)};
  const Cloud::Ptr sources[] = {corner(50'000, 6.5F, 3), corner(1000, 4, 4)};
  const Eigen::Matrix4f guess = shift(0.02F, -0.02F, 0.01F);
  for_each_class([&](const Make& make) {
    const auto configured = [&] {
      AnyPtr registration = make();
      registration->setTransformationEpsilon(1e-6);
      change_options(registration, [](Options& options) {
        options.cloud.covariance_neighbors = 30;
        options.map.resolution = 0.8;
        options.solver.neighbors = Neighbors::Radius;
        options.solver.radius = 0.3;
      });
      return registration;
    };
    const AnyPtr reused = configured();
    const Eigen::Matrix4f large = align(reused, targets[0], sources[0], guess);
    EXPECT_TRUE(reused->hasConverged()) << to_string(reused->getResult().status);
    EXPECT_LT(metres_between(large, shift(0, 0, 0)), 0.01);
    EXPECT_EQ(align(reused, targets[1], sources[1], guess),
              align(configured(), targets[1], sources[1], guess));
    EXPECT_EQ(align(reused, targets[0], sources[0], guess), large);
  });
}

TEST_P(Faults, NoMemoryOrNoGpuThrowsAndTheObjectRecovers) {
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    const Eigen::Matrix4f pose = pose_by(registration);
    const ContextOptions good = registration->getContextOptions();
    ContextOptions bad = good;
    bad.memory_limit = 10'000;
    registration->setContextOptions(bad);
    EXPECT_TRUE(refuses<OutOfMemory>("bytes", [&] { align(registration); }));
    EXPECT_FALSE(registration->hasConverged());
    bad.backend = Backend::Cuda;
    bad.device = 999;
    registration->setContextOptions(bad);
    EXPECT_THROW(align(registration), DeviceError);
    registration->setContextOptions(good);
    EXPECT_EQ(align(registration, guess_), pose);
  });
}

TEST_P(Faults, AThousandChainedPredictionsStayRigidInFlatMemory) {
  Eigen::Matrix4f still = shift(1, 2, 3);
  still.topLeftCorner<3, 3>() = Eigen::AngleAxisf(0.7F, Eigen::Vector3f(0.6F, 0, 0.8F)).matrix();
  const Cloud::Ptr target = moved(*corner(1500, 3, 1), still);
  const Cloud::Ptr source = corner(600, 3, 1);
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    registration->setInputTarget(target);
    Eigen::Matrix4f before = still;
    Eigen::Matrix4f last = still;
    Eigen::Matrix4f settled = still;
    Statistics warm;
    for (int frame = 0; frame < 1000; ++frame) {
      if (frame == 20) std::tie(settled, warm) = std::pair(last, registration->getStatistics());
      if (frame % 10 == 0) {  // A changed cloud is prepared again.
        source->front().x = std::nextafter(source->front().x, 0.0F);
        registration->setInputSource(source);
      }
      const Eigen::Matrix4f prediction = last * before.inverse() * last;
      before = std::exchange(last, align(registration, prediction));
      ASSERT_TRUE(registration->hasConverged() && is_rigid(last))
          << frame << ' ' << to_string(registration->getResult().status);
    }
    // Each cost has its own optimum, and that of P2D is 0.13 m off on so small a scene.
    EXPECT_LT(metres_between(settled, still), 0.15);
    EXPECT_LT(metres_between(last, settled), 0.005);
    EXPECT_EQ(registration->getStatistics().allocations, warm.allocations);
    EXPECT_EQ(registration->getStatistics().bytes_in_use, warm.bytes_in_use);
  });
}

TEST_P(Faults, ADistantSourceOrANanGuessFailsAndAScaledGuessDoesNot) {
  const Cloud::Ptr distant = moved(*source_, shift(1000, 0, 0));
  Eigen::Matrix4f scaled = guess_;
  scaled.topLeftCorner<3, 3>() *= 1.00001F;
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    EXPECT_TRUE(is_rigid(align(registration, target_, source_, scaled)));
    EXPECT_TRUE(registration->hasConverged());
    EXPECT_EQ(align(registration, shift(kNan, 0, 0)), shift(0, 0, 0));
    EXPECT_FALSE(registration->hasConverged());
    EXPECT_EQ(align(registration, target_, distant, guess_), guess_);
    EXPECT_EQ(registration->getResult().status, Status::NoOverlap);
  });
}

TEST_P(Faults, AGuessRoundedToTwoDecimalsIsAligned) {
  Eigen::Matrix4f turn = shift(2, 1, 0);
  turn.topLeftCorner<3, 3>() = Eigen::AngleAxisf(0.7F, Eigen::Vector3f(0.6F, 0, 0.8F)).matrix();
  const Eigen::Matrix4f exact = turn * guess_;
  const Eigen::Matrix4f typed = (exact * 100).array().round() / 100;
  const Cloud::Ptr target = moved(*target_, turn);
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    const Eigen::Matrix4f expected = align(registration, target, source_, exact);
    const Eigen::Matrix4f found = align(registration, typed);
    EXPECT_TRUE(registration->hasConverged() && is_rigid(found));
    EXPECT_LT(metres_between(found, expected), 0.03);
    EXPECT_EQ(align(registration, target, moved(*source_, shift(1000, 0, 0)), typed), typed);
  });
}

TEST_P(Faults, AligningTheSourceInPlaceAgainLeavesItOnTheTarget) {
  const Eigen::Matrix4f away = shift(0.15F, -0.1F, 0.05F);
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    const Cloud::Ptr source = moved(*target_, away);
    registration->setInputTarget(target_);
    registration->setInputSource(source);
    registration->align(*source);
    EXPECT_GT(metres_between(registration->getFinalTransformation(), shift(0, 0, 0)), 0.1);
    const Point settled = source->front();
    for (int again = 0; again < 2; ++again) registration->align(*source);
    EXPECT_TRUE(registration->hasConverged());
    EXPECT_LT((source->front().getVector3fMap() - settled.getVector3fMap()).norm(), 0.05F);
  });
}

TEST_P(Faults, TheMotionIsTheSameFarFromTheOrigin) {
  for (const float distance : {100.0F, 1000.0F, 10'000.0F}) {
    SCOPED_TRACE(distance);
    const Eigen::Matrix4f away = shift(distance, -distance, 0);
    const Eigen::Matrix4f back = shift(-distance, distance, 0);
    const Cloud::Ptr target = moved(*target_, away);
    const Cloud::Ptr source = moved(*source_, away);
    const Eigen::Matrix4d there = away.cast<double>();
    const Eigen::Matrix4f guess = (there * guess_.cast<double>() * there.inverse()).cast<float>();
    for_each_class([&](const Make& make) {
      const AnyPtr far = make();
      align(far, target, source, guess);
      EXPECT_TRUE(far->hasConverged());
      // Moving back is exact, so both runs see the input's own rounding.
      const Eigen::Matrix4f at_home =
          align(make(), moved(*target, back), moved(*source, back), guess_);
      const Eigen::Matrix4d in_double = there.inverse() * far->getFinalPose().matrix() * there;
      // ICP's pose depends on each match, and it finds those from moved points rounded as the
      // input.
      const double rounding = far->getOptions().method == Method::Icp
                                  ? std::sqrt(0.5) * (std::nextafter(distance, 1e9F) - distance)
                                  : 0.0;
      EXPECT_LT(metres_between(in_double.cast<float>(), at_home), 1e-3 + rounding);
      const Eigen::Matrix4d in_float =
          there.inverse() * far->getFinalTransformation().cast<double>() * there;
      EXPECT_LT(metres_between(in_float.cast<float>(), at_home), 1e-3 + 2e-7 * distance);
    });
  }
}

TEST_P(Faults, ScalingTheSceneAndEveryLengthScalesThePose) {
  for_each_class([&](const Make& make) {
    const Eigen::Matrix4f plain = pose_by(make());
    for (const float scale : {0.01F, 100.0F}) {
      const AnyPtr registration = make();
      const Method method = method_of(registration);
      const bool squared = method == Method::Ndt || method == Method::Icp;
      registration->setTransformationEpsilon(registration->getTransformationEpsilon() * scale *
                                             (squared ? scale : 1));
      change_options(registration, [&](Options& options) {
        options.map.resolution *= scale;
        options.map.eigenvalue_floor *= scale * scale;
        options.solver.radius *= scale;
        options.solver.max_correspondence_distance *= scale;
        options.solver.translation_tolerance *= scale;
      });
      const Eigen::Matrix4f grow = Eigen::Vector4f(scale, scale, scale, 1).asDiagonal();
      const Eigen::Matrix4f pose = align(registration, moved(*target_, grow), moved(*source_, grow),
                                         grow * guess_ * grow.inverse());
      EXPECT_TRUE(registration->hasConverged()) << scale;
      // PCL's NDT score depends on the voxel's volume in cubic metres.
      EXPECT_LT(metres_between(grow.inverse() * pose, plain), method == Method::Ndt ? 0.05 : 0.01)
          << scale;
    }
  });
}

TEST_P(Faults, PlanesLinesAndRepeatedPointsGiveFiniteResults) {
  const Cloud::Ptr plane = corner(1500, 6, 1);
  const Cloud::Ptr line(new Cloud(*plane));
  for (Point& point : *plane) point.z = 0;
  for (Point& point : *line) point = point_at(point.x, 2 * point.x, 0.5F * point.x);
  const Cloud::Ptr repeated(new Cloud(100, 1, point_at(1, 2, 3)));
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    for (int mode = 0; mode <= static_cast<int>(Regularization::Frobenius); ++mode) {
      change_options(registration, [&](Options& options) {
        options.cloud.regularization = static_cast<Regularization>(mode);
      });
      for (const Cloud::Ptr& cloud : {plane, line, repeated}) {
        EXPECT_TRUE(is_rigid(align(registration, cloud, cloud, shift(0, 0, 0.01F)))) << mode;
        EXPECT_TRUE(registration->getHessian().allFinite()) << mode;
        EXPECT_TRUE(std::isfinite(registration->getFitnessScore())) << mode;
      }
    }
  });
}

TEST_P(Faults, NdtOnATargetDownsampledAtTheVoxelSizeSaysSo) {
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    const Method method = method_of(registration);
    if (method != Method::Ndt && method != Method::NdtD2d) return;
    change_options(registration, [](Options& options) { options.cloud.downsample = 1.0; });
    EXPECT_EQ(align(registration, target_, source_, guess_), guess_);
    EXPECT_EQ(registration->getResult().status, Status::SparseVoxels);
  });
}

TEST_P(Faults, TinyCloudsGiveWhatAFreshObjectGives) {
  const Cloud::ConstPtr whole = corner(1500, 3, 1);
  const Eigen::Matrix4f guess = shift(0.02F, 0, 0);
  for_each_class([&](const Make& make) {
    const AnyPtr reused = make();
    for (const std::size_t count : {0U, 1U, 5U, 19U, 20U}) {
      const Cloud::ConstPtr few = sample_of(*whole, count);
      for (const auto& [target, source] : {std::pair(few, whole), std::pair(whole, few)}) {
        const AnyPtr fresh = make();
        const Eigen::Matrix4f expected = align(fresh, target, source, guess);
        EXPECT_TRUE(is_rigid(expected));
        EXPECT_TRUE(count > 1 || fresh->getResult().status == Status::TooFewPoints);
        align(reused, whole, whole, guess);
        EXPECT_TRUE(reused->hasConverged());
        EXPECT_EQ(align(reused, target, source, guess), expected) << count;
        EXPECT_EQ(reused->getResult().status, fresh->getResult().status) << count;
      }
    }
  });
}

TEST_P(Faults, AThirdOfThePointsMayBeNonFinite) {
  const auto spoiled = [](const Cloud& cloud, bool dense) {
    Cloud::Ptr result(new Cloud);
    for (std::size_t i = 0; i < cloud.size(); ++i) {
      if (i % 2 == 0) result->push_back(point_at(0, i % 4 == 0 ? kNan : kInfinity, 0));
      result->push_back(cloud[i]);
    }
    result->is_dense = dense;
    return result;
  };
  for_each_class([&](const Make& make) {
    const Eigen::Matrix4f clean = pose_by(make());
    for (const bool dense : {false, true}) {
      const AnyPtr registration = make();
      align(registration, spoiled(*target_, dense), spoiled(*source_, dense), guess_);
      EXPECT_TRUE(registration->hasConverged());
      EXPECT_LT(metres_between(registration->getFinalTransformation(), clean), 1e-3);
    }
  });
}

TEST_P(Faults, TinyEpsilonsStopPromptly) {
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    registration->setMaximumIterations(1000);
    for (const double epsilon : {1e-9, 0.0}) {
      registration->setTransformationEpsilon(epsilon);
      EXPECT_TRUE(is_rigid(pose_by(registration)));
      EXPECT_LT(registration->getFinalNumIteration(), 64) << epsilon;
    }
  });
}

TEST_P(Faults, AnOptionSetAfterTheCloudsActsAsIfSetBefore) {
  const std::function<void(Options&)> changes[] = {
      [](Options& options) { options.map.resolution = options.solver.radius = 2.0; },
      [](Options& options) { options.map.min_points = 9; },
      [](Options& options) { options.cloud.covariance_neighbors = 10; },
      [](Options& options) { options.cloud.downsample = 0.2; },
      [](Options& options) { options.cloud.max_range = 30; }};
  for_each_class([&](const Make& make) {
    const AnyPtr late = make();
    const Eigen::Matrix4f first = pose_by(late);
    for (const auto& change : changes) {
      change_options(late, change);
      const AnyPtr early = make();
      early->setOptions(late->getOptions());
      EXPECT_EQ(align(late, guess_), align(early, target_, source_, guess_)) << &change - changes;
    }
    EXPECT_NE(late->getFinalTransformation(), first);
  });
}

TEST_P(Faults, ABadOptionIsNamed) {
  const std::pair<const char*, std::function<void(Options&, double)>> cases[] = {
      {"resolution", [](Options& options, double bad) { options.map.resolution = bad; }},
      {"radius", [](Options& options, double bad) { options.solver.radius = bad; }},
      {"covariance_neighbors", [](Options& options, double bad) {
         options.cloud.covariance_neighbors = bad < 0 ? -1 : 0;
       }}};
  for_each_class([&](const Make& make) {
    const AnyPtr registration = make();
    const Options good = registration->getOptions();
    for (const auto& [name, spoil] : cases) {
      for (const double bad : {0.0, -1.0, double{kNan}}) {
        Options options = good;
        spoil(options, bad);
        registration->setOptions(options);
        EXPECT_TRUE(refuses(name, [&] { align(registration, target_, source_); }));
      }
    }
  });
}

TEST_P(Faults, RepeatsToTheBitOnAnyThreadsAndBesideOtherObjects) {
  const Cloud::ConstPtr target = corner(6000, 5, 1);
  const Cloud::ConstPtr source = corner(3000, 5, 2);
  for_each_class([&](const Make& make) {
    const AnyPtr serial = make();
    align(serial, target, source);
    const Pose expected = serial->getFinalPose();
    std::vector<std::thread> threads;
    for (const int workers : {1, 2, 8, 1, 2, 1, 2, 1}) {
      const AnyPtr registration = make();
      registration->setNumThreads(workers);
      threads.emplace_back([&, registration] {
        for (int call = 0; call < 3; ++call) {
          align(registration, target, source);
          EXPECT_EQ(registration->getFinalPose().matrix(), expected.matrix());
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  });
}

TEST_P(Faults, ThreadsShareAMapWhileItsCopyIsUpdated) {
  const auto on_backend = [] {
    Vgicp::Ptr vgicp(new Vgicp);
    vgicp->setBackend(std::get<Backend>(GetParam()));
    vgicp->setReduction(std::get<Reduction>(GetParam()));
    return vgicp;
  };
  const Eigen::Matrix4f expected = pose_by(on_backend());
  Context context(on_backend()->getContextOptions());
  const PreparedCloud cloud =
      context.prepare(view(&target_->front().x, target_->size(), sizeof(Point) / sizeof(float)));
  VoxelMap map = context.build_map(cloud, on_backend()->getOptions());
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    const Vgicp::Ptr vgicp = on_backend();
    vgicp->setInputTargetMap(map);
    vgicp->setInputSource(source_);
    threads.emplace_back([&, vgicp] {
      for (int call = 0; call < 5; ++call) EXPECT_EQ(align(vgicp, guess_), expected);
    });
  }
  context.insert(map, cloud, Pose(Eigen::Translation3d(0.2, 0.1, 0.1)));
  for (std::thread& thread : threads) thread.join();
}

// The CPU backend runs the same code for both reductions.
INSTANTIATE_TEST_SUITE_P(Pcl, Faults,
                         ::testing::Values(std::tuple(Backend::Cpu, Reduction::Thrust),
                                           std::tuple(Backend::Cuda, Reduction::Thrust),
                                           std::tuple(Backend::Cuda, Reduction::Fused)),
                         [](const auto& test) {
                           return std::string(to_string(std::get<Backend>(test.param))) + '_' +
                                  to_string(std::get<Reduction>(test.param));
                         });

}  // namespace
}  // namespace voxreg::pcl_test
