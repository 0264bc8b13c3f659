#include <chrono>
#include <cstdio>
#include <memory>

#include <voxreg/context.hpp>

#include "cli/registration_flags.hpp"
#include "cli/subcommands.hpp"
#include "io/atomic_file.hpp"
#include "io/cloud_encoder.hpp"
#include "io/cloud_file.hpp"
#include "io/cloud_format.hpp"
#include "io/json.hpp"
#include "io/pose_file.hpp"

namespace voxreg::cli {
namespace {

struct Request {
  explicit Request(Arguments arguments) : registration(arguments) {}

  RegistrationFlags registration;
  std::string target;
  std::string source;
  std::string guess;
  std::string output;
  bool json = false;
};

/// What became of one file's points.
struct CloudReport {
  std::string file;
  std::size_t missing_returns = 0;
  PointCounts counts;

  [[nodiscard]] std::size_t in_file() const { return counts.input + missing_returns; }
};

struct Report {
  Result result;
  Method method = Method::Vgicp;
  double time_ms = 0.0;
  CloudReport target;
  CloudReport source;
};

/// Floats stay floats unless the target's frame is too far away for them.
io::CloudFile move_cloud(const io::CloudFile& cloud, const Pose& T_target_source) {
  std::vector<double> values = cloud.doubles;
  values.insert(values.end(), cloud.floats.begin(), cloud.floats.end());
  for (std::size_t at = 0; at < values.size(); at += 4) {
    Eigen::Map<Eigen::Vector3d> point(&values[at]);
    point = T_target_source * Eigen::Vector3d(point);
  }
  io::CloudFile moved;
  if (cloud.doubles.empty() && io::fits_float(values)) {
    moved.floats.assign(values.begin(), values.end());
  } else {
    moved.doubles = std::move(values);
  }
  return moved;
}

void add_cloud(io::JsonWriter& json, const char* name, const CloudReport& cloud) {
  json.key(name).begin_object();
  json.field("file", cloud.file).field("points", cloud.in_file());
  json.field("missing_returns", cloud.missing_returns).field("non_finite", cloud.counts.non_finite);
  json.field("filtered", cloud.counts.filtered).field("out_of_range", cloud.counts.out_of_range);
  json.field("used", cloud.counts.used).end_object();
}

void print_json(const Report& report) {
  const Result& result = report.result;
  io::JsonWriter json;
  json.begin_object().key("T_target_source").begin_array();
  for (int row = 0; row < 4; ++row) {
    json.begin_array();
    for (int column = 0; column < 4; ++column) json.value(result.T_target_source(row, column));
    json.end_array();
  }
  json.end_array();
  json.field("converged", result.converged()).field("status", to_string(result.status));
  json.field("backend", to_string(result.backend)).field("method", to_string(report.method));
  json.field("iterations", result.iterations).field("inliers", result.inliers);
  json.field("inlier_ratio", result.inlier_ratio).field("fit_ratio", result.fit_ratio);
  json.field("cost", result.cost).field("time_ms", report.time_ms);
  add_cloud(json, "target", report.target);
  add_cloud(json, "source", report.source);
  std::puts(json.end_object().str().c_str());
}

void print_cloud(const char* name, const CloudReport& cloud) {
  std::printf("%-9s%zu of %zu points used", name, cloud.counts.used, cloud.in_file());
  const auto print_skipped = [](std::size_t count, const char* reason) {
    if (count > 0) std::printf(", %zu %s", count, reason);
  };
  print_skipped(cloud.missing_returns, "at (0, 0, 0)");
  print_skipped(cloud.counts.non_finite, "not finite");
  print_skipped(cloud.counts.filtered, "outside the range limits");
  print_skipped(cloud.counts.out_of_range, "too far from the rest");
  std::putchar('\n');
}

void print_text(const Report& report) {
  const Result& result = report.result;
  std::printf("status   %s after %d iteration%s (%s on %s, %.1f ms)\n", to_string(result.status),
              result.iterations, result.iterations == 1 ? "" : "s", to_string(report.method),
              to_string(result.backend), report.time_ms);
  print_cloud("target", report.target);
  print_cloud("source", report.source);
  std::printf("inliers  %.1f %% of the source, %.1f %% of them on the surface\nT_target_source\n",
              100.0 * result.inlier_ratio, 100.0 * result.fit_ratio);
  for (int row = 0; row < 4; ++row) {
    const Pose& T = result.T_target_source;
    std::printf("%13.9f %13.9f %13.9f %13.6f\n", T(row, 0), T(row, 1), T(row, 2), T(row, 3));
  }
}

int align(const Request& request) {
  const Options options = request.registration.options();
  if (!request.output.empty()) {
    io::require_format(request.output);
    io::check_writable(request.output);
  }
  const Pose guess = request.guess.empty() ? Pose::Identity() : io::read_pose(request.guess);
  const io::CloudFile target = io::read_cloud(request.target);
  const io::CloudFile source = io::read_cloud(request.source);
  Context context(request.registration.context_options());

  const auto start = std::chrono::steady_clock::now();
  const Result result = context.align(target.view(), source.view(), guess, options);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  // Before any printing, so that exit code 2 always comes with an empty stdout.
  if (!request.output.empty()) {
    io::write_cloud(request.output, move_cloud(source, result.T_target_source));
  }
  const Report report{result,
                      options.method,
                      time.count(),
                      {request.target, target.missing_returns, result.target_points},
                      {request.source, source.missing_returns, result.source_points}};
  (request.json ? print_json : print_text)(report);
  if (result.converged()) return kExitSuccess;
  std::fflush(stdout);
  std::fprintf(stderr, "voxreg: not converged: %s\n", describe(result.status));
  return kExitNotConverged;
}

}  // namespace

Action declare_align(Arguments arguments) {
  const auto request = std::make_shared<Request>(arguments);
  arguments.add_path("TARGET", "CLOUD", request->target,
                     "The cloud that stays: .bin, .pcd, .ply, .xyz, .txt or .csv");
  arguments.add_path("SOURCE", "CLOUD", request->source, "The cloud that moves");
  arguments.add_path("--guess", "FILE", request->guess,
                     "The first T_target_source: 12 or 16 numbers, row-major");
  arguments.add_path("--output", "CLOUD", request->output,
                     "Write the whole source, moved into the target's frame");
  arguments.add_flag("--json", request->json, "Print one JSON object");
  return [request] { return align(*request); };
}

}  // namespace voxreg::cli
