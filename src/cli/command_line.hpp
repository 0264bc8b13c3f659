#pragma once

// A thin wrapper around CLI11. Its header takes longer to compile than the rest of the command, so
// only command_line.cpp includes it.

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace CLI {
class App;
}

namespace voxreg::cli {

constexpr int kExitSuccess = 0;
constexpr int kExitNotConverged = 1;
constexpr int kExitBadInput = 2;

/// The values that a number may take.
enum class Range { Positive, NotNegative, PositiveOrInfinite };

template <typename T>
using Choices = std::vector<std::pair<std::string, T>>;

/// Declares one subcommand's arguments. Each is parsed into its `value`, which must outlive the
/// parse. The help shows the initial content of `value` as the default.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(&app) {}

  /// A `name` without dashes is positional and required.
  void add_path(const std::string& name, const std::string& kind, std::string& value,
                const std::string& help);
  void add_flag(const std::string& name, bool& value, const std::string& help);
  void add_number(const std::string& name, const std::string& unit, double& value, Range range,
                  const std::string& help);
  /// A positive number, or the word "auto", which sets `automatic` and leaves `value` alone.
  void add_number_or_auto(const std::string& name, const std::string& unit, double& value,
                          bool& automatic, const std::string& help);
  void add_count(const std::string& name, int& value, int least, const std::string& help);

  template <typename T>
  void add_choice(const std::string& name, T& value, const Choices<T>& choices,
                  const std::string& help) {
    std::vector<std::string> words;
    std::string initial;
    for (const auto& [word, meaning] : choices) {
      words.push_back(word);
      if (meaning == value) initial = word;
    }
    add_words(
        name, words, initial, [&value, choices](std::size_t i) { value = choices[i].second; },
        help);
  }

  /// Adds an option that takes a comma-separated list of `words`, and sets the flag of each.
  void add_set(const std::string& name, const Choices<bool*>& words, const std::string& help);

  /// Sets whether an argument that has already been added must be given.
  void require(const std::string& name, bool required = true);

  /// Replaces the default that the help shows for an option.
  void show_default(const std::string& name, const std::string& text);

  /// After the parse: whether the user gave the option `name`.
  [[nodiscard]] bool given(const std::string& name) const;

 private:
  void add_words(const std::string& name, const std::vector<std::string>& words,
                 const std::string& initial, const std::function<void(std::size_t)>& choose,
                 const std::string& help);

  CLI::App* app_;
};

/// Does a subcommand's work after the parse, and returns the exit code. Throws for bad input.
using Action = std::function<int()>;

struct Subcommand {
  const char* name;
  const char* summary;
  Action (*declare)(Arguments arguments);
};

/// Parses the command line and runs the subcommand that it names. Returns the exit code.
int dispatch(int argc, const char* const* argv, const std::string& version,
             const std::vector<Subcommand>& subcommands);

}  // namespace voxreg::cli
