#include "slam/survey/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include <voxreg/detail/interruption.hpp>
#include <voxreg/detail/quantile.hpp>

namespace voxreg::slam {
namespace {

/// How doubtful a join by rays may be: this many times the usual, or at least so much.
struct Tolerance {
  double times;
  double least;
};
constexpr Tolerance kSure{3, 0.002};
constexpr Tolerance kAtMost{6, 0.003};
/// A pose that the user's guess confirms is this much less doubtful.
constexpr double kIfGuessed = 0.1;
/// One answer's matches must outweigh another's by this much.
constexpr double kClearLead = 2;

double weighed(const Match& match, double doubt) {
  return match.was_guessed ? kIfGuessed * doubt : doubt;
}

double voxels_off(const Stations& stations, const Grouping& grouping, const Tie& tie) {
  return stations.voxels_between(tie.source, grouping.relative(tie.target, tie.source),
                                 tie.T_target_source);
}

/// Whether a match is what these poses give, apart from the errors along their tree.
bool agrees(const Stations& stations, const Grouping& grouping, const Tie& tie) {
  constexpr double kVoxels = 3;
  return grouping.joins(tie) && voxels_off(stations, grouping, tie) < kVoxels;
}

/// The doubt of the best match of each scan that has one with rays from this far apart.
std::vector<double> best_doubts(const Stations& stations, const std::vector<Match>& matches,
                                double least_apart) {
  std::vector<double> best(stations.size(), INFINITY);
  for (const Match& match : matches) {
    const Eigen::Vector3d apart =
        match.T_target_source * stations[match.source].viewpoint - stations[match.target].viewpoint;
    if (!match.has_rays || apart.norm() < least_apart) continue;
    for (const std::size_t scan : {match.target, match.source})
      best[scan] = std::min(best[scan], match.doubt);
  }
  best.erase(std::remove(best.begin(), best.end(), INFINITY), best.end());
  return best;
}

/// The usual doubt is that of the median scan's best match, with another station if there is one.
/// Those matches may be wrong themselves, so it takes many scans to raise the limit far.
double limit_for(const Tolerance& tolerance, const Stations& stations,
                 const std::vector<Match>& matches) {
  constexpr double kForEachScan = 0.005;
  std::vector<double> best = best_doubts(stations, matches, stations.options().map.resolution);
  if (best.empty()) best = best_doubts(stations, matches, 0);
  if (best.empty()) return tolerance.least;
  return std::clamp(tolerance.times * detail::median(best), tolerance.least,
                    std::min(kSuspect, kForEachScan * static_cast<double>(best.size())));
}

/// Whether places here are so alike that the rays refute a good share of the judge's poses.
bool fools_the_judge(const Stations& stations, const std::vector<Match>& matches) {
  constexpr double kShare = 0.25;
  const double limit = limit_for(kAtMost, stations, matches);
  double checked = 0;
  double refuted = 0;
  for (const Match& match : matches) {
    checked += match.has_won && match.has_rays ? 1 : 0;
    refuted += match.has_won && match.has_rays && match.doubt > limit ? 1 : 0;
  }
  return refuted > 1 && refuted > kShare * checked;
}

/// What the rays say of all the pairs that a match would bring together.
Seen sight_across(Stations& stations, const Grouping& grouping, const Match& match) {
  const Pose move = grouping.move_for(match);
  Seen total;
  for (std::size_t source = 0; source < stations.size(); ++source) {
    if (grouping.group[source] != grouping.group[match.source]) continue;
    for (std::size_t target = 0; target < stations.size(); ++target) {
      if (grouping.group[target] != grouping.group[match.target]) continue;
      const Pose pose = grouping.poses[target].inverse() * move * grouping.poses[source];
      if (stations.may_overlap(target, source, pose))
        total += stations.sight(target, source, pose).value_or(Seen());
    }
  }
  return total;
}

/// Kruskal's algorithm, from the surest match. Those by rays come first. One waits its turn again
/// if its two groups as wholes are more doubtful than it is.
Grouping grow(Stations& stations, const std::vector<Match>& matches, double limit,
              const Match* first = nullptr) {
  using Turn = std::tuple<bool, double, const Match*>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const bool needs_rays = fools_the_judge(stations, matches);
  for (const Match& match : matches) {
    if (match.has_rays || match.was_guessed || !needs_rays)
      turns.emplace(!match.has_rays, weighed(match, match.doubt), &match);
  }
  Grouping grouping(stations.size());
  if (first != nullptr) grouping.join(*first);
  while (!turns.empty()) {
    detail::stop_if_interrupted();
    const auto [lacks_rays, doubt, match] = turns.top();
    turns.pop();
    if (grouping.joins(*match) || (!lacks_rays && doubt > limit)) continue;
    const double pooled =
        lacks_rays ? 0 : weighed(*match, doubt_of(sight_across(stations, grouping, *match)));
    if (pooled > doubt) {
      turns.emplace(false, pooled, match);
    } else {
      grouping.join(*match);
    }
  }
  return grouping;
}

/// The weight of the matches that agree with one answer and not with another.
double lead_of(const Stations& stations, const std::vector<Match>& matches, const Grouping& one,
               const Grouping& other) {
  double weight = 0;
  for (const Match& match : matches) {
    if (agrees(stations, one, match) && !agrees(stations, other, match))
      weight += 1 / std::pow(weighed(match, match.doubt + kSure.least), 2);
  }
  return weight;
}

/// The scans of `best` that `other` puts elsewhere, against the most that both keep together.
std::vector<bool> moved_scans(const Stations& stations, const Grouping& best,
                              const Grouping& other) {
  Grouping both(stations.size());
  for (const Tie& tie : best.tree) {
    if (agrees(stations, other, tie)) both.join(tie);
  }
  std::vector<bool> is_moved(stations.size(), true);
  for (const std::size_t scan : both.largest()) is_moved[scan] = false;
  return is_moved;
}

}  // namespace

Grouping::Grouping(std::size_t scans) : group(scans), poses(scans, Pose::Identity()) {
  std::iota(group.begin(), group.end(), 0);
}

void Grouping::join(const Tie& tie) {
  const auto [kept, ended] = std::minmax({group[tie.target], group[tie.source]});
  const Pose move = kept == group[tie.target] ? move_for(tie) : move_for(tie).inverse();
  for (std::size_t scan = ended; scan < group.size(); ++scan) {
    if (group[scan] != ended) continue;
    group[scan] = kept;
    poses[scan] = move * poses[scan];
  }
  tree.push_back(tie);
}

std::vector<std::size_t> Grouping::largest() const {
  std::vector<std::vector<std::size_t>> members(group.size());
  for (std::size_t scan = 0; scan < group.size(); ++scan) members[group[scan]].push_back(scan);
  return *std::max_element(members.begin(), members.end(),
                           [](const auto& a, const auto& b) { return a.size() < b.size(); });
}

Grouping sure_groups(Stations& stations, const std::vector<Match>& matches) {
  return grow(stations, matches, limit_for(kSure, stations, matches));
}

Grouping final_groups(Stations& stations, std::vector<Match> matches) {
  const double sure = limit_for(kSure, stations, matches);
  const double limit = limit_for(kAtMost, stations, matches);
  Grouping best = grow(stations, matches, limit);
  const auto drop = [&](const auto& is_dropped) {
    matches.erase(std::remove_if(matches.begin(), matches.end(), is_dropped), matches.end());
    best = grow(stations, matches, limit);
  };
  // Each match that the cycles contradict is tried as the first of another answer.
  for (std::size_t next = 0; next < matches.size();) {
    const Match& rival = matches[next++];
    const std::vector<std::size_t> placed = best.largest();
    if (!best.joins(rival) || best.group[rival.target] != placed[0] ||
        agrees(stations, best, rival) || (rival.has_rays && rival.doubt > sure))
      continue;
    const Grouping other = grow(stations, matches, limit, &rival);
    if (other.largest().size() < placed.size()) continue;
    const double against = lead_of(stations, matches, other, best);
    const double in_favour = lead_of(stations, matches, best, other);
    // Rays that pass through nothing say as much for one match as for many.
    const bool is_as_sure =
        rival.has_rays && grow(stations, matches, sure, &rival).largest().size() >=
                              grow(stations, matches, sure).largest().size();
    if (!is_as_sure && in_favour > kClearLead * against) continue;
    if (!is_as_sure && against > kClearLead * in_favour) {
      drop([&](const Match& match) {
        return agrees(stations, best, match) && !agrees(stations, other, match);
      });
    } else {
      const std::vector<bool> is_moved = moved_scans(stations, best, other);
      const std::size_t before = matches.size();
      drop([&](const Match& match) { return is_moved[match.target] || is_moved[match.source]; });
      if (matches.size() == before) continue;
    }
    next = 0;
  }
  return best;
}

std::vector<Tie> contradicted(const Stations& stations, const Grouping& grouping,
                              const std::vector<Match>& matches) {
  const double limit = limit_for(kAtMost, stations, matches);
  std::vector<Tie> ties;
  for (const Match& match : matches) {
    if (grouping.joins(match) && !agrees(stations, grouping, match) &&
        (!match.has_rays || match.doubt <= limit))
      ties.emplace_back(match).misclosure =
          voxels_off(stations, grouping, match) * stations.options().map.resolution;
  }
  return ties;
}

}  // namespace voxreg::slam
