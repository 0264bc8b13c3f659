#pragma once

#include <string>
#include <vector>

namespace voxreg::test {

using Words = std::vector<std::string>;

struct Outcome {
  int code = -1;  ///< The exit code; 128 plus the number of a fatal signal.
  std::string out;
  std::string err;

  /// The text of the first scalar called `key` in the JSON on stdout, without quotes, looking only
  /// under the key `after` if that is given. Throws if there is none.
  [[nodiscard]] std::string field(const std::string& key, const std::string& after = "") const;
  [[nodiscard]] double number(const std::string& key, const std::string& after = "") const {
    return std::stod(field(key, after));
  }
  /// The numbers of the array or the matrix called `key`.
  [[nodiscard]] std::vector<double> numbers(const std::string& key) const;
};

/// Runs the real program, from the folder VOXREG_BIN_DIR if that is set. `shell_setup` is run first
/// in the shell that starts it, to set a limit or redirect a stream.
Outcome run_voxreg(const Words& arguments, const std::string& shell_setup = ":");

}  // namespace voxreg::test
