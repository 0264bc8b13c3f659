#include "io/sweep_clock.hpp"

#include <gtest/gtest.h>

namespace voxreg::test {
namespace {

/// The first `count` of 301 points that are evenly spaced in time.
io::CloudFile swept(double first, double last, int count = 301) {
  io::CloudFile scan;
  scan.floats.assign(std::size_t{4} * count, 1.0F);
  for (int i = 0; i < count; ++i) scan.stamps.push_back(first + (last - first) * i / 300);
  return scan;
}

TEST(SweepClock, FindsTheMiddleOnTheStampsClock) {
  const auto middle = [](double first, double last, io::StampPlace place = io::StampPlace::Auto) {
    return io::SweepClock(0.1, io::TimeUnit::Auto, place).next(swept(first, last), 500).middle;
  };
  EXPECT_NEAR(middle(0, 1e8), 500.05, 1e-6) << "Ouster";
  EXPECT_NEAR(middle(-0.1, 0), 499.95, 1e-6) << "Velodyne";
  EXPECT_NEAR(middle(500, 500.1), 500.05, 1e-6) << "Hesai";
  EXPECT_NEAR(middle(499.9, 500), 499.95, 1e-6);
  EXPECT_NEAR(middle(7000, 7000.1), 500.05, 1e-6) << "another clock";
  EXPECT_NEAR(middle(0, 0.1, io::StampPlace::End), 499.95, 1e-6);
  EXPECT_NEAR(middle(0, 0.1, io::StampPlace::Middle), 500, 1e-6);
}

TEST(SweepClock, IgnoresStraysAndAMissingEnd) {
  io::SweepClock clock(0.1);
  const std::vector<float> clean = clock.next(swept(0, 0.1), 0).offsets;
  io::CloudFile with_strays = swept(0, 0.1);
  with_strays.stamps[7] = 4e9;
  with_strays.stamps[9] = -3;
  const io::SweepTimes strayed = clock.next(with_strays, 0.1);
  EXPECT_NEAR(strayed.middle, 0.15, 1e-6);
  EXPECT_NEAR(strayed.offsets.at(20), clean.at(20), 1e-6);
  EXPECT_EQ(strayed.offsets.at(7), 0);
  const io::SweepTimes cut = clock.next(swept(0, 0.1, 200), 0.2);
  EXPECT_NEAR(cut.middle, 0.25, 1e-6);
  EXPECT_NEAR(cut.offsets.at(20), clean.at(20), 1e-6);
}

TEST(SweepClock, TakesAStatedUnit) {
  const auto offsets = [](io::TimeUnit unit) {
    return io::SweepClock(0.1, unit).next(swept(0, 0.9), 0).offsets;
  };
  EXPECT_NEAR(offsets(io::TimeUnit::Period).back() - offsets(io::TimeUnit::Period)[0], 0.09, 1e-6);
  EXPECT_NEAR(offsets(io::TimeUnit::Milli).back() - offsets(io::TimeUnit::Milli)[0], 9e-4, 1e-6);
  EXPECT_TRUE(offsets(io::TimeUnit::Seconds).empty());
}

}  // namespace
}  // namespace voxreg::test
