#pragma once

#include <fast_gicp/gicp/fast_gicp.hpp>

namespace fast_gicp {

/// A `FastGICP` that starts no extra CPU threads.
template <typename PointSource, typename PointTarget>
class FastGICPSingleThread : public FastGICP<PointSource, PointTarget> {
 public:
  using Ptr = pcl::shared_ptr<FastGICPSingleThread>;
  using ConstPtr = pcl::shared_ptr<const FastGICPSingleThread>;

  FastGICPSingleThread()
      : FastGICP<PointSource, PointTarget>("FastGICPSingleThread", voxreg::Method::Gicp) {
    this->setNumThreads(1);
  }
};

}  // namespace fast_gicp
