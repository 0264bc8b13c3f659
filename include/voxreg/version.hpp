#pragma once

/// \file
/// The version of these headers, for `#if`. The build and the Python package read it from here.

#define VOXREG_VERSION_MAJOR 0  ///< The major version.
#define VOXREG_VERSION_MINOR 3  ///< The minor version. Rebuild programs when it changes.
#define VOXREG_VERSION_PATCH 0  ///< The patch version.
