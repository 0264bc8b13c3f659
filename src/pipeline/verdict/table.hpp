#pragma once

// The judge's fitted numbers. `voxreg-accuracy --fit` finds them, and docs/maths.md has the
// formula.

namespace voxreg::detail {

struct JudgeTable {
  double whole;      ///< The weight of the whole source's support. That of the overlap's is 1.
  double lead;       ///< Of the lead over the runner-up.
  double agreement;  ///< Of the lead in the share of the overlap that fits.
  double bar;        ///< What the evidence must reach after one try.
  double tries;      ///< How much that rises with the logarithm of the tries.
};

inline constexpr JudgeTable kJudgeTable{0.5, 1, 0.4, 0.28, 0.05};

}  // namespace voxreg::detail
