#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include <voxreg/export.hpp>

namespace voxreg {

/// The base of the library's exceptions. Failure to converge is a `Status`, never an exception.
class VOXREG_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option, pose or point view is invalid. The message says which.
class VOXREG_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// There is no usable GPU, or a CUDA call failed. The message names the call and the error.
class VOXREG_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// The backend's memory ran out. The context and its objects stay usable.
class VOXREG_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written. The message has the form "NAME: cause".
class VOXREG_API FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : Error(path.string() + ": " + cause) {}
};

}  // namespace voxreg
