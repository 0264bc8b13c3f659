#pragma once

#include <voxreg/errors.hpp>

namespace voxreg::io {

using voxreg::FileError;

/// What parsers throw, since they see bytes and no name. `parse_file` makes it a `FileError`.
class ParseError : public Error {
 public:
  using Error::Error;
};

}  // namespace voxreg::io
