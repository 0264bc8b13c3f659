#include "slam/refine/optimize.hpp"

#include <algorithm>

#include <Eigen/Cholesky>

#include <voxreg/detail/option_fields.hpp>
#include <voxreg/detail/quantile.hpp>
#include <voxreg/detail/twist.hpp>

#include "slam/mapping/sparse_step.hpp"
#include "slam/refine/tying.hpp"

namespace voxreg::slam {

namespace {

using detail::se3_log;

/// The weight of the caller's relative poses, as a share of a link's usual one.
constexpr double kWeightOfGiven = 1e-5;
/// The same along a direction that a link leaves free. The scans of a corridor match best where
/// their scan lines coincide, so with less weight they would slide into one place.
constexpr double kWeightOfHeld = 0.03;
constexpr int kMostIterations = 12;
/// In voxels: the joint refinement ends when no link changes by more.
constexpr double kSettled = 0.002;
// In multiples of the matching's noise: the mean change of a link, and the largest, that it
// explains. Exact poses of simulated scans give about 1.5 and 15.
constexpr double kExplainedChange = 4;
constexpr double kExplainedPeak = 200;

/// Weak terms that keep the caller's relative poses. They place a scan with no link, and decide the
/// directions that the links leave free.
std::vector<PairTerm> given_terms(const Network& network) {
  double strength = 0;
  for (const Link& link : network.links)
    strength += link.hessian.diagonal().tail<3>().sum() / static_cast<double>(network.links.size());
  Vector6 weights = Vector6::Constant(strength);
  weights.head<3>() *= network.radius * network.radius;
  std::vector<PairTerm> terms;
  for (std::size_t i = 1; i < network.poses.size(); ++i) {
    const Vector6 residual =
        se3_log(network.given[i].inverse() * network.given[i - 1] * network.relative(i - 1, i));
    // Huber's weight: a step that the links contradict must not bend them, however wrong it is.
    const Matrix6 information =
        (kWeightOfGiven * weights / std::max(network.voxels_moved(residual), 1.0)).asDiagonal();
    terms.push_back({i - 1, i, information, information * residual});
  }
  for (const Link& link : network.links) {
    const Matrix6 free = Matrix6::Identity() - link.keep_constrained;
    if (free.isZero()) continue;
    const Matrix6 information = kWeightOfHeld * free.transpose() * weights.asDiagonal() * free;
    terms.push_back({link.target, link.source, information,
                     information * se3_log(link.T_target_source.inverse() *
                                           network.relative(link.target, link.source))});
  }
  return terms;
}

/// Matching both ways round cancels much of the bias that comes from the target's voxels.
std::vector<Link> both_ways(const Network& network) {
  std::vector<Link> links = network.links;
  for (Link link : network.links) {
    if (network.maps[link.source].size() == 0) continue;
    link.keep_constrained = detail::adjoint(link.T_target_source) * link.keep_constrained *
                            detail::adjoint(link.T_target_source.inverse());
    std::swap(link.target, link.source);
    links.push_back(link);
  }
  return links;
}

std::vector<Linearization> linearized(const Network& network, const std::vector<Link>& links,
                                      const Options& options) {
  std::vector<CloudPair> pairs;
  pairs.reserve(links.size());
  for (const Link& link : links)
    pairs.push_back(
        network.pair_of(link.target, link.source, network.relative(link.target, link.source)));
  return unless_failed(network.context.linearize_pairs(pairs, options));
}

PairTerm term_of(const Network& network, const Link& link, const Linearization& fit) {
  const Matrix6 to_cloud =
      detail::adjoint(network.T_cloud_centroid[link.source]) * link.keep_constrained;
  return {link.target, link.source, to_cloud.transpose() * fit.hessian * to_cloud,
          to_cloud.transpose() * fit.gradient};
}

/// Moves the Cauchy kernel's width c towards the one at which ln(1 + s / c^2) has a mean of 1. That
/// is an M-estimate of the residuals' scale, so clean scans get a narrow kernel.
double fitted_width(const std::vector<Linearization>& fits, const Options& options) {
  double cost = 0;
  double inliers = 1;
  for (const Linearization& fit : fits) {
    cost += fit.cost;
    inliers += static_cast<double>(fit.inliers);
  }
  const double width = options.solver.kernel_width;
  const double mean = 2 * cost / (inliers * width * width);
  return std::clamp(width * std::clamp(mean, 0.5, 2.0), detail::kShortest, detail::kLongest);
}

/// Whether the change from the given poses is one that the noise of the matching could explain.
/// That noise shows in how much each term could still gain by itself.
bool given_fits_as_well(const Network& network, const std::vector<PairTerm>& terms) {
  double noise = 0;
  double change = 0;
  double largest = 0;
  for (const auto& [target, source, hessian, gradient] : terms) {
    const Matrix6 damped = hessian + 1e-9 * Matrix6(hessian.diagonal().asDiagonal());
    noise += gradient.dot(damped.ldlt().solve(gradient));
    const Vector6 step = se3_log(network.relative(target, source).inverse() *
                                 network.given[target].inverse() * network.given[source]);
    change += step.dot(hessian * step);
    largest = std::max(largest, step.dot(hessian * step));
  }
  return change < kExplainedChange * noise &&
         largest * static_cast<double>(terms.size()) < kExplainedPeak * noise;
}

/// For each scan, whether the links put the given step to it in doubt. Odometry that matched each
/// scan to a map of many knows its steps better than pairs of scans do. So if no loop says more,
/// and the links are mostly as near to the given poses as their covariances expect, only the steps
/// under a link that is far off are in doubt.
std::vector<bool> steps_in_doubt(const Network& network) {
  std::vector<bool> in_doubt(network.poses.size(), false);
  std::vector<double> misfits;
  bool has_loop = false;
  for (const Link& link : network.links) {
    const Vector6 residual = se3_log((network.given[link.target] * link.T_target_source).inverse() *
                                     network.given[link.source]);
    misfits.push_back(residual.dot(link.covariance.ldlt().solve(residual)));
    has_loop = has_loop || link.kind == Edge::Kind::Loop;
    const auto [first, last] = std::minmax(link.target, link.source);
    for (std::size_t scan = first + 1; misfits.back() > 4 * kPoseGate && scan <= last; ++scan)
      in_doubt[scan] = true;
  }
  if (has_loop || (!misfits.empty() && !(detail::median(std::move(misfits)) < 6)))
    in_doubt.assign(in_doubt.size(), true);
  return in_doubt;
}

}  // namespace

void keep_sound_steps(Network& network) {
  const std::vector<bool> in_doubt = steps_in_doubt(network);
  const std::vector<Pose> found = network.poses;
  // Each run of steps is carried over in one piece, so that no rounding adds up along it.
  for (std::size_t i = 1, start = 0; i < found.size(); ++i) {
    if (i > 1 && in_doubt[i] != in_doubt[i - 1]) start = i - 1;
    const std::vector<Pose>& from = in_doubt[i] ? found : network.given;
    network.poses[i] =
        start == 0 ? from[i] : network.poses[start] * (from[start].inverse() * from[i]);
  }
}

bool match_jointly(Network& network) {
  const std::vector<bool> in_doubt = steps_in_doubt(network);
  if (std::find(in_doubt.begin(), in_doubt.end(), true) == in_doubt.end()) {
    network.poses = network.given;
    return true;
  }
  const std::vector<Link> links = both_ways(network);
  Options options = network.options.registration;
  const bool fits_kernel = options.method == Method::Vgicp && options.solver.kernel == Kernel::None;
  if (fits_kernel) {
    options.solver.kernel = Kernel::Cauchy;
    options.solver.kernel_width = options.map.resolution;
    options.solver.max_weight_points = 1;
  }
  std::vector<PairTerm> matched;
  SparseStep step;
  for (int iteration = 1; iteration <= kMostIterations; ++iteration) {
    const std::vector<Linearization> fits = linearized(network, links, options);
    matched.clear();
    for (std::size_t i = 0; i < links.size(); ++i)
      matched.push_back(term_of(network, links[i], fits[i]));
    if (fits_kernel) options.solver.kernel_width = fitted_width(fits, options);
    network.report("Refine", iteration, kMostIterations);
    std::vector<PairTerm> terms = given_terms(network);
    terms.insert(terms.end(), matched.begin(), matched.end());
    const std::vector<Pose> before = network.poses;
    if (!step.take(terms, network.poses)) return false;
    const auto has_settled = [&](const Link& link) {
      return network.voxels_between(before[link.target].inverse() * before[link.source],
                                    network.relative(link.target, link.source)) < kSettled;
    };
    if (std::all_of(network.links.begin(), network.links.end(), has_settled)) break;
  }
  if (given_fits_as_well(network, matched)) network.poses = network.given;
  return true;
}

}  // namespace voxreg::slam
