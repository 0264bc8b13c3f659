#pragma once

/// \file
/// The version of these headers, for `#if`. The build and the Python package read it from here.

#define VOXREG_VERSION_MAJOR 0  ///< The first number of the version.
#define VOXREG_VERSION_MINOR 2  ///< The second. Programs must be rebuilt when it changes.
#define VOXREG_VERSION_PATCH 0  ///< The third.
