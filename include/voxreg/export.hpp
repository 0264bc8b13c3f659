#pragma once

#include <voxreg/detail/require_cxx17.hpp>

/// Marks what the shared library exports. Everything else is hidden.
#define VOXREG_API __attribute__((visibility("default")))
