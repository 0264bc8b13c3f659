#pragma once

#include <voxreg/options.hpp>

#include "cli/command_line.hpp"

namespace voxreg::cli {

/// The flags of every subcommand that registers clouds. The defaults are the library's, but for
/// downsampling.
class RegistrationFlags {
 public:
  explicit RegistrationFlags(Arguments arguments);
  // The parser holds the members' addresses.
  RegistrationFlags(const RegistrationFlags&) = delete;
  RegistrationFlags& operator=(const RegistrationFlags&) = delete;

  /// After the parse. Throws `InvalidArgument` for flags that contradict each other.
  [[nodiscard]] Options options() const;
  [[nodiscard]] const ContextOptions& context_options() const { return context_; }

 private:
  Arguments arguments_;
  Options options_;
  ContextOptions context_;
};

}  // namespace voxreg::cli
