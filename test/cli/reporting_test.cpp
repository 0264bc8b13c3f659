// JSON, the progress bar, trajectory drawings and KITTI's error.

#include <fcntl.h>

#include <cmath>
#include <cstdint>

#include "cli/json.hpp"
#include "cli/messages.hpp"
#include "cli/progress_bar.hpp"
#include "cli/trajectory_error.hpp"
#include "cli/trajectory_svg.hpp"
#include "io/scratch.hpp"

namespace voxreg::test {
namespace {

TEST(Json, KeepsNumbersAndMakesAnyBytesValidText) {
  testing::internal::CaptureStdout();
  cli::print_json({{"b", "\"\n\xE9é"},
                   {"a", cli::rows_of(Eigen::Matrix2d{{0.1 + 0.2, NAN}, {-HUGE_VAL, -3}})}});
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "{\"b\":\"\\\"\\n\uFFFDé\",\"a\":[[0.30000000000000004,null],[null,-3.0]]}\n");
}

TEST(Messages, NoNameCanSteerATerminal) {
  EXPECT_EQ(cli::printable("a\"b\\ é€😀"), "a\"b\\ é€😀");
  EXPECT_EQ(cli::printable("\x1B[2J\n\x7F\xC2\x9B"), R"(\u001b[2J\n\u007f\u009b)");
  EXPECT_EQ(cli::printable("\x9Bt\xE2\x82"), "\uFFFDt\uFFFD");
}

TEST(ProgressBar, IsSilentOffATerminal) {
  testing::internal::CaptureStderr();
  cli::ProgressBar("scans", 2).advance(2);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(ProgressBar, DrawsOnATerminalAndErasesItself) {
  const io::Descriptor screen(::posix_openpt(O_RDWR | O_NOCTTY));
  if (!screen.is_open() || ::unlockpt(screen.number()) != 0) GTEST_SKIP() << "no pseudo-terminal";
  std::FILE* terminal = ::fdopen(::open(::ptsname(screen.number()), O_WRONLY | O_NOCTTY), "w");
  ASSERT_NE(terminal, nullptr);
  cli::ProgressBar("scans", 2, terminal).advance(2);
  std::fclose(terminal);
  std::string shown;
  for (std::string more; !(more = read_some(screen)).empty();) shown += more;
  EXPECT_TRUE(contains(shown, "###] 2/2\r\033[K"));
}

std::vector<Pose> straight_line(int poses, double step) {
  std::vector<Pose> line(poses, Pose::Identity());
  for (int i = 0; i < poses; ++i) line[i](0, 3) = i * step;
  return line;
}

TEST(TrajectorySvg, KeepsANameAsText) {
  const std::string svg = cli::trajectory_svg("<b>&\x01\xE9é", {"a", straight_line(3, 1.0)}, {});
  EXPECT_TRUE(contains(svg, ">&#60;b&#62;&#38;\\u0001\uFFFDé</text>"));
  EXPECT_TRUE(contains(svg, "points='70,400 400,400 730,400 '"));
  EXPECT_TRUE(
      contains(cli::trajectory_svg("", {"a", straight_line(1, 0.0)}, {}), "points='400,400 '"));
}

TEST(KittiError, AveragesSegmentsFromEveryTenthPose) {
  EXPECT_FALSE(cli::kitti_error(straight_line(101, 1.0), straight_line(101, 1.0)));
  // A segment ends at the first pose beyond its length: 11 are 101 m long, and one is 201 m.
  const cli::KittiError error = cli::kitti_error(straight_line(202, 1.0), straight_line(202, 1.01))
                                    .value_or(cli::KittiError{});
  EXPECT_EQ(error.segments, 12U);
  EXPECT_NEAR(error.translation_percent, (11 * 1.01 + 1.005) / 12, 1e-9);
  EXPECT_EQ(error.degrees_per_metre, 0.0);
}

}  // namespace
}  // namespace voxreg::test
