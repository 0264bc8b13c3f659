#include "uncertainty_trials.hpp"

#include <Eigen/Cholesky>

#include <map>

#include <voxreg/detail/quantile.hpp>
#include <voxreg/detail/twist.hpp>

#include "cli/trajectory_error.hpp"
#include "pair_sets.hpp"
#include "sequences.hpp"

namespace voxreg::accuracy {

namespace {

// Of chi-squared with six degrees of freedom.
constexpr double kMedianSquare = 5.348;
constexpr double kSquareAt99 = 16.81;

double squared_error(const Pose& error, const Matrix6& covariance) {
  const Vector6 twist = detail::se3_log(error);
  return twist.dot(covariance.ldlt().solve(twist));
}

cli::Json summary_of(const std::vector<double>& squares) {
  const auto inside = [](double square) { return square <= kSquareAt99; };
  cli::Json figures = {{"converged", squares.size()},
                       {"inside", std::count_if(squares.begin(), squares.end(), inside)}};
  if (!squares.empty()) figures["ratio"] = std::sqrt(detail::median(squares) / kMedianSquare);
  return figures;
}

/// Of triangles whose scans are about two voxels apart, in the split's half of the sequence.
std::vector<double> misclosures(Context& context, const Sequence& sequence, double voxel,
                                const Options& options, Split split) {
  constexpr std::size_t kTriangles = 30;
  const std::vector<Pose>& poses = sequence.poses;
  std::vector<double> steps;
  for (std::size_t i = 1; i < poses.size(); ++i)
    steps.push_back(cli::pose_error(poses[i - 1], poses[i]).metres);
  const double apart = std::max(std::round(2 * voxel / detail::median(steps)), 1.0);
  if (2 * apart + kTriangles / 2.0 > static_cast<double>(poses.size())) return {};
  const auto gap = static_cast<std::size_t>(apart);
  const auto align = [&](std::size_t target, std::size_t source) {
    return context.align(sequence.read(target).view(), sequence.read(source).view(),
                         poses[target].inverse() * poses[source], options);
  };
  std::vector<double> squares;
  for (std::size_t i = 0; i < kTriangles; ++i) {
    if ((2 * i < kTriangles) != (split == Split::Fit)) continue;
    const std::size_t a = i * (poses.size() - 1 - 2 * gap) / (kTriangles - 1);
    const Result ab = align(a, a + gap);
    const Result bc = align(a + gap, a + 2 * gap);
    const Result ac = align(a, a + 2 * gap);
    if (!ab.converged() || !bc.converged() || !ac.converged()) continue;
    const Matrix6 carry = detail::adjoint(bc.T_target_source.inverse());
    squares.push_back(
        squared_error(ac.T_target_source.inverse() * ab.T_target_source * bc.T_target_source,
                      carry * ab.covariance * carry.transpose() + bc.covariance + ac.covariance));
  }
  return squares;
}

struct Errors {
  std::size_t trials = 0;
  std::vector<double> squares;
  std::vector<double> metres;
  std::vector<double> sigmas;

  void add(const Result& result, const Pose& truth) {
    ++trials;
    if (!result.converged()) return;
    squares.push_back(squared_error(result.T_target_source.inverse() * truth, result.covariance));
    metres.push_back(cli::pose_error(truth, result.T_target_source).metres);
    sigmas.push_back(std::sqrt(result.covariance.diagonal().tail<3>().sum()));
  }

  [[nodiscard]] cli::Json figures() const {
    cli::Json all = {{"trials", trials}};
    all.update(summary_of(squares));
    if (!metres.empty())
      all.update({{"error_m", detail::median(metres)}, {"sigma_m", detail::median(sigmas)}});
    return all;
  }
};

}  // namespace

void run_triangle_test(const Study& study) {
  Context context(study.context);
  for (const std::filesystem::path& folder : study.folders()) {
    const std::optional<Sequence> sequence = read_sequence(folder);
    if (!sequence || sequence->poses.size() < 3 || !exists(folder / "pairs.txt")) continue;
    const double voxel = read_pair_set(folder).resolution;
    for (const bool sized : {true, false}) {
      const Options options = options_for(Method::Vgicp, sized ? voxel : kAuto);
      for (const Split split : kSplits) {
        if (!study.wants(split)) continue;
        const std::vector<double> squares = misclosures(context, *sequence, voxel, options, split);
        if (squares.empty()) continue;
        study.report(sized ? "triangles" : "triangles-no-sizes", sequence->name, name_of(split),
                     summary_of(squares));
      }
    }
  }
}

void run_covariance_test(const Study& study) {
  constexpr int kPairs = 6;
  Context context(study.context);
  std::vector<PairSet> sets;
  for (const sim::Run& run : sim::kRuns) {
    for (const double noise : {0.5, 1.0, 2.0}) {
      if (study.wants(run.name)) sets.push_back(simulate_pair_set(run, kPairs, noise));
    }
  }
  for (const Method method :
       {Method::Vgicp, Method::Ndt, Method::NdtD2d, Method::Gicp, Method::PlaneIcp, Method::Icp}) {
    for (const Split split : kSplits) {
      if (sets.empty() || !study.wants(split)) continue;
      std::map<std::string, Errors> errors;
      for (const PairSet& set : sets) {
        for (const ScanPair& pair : set.pairs) {
          if (pair.split != split || !pair.T_target_source) continue;
          const Pose& truth = *pair.T_target_source;
          const Result result = context.align(view(*pair.target), view(*pair.source), truth,
                                              options_for(method, set.resolution));
          errors["all"].add(result, truth);
          if (study.list) errors[set.name].add(result, truth);
        }
      }
      for (const auto& [set, found] : errors)
        study.report(std::string("covariance-") + to_string(method), set, name_of(split),
                     found.figures());
    }
  }
}

}  // namespace voxreg::accuracy
