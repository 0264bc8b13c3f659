// Changing, saving and loading maps.

#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "io/read_file.hpp"
#include "library_fixture.hpp"
#include "pipeline/map/map_format.hpp"

namespace voxreg::test {
namespace {

/// A file name of this process's own, removed afterwards.
struct TemporaryMap {
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("voxreg-" + std::to_string(getpid()) + ".voxmap");

  ~TemporaryMap() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }
  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }
};

/// What data/version-1.voxmap holds, from coordinates that are exact in any arithmetic.
VoxelMap fixture_map(Context& context) {
  const auto block = [&](int first, float x) {
    Points points;
    for (int i = first; i < first + 40; ++i) {
      points.emplace_back(Eigen::Vector3i(i * 7 % 32, i * 5 % 16, i * 3 % 8).cast<float>() / 8 +
                          Eigen::Vector3f(x, -3, 1));
    }
    return context.prepare(view(points));
  };
  Options options;
  options.method = Method::Ndt;
  options.map.resolution = 2;
  options.map.scatter_prior = 0.25;
  VoxelMap map = context.build_map(block(0, 100), options);
  context.add_tile(map, "east", block(3, 102));
  context.add_tile(map, "west é", block(11, 96));
  return map;
}

TEST_P(OnBackend, InsertingAtAPoseEqualsBuildingFromMovedPoints) {
  const Pose pose = pose_of((Vector6() << 0.1, 0.2, 1.0, 30, -20, 2).finished());
  const Points points = random_points(1500, 6);
  for (const Method method : kVoxelMethods) {
    VoxelMap map = context().build_map({}, options(method));
    context().insert(map, context().prepare(view(points)), pose);
    const auto inserted = context().voxels(map);
    const auto built = context().voxels(
        context().build_map(context().prepare(view(moved(points, pose))), options(method)));
    ASSERT_EQ(inserted.size(), built.size());
    for (std::size_t i = 0; i < built.size(); ++i) {
      ASSERT_EQ(inserted[i].points, built[i].points);
      ASSERT_LT((inserted[i].mean - built[i].mean).norm(), 1e-5);
      ASSERT_LT((inserted[i].covariance - built[i].covariance).norm(), 2e-3);
    }
  }
}

TEST_P(OnBackend, InsertionOrderDoesNotMatter) {
  std::vector<PreparedCloud> clouds;
  for (unsigned i = 1; i <= 6; ++i)
    clouds.push_back(context().prepare(
        view(random_points(std::size_t{300} * i, 3.0F * static_cast<float>(i), i))));
  VoxelMap forwards;
  VoxelMap backwards;
  for (std::size_t i = 0; i < clouds.size(); ++i) {
    context().insert(forwards, clouds[i]);
    context().insert(backwards, clouds[clouds.size() - 1 - i]);
  }
  EXPECT_EQ(forwards.counts().used, 6300U);
  EXPECT_TRUE(are_equal(context().voxels(forwards), context().voxels(backwards)));
}

TEST_P(OnBackend, AddingAAndBAndRemovingAEqualsAFreshB) {
  const PreparedCloud a = context().prepare(view(street_pair().source));
  const PreparedCloud b = context().prepare(view(street_pair().target));
  for (const Method method : kVoxelMethods) {
    VoxelMap map = context().build_map({}, options(method));
    context().add_tile(map, "a", a, translation(20, 3, 0));
    context().add_tile(map, "b", b);
    EXPECT_EQ(map.tiles(), (std::vector<std::string>{"a", "b"}));
    EXPECT_TRUE(refuses("already", [&] { context().add_tile(map, "b", a); }));
    context().remove_tile(map, "a");
    EXPECT_TRUE(refuses("no tile named a", [&] { context().remove_tile(map, "a"); }));
    EXPECT_TRUE(are_equal(context().voxels(map),
                          context().voxels(context().build_map(b, options(method)))));
    EXPECT_EQ(map.counts().used, b.size());
    context().remove_tile(map, "b");
    EXPECT_EQ(map.size(), 0U);
  }
}

TEST_P(OnBackend, SmallTilesComeAndGoInPlaceAndLeaveTheMapAsItWas) {
  const PreparedCloud street = context().prepare(view(street_pair().target));
  const PreparedCloud source = context().prepare(view(street_pair().source));
  const PreparedCloud blob = context().prepare(view(random_points(900, 6)));
  for (const Method method : kVoxelMethods) {
    const VoxelMap fresh = context().build_map(street, options(method));
    VoxelMap map = context().build_map(street, options(method));
    // Enough rounds for the keys that removals leave behind to fill the table several times.
    for (int round = 0; round < 40; ++round) {
      context().add_tile(map, "first", blob, translation(3.0 * round, 0, 0));
      context().add_tile(map, "second", blob, translation(3.0 * round + 2, 1, 0));
      context().remove_tile(map, "first");
      const std::size_t with_second = map.size();
      const VoxelMap copy = round % 13 == 12 ? map : VoxelMap();
      context().remove_tile(map, "second");
      ASSERT_EQ(map.size(), fresh.size());
      ASSERT_TRUE(copy.size() == 0 || copy.size() == with_second);
    }
    EXPECT_TRUE(are_equal(context().voxels(map), context().voxels(fresh)));
    EXPECT_EQ(context().linearize(map, source, Pose::Identity(), options(method)).cost,
              context().linearize(fresh, source, Pose::Identity(), options(method)).cost);
  }
}

TEST_P(OnBackend, CroppingDropsFarVoxelsFromTilesToo) {
  const PreparedCloud cloud = context().prepare(view(street_pair().target));
  const Eigen::Vector3d centre(3, 1, 0);
  VoxelMap map;
  context().add_tile(map, "scan", cloud);
  std::vector<Voxel> near;
  for (const Voxel& voxel : context().voxels(map)) {
    if ((voxel.cell.cast<double>() + Eigen::Vector3d::Constant(0.5) - centre).norm() <= 12)
      near.push_back(voxel);
  }
  ASSERT_LT(near.size(), map.size());
  context().crop(map, centre, 12);
  EXPECT_TRUE(are_equal(context().voxels(map), near));
  context().insert(map, cloud);
  context().remove_tile(map, "scan");  // Must not take from voxels that were cropped and came back.
  EXPECT_TRUE(
      are_equal(context().voxels(map), context().voxels(context().build_map(cloud, options()))));
}

TEST_P(OnBackend, ChangingACopyLeavesTheOriginal) {
  const PreparedCloud cloud = context().prepare(view(random_points(500, 5)));
  VoxelMap original;
  context().add_tile(original, "first", cloud);  // Leaves room to change it in place.
  const std::vector<Voxel> before = context().voxels(original);
  VoxelMap copy = original;
  context().insert(copy, cloud);
  context().insert(copy, cloud);
  context().remove_tile(copy, "first");
  EXPECT_EQ(context().voxels(copy).at(0).points, 2 * before.at(0).points);
  EXPECT_TRUE(are_equal(context().voxels(original), before));
  EXPECT_EQ(original.tiles().size(), 1U);
}

TEST_P(OnBackend, ASavedMapLoadsWholeOnEitherBackend) {
  const TemporaryMap file;
  Context cpu = make_context(Backend::Cpu);
  const PreparedCloud source = context().prepare(view(street_pair().source));
  for (const Method method : kVoxelMethods) {
    const Options chosen = options(method);
    VoxelMap map = context().build_map(context().prepare(view(street_pair().target)), chosen);
    context().add_tile(map, "extra", source, street_pair().T_target_source);
    context().save_map(map, file.path);
    const std::string bytes = io::read_file(file.path);
    cpu.save_map(cpu.load_map(file.path), file.path);
    EXPECT_TRUE(io::read_file(file.path) == bytes);

    VoxelMap loaded = context().load_map(file.path);
    EXPECT_EQ(context().align(loaded, source, Pose::Identity(), chosen).T_target_source.matrix(),
              context().align(map, source, Pose::Identity(), chosen).T_target_source.matrix());
    context().remove_tile(map, "extra");
    context().remove_tile(loaded, "extra");
    EXPECT_TRUE(are_equal(context().voxels(loaded), context().voxels(map)));
  }
  context().save_map({}, file.path);
  EXPECT_EQ(context().load_map(file.path).size(), 0U);
}

TEST_P(OnBackend, AVersion1FileStillOpens) {
  VoxelMap stored = context().load_map(test_file("version-1.voxmap"));
  VoxelMap expected = fixture_map(context());
  EXPECT_EQ(stored.method(), Method::Ndt);
  EXPECT_EQ(stored.options().scatter_prior, 0.25);
  EXPECT_EQ(stored.counts().used, 120U);
  EXPECT_EQ(stored.tiles(), expected.tiles());
  EXPECT_TRUE(are_equal(context().voxels(stored), context().voxels(expected)));
  context().remove_tile(stored, "east");
  context().remove_tile(expected, "east");
  EXPECT_TRUE(are_equal(context().voxels(stored), context().voxels(expected)));
}

TEST_P(OnBackend, AVoxelThatWouldGetTooManyPointsIsRefused) {
  const PreparedCloud point = context().prepare(view(Points(1, {0.5F, 0.5F, 0.5F})));
  detail::StoredMap stored =
      detail::decode_map(context().map_to_bytes(context().build_map(point, options(Method::Ndt))));
  stored.tables.at(0).sums.at(0).count = core::VoxelSums::kMaxCount - 1;
  VoxelMap map = context().map_from_bytes(detail::encode_map(stored));
  context().insert(map, point);
  const std::string full = context().map_to_bytes(map);
  EXPECT_TRUE(refuses("2^31", [&] { context().insert(map, point); }));
  EXPECT_TRUE(context().map_to_bytes(map) == full);
  EXPECT_EQ(context().map_from_bytes(full).size(), 1U);
}

TEST_P(OnBackend, AMapsBytesAreThoseOfItsFile) {
  const std::string stored = io::read_file(test_file("version-1.voxmap"));
  const VoxelMap map = context().map_from_bytes(stored);
  EXPECT_TRUE(are_equal(context().voxels(map), context().voxels(fixture_map(context()))));
  EXPECT_TRUE(context().map_to_bytes(map) == stored);
  EXPECT_THROW(context().map_from_bytes(stored.substr(0, stored.size() - 1)), InvalidArgument);
  EXPECT_TRUE(refuses("map", [&] { context().map_from_bytes("not a map at all"); }));
}

TEST_P(OnBackend, ADamagedMapFileIsRefusedByNameAndCause) {
  const TemporaryMap file;
  const VoxelMap map = fixture_map(context());
  context().save_map(map, file.path);
  const std::string good = io::read_file(file.path);
  const auto complaint = [&](const std::string& bytes) {
    file.write(bytes);
    try {
      context().load_map(file.path);
    } catch (const FileError& error) {
      EXPECT_EQ(std::string(error.what()).find(file.path.string()), 0U);
      return std::string(error.what());
    }
    return std::string();
  };
  for (std::size_t i = 0; i < good.size(); i += 41) {
    std::string flipped = good;
    flipped[i] ^= 4;
    EXPECT_NE(complaint(flipped), "");
    EXPECT_NE(complaint(good.substr(0, i)), "");
  }
  EXPECT_NE(complaint(std::string(good).replace(8, 1, "\2")).find("version 2"), std::string::npos);
  detail::StoredMap forged = detail::decode_map(good);
  forged.tables[1].sums[0].count = 1000;
  EXPECT_NE(complaint(detail::encode_map(forged)).find("tile"), std::string::npos);
  forged = detail::decode_map(good);
  forged.options.resolution = 0;
  EXPECT_NE(complaint(detail::encode_map(forged)).find("resolution"), std::string::npos);
  EXPECT_THROW(context().save_map(map, file.path / "inside-a-file"), FileError);
  EXPECT_EQ(detail::crc32("123456789"), 0xCBF43926U);
}

}  // namespace
}  // namespace voxreg::test
