#include "pipeline/hypotheses/propose.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::Ballot;
using core::Peak;
using std::uint32_t;

/// With this many counters for each of the target's cells, few translations share one.
constexpr std::uint64_t kCountersPerCell = 16;
/// This many of the voters look for peaks.
constexpr uint32_t kFinders = 32;
/// No thread walks more of a list than this, which keeps the kernels short.
constexpr uint32_t kMaxEntriesPerLane = 512;
/// On a GPU, this many lanes share the search for one peak.
constexpr uint32_t kLanesPerPeak = 8;

/// Queues the peaks of all rotations. Those of one rotation are in the order of `finding`'s
/// elements.
Buffer<Peak> vote(Engine& engine, Ballot casting, Ballot finding, uint32_t rotations) {
  const bool on_cpu = engine.backend() == Backend::Cpu;
  // Rotations go in groups whose counters fit in the cache, and in an ordinary slab of the pool.
  const uint32_t group =
      std::clamp((on_cpu ? 1U << 20U : 1U << 21U) >> casting.bits, 1U, rotations);
  const uint32_t peaks_each = finding.surfel_count * finding.lanes;
  const auto counters = engine.allocate<uint32_t>(std::size_t{group} << casting.bits);
  auto peaks = engine.allocate<Peak>(std::size_t{rotations} * peaks_each);
  engine.fill_with_ones(peaks.data(), peaks.bytes());
  const uint32_t per_surfel = finding.lanes;
  finding.lanes *= on_cpu ? 1 : kLanesPerPeak;
  casting.counters = finding.counters = counters.data();
  for (uint32_t first = 0; first < rotations; first += group) {
    const uint32_t count = std::min(group, rotations - first);
    engine.fill_with_ones(counters.data(), (sizeof(uint32_t) * count) << casting.bits);
    engine.run(count * casting.surfel_count * casting.lanes, core::CastVotes{casting});
    engine.run(
        count * finding.surfel_count * finding.lanes,
        core::FindPeaks{finding, peaks.data() + std::size_t{first} * peaks_each, per_surfel});
    finding.rotations = casting.rotations += count;
  }
  return peaks;
}

/// The `count` highest peaks and any that tie with the last, with their places. The highest comes
/// first, and of equal ones the earliest.
std::vector<std::pair<std::size_t, Peak>> highest(Engine& engine, const Buffer<Peak>& peaks,
                                                  std::size_t count) {
  constexpr uint32_t kMostVotes = 1023;
  const auto votes_of = [&](Peak peak) { return std::min(peak.votes(), uint32_t{kMostVotes}); };
  std::vector<std::pair<std::size_t, Peak>> kept;
  kept.reserve(4 * count);
  std::array<std::size_t, kMostVotes + 1> histogram{};
  uint32_t least = 0;
  std::size_t above_least = 0;
  std::size_t start = 0;
  engine.read(peaks.data(), peaks.size(), [&](const Peak* first, const Peak* last) {
    const auto next = [&](const Peak* from) {
      return std::find_if(from, last, [least](Peak peak) { return peak.votes() >= least; });
    };
    for (const Peak* peak = next(first); peak != last; peak = next(peak + 1)) {
      kept.emplace_back(start + (peak - first), *peak);
      ++histogram[votes_of(*peak)];
      above_least += votes_of(*peak) > least ? 1 : 0;
      while (above_least >= count) above_least -= histogram[++least];
    }
    start += last - first;
  });
  std::vector<std::pair<std::size_t, Peak>> sorted(above_least + histogram[least]);
  std::array<std::size_t, kMostVotes + 1> places{};
  std::exclusive_scan(histogram.rbegin(), histogram.rend(), places.rbegin(), std::size_t{0});
  for (const auto& entry : kept) {
    if (entry.second.votes() >= least) sorted[places[votes_of(entry.second)]++] = entry;
  }
  return sorted;
}

}  // namespace

void propose(CallScope& call, const Map& target, std::vector<core::Surfel> voters,
             const Rotations& rotations, int level, std::size_t count,
             const std::function<void()>& meanwhile, DistinctPoses& proposals) {
  Engine& engine = call.engine();
  const CellLists& lists = cell_lists_of(call, target, level);
  for (core::Surfel& voter : voters) voter.position = voter.position * std::ldexp(1.0F, -level);
  const auto surfels = engine.from_host(voters.data(), voters.size());
  const auto turns = engine.from_host(rotations.data(), rotations.size());

  uint32_t bits = 12;
  while (bits < 28 && (std::uint64_t{1} << bits) < kCountersPerCell * lists.distinct_cells) ++bits;
  const uint32_t lanes = groups_for(lists.longest, kMaxEntriesPerLane);
  const Ballot casting{surfels.data(),
                       turns.data(),
                       {lists.starts.data(), lists.hashes.data()},
                       nullptr,
                       bits,
                       static_cast<uint32_t>(voters.size()),
                       engine.backend() == Backend::Cpu ? 1 : 32 * groups_for(lanes, 32)};
  Ballot finding = casting;
  finding.surfel_count = std::min(casting.surfel_count, kFinders);
  finding.lanes = std::max(lanes, 3U);
  const Buffer<Peak> peaks =
      vote(engine, casting, finding, static_cast<uint32_t>(rotations.size()));
  meanwhile();

  const core::Grid& grid = target.grid;
  const double cell_size = std::ldexp(1.0, level);
  for (const auto& [i, peak] : highest(engine, peaks, count)) {
    const core::Mat3f& rotation = rotations[i / finding.lanes / finding.surfel_count];
    const core::Vec3i cell =
        lists.cells[peak.entry()] -
        Ballot::cell_at(rotation, voters[i / finding.lanes % finding.surfel_count]);
    const core::Vec3d voxels = (cell.as<double>() + core::all(0.5)) * cell_size;
    proposals.offer(
        {rotation.as<double>(), (voxels + grid.anchor + core::all(grid.phase)) * grid.resolution});
    if (proposals.is_full()) return;
  }
}

}  // namespace voxreg::detail
