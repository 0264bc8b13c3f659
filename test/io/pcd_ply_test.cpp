#include <algorithm>
#include <cmath>
#include <cstdint>

#include <voxreg/io.hpp>

#include "has_lzf.hpp"
#include "io/cloud_format.hpp"
#include "scratch.hpp"

namespace voxreg::test {
namespace {

const std::vector<float> kPoints = {1.5F, -2.25F, 3, 7, 4, 5.5F, -6, 8};
const std::string kPcdFields = "FIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\n";
const std::string kPlyFields =
    "property float x\nproperty float y\nproperty float z\nproperty float intensity\n";
const std::string kRows = "1.5 -2.25 3 7\n4 5.5 -6 8\n";

template <typename T>
std::string bytes(const std::vector<T>& values, bool big_endian = false) {
  std::string all;
  for (const T& value : values) {
    std::string one(reinterpret_cast<const char*>(&value), sizeof(T));
    if (big_endian) std::reverse(one.begin(), one.end());
    all += one;
  }
  return all;
}

/// The two sizes, then LZF that holds only literal runs.
std::string compress(const std::string& plain) {
  std::string packed;
  for (std::size_t at = 0; at < plain.size(); at += 32) {
    const std::string run = plain.substr(at, 32);
    packed += static_cast<char>(run.size() - 1) + run;
  }
  return bytes<std::uint32_t>({static_cast<std::uint32_t>(packed.size()),
                               static_cast<std::uint32_t>(plain.size())}) +
         packed;
}

std::string compressed_points() {
  return compress(bytes<float>({1.5F, 4, -2.25F, 5.5F, 3, -6, 7, 8}));
}

std::string mesh(bool big) {
  std::string file = std::string("ply\nformat binary_") + (big ? "big" : "little") +
                     "_endian 1.0\nelement camera 1\nproperty int viewportx\nelement vertex 2\n"
                     "property uchar alpha\nproperty list ushort int seen\nproperty float x\n"
                     "property float y\nproperty float z\nproperty uchar intensity\n"
                     "element face 1\nproperty list uchar int vertex_indices\nend_header\n" +
                     bytes<int>({640}, big);
  file += "a" + bytes<std::uint16_t>({1}, big) + "seen" + bytes<float>({1.5F, -2.25F, 3}, big);
  file += "\7a" + bytes<std::uint16_t>({0}, big) + bytes<float>({4, 5.5F, -6}, big);
  return file + "\10\3" + bytes<int>({0, 1, 0}, big);
}

class PclFormats : public testing::Test {
 protected:
  void SetUp() override {
    testing::internal::CaptureStderr();
    capturing_ = true;
  }
  void TearDown() override {
    if (capturing_) {
      EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    }
  }

  io::CloudFile read(const std::string& name, const std::string& file) {
    return io::read_cloud(scratch_.write(name, file));
  }
  testing::AssertionResult refused(const std::string& name, const std::string& file,
                                   const std::string& cause) {
    return refuses(read_cloud, scratch_.write(name, file), cause);
  }

 private:
  Scratch scratch_;
  bool capturing_ = false;
};

TEST_F(PclFormats, PcdVariantsGiveTheCleanResult) {
  const std::string untidy =
      "\uFEFFFIELDS h Z Y X intensity\r\nSIZE 4 4 4 4 1\r\nTYPE F F F F U\r\nCOUNT 2 1 1 1 1\r\n"
      "POINTS 2\r\nDATA ascii\r\n0 0 3 -2,25 1,5 7\r\n\r\n0 0\t-6 5.5 4 8";
  const std::vector<std::string> files = {
      kPcdFields + "WIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA ascii\n" + kRows,
      kPcdFields + "WIDTH 1\nHEIGHT 2\nDATA binary\n" + bytes(kPoints) + "padding",
      "# .PCD v.5\nCOLUMNS x y z intensity\nPOINTS 2\nDATA ascii\n" + kRows, untidy,
      "FIELDS t x y z intensity\nSIZE 8 4 4 4 2\nTYPE U F F F U\nPOINTS 2\nDATA binary\n12345678" +
          bytes<float>({1.5F, -2.25F, 3}) + bytes<std::uint16_t>({7}) + "12345678" +
          bytes<float>({4, 5.5F, -6}) + bytes<std::uint16_t>({8})};
  for (const std::string& file : files) EXPECT_EQ(read("a.pcd", file).floats, kPoints) << file;
}

TEST_F(PclFormats, CompressedPcdGivesTheCleanResult) {
  const std::string rest = "POINTS 2\nDATA binary_compressed\n";
  if (!kHasLzf) {
    EXPECT_TRUE(refused("a.pcd", kPcdFields + rest + compressed_points(), "install liblzf-dev"));
    GTEST_SKIP() << "built without liblzf";
  }
  const std::string padded =
      "FIELDS x y z _ intensity\nSIZE 4 4 4 1 4\nTYPE F F F U F\nCOUNT 1 1 1 4 1\n";
  EXPECT_EQ(read("a.pcd", kPcdFields + rest + compressed_points()).floats, kPoints);
  EXPECT_EQ(read("a.pcd", padded + rest + compressed_points()).floats, kPoints);
  EXPECT_TRUE(
      refused("a.pcd", kPcdFields + rest + bytes<std::uint32_t>({4, 32, 0xFFFFFFFFU}), "damaged"));
}

TEST_F(PclFormats, PlyVariantsGiveTheCleanResult) {
  const std::vector<std::string> files = {
      "ply\nformat ascii 1.0\nelement vertex 2\n" + kPlyFields + "end_header\n" + kRows,
      "ply\r\nformat ascii 1.0\r\ncomment a\r\nobj_info num_cols 2000000000\r\n"
      "element vertex 2\r\n" +
          kPlyFields + "element face 1\r\nproperty list uchar int vertex_indices\r\n" +
          "element edge 0\r\nend_header\r\n" + kRows + "\r\n3 0 1 0",
      mesh(false), mesh(true)};
  for (const std::string& file : files) EXPECT_EQ(read("a.ply", file).floats, kPoints) << file;
}

TEST_F(PclFormats, AsciiKeepsDoublesAndNonFinitePoints) {
  const std::string rows = "500000.123456789 5400000.987654321 -1e-7\nnan -nan inf\n1 2 3\n";
  const std::string ply_header =
      "ply\nformat ascii 1.0\nelement vertex 3\n"
      "property double x\nproperty double y\nproperty double z\nend_header\n";
  for (const io::CloudFile& cloud :
       {read("a.pcd", "FIELDS x y z\nSIZE 8 8 8\nTYPE F F F\nPOINTS 3\nDATA ascii\n" + rows),
        read("a.ply", ply_header + rows)}) {
    ASSERT_EQ(cloud.doubles.size(), 12U);
    EXPECT_EQ(cloud.doubles[0], 500000.123456789);
    EXPECT_EQ(cloud.doubles[1], 5400000.987654321);
    for (int i = 4; i < 7; ++i) EXPECT_FALSE(std::isfinite(cloud.doubles[i]));
    EXPECT_EQ(cloud.doubles[10], 3.0);
  }
}

TEST_F(PclFormats, Reads64BitIntegersInAnyField) {
  // An unused id; signed x, y and z; an intensity and a time, unsigned. Taken for doubles, the bits
  // of the negative numbers are NaNs, and those of the small ones are denormal.
  using Row = std::vector<std::int64_t>;
  const Row rows = {-1, 5000000001, -2, 3, 7, 1700000000000000000, 9, -4, 5, -6, 8, INT64_MIN};
  const std::string text =
      "18446744073709551615 5000000001 -2 3 7 1700000000000000000\n"
      "9 -4 5 -6 8 9223372036854775808\n";
  Row columns;
  for (std::size_t i = 0; i < 6; ++i) columns.insert(columns.end(), {rows[i], rows[i + 6]});
  const std::string pcd =
      "FIELDS id x y z intensity t\nSIZE 8 8 8 8 8 8\nTYPE U I I I U U\nPOINTS 2\nDATA ";
  const std::string ply =
      " 1.0\nelement vertex 2\nproperty uint64 id\nproperty int64 x\nproperty long y\n"
      "property int64 z\nproperty ulong intensity\nproperty uint64 t\nend_header\n";
  const std::pair<const char*, std::string> files[] = {
      {"ascii.pcd", pcd + "ascii\n" + text},
      {"binary.pcd", pcd + "binary\n" + bytes(rows)},
      {"compressed.pcd", pcd + "binary_compressed\n" + compress(bytes(columns))},
      {"ascii.ply", "ply\nformat ascii" + ply + text},
      {"little.ply", "ply\nformat binary_little_endian" + ply + bytes(rows)},
      {"big.ply", "ply\nformat binary_big_endian" + ply + bytes(rows, true)}};
  for (const auto& [name, file] : files) {
    if (!kHasLzf && name == std::string("compressed.pcd")) continue;
    io::CloudFile cloud;
    EXPECT_NO_THROW(cloud = read(name, file)) << name;
    EXPECT_EQ(cloud.doubles, (std::vector<double>{5000000001, -2, 3, 7, -4, 5, -6, 8})) << name;
    EXPECT_EQ(cloud.stamps, (std::vector<double>{1.7e18, 0x1p63})) << name;
  }
}

TEST_F(PclFormats, FloatsStayFloatsBeside64BitIntegers) {
  const std::string body = bytes<float>({1.5F, -2.25F, 3}) + bytes<std::int64_t>({7, -50}) +
                           bytes<float>({4, 5.5F, -6}) + bytes<std::int64_t>({8, 50});
  const std::string pcd =
      "FIELDS x y z intensity time\nSIZE 4 4 4 8 8\nTYPE F F F I I\nPOINTS 2\nDATA binary\n";
  const std::string ply =
      "ply\nformat binary_little_endian 1.0\nelement vertex 2\nproperty float x\n"
      "property float y\nproperty float z\nproperty int64 intensity\nproperty int64 time\n"
      "end_header\n";
  for (const io::CloudFile& cloud : {read("a.pcd", pcd + body), read("a.ply", ply + body)}) {
    EXPECT_EQ(cloud.floats, kPoints);
    EXPECT_EQ(cloud.stamps, (std::vector<double>{-50, 50}));
  }
}

TEST_F(PclFormats, EveryTruncationOfABinaryFileIsRefused) {
  const std::pair<const char*, std::string> files[] = {
      {"a.pcd", kPcdFields + "POINTS 2\nDATA binary\n" + bytes(kPoints)},
      {"a.pcd", kPcdFields + "POINTS 2\nDATA binary_compressed\n" + compressed_points()},
      {"a.ply", mesh(false)}};
  for (const auto& [name, file] : files) {
    for (std::size_t size = 0; size < file.size(); ++size) {
      EXPECT_TRUE(refused(name, file.substr(0, size), "")) << size;
    }
  }
}

TEST_F(PclFormats, AHugeClaimIsRefusedBeforeAnyAllocation) {
  const std::string claim = "claims 900000000000 points";
  const std::string header = kPcdFields + "POINTS 900000000000\nDATA ";
  for (const std::string& data : {"ascii\n" + kRows, "binary\n" + bytes(kPoints),
                                  "binary_compressed\n" + compressed_points()}) {
    EXPECT_TRUE(refused("a.pcd", header + data, claim));
  }
  const std::string rest = " 1.0\nelement vertex 900000000000\n" + kPlyFields + "end_header\n";
  EXPECT_TRUE(refused("a.ply", "ply\nformat ascii" + rest + kRows, claim));
  EXPECT_TRUE(refused("a.ply", "ply\nformat binary_big_endian" + rest + kRows, claim));
  // Both sizes agree with the header, but four bytes cannot hold 3.2 GB.
  EXPECT_TRUE(refused("a.pcd",
                      kPcdFields + "POINTS 200000000\nDATA binary_compressed\n" +
                          bytes<std::uint32_t>({4, 3200000000U, 0}),
                      "claims 200000000 points"));
}

TEST_F(PclFormats, DamageIsNamed) {
  const std::string ascii = "POINTS 2\nDATA ascii\n";
  EXPECT_TRUE(refused("a.pcd", kPcdFields + "POINTS 3\nDATA ascii\n" + kRows, "there are 2"));
  EXPECT_TRUE(refused("a.pcd", kPcdFields + "POINTS 1\nDATA ascii\n" + kRows, "there are 2"));
  EXPECT_TRUE(refused("a.pcd", kPcdFields + "POINTS 0\nDATA ascii\n", "no points"));
  EXPECT_TRUE(refused("a.pcd", kPcdFields + "WIDTH 3\n" + ascii + kRows, "WIDTH"));
  EXPECT_TRUE(refused("a.pcd", kPcdFields + ascii + "1 2 3 4\n1 b 3 4\n", "'b' is not a number"));
  EXPECT_TRUE(refused("a.pcd", "FIELDS x y a b\n" + ascii + kRows, "no field 'z'"));
  EXPECT_TRUE(refused("a.pcd", kPcdFields + "POINTS 2\nDATA zip\n", "'zip'"));
  EXPECT_TRUE(refused("a.ply", kRows, "not a PLY file"));
  EXPECT_TRUE(refused("a.ply", "ply\nformat ascii 1.0\nend_header\n", "no 'vertex'"));
  EXPECT_TRUE(refused(
      "a.ply", "ply\nformat ascii 1.0\nelement vertex 3\n" + kPlyFields + "end_header\n" + kRows,
      "there are 2"));
}

TEST_F(PclFormats, ReadsRealFiles) {
  if (real_data().empty()) GTEST_SKIP() << "VOXREG_DATA is not set";
  if (!kHasLzf) GTEST_SKIP() << "built without liblzf";
  const std::pair<const char*, std::size_t> files[] = {
      {"pcl/bun0.pcd", 397},           {"pcl/bun4.pcd", 361},
      {"pcl/colored_cloud.pcd", 1000}, {"pcl/cturtle.pcd", 167198},
      {"pcl/room_scan1.pcd", 112586},  {"hdl32_pair/target.pcd", 69088}};
  for (const auto& [name, points] : files) {
    const io::CloudFile cloud = io::read_cloud(real_data() / name);
    EXPECT_EQ(cloud.size() + cloud.missing_returns, points) << name;
  }
  const io::CloudFile office = io::read_cloud(real_data() / "pcl/office1.pcd");
  EXPECT_EQ(office.size(), 640U * 480U);
  EXPECT_EQ(std::count_if(office.floats.begin(), office.floats.end(),
                          [](float value) { return std::isnan(value); }),
            3 * 52744);
}

}  // namespace
}  // namespace voxreg::test
