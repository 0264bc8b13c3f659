#pragma once

namespace fast_gicp {

enum class NDTDistanceMode { P2D, D2D };

}  // namespace fast_gicp
