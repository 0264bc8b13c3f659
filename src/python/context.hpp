#pragma once

#include <optional>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.hpp"
#include "python/borrowed_points.hpp"
#include "python/shared_map.hpp"

namespace voxreg::python {

using nb::literals::operator""_a;
using ContextClass = nb::class_<SharedContext>;

/// An argument that is copied before the GIL is released, since another thread may change the
/// original. None stands for the defaults.
template <typename T>
using Copied = const std::optional<T>&;

template <typename T>
T or_default(Copied<T> options) {
  return options.value_or(T{});
}

void bind_registration(ContextClass& type);
void bind_many_scans(ContextClass& type);
void bind_map_editing(ContextClass& type);
void bind_filters(ContextClass& type);
void bind_downloads(ContextClass& type);

}  // namespace voxreg::python
