#include "slam/refine/routes.hpp"

#include <algorithm>
#include <set>

namespace voxreg::slam {

namespace {

// In scan radii: the length of a step between keyframes that has no link, and of the horizon.
constexpr double kUnlinkedStep = 40;
constexpr double kHorizon = 200;

}  // namespace

Routes::Routes(const Network& network)
    : network_(network), edges_(network.keyframes.size()), pieces_(network.pieces()) {
  for (const Link& link : network.links) add(link);
  for (std::size_t k = 1; k < edges_.size(); ++k) join(k - 1, k, kUnlinkedStep * network.radius);
}

void Routes::add(const Link& link) {
  const std::vector<std::size_t>& keyframes = network_.keyframes;
  const auto place = [&](std::size_t scan) {
    return static_cast<std::size_t>(std::lower_bound(keyframes.begin(), keyframes.end(), scan) -
                                    keyframes.begin());
  };
  // Each link adds some drift, even where the sensor stands still.
  if (network_.maps[link.source].size() > 0)
    join(place(link.target), place(link.source),
         std::max(link.T_target_source.translation().norm(), network_.radius / 4));
}

void Routes::join(std::size_t a, std::size_t b, double length) {
  edges_[a].emplace_back(b, length);
  edges_[b].emplace_back(a, length);
}

double Routes::horizon() const {
  return kHorizon * network_.radius;
}

// Dijkstra's algorithm.
std::map<std::size_t, double> Routes::from(std::size_t start, double limit) const {
  std::map<std::size_t, double> lengths{{start, 0.0}};
  std::set<std::pair<double, std::size_t>> open{{0.0, start}};
  while (!open.empty()) {
    const auto [length, k] = open.extract(open.begin()).value();
    if (length > lengths[k]) continue;
    for (const auto& [next, step] : edges_[k]) {
      if (length + step > limit) continue;
      const auto [known, is_new] = lengths.try_emplace(next, length + step);
      if (!is_new && known->second <= length + step) continue;
      known->second = length + step;
      open.emplace(length + step, next);
    }
  }
  return lengths;
}

}  // namespace voxreg::slam
