#pragma once

#include <pcl/registration/default_convergence_criteria.h>

#include <voxreg/pcl/registration.hpp>

namespace voxreg::detail {

/// The part of the `pcl::IterativeClosestPoint` interface that `ICP` and `GICP` share.
template <typename PointSource, typename PointTarget, typename Real>
class NearestRegistration : public Registration<PointSource, PointTarget, Real> {
  using Criteria = pcl::registration::DefaultConvergenceCriteria<Real>;

 public:
  /// Has no effect: matches always run from the source to the target.
  void setUseReciprocalCorrespondences(bool reciprocal) { reciprocal_ = reciprocal; }
  [[nodiscard]] bool getUseReciprocalCorrespondences() const { return reciprocal_; }

  /// Returns criteria whose `getConvergenceState()` describes the last `align`. Their setters have
  /// no effect.
  [[nodiscard]] typename Criteria::Ptr getConvergeCriteria() const {
    typename Criteria::Ptr criteria(
        new Criteria(this->nr_iterations_, this->transformation_, *this->correspondences_));
    criteria->setConvergenceState(state_of(this->getResult()));
    return criteria;
  }

 protected:
  NearestRegistration(const char* name, Method method)
      : Registration<PointSource, PointTarget, Real>(name, method) {}

 private:
  static typename Criteria::ConvergenceState state_of(const Result& result) {
    switch (result.status) {
      case Status::Converged:
      case Status::Underconstrained:
        return Criteria::CONVERGENCE_CRITERIA_TRANSFORM;
      case Status::IterationLimit:
        return Criteria::CONVERGENCE_CRITERIA_FAILURE_AFTER_MAX_ITERATIONS;
      case Status::NoOverlap:
        return Criteria::CONVERGENCE_CRITERIA_NO_CORRESPONDENCES;
      default:
        return Criteria::CONVERGENCE_CRITERIA_NOT_CONVERGED;
    }
  }

  bool reciprocal_ = false;
};

}  // namespace voxreg::detail
