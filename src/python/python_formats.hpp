#pragma once

#include "cli/python_formats.hpp"
#include "python/arrays.hpp"

namespace voxreg::python {

/// LAS files and bags through the package's Python modules. Call it without the GIL.
const cli::PythonFormats& python_formats();

/// A cloud's x, y, z and intensity as an N x 4 array, and back from one that is contiguous.
nb::object to_array(io::CloudFile cloud);
io::CloudFile to_cloud(nb::handle points);

}  // namespace voxreg::python
