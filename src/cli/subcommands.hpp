#pragma once

// Each subcommand has a file of its own, a declaration here and a row in main.cpp.

#include "cli/command_line.hpp"

namespace voxreg::cli {

Action declare_align(Arguments arguments);
Action declare_cluster(Arguments arguments);
Action declare_info(Arguments arguments);
Action declare_localize(Arguments arguments);
Action declare_map(Arguments arguments);
Action declare_odometry(Arguments arguments);
Action declare_refine(Arguments arguments);

}  // namespace voxreg::cli
