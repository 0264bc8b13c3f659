#pragma once

#include <voxreg/errors.hpp>

namespace voxreg::io {

using voxreg::FileError;

/// Thrown by parsers, which do not know the file's name. `parse_file` turns it into a `FileError`.
class ParseError : public Error {
 public:
  using Error::Error;
};

}  // namespace voxreg::io
