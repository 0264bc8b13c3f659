#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include <pcl/common/transforms.h>
#include <pcl/registration/registration.h>

#include <voxreg/detail/poses.hpp>
#include <voxreg/detail/sizes.hpp>
#include <voxreg/pcl/detail/backend_settings.hpp>
#include <voxreg/pcl/detail/lazy_search.hpp>
#include <voxreg/pcl/detail/workspace.hpp>
#include <voxreg/voxreg.hpp>

namespace voxreg {

/// The base of `VGICP`, `NDT`, `GICP` and `ICP`: a `pcl::Registration` that solves with voxreg.
///
/// A cloud's coordinates are copied when it is set, and its preprocessing is reused for as long as
/// they are unchanged. Settings take effect in `align`, so they may be made in any order. Bad data
/// gives a failure status. `align` throws `InvalidArgument` for a bad setting and `DeviceError` for
/// a device failure. A copy of the object is independent of the original.
template <typename PointSource, typename PointTarget, typename Real = float>
class Registration
    : public detail::BackendSettings<Registration<PointSource, PointTarget, Real>,
                                     pcl::Registration<PointSource, PointTarget, Real>> {
  using Base =
      detail::BackendSettings<Registration, pcl::Registration<PointSource, PointTarget, Real>>;
  using Search = detail::LazySearch<PointTarget, Real>;

 public:
  using Matrix4 = typename Base::Matrix4;
  using PointCloudSource = typename Base::PointCloudSource;
  using PointCloudSourceConstPtr = typename Base::PointCloudSourceConstPtr;
  using PointCloudTarget = typename Base::PointCloudTarget;
  using PointCloudTargetConstPtr = typename Base::PointCloudTargetConstPtr;
  using Ptr = pcl::shared_ptr<Registration>;
  using ConstPtr = pcl::shared_ptr<const Registration>;

  ~Registration() override = default;

  /// Sets the source. A null or empty cloud also replaces the previous one, and makes `align` fail.
  void setInputSource(const PointCloudSourceConstPtr& cloud) override {
    const PointCloudSourceConstPtr source = or_empty<PointCloudSource>(cloud);
    workspace_->set_source(source->points);
    source_was_output_ = false;
    this->input_ = source;
    source_changed();
  }

  void setInputTarget(const PointCloudTargetConstPtr& cloud) override {
    const PointCloudTargetConstPtr target = or_empty<PointCloudTarget>(cloud);
    workspace_->set_target(target->points);
    this->target_ = target;
    target_changed();
  }

  /// Sets all backend options, as `setBackend` sets one. `getResult().backend` tells which one ran.
  void setContextOptions(const ContextOptions& options) {
    workspace_->set_context_options(options);
  }
  [[nodiscard]] ContextOptions getContextOptions() const { return workspace_->context_options(); }

  void setReduction(Reduction reduction) { options_.solver.reduction = reduction; }
  [[nodiscard]] Reduction getReduction() const { return options_.solver.reduction; }

  /// Sets the degrees of freedom to hold at the guess. None are locked by default.
  void setLocks(const Locks& locks) { options_.solver.locks = locks; }
  [[nodiscard]] Locks getLocks() const { return options_.solver.locks; }

  /// Sets a pose prior for every later `align`. Pass `std::nullopt` to remove it.
  void setPosePrior(const std::optional<PosePrior>& prior) { options_.solver.prior = prior; }
  [[nodiscard]] std::optional<PosePrior> getPosePrior() const { return options_.solver.prior; }

  /// Holds the directions that the scene leaves free at the guess. On by default.
  void setHoldDegenerate(bool hold) { options_.solver.hold_degenerate = hold; }
  [[nodiscard]] bool getHoldDegenerate() const { return options_.solver.hold_degenerate; }

  /// Sets the least `getSupport()` with which a pose counts as converged; 0 turns the check off.
  void setMinSupport(double support) { options_.solver.min_support = support; }
  [[nodiscard]] double getMinSupport() const { return options_.solver.min_support; }

  /// Sets whether a pose that fails the check is solved again, coarse to fine. On by default.
  void setRetry(bool retry) { options_.solver.retry = retry; }
  [[nodiscard]] bool getRetry() const { return options_.solver.retry; }

  /// Replaces every native option except the method, so start from `getOptions()`. Both the native
  /// tolerances and PCL's epsilons apply, so the tighter of each pair decides.
  void setOptions(const Options& options) {
    const Method method = options_.method;
    options_ = with_peers_sizes(options);
    options_.method = method;
    this->max_iterations_ = options.solver.max_iterations;
    this->corr_dist_threshold_ = options_.solver.max_correspondence_distance;
  }
  [[nodiscard]] Options getOptions() const {
    Options options = options_;
    options.solver.max_iterations = this->max_iterations_;
    options.solver.max_correspondence_distance = this->corr_dist_threshold_;
    return options;
  }

  /// Returns the full result of the last `align`, including why it did not converge, the pose's
  /// covariance and its degenerate directions.
  [[nodiscard]] const Result& getResult() const { return result_; }
  /// Returns `Result::support` of the last `align`.
  [[nodiscard]] double getSupport() const { return result_.support; }
  /// Returns `T_target_source` in double precision.
  [[nodiscard]] const Pose& getFinalPose() const { return result_.T_target_source; }
  /// Returns the last `align` call's Hessian, in the tangent space of `Vector6`.
  [[nodiscard]] const Matrix6& getHessian() const { return result_.hessian; }
  [[nodiscard]] int getFinalNumIteration() const { return result_.iterations; }
  /// Returns the context's memory and timing totals, creating the context if needed.
  [[nodiscard]] Statistics getStatistics() const { return workspace_->context().statistics(); }

 protected:
  Registration(const char* name, Method method) {
    this->reg_name_ = name;
    this->tree_ = search_;
    this->max_iterations_ = options_.solver.max_iterations;
    this->transformation_epsilon_ = options_.solver.translation_tolerance;
    options_.method = method;
    options_.solver.translation_tolerance = std::numeric_limits<double>::infinity();
    options_.solver.rotation_tolerance = std::numeric_limits<double>::infinity();
  }

  Registration(const Registration& other) : Base(other) { separate_from(other); }

  Registration& operator=(const Registration& other) {
    if (this == &other) return *this;
    Base::operator=(other);
    separate_from(other);
    return *this;
  }

  /// Copies into `options` the settings that `options_` does not hold, such as PCL's epsilons.
  virtual void applySettings(Options& options) const = 0;

  /// Lowers the solver's convergence tolerances to at most these, in metres and radians.
  static void tighten(SolverOptions& solver, double translation, double rotation) {
    // This argument order propagates a NaN, so that the library's validation reports it.
    solver.translation_tolerance =
        std::min(std::max(translation, 0.0), solver.translation_tolerance);
    solver.rotation_tolerance = std::min(std::max(rotation, 0.0), solver.rotation_tolerance);
  }

  [[nodiscard]] Options solvingOptions() const {
    Options options = getOptions();
    SolverOptions& solver = options.solver;
    solver.max_iterations = std::max(solver.max_iterations, 1);  // PCL always takes one step.
    const double cosine = this->transformation_rotation_epsilon_;
    if (cosine > 0) tighten(solver, solver.translation_tolerance, std::acos(std::min(cosine, 1.0)));
    applySettings(options);
    return options;
  }

  void computeTransformation(PointCloudSource& output, const Matrix4& guess) override {
    // `getFitnessScore` would crash or return 0 on a tree that has no cloud.
    if (!this->tree_ || !this->tree_->getInputCloud()) this->tree_ = search_;

    name_ignored_parts();
    follow_moved_source();

    // Record a failure first, so that the object reports one if the solver throws.
    const Pose start(guess.template cast<double>());
    const std::optional<Pose> rigid = made_rigid(start);
    result_ = {};
    result_.status = Status::NoProgress;
    if (rigid) result_.T_target_source = start;
    publish();

    if (rigid) {
      result_ = findPose(selection(), *rigid);
      const Status status = result_.status;
      const bool unmoved = status == Status::NoOverlap || status == Status::TooFewPoints ||
                           status == Status::SparseVoxels;
      // On these failures, keep the caller's exact guess, not the library's orthonormalised copy.
      if (!unmoved) publish();
    }
    moveOutput(output);
    source_was_output_ = &output == this->input_.get();
    if (this->update_visualizer_) this->update_visualizer_(output, {}, *this->target_, {});
  }

  virtual Result findPose(const detail::Selection& selection, const Pose& guess) {
    return workspace_->align(selection, guess, solvingOptions());
  }

  virtual void moveOutput(PointCloudSource& output) const {
    pcl::transformPointCloud(output, output, this->final_transformation_);
  }

  [[nodiscard]] Linearization linearizeAt(const Pose& T_target_source) const {
    return linearizeAt(T_target_source, solvingOptions());
  }
  [[nodiscard]] Linearization linearizeAt(const Pose& T_target_source,
                                          const Options& options) const {
    return workspace_->linearize(selection(), made_rigid(T_target_source).value_or(T_target_source),
                                 options);
  }

  /// After `align(*source)`, takes the moved points as the source, as PCL does.
  void follow_moved_source() {
    if (source_was_output_) Registration::setInputSource(this->input_);
  }

  /// Swaps the source and the target, which must have the same point type.
  void swapClouds() {
    follow_moved_source();
    workspace_->swap_clouds();
    std::swap(this->input_, this->target_);
    // The indices referred to the old source.
    this->indices_.reset();
    parked_indices_.reset();
    this->use_indices_ = false;
    source_changed();
    target_changed();
    if (!this->input_ || !this->target_) forget_result();
  }

  void dropSource() {
    setInputSource(nullptr);
    this->input_.reset();
    forget_result();
  }

  void dropTarget() {
    setInputTarget(nullptr);
    this->target_.reset();
    forget_result();
  }

  [[nodiscard]] detail::Workspace& workspace() const { return *workspace_; }

  Options options_ = with_peers_sizes({});

 private:
  /// The classes that these replace choose no size from the clouds, and drop no point.
  static Options with_peers_sizes(Options options) {
    options.cloud = detail::sized(options.cloud);
    if (options.cloud.min_range == kAuto) options.cloud.min_range = 0;
    options.method = Method::Vgicp;  // Which does not limit the length of a match.
    return detail::sized(options);
  }

  /// PCL's parts for matching and for taking a step change its answer, but have no place here.
  void name_ignored_parts() {
    const auto representation = this->tree_->getPointRepresentation();
    const char* ignored = !this->correspondence_rejectors_.empty() ? "correspondence rejectors"
                          : this->transformation_estimation_       ? "a transformation estimation"
                          : representation && !representation->isTrivial()
                              ? "a point representation"
                              : nullptr;
    if (ignored == nullptr || std::exchange(has_warned_, true)) return;
    PCL_WARN("[%s::align] voxreg ignores %s, so the pose may differ from PCL's.\n",
             this->reg_name_.c_str(), ignored);
  }

  template <typename Cloud>
  static typename Cloud::ConstPtr or_empty(const typename Cloud::ConstPtr& cloud) {
    if (cloud && !cloud->empty()) return cloud;
    const typename Cloud::Ptr empty(new Cloud);
    empty->width = 1;  // Some versions of getFitnessScore divide by it.
    empty->height = 0;
    return empty;
  }

  /// The pose as the library accepts it, or nothing if it is far from rigid. PCL takes any matrix,
  /// so its users pass rotations that were typed or printed with as few as two decimals.
  static std::optional<Pose> made_rigid(const Pose& pose) {
    constexpr double kRounded = 0.025;
    return detail::nearest_rigid(pose, kRounded);
  }

  [[nodiscard]] detail::Selection selection() const {
    if (!this->indices_ || this->fake_indices_) return {};
    return detail::Selection(std::in_place, this->indices_->begin(), this->indices_->end());
  }

  void publish() {
    this->final_transformation_ = result_.T_target_source.matrix().template cast<Real>();
    // Callers drop a frame that has not converged, and this pose is the best that they can have.
    this->converged_ = result_.converged() || result_.status == Status::Underconstrained;
    this->nr_iterations_ = result_.iterations;
    search_->follow_pose(this->final_transformation_);
  }

  /// Clears the result. Without a cloud, PCL's `align` returns at once and would leave it stale.
  void forget_result() {
    result_ = {};
    publish();
  }

  void source_changed() {
    this->source_cloud_updated_ = true;
    search_->follow_pose(this->final_transformation_);
    // PCL's `align` reads the source through the caller's indices without a bounds check, so they
    // are set aside while the source is empty.
    if (parked_indices_ && (!this->indices_ || this->fake_indices_)) {
      this->indices_ = parked_indices_;
      this->fake_indices_ = false;
    }
    parked_indices_.reset();
    if (workspace_->source().size() == 0 && !this->fake_indices_) {
      parked_indices_.swap(this->indices_);
    }
  }

  void target_changed() {
    search_->follow_target(this->target_);
    if (!this->tree_) this->tree_ = search_;
    this->target_cloud_updated_ = this->tree_ != search_;  // PCL fills a caller's tree.
  }

  /// Gives this object its own copy of the state that PCL's copy operations leave shared.
  void separate_from(const Registration& other) {
    options_ = other.options_;
    result_ = other.result_;
    parked_indices_ = other.parked_indices_;
    source_was_output_ = other.source_was_output_;
    workspace_ = std::make_shared<detail::Workspace>(*other.workspace_);
    search_.reset(new Search(workspace_));
    search_->follow_pose(this->final_transformation_);
    if (this->fake_indices_) this->indices_.reset();
    if (!this->force_no_recompute_ || other.tree_ == other.search_) this->tree_ = search_;
    target_changed();
  }

  std::shared_ptr<detail::Workspace> workspace_ = std::make_shared<detail::Workspace>();
  pcl::shared_ptr<Search> search_{new Search(workspace_)};
  pcl::IndicesPtr parked_indices_;
  bool source_was_output_ = false;
  bool has_warned_ = false;
  Result result_;
};

}  // namespace voxreg
