#include "suite.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <utility>

#include "pcl_filter_peers.hpp"
#include "pcl_peers.hpp"
#include "report.hpp"
#include "workloads.hpp"

namespace voxreg::bench {
namespace {

bool is_selected(const Workload& workload, const Arguments& arguments, bool has_cuda) {
  const auto& names = arguments.workloads;
  const bool named = std::find(names.begin(), names.end(), workload.name) != names.end();
  if (workload.group == Group::CudaOnly && !has_cuda) {
    if (named) std::fprintf(stderr, "skipping %s: it needs the CUDA backend\n", workload.name);
    return false;
  }
  if (workload.group == Group::Long) return named;
  if (workload.group == Group::Scaling) return named || arguments.scaling;
  if (workload.group == Group::Pcl && arguments.no_peers) return named;
  return named || (names.empty() && !arguments.scaling);
}

/// Each pass has a context of its own, so that the peak memory is this workload's alone.
Row measure_row(const Workload& workload, const JobMaker& make_job, Variant variant,
                int repetitions) {
  Options options = workload_options();
  options.solver.reduction = variant.reduction;
  Row row;
  row.workload = workload.name;
  row.backend = to_string(variant.context.backend);
  if (workload.has_reduction) row.reduction = to_string(variant.reduction);
  row.threads = variant.context.threads;
  {
    Context context(variant.context);
    const int least = context.backend() == Backend::Cuda ? workload.least_cuda_repetitions : 1;
    const Job job = make_job(context, options);
    if (job.own_context) job.own_context->configure(variant.context);
    row.measurement = measure(job, &context, {repetitions, least});
    row.peak_bytes = (job.own_context ? job.own_context->statistics() : context.statistics())
                         .peak_bytes_reserved;
  }
  if (workload.group == Group::Long) return row;
  variant.context.time_stages = true;
  Context context(variant.context);
  const Job job = make_job(context, options);
  if (job.own_context) job.own_context->configure(variant.context);
  const int laps = std::clamp(row.measurement.repetitions / 20, 1, 10);
  const int steps =
      std::min(laps * static_cast<int>(job.expected.size()), row.measurement.repetitions);
  row.measurement.stage_ms = measure(job, &context, {steps}).stage_ms;
  return row;
}

std::vector<Peer> peers_on([[maybe_unused]] const Workload& workload,
                           [[maybe_unused]] Inputs& inputs) {
#if VOXREG_BENCHMARK_PCL
  if (std::string(workload.name) == "pair") return pcl_peers(inputs.small_pair());
#endif
  return {};
}

Row measure_peer(const Workload& workload, const Peer& peer, int repetitions) {
  constexpr int kMaxPeerRepetitions = 5;  // Most take hundreds of milliseconds.
  Row row;
  row.workload = workload.name;
  row.system = peer.system;
  row.measurement = measure(peer.job, nullptr, {std::min(repetitions, kMaxPeerRepetitions)});
  return row;
}

/// The row of PCL's class that does the same work, and whose answer voxreg's must match.
std::optional<Row> measure_reference([[maybe_unused]] const Workload& workload,
                                     [[maybe_unused]] Inputs& inputs,
                                     [[maybe_unused]] int repetitions) {
#if VOXREG_BENCHMARK_PCL
  if (const std::optional<Job> job = pcl_filter_peer(workload.name, inputs)) {
    return measure_peer(workload, {"pcl", *job}, repetitions);
  }
#endif
  return std::nullopt;
}

void check_against(const Measurement& reference, Row& row) {
  Measurement& ours = row.measurement;
  if (!ours.answer || !reference.answer) throw std::logic_error(row.workload + " has no answer");
  const Agreement agreement = compare(*ours.answer, *reference.answer);
  ours.valid = agreement.agrees;
  row.against_pcl = {agreement.detail, reference.median_ms / ours.median_ms};
}

}  // namespace

bool run_suite(const Arguments& arguments) {
  const std::vector<Variant> variants = variants_of(arguments);
  const auto on_cuda = [](const Variant& v) { return v.context.backend == Backend::Cuda; };
  const bool has_cuda = std::any_of(variants.begin(), variants.end(), on_cuda);
  const auto inputs = arguments.data.empty() ? simulated_inputs() : folder_inputs(arguments.data);

  std::vector<Row> rows;
  const auto add = [&](Row row) {
    row.simulated = inputs->simulated();
    if (!arguments.json) {
      if (rows.empty()) print_table_header();
      print_table_row(row);
    }
    rows.push_back(std::move(row));
  };
  if (!arguments.json) {
    print_hardware(variants.back().context.threads);
    std::printf("Scans: %s\n", inputs->simulated() ? "SIMULATED; give --data DIR for real ones"
                                                   : arguments.data.c_str());
  }

  for (const Workload& workload : workloads()) {
    if (!is_selected(workload, arguments, has_cuda)) continue;
    JobMaker make_job;
    try {
      make_job = workload.load({*inputs, arguments.scaling_points});
    } catch (const MissingInput& missing) {
      std::fprintf(stderr, "skipping %s: %s\n", workload.name, missing.what());
      continue;
    }
    std::optional<Row> reference;
    if (!arguments.no_peers)
      reference = measure_reference(workload, *inputs, arguments.repetitions);
    if (reference) add(*reference);
    std::optional<Backend> last_backend;
    for (const Variant& variant : variants) {
      if (workload.group == Group::CudaOnly && !on_cuda(variant)) continue;
      if (!workload.has_reduction && last_backend == variant.context.backend) continue;
      last_backend = variant.context.backend;
      Row row = measure_row(workload, make_job, variant, arguments.repetitions);
      if (reference) check_against(reference->measurement, row);
      add(std::move(row));
    }
    if (arguments.no_peers) continue;
    for (const Peer& peer : peers_on(workload, *inputs)) {
      add(measure_peer(workload, peer, arguments.repetitions));
    }
  }

  if (rows.empty()) throw std::runtime_error("every workload was skipped");
  if (arguments.json) {
    print_json(rows);
  } else {
    print_stage_table(rows);
  }
  return std::all_of(rows.begin(), rows.end(), [](const Row& row) {
    return row.measurement.valid || row.system != "voxreg";
  });
}

}  // namespace voxreg::bench
