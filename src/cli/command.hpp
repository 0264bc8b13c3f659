#pragma once

namespace voxreg::cli {

/// All of the `voxreg` command. It prints its own errors, and returns the exit code.
int run_command(int argc, const char* const* argv);

}  // namespace voxreg::cli
