#pragma once

// Checks the options against a target, and pairs the target with a source.

#include <string>

#include <voxreg/errors.hpp>

#include "api/validation.hpp"
#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

inline void validate_for_clouds(const Options& options) {
  validate(options.method);
  validate(options.map);
  validate(options.solver, uses_voxel_map(options.method) ? options.map.resolution : 0.0);
}

inline Pairing paired(const Cloud& target, const Cloud& source, const Options& options) {
  validate_for_clouds(options);
  return {nullptr, &target, &source, &options};
}

inline Pairing paired(const Map& target, const Cloud& source, const Options& options) {
  if (target.size() > 0 && options.method != target.method) {
    throw InvalidArgument(std::string("method is ") + to_string(options.method) +
                          ", but the map was built for " + to_string(target.method));
  }
  validate(options.solver, target.options.resolution);
  return {&target, nullptr, &source, &options};
}

}  // namespace voxreg::detail
