#include "cli/command_line.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include <CLI/CLI.hpp>

#include "io/text.hpp"

namespace voxreg::cli {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& text,
                         const std::string& expected) {
  throw CLI::ValidationError(name + " must be " + expected + ", not '" + text + "'");
}

double to_number(const std::string& name, const std::string& text, Range range) {
  const double number = io::parse_number(text).value_or(-1.0);
  const bool too_large = std::isinf(number) && range != Range::PositiveOrInfinite;
  if (range == Range::NotNegative) {
    if (!(number >= 0.0) || too_large) refuse(name, text, "a finite number, 0 or above");
  } else if (!(number > 0.0) || too_large) {
    refuse(name, text, too_large ? "finite" : "a number above 0");
  }
  return number;
}

}  // namespace

void Arguments::add_path(const std::string& name, const std::string& kind, std::string& value,
                         const std::string& help) {
  const auto store = [&value, name](const std::string& text) {
    if (text.empty()) refuse(name, text, "a name");
    value = text;
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name(kind)
      ->required(name.front() != '-');
}

void Arguments::add_flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
}

void Arguments::add_number(const std::string& name, const std::string& unit, double& value,
                           Range range, const std::string& help) {
  std::string initial;
  io::append_number(initial, value);
  const auto store = [&value, name, range](const std::string& text) {
    value = to_number(name, text, range);
  };
  app_->add_option_function<std::string>(name, store, help)->type_name(unit)->default_str(initial);
}

void Arguments::add_number_or_auto(const std::string& name, const std::string& unit, double& value,
                                   bool& automatic, const std::string& help) {
  std::string initial;
  io::append_number(initial, value);
  const auto store = [&value, &automatic, name](const std::string& text) {
    automatic = io::lower_case(text) == "auto";
    if (!automatic) value = to_number(name, text, Range::Positive);
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name(unit + "|auto")
      ->default_str(automatic ? "auto" : initial);
}

void Arguments::add_count(const std::string& name, int& value, int least, const std::string& help) {
  const auto store = [&value, name, least](const std::string& text) {
    const std::optional<std::uint64_t> count = io::parse_count(text);
    if (!count || *count > std::numeric_limits<int>::max() || static_cast<int>(*count) < least) {
      refuse(name, text, "a whole number from " + std::to_string(least) + " to 2147483647");
    }
    value = static_cast<int>(*count);
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name("N")
      ->default_str(std::to_string(value));
}

void Arguments::add_words(const std::string& name, const std::vector<std::string>& words,
                          const std::string& initial,
                          const std::function<void(std::size_t)>& choose, const std::string& help) {
  std::string all;
  for (const std::string& word : words) all.append(all.empty() ? "" : "|").append(word);
  const auto store = [name, words, all, choose](const std::string& text) {
    const auto found = std::find(words.begin(), words.end(), io::lower_case(text));
    if (found == words.end()) refuse(name, text, "one of " + all);
    choose(found - words.begin());
  };
  app_->add_option_function<std::string>(name, store, help)->type_name(all)->default_str(initial);
}

void Arguments::add_set(const std::string& name, const Choices<bool*>& words,
                        const std::string& help) {
  std::string all;
  for (const auto& word : words) all.append(all.empty() ? "" : ",").append(word.first);
  const auto store = [name, words, all](const std::string& text) {
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find(',', start), text.size());
      const std::string given = io::lower_case(io::trim(text.substr(start, end - start)));
      const auto found = std::find_if(words.begin(), words.end(),
                                      [&](const auto& word) { return word.first == given; });
      if (found == words.end()) refuse(name, text, "any of " + all + ", between commas");
      *found->second = true;
      start = end + 1;
    }
  };
  app_->add_option_function<std::string>(name, store, help)->type_name(all);
}

void Arguments::show_default(const std::string& name, const std::string& text) {
  app_->get_option(name)->default_str(text);
}

void Arguments::require(const std::string& name, bool required) {
  app_->get_option(name)->required(required)->default_str("");
}

bool Arguments::given(const std::string& name) const {
  const CLI::Option* option = app_->get_option_no_throw(name);
  return option != nullptr && option->count() > 0;
}

int dispatch(int argc, const char* const* argv, const std::string& version,
             const std::vector<Subcommand>& subcommands) {
  CLI::App app("Registers point clouds on the GPU or the CPU.", "voxreg");
  app.set_version_flag("--version", "voxreg " + version);
  // Not "exactly one": CLI11 would then answer a misspelt name with "a subcommand is required".
  app.require_subcommand(0, 1);
  std::vector<std::pair<const CLI::App*, Action>> actions;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary);
    actions.emplace_back(parser, subcommand.declare(Arguments(*parser)));
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::fprintf(stderr, "voxreg: %s\nRun with --help for the options.\n", error.what());
    return kExitBadInput;
  }
  for (const auto& [parser, action] : actions) {
    if (parser->parsed()) return action();
  }
  std::fprintf(stderr, "voxreg: a subcommand is required\n\n%s", app.help().c_str());
  return kExitBadInput;
}

}  // namespace voxreg::cli
