#pragma once

#include <Eigen/Dense>  // ndt_omp's header brings it in, and its callers rely on that.

#include <pcl/point_types.h>
#include <pclomp/voxel_grid_covariance_omp.h>

#include <voxreg/pcl/detail/ndt_omp_score.hpp>
#include <voxreg/pcl/ndt.hpp>

/// ndt_omp's classes, on voxreg's.
namespace pclomp {

/// The voxels that a point is matched to.
enum NeighborSearchMethod {
  KDTREE,    ///< Those whose mean is within the resolution, as in PCL.
  DIRECT26,  ///< The 26 around its own. Its own is left out of the scores, but helps the solver.
  DIRECT7,   ///< Its own, and the six that share a face with it.
  DIRECT1,   ///< Its own.
};

/// Replaces ndt_omp's NDT, with its defaults and the scale of its scores. It runs on the GPU if
/// there is one.
template <typename PointSource, typename PointTarget>
class NormalDistributionsTransform : public voxreg::NDT<PointSource, PointTarget> {
  using Base = voxreg::NDT<PointSource, PointTarget>;

 public:
  using Ptr = pcl::shared_ptr<NormalDistributionsTransform>;
  using ConstPtr = pcl::shared_ptr<const NormalDistributionsTransform>;
  using PointCloudSource = typename Base::PointCloudSource;

  NormalDistributionsTransform() {
    this->reg_name_ = "NormalDistributionsTransform";
    this->setScatterPrior(1.0);
  }

  void setNeighborhoodSearchMethod(NeighborSearchMethod method) { search_method = method; }
  [[nodiscard]] NeighborSearchMethod getNeighborhoodSearchMethod() const { return search_method; }

  /// Scores points that are already in the target's frame, on the CPU. docs/migration.md has the
  /// formula. An empty cloud scores 0.
  [[nodiscard]] double calculateScore(const PointCloudSource& cloud) const {
    const voxreg::Options options = this->solvingOptions();
    const voxreg::detail::NdtOmpScore score(this->workspace().target_voxels(options), options,
                                            search_method != DIRECT26);
    double sum = 0.0;
    for (const PointSource& point : cloud) sum += score({point.x, point.y, point.z});
    return cloud.empty() ? 0.0 : sum / static_cast<double>(cloud.size());
  }

  NeighborSearchMethod search_method = DIRECT7;  ///< Public, as in ndt_omp.

 protected:
  void applySettings(voxreg::Options& options) const override {
    using voxreg::Neighbors;
    // Unlike PCL's, this epsilon bounds the step itself and not its square.
    Base::tighten(options.solver, this->transformation_epsilon_, options.solver.rotation_tolerance);
    options.solver.neighbors = search_method == KDTREE     ? Neighbors::Radius
                               : search_method == DIRECT26 ? Neighbors::Direct27
                               : search_method == DIRECT7  ? Neighbors::Direct7
                                                           : Neighbors::Direct1;
  }

  [[nodiscard]] voxreg::Linearization finalScores() const override {
    voxreg::Linearization scores = Base::finalScores();
    if (search_method != DIRECT26) return scores;
    voxreg::Options own_voxel = this->solvingOptions();
    own_voxel.solver.neighbors = voxreg::Neighbors::Direct1;
    scores.transformation_likelihood -=
        this->linearizeAt(this->getFinalPose(), own_voxel).transformation_likelihood;
    return scores;
  }
};

}  // namespace pclomp
