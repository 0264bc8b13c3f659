#include <cstdio>
#include <optional>

#include <voxreg/errors.hpp>

#include "cli/flags.hpp"
#include "cli/messages.hpp"
#include "judge_fit.hpp"
#include "sequence_trials.hpp"
#include "uncertainty_trials.hpp"

namespace voxreg::accuracy {
namespace {

constexpr int kExitBadInput = 2;

int run(int argc, char** argv) {
  Study study;
  std::optional<std::vector<PairSet>> pairs;
  std::optional<std::vector<PairSet>> in_maps;
  std::vector<Case> cases;
  std::vector<std::pair<std::string, std::function<void(const Study&)>>> tests;
  for (const PairTest& test : kPairTests) {
    tests.emplace_back(test.name, [&](const Study& chosen) {
      std::optional<std::vector<PairSet>>& sets = test.in_map ? in_maps : pairs;
      if (!sets) sets = (test.in_map ? map_sets_of : pair_sets_of)(chosen);
      if (!sets->empty()) run_pair_test(chosen, test, *sets, &cases);
    });
  }
  tests.insert(tests.end(), {{"triangles", run_triangle_test},
                             {"covariance", run_covariance_test},
                             {"odometry", run_odometry_test},
                             {"localize", run_localize_test},
                             {"refine", run_refine_test}});
  std::vector<std::string> all;
  all.reserve(tests.size());
  for (const auto& test : tests) all.push_back(test.first);

  CLI::App app("Measures how right voxreg's poses are.", "voxreg-accuracy");
  std::vector<std::string> names = all;
  app.add_option("TEST", names, "Default: all")->check(CLI::IsMember(all));
  bool fit = false;
  app.add_flag("--fit", fit, "Then fit the judge's table to these tests");
  app.add_option("--data", study.data, "A folder of sets; may be repeated. Default: simulate them")
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory);
  app.add_option("--sets", study.sets, "Only these, between commas")
      ->allow_extra_args(false)
      ->delimiter(',');
  app.add_option("--split", study.only_split, "Only these trials")
      ->check(CLI::IsMember({"fit", "report"}));
  app.add_option("--seed", study.seed, "Of the guesses")->capture_default_str();
  cli::add_choice(app, "--backend", study.context.backend, cli::choices_of<Backend>(),
                  "Where to run");
  app.add_option("--threads", study.context.threads, "CPU threads. Default: every core");
  app.add_flag("--list", study.list, "Also print each trial that is not right");
  app.add_flag("--json", study.json, "Print each row as a line of JSON");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }
  for (const auto& [name, test] : tests) {
    if (std::count(names.begin(), names.end(), name) > 0) test(study);
  }
  if (study.rows == 0) throw InvalidArgument("no set suits these tests; check --data and --sets");
  if (fit) fit_judge(study, std::move(cases));
  return 0;
}

}  // namespace
}  // namespace voxreg::accuracy

int main(int argc, char** argv) {
  try {
    return voxreg::accuracy::run(argc, argv);
  } catch (const std::exception& error) {
    voxreg::cli::warn(error.what());
    return voxreg::accuracy::kExitBadInput;
  }
}
