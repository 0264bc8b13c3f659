#include "pipeline/hypotheses/surfels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::FineBins;
using core::NormalBins;
using core::Surfel;
using core::Vec3f;
using std::uint32_t;
using std::uint64_t;

/// A set of the bins of normals.
using Bins = uint64_t;
static_assert(NormalBins::kCount == 64);

/// For each fine bin, the bins whose normals may be the same surface's: those within 17 degrees.
const std::array<Bins, FineBins::kCount>& near_bins() {
  static const auto table = [] {
    constexpr float kCosine = 0.956F;
    std::array<Bins, FineBins::kCount> made{};
    for (uint32_t bin = 0; bin < NormalBins::kCount; ++bin) {
      const Vec3f centre = NormalBins::centre(bin);
      for (uint32_t fine = 0; fine < FineBins::kCount; ++fine) {
        if (std::fabs(dot(centre, FineBins::centre(fine))) > kCosine) made[fine] |= Bins{1} << bin;
      }
    }
    return made;
  }();
  return table;
}

template <typename Visit>
void for_each_bin(Bins bins, const Visit& visit) {
  for (; bins != 0; bins &= bins - 1) visit(static_cast<uint32_t>(__builtin_ctzll(bins)));
}

/// Counts the normals that are near each bin.
class Crowds {
 public:
  void add(uint32_t fine_bin) { ++counts_[fine_bin]; }

  [[nodiscard]] std::array<float, NormalBins::kCount> by_bin() const {
    std::array<float, NormalBins::kCount> crowds{};
    for (uint32_t fine = 0; fine < FineBins::kCount; ++fine) {
      if (counts_[fine] > 0)
        for_each_bin(near_bins()[fine], [&](uint32_t bin) { crowds[bin] += counts_[fine]; });
    }
    return crowds;
  }

 private:
  std::array<float, FineBins::kCount> counts_{};
};

/// The cells of 2^`level` voxels that some surfels are in.
struct Cells {
  Cells(const std::vector<Surfel>& surfels, int level) : of_surfel(surfels.size()) {
    const float scale = std::ldexp(1.0F, -level);
    // Without SSE4, `floor` would be a call.
    const auto cell_at = [scale](float position) {
      const auto whole = static_cast<std::int32_t>(position * scale);
      return whole - static_cast<std::int32_t>(position * scale < static_cast<float>(whole));
    };
    uint32_t bits = 4;
    while ((std::size_t{1} << bits) < 3 * surfels.size() && bits < 31) ++bits;
    std::vector<uint32_t> slots(std::size_t{1} << bits, core::kNone);
    all.reserve(surfels.size());
    for (std::size_t i = 0; i < surfels.size(); ++i) {
      const Vec3f position = surfels[i].position;
      const core::Vec3i place{cell_at(position.x), cell_at(position.y), cell_at(position.z)};
      const auto is_other = [&](core::Vec3i held) {
        return ((held.x ^ place.x) | (held.y ^ place.y) | (held.z ^ place.z)) != 0;
      };
      std::size_t slot = core::HashTable::hash(core::linear_hash(place)) >> (32 - bits);
      while (slots[slot] != core::kNone && is_other(all[slots[slot]]))
        slot = (slot + 1) & (slots.size() - 1);
      if (slots[slot] == core::kNone) {
        slots[slot] = static_cast<uint32_t>(all.size());
        all.push_back(place);
      }
      of_surfel[i] = slots[slot];
    }
  }

  std::vector<uint32_t> of_surfel;  ///< An index in `all`.
  std::vector<core::Vec3i> all;     ///< In the order of their first use.
};

/// The index of the first surfel of each direction in each cell. On level 0 a surfel is a cell.
std::vector<uint64_t> distinct_surfels(const std::vector<Surfel>& surfels, int level) {
  std::vector<uint64_t> indices(surfels.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (level == 0) return indices;
  const Cells cells(surfels, level);
  const auto& near = near_bins();
  std::vector<Bins> taken(cells.all.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < surfels.size(); ++i) {
    Bins& bins = taken[cells.of_surfel[i]];
    const Bins is_new = ~bins >> surfels[i].bin & 1U;  // As a factor, since no CPU predicts it.
    bins |= near[surfels[i].fine_bin] * is_new;
    indices[count] = i;
    count += is_new;
  }
  indices.resize(count);
  return indices;
}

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
    Crowds counted;
    for (const Vec3f& normal : normals) counted.add(FineBins::of(normal));
    const auto crowds = counted.by_bin();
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
    const Cells cells(surfels, level);
    std::vector<Bins> bins_of_cell(cells.all.size());
    const auto& near = near_bins();
    for (std::size_t i = 0; i < surfels.size(); ++i)
      bins_of_cell[cells.of_surfel[i]] |= near[surfels[i].fine_bin];

    auto lists = std::make_shared<CellLists>();
    std::array<uint32_t, NormalBins::kCount + 1> starts{};
    for (const Bins bins : bins_of_cell)
      for_each_bin(bins, [&](uint32_t bin) { ++starts[bin + 1]; });
    lists->longest = *std::max_element(starts.begin(), starts.end());
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    lists->cells.resize(starts.back());
    std::vector<uint32_t> hashes(starts.back());
    auto next = starts;
    for (std::size_t i = 0; i < bins_of_cell.size(); ++i) {
      for_each_bin(bins_of_cell[i], [&, cell = cells.all[i]](uint32_t bin) {
        lists->cells[next[bin]] = cell;
        hashes[next[bin]++] = core::linear_hash(cell);
      });
    }
    lists->starts = call.engine().from_host(starts.data(), starts.size());
    lists->hashes = call.engine().from_host(hashes.data(), hashes.size());
    lists->distinct_cells = static_cast<uint32_t>(cells.all.size());
    return lists;
  });
}

std::vector<Surfel> balanced_sample(const std::vector<Surfel>& surfels, int level,
                                    std::size_t count) {
  // A draw has its surfel's index in its low half. The high half gets its priority.
  std::vector<uint64_t> draws = distinct_surfels(surfels, level);
  Crowds counted;
  for (const uint64_t draw : draws) counted.add(surfels[draw].fine_bin);
  auto crowds = counted.by_bin();
  for (float& crowd : crowds) crowd = std::pow(crowd + 1, 0.75F);
  for (uint64_t& draw : draws) {
    const float priority =
        static_cast<float>(core::HashTable::hash(draw + 1)) * crowds[surfels[draw].bin];
    draw |= uint64_t{core::bit_cast<uint32_t>(priority)} << 32U;
  }
  const auto end = draws.begin() + static_cast<std::ptrdiff_t>(std::min(count, draws.size()));
  std::nth_element(draws.begin(), end, draws.end());
  std::sort(draws.begin(), end);
  std::vector<Surfel> sample;
  for (auto draw = draws.begin(); draw != end; ++draw)
    sample.push_back(surfels[static_cast<uint32_t>(*draw)]);
  return sample;
}

}  // namespace voxreg::detail
