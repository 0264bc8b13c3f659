#pragma once

// Registers pairs from guesses or with none, and counts right poses and false positives.

#include "pair_sets.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::accuracy {

enum class Start : std::uint8_t {
  Near,     ///< Four guesses, 0.2 to 3 voxels and 1 to 10 degrees off.
  Stuck,    ///< The identity.
  Upright,  ///< No guess. The source is turned about z, and moved.
  Global,   ///< No guess. The source is turned about any axis, and moved.
};

enum class Sizes : std::uint8_t {
  OfSet,    ///< The set's resolution, and what follows from it.
  Default,  ///< None is given.
  Coarse,   ///< Six times the set's resolution, which is too large for some sets.
  Raw,      ///< The set's resolution, and no downsampling.
  Thinned,  ///< Downsampled to half that resolution, with matches of up to twice it.
};

struct PairTest {
  const char* name;
  Start start;
  Method method = Method::Vgicp;
  Sizes sizes = Sizes::OfSet;
  bool in_map = false;  ///< Whether it runs on `map_sets_of`.
};

inline constexpr PairTest kPairTests[] = {
    {"near", Start::Near},
    {"near-ndt", Start::Near, Method::Ndt},
    {"near-ndt-d2d", Start::Near, Method::NdtD2d},
    {"near-no-sizes", Start::Near, Method::Vgicp, Sizes::Default},
    {"near-coarse", Start::Near, Method::Vgicp, Sizes::Coarse},
    {"stuck", Start::Stuck},
    {"stuck-ndt", Start::Stuck, Method::Ndt},
    {"stuck-ndt-d2d", Start::Stuck, Method::NdtD2d},
    {"stuck-no-sizes", Start::Stuck, Method::Vgicp, Sizes::Default},
    {"stuck-raw", Start::Stuck, Method::Vgicp, Sizes::Raw},
    {"stuck-raw-ndt", Start::Stuck, Method::Ndt, Sizes::Raw},
    {"stuck-raw-ndt-d2d", Start::Stuck, Method::NdtD2d, Sizes::Raw},
    {"stuck-gicp", Start::Stuck, Method::Gicp, Sizes::Thinned},
    {"stuck-plane-icp", Start::Stuck, Method::PlaneIcp, Sizes::Thinned},
    {"stuck-icp", Start::Stuck, Method::Icp, Sizes::Thinned},
    {"upright", Start::Upright},
    {"global", Start::Global},
    {"global-no-sizes", Start::Global, Method::Vgicp, Sizes::Default},
    {"global-map", Start::Global, Method::Vgicp, Sizes::OfSet, true},
};

enum Outcome : std::uint8_t { kRight, kFalsePositive, kRefused, kFailed, kBetween, kOutcomes };

/// A ruling on many tries, and the truth about each pose in it.
struct Case {
  detail::Hearing hearing;
  std::vector<Outcome> if_accepted;
};

/// The rulings of the fit split are added to `cases`.
void run_pair_test(const Study& study, const PairTest& test, const std::vector<PairSet>& sets,
                   std::vector<Case>* cases);

}  // namespace voxreg::accuracy
