#pragma once

#include "queue.hpp"

namespace voxreg::cuda {

/// Runs a solver of a voxel method by `thrust::transform_reduce`. A kernel takes each step, so the
/// host can queue the next iteration before it knows whether that is needed.
class ThrustLoop {
 public:
  struct OnDevice {
    bool finished;  ///< As in `state`, but in the cache line that the pass needs anyway.
    core::Pass pass;
    core::SolverState state;
  };

  /// Whether one launch may take a whole pass.
  static bool suits(const Queue& queue, const core::Problem& problem);

  /// Queues the first iterations. The stream must be waited for before the loop is destroyed.
  ThrustLoop(Queue& queue, const core::SolverJob& job, const core::SolverState& start);

  /// Queues more until the solver has finished, and returns its state.
  core::SolverState finish();
  /// In device memory.
  [[nodiscard]] const core::PivotPose* pose() const { return &on_device_.data()->state.pose; }

 private:
  void queue_iteration();

  Queue& queue_;
  core::SolverJob job_;
  core::SolverState start_;
  detail::Buffer<OnDevice> on_device_;
  std::vector<detail::Buffer<char>> scratch_;
  int queued_;  ///< The solver's count of iterations, once those queued have run.
};

}  // namespace voxreg::cuda
