#pragma once

#include <array>

#include <voxreg/statistics.hpp>

namespace voxreg::bench {

struct Stage {
  const char* name;
  double StageTimes::*ms;
};

inline constexpr std::array<Stage, 6> kStages{{{"upload", &StageTimes::upload},
                                               {"filter", &StageTimes::filter},
                                               {"tree", &StageTimes::tree},
                                               {"covariances", &StageTimes::covariances},
                                               {"map", &StageTimes::map},
                                               {"solve", &StageTimes::solve}}};

}  // namespace voxreg::bench
