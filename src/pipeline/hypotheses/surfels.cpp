#include "pipeline/hypotheses/surfels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::NormalBins;
using core::Surfel;
using core::Vec3f;
using std::uint32_t;
using std::uint64_t;

/// A set of the bins of normals.
using Bins = uint64_t;
static_assert(NormalBins::kCount == 64);

/// The bins whose normals may be the same surface's as `normal`: those within 17 degrees.
Bins bins_near(Vec3f normal) {
  using Fine = core::DirectionBins<40>;
  static const auto table = [] {
    constexpr float kCosine = 0.956F;
    std::array<Bins, Fine::kCount> made{};
    for (uint32_t bin = 0; bin < NormalBins::kCount; ++bin) {
      const Vec3f centre = NormalBins::centre(bin);
      for (uint32_t fine = 0; fine < Fine::kCount; ++fine) {
        if (std::fabs(dot(centre, Fine::centre(fine))) > kCosine) made[fine] |= Bins{1} << bin;
      }
    }
    return made;
  }();
  return table[Fine::of(normal)];
}

template <typename Visit>
void for_each_bin(Bins bins, const Visit& visit) {
  for (; bins != 0; bins &= bins - 1) visit(static_cast<uint32_t>(__builtin_ctzll(bins)));
}

/// A set of bins for each cell, which starts empty.
class BinsByCell {
 public:
  BinsByCell(std::size_t most_cells, int level) : scale_(std::ldexp(1.0F, -level)) {
    std::size_t capacity = 16;
    while (capacity / 2 < most_cells) capacity *= 2;
    keys_.assign(capacity, core::kNoKey);
    indices_.assign(capacity, core::kNone);
  }

  Bins& at(Vec3f position) {
    const core::Vec3i cell = floor(position * scale_).as<std::int32_t>();
    const core::HashTable table{keys_.data(), nullptr, static_cast<uint32_t>(keys_.size())};
    // The mask only matters for a mean that was rounded beyond the grid's last cell.
    uint32_t& index = indices_[table.claim(core::key_of(cell) & core::kNoKey >> 1U)];
    if (index == core::kNone) {
      index = static_cast<uint32_t>(cells.size());
      cells.emplace_back(cell, 0);
    }
    return cells[index].second;
  }

  std::vector<std::pair<core::Vec3i, Bins>> cells;  ///< In the order of their first use.

 private:
  float scale_;
  std::vector<core::Key> keys_;
  std::vector<uint32_t> indices_;
};

/// Finds modes by mean shift from the fullest bin, and then removes the normals around each.
std::vector<Eigen::Vector3d> main_normals_of(const std::vector<Surfel>& surfels) {
  constexpr std::size_t kModes = 3;
  constexpr std::size_t kSamples = 1000;
  constexpr float kRemoved = 0.866F;
  std::vector<Vec3f> normals;
  for (std::size_t i = 0; i < surfels.size(); i += surfels.size() / kSamples + 1)
    normals.push_back(surfels[i].axis.vector());
  std::vector<Eigen::Vector3d> modes;
  while (modes.size() < kModes && !normals.empty()) {
    const auto pull = [&](Vec3f mode, float cosine) {
      Vec3f sum{};
      for (const Vec3f& normal : normals) {
        const float along = dot(normal, mode);
        sum = sum + normal * std::copysign(std::max(std::fabs(along) - cosine, 0.0F), along);
      }
      return sum;
    };
    std::array<int, NormalBins::kCount> crowds{};
    for (const Vec3f& normal : normals)
      for_each_bin(bins_near(normal), [&](uint32_t bin) { ++crowds[bin]; });
    Vec3f sum = NormalBins::centre(
        static_cast<uint32_t>(std::max_element(crowds.begin(), crowds.end()) - crowds.begin()));
    const auto unit = [](Vec3f v) { return v * core::inverse_root(dot(v, v)); };
    for (const float cosine : {0.94F, 0.96F, 0.98F, 0.98F})
      sum = pull(unit(sum), cosine) + unit(sum) * 1e-6F;
    const Vec3f mode = unit(sum);
    modes.push_back(to_eigen(mode.as<double>()).normalized());
    const auto is_near = [&](Vec3f normal) { return std::fabs(dot(normal, mode)) > kRemoved; };
    normals.erase(std::remove_if(normals.begin(), normals.end(), is_near), normals.end());
  }
  return modes;
}

}  // namespace

const Surfels& surfels_of(CallScope& call, const Map& map) {
  return call.obtain<Surfels>({map.derived, &map.derived->surfels}, [&] {
    Engine& engine = call.engine();
    const auto buffer = engine.allocate<Surfel>(map.size());
    engine.run(map.size(), core::VoxelsAsSurfels{map.voxels.keys.data(), map.gaussians.data(),
                                                 static_cast<float>(map.grid.inverse_resolution),
                                                 buffer.data()});
    auto made = std::make_shared<Surfels>();
    made->all.reserve(map.size());
    engine.read(buffer.data(), buffer.size(), [&](const Surfel* first, const Surfel* last) {
      std::copy_if(first, last, std::back_inserter(made->all), [](const Surfel& surfel) {
        return surfel.axis.is_normal() && within(surfel.position, 2.0F * core::kCellReach);
      });
    });
    made->main_normals = main_normals_of(made->all);
    return made;
  });
}

const CellLists& cell_lists_of(CallScope& call, const Map& map, int level) {
  return call.obtain<CellLists>({map.derived, &map.derived->cell_lists.at(level)}, [&] {
    const std::vector<Surfel>& surfels = surfels_of(call, map).all;
    BinsByCell table(surfels.size(), level);
    for (const Surfel& surfel : surfels)
      table.at(surfel.position) |= bins_near(surfel.axis.vector());

    auto lists = std::make_shared<CellLists>();
    std::array<uint32_t, NormalBins::kCount + 1> starts{};
    for (const auto& [cell, bins] : table.cells)
      for_each_bin(bins, [&](uint32_t bin) { ++starts[bin + 1]; });
    lists->longest = *std::max_element(starts.begin(), starts.end());
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    lists->cells.resize(starts.back());
    std::vector<uint32_t> hashes(starts.back());
    auto next = starts;
    for (const auto& entry : table.cells) {
      for_each_bin(entry.second, [&](uint32_t bin) {
        lists->cells[next[bin]] = entry.first;
        hashes[next[bin]++] = core::linear_hash(entry.first);
      });
    }
    lists->starts = call.engine().from_host(starts.data(), starts.size());
    lists->hashes = call.engine().from_host(hashes.data(), hashes.size());
    lists->distinct_cells = static_cast<uint32_t>(table.cells.size());
    return lists;
  });
}

std::vector<Surfel> balanced_sample(const std::vector<Surfel>& surfels, int level,
                                    std::size_t count) {
  BinsByCell taken(surfels.size(), level);
  std::vector<std::pair<float, uint32_t>> draws;
  std::array<float, NormalBins::kCount> crowds{};
  for (uint32_t i = 0; i < surfels.size(); ++i) {
    const Vec3f normal = surfels[i].axis.vector();
    Bins& bins = taken.at(surfels[i].position);
    if ((bins >> NormalBins::of(normal) & 1U) != 0) continue;
    const Bins near = bins_near(normal);
    bins |= near;
    for_each_bin(near, [&](uint32_t bin) { crowds[bin] += 1; });
    draws.emplace_back(static_cast<float>(core::HashTable::hash(i + 1)), i);
  }
  for (float& crowd : crowds) crowd = std::pow(crowd + 1, 0.75F);
  for (auto& [draw, i] : draws) draw *= crowds[NormalBins::of(surfels[i].axis.vector())];
  const auto end = draws.begin() + static_cast<std::ptrdiff_t>(std::min(count, draws.size()));
  std::nth_element(draws.begin(), end, draws.end());
  std::sort(draws.begin(), end);
  std::vector<Surfel> sample;
  for (auto draw = draws.begin(); draw != end; ++draw) sample.push_back(surfels[draw->second]);
  return sample;
}

}  // namespace voxreg::detail
