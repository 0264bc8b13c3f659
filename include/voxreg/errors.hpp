#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include <voxreg/export.hpp>

namespace voxreg {

/// Base of everything the library throws. Not converging is a `Status`, never an exception.
class VOXREG_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option, pose or view that cannot be used. The message names it.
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

/// A file that cannot be read or written. The message is "NAME: cause".
class VOXREG_API FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : Error(path.string() + ": " + cause) {}
};

}  // namespace voxreg
