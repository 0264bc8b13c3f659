#pragma once

#include <cstdint>

#include <voxreg/options.hpp>
#include <voxreg/voxel_map.hpp>

#include "cli/command_line.hpp"

namespace voxreg::cli {

/// Adds --backend and --threads. `options` must outlive the parse.
void add_context_flags(Arguments arguments, ContextOptions& options);

enum class Job : std::uint8_t {
  Align,
  Map,       ///< Has no solver, and only the voxel methods.
  Odometry,  ///< Has only the voxel methods, and keeps the downsampling of its defaults.
};

/// The flags of every subcommand that registers clouds or builds a map. Except for odometry, the
/// default downsampling follows the resolution.
class RegistrationFlags {
 public:
  RegistrationFlags(Arguments arguments, Job job, Options defaults = {});
  // The parser holds the members' addresses.
  RegistrationFlags(const RegistrationFlags&) = delete;
  RegistrationFlags& operator=(const RegistrationFlags&) = delete;

  /// After the parse. Throws `InvalidArgument` for flags that contradict each other.
  [[nodiscard]] Options options() const;
  /// The same with the method and the grid of `target`, which the flags must not contradict.
  [[nodiscard]] Options options_for(const VoxelMap& target) const;
  [[nodiscard]] const ContextOptions& context_options() const { return context_; }

 private:
  void add_cloud_flags();
  void add_solver_flags();
  [[nodiscard]] Options completed(Options options) const;

  Arguments arguments_;
  Job job_;
  Options options_;
  ContextOptions context_;
};

}  // namespace voxreg::cli
