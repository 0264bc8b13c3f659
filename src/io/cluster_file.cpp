#include "io/cluster_file.hpp"

#include <algorithm>

namespace voxreg::io {

std::vector<Colour> cluster_colours(std::size_t count) {
  // An odd step visits every 24-bit colour once. This one's bytes are 256 times those of the R3
  // low-discrepancy sequence, so the first colours, of the largest clusters, lie far apart.
  constexpr std::uint32_t kStep = 0xD1AB8D;
  constexpr int kLeastChroma = 96;
  std::vector<Colour> colours;
  colours.reserve(count);
  for (std::uint32_t bits = 0x2060E0; colours.size() < count; bits += kStep) {
    const Colour colour = {static_cast<std::uint8_t>(bits >> 16U),
                           static_cast<std::uint8_t>(bits >> 8U), static_cast<std::uint8_t>(bits)};
    const auto [least, most] = std::minmax_element(colour.begin(), colour.end());
    if (*most - *least >= kLeastChroma) colours.push_back(colour);
  }
  return colours;
}

Extras cluster_marks(const std::vector<std::int32_t>& labels) {
  const std::int32_t last = labels.empty() ? -1 : *std::max_element(labels.begin(), labels.end());
  const std::vector<Colour> colours = cluster_colours(last + 1);
  std::vector<Mark> marks;
  marks.reserve(labels.size());
  for (const std::int32_t label : labels) {
    marks.push_back(label < 0 ? Mark{kUnclustered, 0}
                              : Mark{colours[label], static_cast<std::uint32_t>(label) + 1});
  }
  return {std::move(marks), {}};
}

}  // namespace voxreg::io
