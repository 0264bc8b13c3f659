// Keyframes are counted here by their place in `Network::keyframes`.

#include "slam/refine/loops.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <voxreg/detail/poses.hpp>

#include "slam/refine/optimize.hpp"
#include "slam/refine/routes.hpp"
#include "slam/refine/tying.hpp"
#include "slam/usable.hpp"

namespace voxreg::slam {

namespace {

/// Every fourth keyframe looks for a loop, and the four on each side of it are its witnesses.
constexpr std::size_t kQueriesApart = 4;
constexpr std::size_t kLongestHalfStretch = 48;
constexpr double kWitnessesNeeded = 2.0 / 3;
/// Drift within one connected piece turns a scan by less than this many radians.
constexpr double kLargestTurn = 0.6;
/// A pose is at the prediction if it is within this many voxels of it, or within this share of the
/// allowed drift. Unless it is the only one that fits, it needs this many times `min_support`.
constexpr double kAtPrediction = 2;
constexpr double kUsualDrift = 0.1;
constexpr double kStrictSupport = 1.35;
/// A keyframe is linked to this many keyframes of earlier visits.
constexpr std::size_t kRevisitLinks = 2;

/// Earlier keyframes, from `first` to `last`, that `query` may overlap if the poses have drifted.
struct Stretch {
  std::size_t query;
  std::size_t nearest;
  std::size_t first;
  std::size_t last;
  double distance;  ///< From the query to the nearest.
  double drift;     ///< How far the query may be from where the poses put it.
};

class LoopCloser {
 public:
  explicit LoopCloser(Network& network) : network_(network), keyframes_(network.keyframes) {}

  /// Returns whether it has added a loop.
  bool find_loops() {
    Routes routes(network_);
    std::vector<Stretch> stretches;
    for (std::size_t k = 1; k < keyframes_.size(); ++k) {
      const bool asks = (keyframes_.size() - 1 - k) % kQueriesApart == 0;
      if (const auto stretch = asks ? stretch_for(k, routes) : std::nullopt)
        stretches.push_back(*stretch);
    }
    // The likeliest loops go first. Each leaves less room for drift, and so for a false loop.
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](const Stretch& a, const Stretch& b) { return a.distance < b.distance; });
    const std::size_t links_before = network_.links.size();
    for (std::size_t i = 0; i < stretches.size(); ++i) {
      network_.report("Loops", i + 1, stretches.size());
      const std::optional<Stretch> stretch = stretch_for(stretches[i].query, routes);
      if (!stretch || !searched_.emplace(stretch->query, stretch->nearest / kQueriesApart).second)
        continue;
      const std::optional<Pose> found =
          locate(*stretch, routes.are_connected(stretch->query, stretch->nearest));
      if (!found) continue;
      for (const Link& link : confirmed(*stretch, *found, routes)) {
        if (!tried_.emplace(link.source, link.target).second) continue;
        network_.links.push_back(link);
        routes.add(link);
      }
    }
    return network_.links.size() > links_before;
  }

  /// Where no link leads from the keyframes before to one, the given poses may have jumped by any
  /// amount, as after a restart. Returns whether it has joined such a break.
  bool join_breaks() {
    std::optional<Routes> routes(network_);
    bool joined = false;
    for (std::size_t query = 1; query < keyframes_.size(); ++query) {
      // A lone keyframe must not hide those before it.
      const bool lone = query > 2 && !routes->are_connected(query - 2, query - 1) &&
                        routes->are_connected(query - 3, query - 2);
      const std::size_t last = query - (lone ? 2 : 1);
      if (routes->are_connected(last, query) || routes->are_connected(query - 1, query)) continue;
      Stretch stretch{query, last, last, last, 0.0, HUGE_VAL};
      while (stretch.first > 0 && last - stretch.first < kFarthestBack &&
             routes->are_connected(stretch.first - 1, last))
        --stretch.first;
      network_.report("Breaks", query + 1, keyframes_.size());
      const std::optional<Pose> found = locate(stretch, false);
      const std::vector<Link> links =
          found ? confirmed(stretch, *found, *routes) : std::vector<Link>();
      if (links.empty()) continue;
      network_.links.insert(network_.links.end(), links.begin(), links.end());
      spread_errors(network_);
      routes.emplace(network_);
      joined = true;
    }
    return joined;
  }

  /// Each keyframe with the nearest of those from an earlier visit that a short route leads to.
  std::vector<Attempt> revisits() {
    const Routes routes(network_);
    std::vector<Attempt> attempts;
    for (std::size_t k = 0; k < keyframes_.size(); ++k) {
      const std::size_t source = keyframes_[k];
      std::set<std::pair<double, std::size_t>> by_distance;
      for (const auto& [other, length] : routes.from(k, shortest_loop())) {
        const double distance = network_.distance(keyframes_[other], source);
        if (other + kFarthestBack < k && distance < network_.reach())
          by_distance.emplace(distance, keyframes_[other]);
      }
      auto tries = static_cast<std::size_t>(
          std::distance(tried_.lower_bound({source, 0}), tried_.lower_bound({source + 1, 0})));
      for (auto next = by_distance.begin(); next != by_distance.end() && tries < kRevisitLinks;
           ++next) {
        if (!tried_.emplace(source, next->second).second) continue;
        attempts.push_back({next->second, source, network_.relative(next->second, source)});
        ++tries;
      }
    }
    return attempts;
  }

 private:
  /// Over a shorter route, drift leaves two scans within the solver's reach.
  [[nodiscard]] double shortest_loop() const { return 3 * network_.reach(); }

  [[nodiscard]] std::optional<Stretch> stretch_for(std::size_t query, const Routes& routes) const {
    const std::map<std::size_t, double> lengths = routes.from(query, routes.horizon());
    const auto candidate = [&](std::size_t k) -> std::optional<Stretch> {
      const auto route = lengths.find(k);
      const double length = route != lengths.end() ? route->second : routes.horizon();
      const double drift = network_.options.max_drift * length;
      const double distance = network_.distance(keyframes_[k], keyframes_[query]);
      if (length <= shortest_loop() || distance > network_.reach() + drift) return std::nullopt;
      return Stretch{query, k, k, k, distance, drift};
    };
    std::optional<Stretch> best;
    for (std::size_t k = 0; k < query; ++k) {
      const std::optional<Stretch> next = candidate(k);
      if (next && (!best || next->distance < best->distance)) best = next;
    }
    if (!best) return std::nullopt;
    const auto extends = [&](std::size_t k) {
      return k < query && routes.are_connected(k, best->nearest) && candidate(k);
    };
    while (best->first > 0 && best->nearest - best->first < kLongestHalfStretch &&
           extends(best->first - 1))
      --best->first;
    while (best->last - best->nearest < kLongestHalfStretch && extends(best->last + 1))
      ++best->last;
    return best;
  }

  /// The keyframes from `first` to `last`, but for `query`, in the frame of that one's present
  /// pose. A pose in this map is therefore a correction.
  [[nodiscard]] VoxelMap map_around(std::size_t query, std::size_t first, std::size_t last) const {
    VoxelMap map = network_.context.build_map({}, network_.options.registration);
    for (std::size_t k = first; k <= last; ++k) {
      if (k == query) continue;
      const std::size_t scan = keyframes_[k];
      network_.context.insert(
          map, network_.scans[scan],
          network_.relative(keyframes_[query], scan) * network_.T_cloud_centroid[scan].inverse());
    }
    return map;
  }

  /// Whether the query has a second place along its own route. At the end of a stretch, the wrong
  /// copy of such a place can overlap more than the right one, and so look like the only one.
  [[nodiscard]] bool repeats_itself(const Stretch& stretch, const Options& options) const {
    const std::size_t query = stretch.query;
    const std::vector<std::size_t> pieces = network_.pieces();
    const auto is_near = [&](std::size_t k) {
      return k > stretch.last && k < keyframes_.size() &&
             pieces[keyframes_[k]] == pieces[keyframes_[query]] &&
             std::max(k, query) - std::min(k, query) <= kLongestHalfStretch &&
             network_.distance(keyframes_[k], keyframes_[query]) < network_.reach() + stretch.drift;
    };
    std::size_t first = query;
    std::size_t last = query;
    while (is_near(first - 1)) --first;
    while (is_near(last + 1)) ++last;
    return network_.context
               .align_global(map_around(query, first, last), network_.scans[keyframes_[query]],
                             options)
               .status == Status::Ambiguous;
  }

  /// Returns the query's pose according to the stretch, if it is found there.
  [[nodiscard]] std::optional<Pose> locate(const Stretch& stretch, bool connected) const {
    Context& context = network_.context;
    Options options = network_.options.registration;
    const std::size_t query = keyframes_[stretch.query];
    const VoxelMap map = map_around(stretch.query, stretch.first, stretch.last);
    const Pose& T_cloud_centroid = network_.T_cloud_centroid[query];
    const double at_prediction =
        std::max(kAtPrediction * options.map.resolution,
                 std::isinf(stretch.drift) ? 0.0 : kUsualDrift * stretch.drift);
    options.search.upright = options.search.upright || connected;
    const Result anywhere = context.align_global(map, network_.scans[query], options);
    Pose correction = anywhere.T_target_source * T_cloud_centroid;
    const detail::PoseDistance moved = detail::pose_distance(Pose::Identity(), correction);
    if (anywhere.converged() && moved.shift <= stretch.drift &&
        (!connected || moved.radians() <= kLargestTurn) &&
        (moved.shift <= at_prediction || !repeats_itself(stretch, options)))
      return network_.poses[query] * correction;

    // Where the place repeats itself, only a pose right at the prediction can be told from the
    // rest.
    options.solver.min_support = std::min(kStrictSupport * options.solver.min_support, 1.0);
    const Result nearby = with_free_directions_carried(
        context.align(map, network_.scans[query], T_cloud_centroid.inverse(), options));
    correction = nearby.T_target_source * T_cloud_centroid;
    if (!nearby.converged() ||
        network_.voxels_between(Pose::Identity(), correction) * options.map.resolution >
            at_prediction)
      return std::nullopt;
    return network_.poses[query] * correction;
  }

  /// Moves the query's neighbours with it to `pose`, and links each to the nearest of the stretch.
  /// Returns no link unless most of those that then overlap well do fit.
  [[nodiscard]] std::vector<Link> confirmed(const Stretch& stretch, const Pose& pose,
                                            const Routes& routes) const {
    const std::size_t query = stretch.query;
    const std::size_t first = std::max(query - std::min(query, kQueriesApart), stretch.last + 1);
    std::vector<Attempt> attempts;
    for (std::size_t k = first; k <= query + kQueriesApart && k < keyframes_.size(); ++k) {
      if (!routes.are_connected(k, query)) continue;
      const Pose moved = pose * network_.relative(keyframes_[query], keyframes_[k]);
      const auto away = [&](std::size_t scan) {
        return (network_.poses[scan].translation() - moved.translation()).norm();
      };
      const std::size_t target =
          *std::min_element(&keyframes_[stretch.first], &keyframes_[stretch.last] + 1,
                            [&](std::size_t a, std::size_t b) { return away(a) < away(b); });
      if (away(target) < network_.reach())
        attempts.push_back({target, keyframes_[k], network_.poses[target].inverse() * moved});
    }
    const std::vector<std::optional<Link>> found = try_links(network_, attempts, Guess::Close);
    std::vector<Link> links;
    double witnesses = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::optional<Link>& link = found[i];
      if (link) links.push_back(*link);
      if (link || attempts[i].guess.translation().norm() < network_.radius) ++witnesses;
    }
    if (static_cast<double>(links.size()) < kWitnessesNeeded * witnesses) links.clear();
    return links;
  }

  Network& network_;
  const std::vector<std::size_t>& keyframes_;
  std::set<std::pair<std::size_t, std::size_t>> searched_;  ///< Queries, and roughly where.
  std::set<std::pair<std::size_t, std::size_t>> tried_;     ///< Scans: sources and their targets.
};

}  // namespace

void close_loops(Network& network) {
  LoopCloser closer(network);
  if (closer.join_breaks()) link_overlaps(network);
  for (bool found = true; found;) {
    const std::size_t links_before = network.links.size();
    link(network, closer.revisits(), Guess::Close, "Revisits");
    found = closer.find_loops();
    if (network.links.size() > links_before) spread_errors(network);
  }
}

}  // namespace voxreg::slam
