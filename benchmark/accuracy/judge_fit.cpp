#include "judge_fit.hpp"

#include <algorithm>

#include <voxreg/errors.hpp>

namespace voxreg::accuracy {

namespace {

using detail::JudgeTable;

/// How many refused right poses one false positive is worth.
constexpr double kFalsePositiveCost = 10;
/// The same for one that comes only after the right pose is taken out of a ruling.
constexpr double kDecoyCost = 1;

/// The ruling as it would have been if no start had led to the right pose.
std::optional<Case> decoy_of(const Case& found) {
  Case decoy{{{}, found.hearing.trial}, {}};
  for (std::size_t i = 0; i < found.if_accepted.size(); ++i) {
    if (found.if_accepted[i] != kFalsePositive) continue;
    decoy.hearing.ranked.push_back(found.hearing.ranked[i]);
    decoy.if_accepted.push_back(kFalsePositive);
  }
  if (found.if_accepted[0] != kRight || decoy.if_accepted.size() < 2) return std::nullopt;
  return decoy;
}

int accepted(const std::vector<Case>& cases, Outcome outcome, const JudgeTable& table) {
  static const Options kDefaults;
  return static_cast<int>(std::count_if(cases.begin(), cases.end(), [&](const Case& one) {
    return one.if_accepted[0] == outcome &&
           verdict(one.hearing.ranked, one.hearing.trial, kDefaults, table) == Status::Converged;
  }));
}

/// Only a ruling that the most lenient table accepts can depend on the table.
void keep_the_open(std::vector<Case>& cases) {
  const auto is_closed = [](const Case& one) {
    return accepted({one}, one.if_accepted[0], {0, 0, 1, -1, 0}) == 0;
  };
  cases.erase(std::remove_if(cases.begin(), cases.end(), is_closed), cases.end());
}

}  // namespace

void fit_judge(const Study& study, std::vector<Case> cases) {
  if (cases.empty()) throw InvalidArgument("--fit needs tests such as stuck and global");
  std::vector<Case> decoys;
  for (const Case& found : cases) {
    if (std::optional<Case> decoy = decoy_of(found)) decoys.push_back(std::move(*decoy));
  }
  keep_the_open(cases);
  keep_the_open(decoys);
  const auto score = [&](const JudgeTable& table) {
    return accepted(cases, kRight, table) -
           kFalsePositiveCost * accepted(cases, kFalsePositive, table) -
           kDecoyCost * accepted(decoys, kFalsePositive, table);
  };
  JudgeTable best = detail::kJudgeTable;
  double most = score(best);
  for (const double whole : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    for (const double lead : {0.0, 0.25, 0.5, 0.75, 1.0, 1.5}) {
      for (const double agreement : {0.0, 0.2, 0.4, 0.6, 0.8}) {
        for (int tries = 0; tries <= 6; ++tries) {
          for (int bar = 10; bar < 80; bar += 2) {
            const JudgeTable table{whole, lead, agreement, bar / 100.0, tries / 100.0};
            const double points = score(table);
            if (points > most) std::tie(best, most) = std::pair(table, points);
          }
        }
      }
    }
  }
  for (const auto& [name, table] : {std::pair("present", detail::kJudgeTable), {"best", best}}) {
    study.report("fit", name, name_of(Split::Fit),
                 {{"whole", table.whole},
                  {"lead", table.lead},
                  {"agreement", table.agreement},
                  {"bar", table.bar},
                  {"tries", table.tries},
                  {"right", accepted(cases, kRight, table)},
                  {"false_positives", accepted(cases, kFalsePositive, table)},
                  {"decoys", accepted(decoys, kFalsePositive, table)}});
  }
}

}  // namespace voxreg::accuracy
