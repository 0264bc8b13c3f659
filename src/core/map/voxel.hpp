#pragma once

// A voxel's exact sums, and the Gaussian that is derived from them.

#include "core/cloud/cell_groups.hpp"
#include "core/map/voxel_axis.hpp"

namespace voxreg::core {

/// The fixed-point step for offsets within a voxel, which run from -0.5 to 0.5 cells.
constexpr double kOffsetStep = 1.0 / (1 << 30);

/// A fixed-point sum in steps of 2^-30, split over two words. A term adds at most 2^31 to either
/// word, so 2^31 terms of up to 2^33 fit with no carry between the words. Integer sums do not
/// depend on the order of their terms.
struct WideSum {
  int64_t low;
  int64_t high;  ///< In units of 2^32 steps. Terms below 2 leave it alone, so it seldom changes.

  VOXREG_HD void add_steps(int64_t steps) {
    const int64_t upper = (steps + (int64_t{1} << 31U)) >> 32U;
    low += steps - upper * (int64_t{1} << 32U);
    high += upper;
  }

  VOXREG_HD void add(float value) {
    constexpr float kMax = 8e9F;
    add_steps(static_cast<int64_t>(smaller(larger(value, -kMax), kMax) * 0x1p30F));
  }

  [[nodiscard]] VOXREG_HD double value() const {
    return static_cast<double>(high) * 4.0 + static_cast<double>(low) * kOffsetStep;
  }
};

/// Which vector and matrix a voxel sums. u is a point's offset from the voxel's centre, in cells.
enum class VoxelContent : uint32_t {
  Scatter,      ///< u, and u u'.
  Covariance,   ///< u, and the points' covariances C.
  Information,  ///< C^-1 u, and C^-1.
};

struct VoxelSums {
  static constexpr int kTerms = 9;
  static constexpr int64_t kMaxCount = int64_t{1} << 31U;
  int64_t count;
  WideSum terms[kTerms];  ///< A vector, then a symmetric matrix.

  /// Adds `other` if `sign` is 1, and subtracts it if `sign` is -1.
  VOXREG_HD void combine(const VoxelSums& other, int64_t sign) {
    // Unsigned, so that the sums of a forged map file wrap rather than overflow.
    const auto add = [sign](int64_t& sum, int64_t term) {
      sum = static_cast<int64_t>(static_cast<uint64_t>(sum) +
                                 static_cast<uint64_t>(sign) * static_cast<uint64_t>(term));
    };
    add(count, other.count);
    VOXREG_UNROLL
    for (int i = 0; i < kTerms; ++i) {
      add(terms[i].low, other.terms[i].low);
      add(terms[i].high, other.terms[i].high);
    }
  }
};

/// A voxel's normal distribution, which source points are matched against.
struct alignas(16) Gaussian {
  Vec3f mean;    ///< Metres from the voxel's centre.
  float weight;  ///< Zero if the voxel is not to be matched.
  Sym3 covariance;
  uint32_t count;
  VoxelAxis axis;  ///< For support. It is unaffected by the floors that `covariance` has.
};

/// How a map turns points into sums, and sums into Gaussians.
struct VoxelModel {
  VoxelContent content;
  uint32_t min_points;
  float resolution;
  // For `Scatter`:
  bool unbiased;         ///< Divide by n - 1 rather than n.
  float prior;           ///< Square metres added to the scatter's diagonal.
  float relative_floor;  ///< The smallest eigenvalue allowed, as a fraction of the largest.
  float absolute_floor;  ///< The smallest eigenvalue allowed, in square metres.

  /// The unit (m^2) in which covariances are summed. It shrinks to keep fine maps precise.
  [[nodiscard]] VOXREG_HD float unit() const { return smaller(resolution * resolution, 1.0F); }

  VOXREG_HD void add(VoxelSums& sums, Vec3d offset, const Sym3& covariance) const {
    sums.count += 1;
    WideSum* terms = sums.terms;
    const Vec3<int64_t> u = (inside_cell(offset) * (1.0 / kOffsetStep)).as<int32_t>().as<int64_t>();
    if (content == VoxelContent::Information) {
      const Sym3 information = bounded(inverse(covariance) * unit());
      const Vec3f pulled = information * offset.as<float>();
      terms[0].add(pulled.x), terms[1].add(pulled.y), terms[2].add(pulled.z);
      add_matrix(terms + 3, information);
      return;
    }
    terms[0].low += u.x, terms[1].low += u.y, terms[2].low += u.z;
    if (content == VoxelContent::Covariance) {
      add_matrix(terms + 3, bounded(covariance * (1.0F / unit())));
      return;
    }
    const int64_t products[] = {u.x * u.x, u.x * u.y, u.x * u.z, u.y * u.y, u.y * u.z, u.z * u.z};
    VOXREG_UNROLL
    for (int i = 0; i < 6; ++i) terms[3 + i].low += (products[i] + (1 << 29)) >> 30U;
  }

  [[nodiscard]] VOXREG_HD Gaussian gaussian(const VoxelSums& sums) const {
    const auto count = static_cast<uint32_t>(sums.count);
    const auto n = static_cast<float>(count);
    const double share = 1.0 / count;
    const WideSum* terms = sums.terms;
    const Vec3d u = Vec3d{terms[0].value(), terms[1].value(), terms[2].value()} * share;
    const Vec3d v = content == VoxelContent::Scatter ? u : Vec3d{};
    const auto entry = [&](int i, double centring) {
      return static_cast<float>(terms[3 + i].value() * share - centring);
    };
    const Sym3 mean_matrix{entry(0, v.x * v.x), entry(1, v.x * v.y), entry(2, v.x * v.z),
                           entry(3, v.y * v.y), entry(4, v.y * v.z), entry(5, v.z * v.z)};

    Gaussian result{u.as<float>() * resolution, std::sqrt(n), mean_matrix * unit(), count, {}};
    if (content == VoxelContent::Information) {
      const Sym3 inverted = inverse(mean_matrix);
      result.covariance = inverted * (unit() / n);
      result.mean = inverted * result.mean;
    } else if (content == VoxelContent::Scatter) {
      const float cell_area = resolution * resolution;
      const Sym3 scatter = mean_matrix * (n * cell_area) + diagonal(prior);
      const float scale = 1.0F / (unbiased && n > 1 ? n - 1 : n);
      const SymmetricEigen spectrum = decompose(scatter * scale);
      // The prior would make a line look like a plane.
      result.axis =
          VoxelAxis::of_scatter({spectrum.values - all(prior * scale), spectrum.vectors}, count);
      const float least = larger(relative_floor * largest(spectrum.values), absolute_floor);
      result.covariance = compose(at_least(spectrum.values, least), spectrum.vectors);
      // Reject a voxel of duplicate points, whose spread is only rounding error.
      result.weight = absolute_floor > 0 || largest(spectrum.values) > 1e-8F * cell_area ? 1 : 0;
    }
    if (content != VoxelContent::Scatter) result.axis = VoxelAxis::of_covariance(result.covariance);
    if (count < min_points) result.weight = 0;
    return result;
  }

 private:
  /// Scales a whole matrix down if it is too large for a `WideSum`, which preserves its shape.
  [[nodiscard]] VOXREG_HD static Sym3 bounded(const Sym3& a) {
    return trace(a) > 4e9F ? a * (4e9F / trace(a)) : a;
  }

  VOXREG_HD static void add_matrix(WideSum* terms, const Sym3& a) {
    terms[0].add(a.xx), terms[1].add(a.xy), terms[2].add(a.xz);
    terms[3].add(a.yy), terms[4].add(a.yz), terms[5].add(a.zz);
  }
};

/// A read-only view of a voxel map.
struct MapView {
  Grid grid;
  HashTable table;  ///< From a cell to its index in `gaussians`.
  const Gaussian* gaussians;
  uint32_t size;

  /// Null if the cell is empty or out of range.
  [[nodiscard]] VOXREG_HD const Gaussian* find(Vec3i cell) const {
    const uint32_t voxel = table.find(key_of(cell));
    return voxel < size ? gaussians + voxel : nullptr;
  }
};

}  // namespace voxreg::core
