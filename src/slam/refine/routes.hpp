#pragma once

#include <map>
#include <utility>
#include <vector>

#include "slam/refine/network.hpp"

namespace voxreg::slam {

/// The shortest routes between keyframes, along links. Drift grows with a route's length. Keyframes
/// are counted here by their place in `Network::keyframes`.
class Routes {
 public:
  explicit Routes(const Network& network);

  /// Shortens the routes. It does not change `are_connected`, since no pose has moved yet.
  void add(const Link& link);

  /// Whether links alone lead from one to the other. If not, their relative pose is the caller's.
  [[nodiscard]] bool are_connected(std::size_t a, std::size_t b) const {
    return pieces_[network_.keyframes[a]] == pieces_[network_.keyframes[b]];
  }
  /// Longer routes count as this long, which bounds the search for a loop.
  [[nodiscard]] double horizon() const;
  /// The keyframes within `limit` of `start`, and the length of the route to each.
  [[nodiscard]] std::map<std::size_t, double> from(std::size_t start, double limit) const;

 private:
  void join(std::size_t a, std::size_t b, double length);

  const Network& network_;
  std::vector<std::vector<std::pair<std::size_t, double>>> edges_;
  std::vector<std::size_t> pieces_;
};

}  // namespace voxreg::slam
