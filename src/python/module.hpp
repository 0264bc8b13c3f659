#pragma once

#include <nanobind/nanobind.h>

namespace voxreg::python {

namespace nb = nanobind;

// In the order in which they are called: each names the types of those before it.
void bind_enums(nb::module_& module);
void bind_options(nb::module_& module);
void bind_results(nb::module_& module);
void bind_clouds_and_maps(nb::module_& module);
void bind_context(nb::module_& module);
void bind_odometry(nb::module_& module);

}  // namespace voxreg::python
