#pragma once

// Plain structs as Python classes, with keyword constructors, reprs, equality, copies and pickles.

#include <new>
#include <string>
#include <utility>
#include <vector>

#include "python/field.hpp"

namespace voxreg::python {

enum class Role {
  Options,  ///< Writable. The repr shows what differs from the defaults.
  Result,   ///< Read-only. The repr shows everything.
};

struct Record {
  nb::handle type;
  Role role;
  std::vector<Field> fields;
  /// Turns the keywords of an earlier release's pickle into today's. It may be null.
  void (*migrate)(nb::dict values) = nullptr;

  /// Sets the named members of the struct at `object`.
  void assign(void* object, const nb::kwargs& values) const;
  /// For `nb::sig`.
  [[nodiscard]] std::string constructor_signature() const;
};

/// Adds everything but the constructor to the class. The returned record is never freed.
const Record& define_record(Record record);
const Record& record_of(nb::handle type);

template <typename Struct>
nb::class_<Struct> bind_record(nb::module_& module, const char* name, Role role, const char* doc,
                               std::vector<Field> fields, void (*migrate)(nb::dict) = nullptr) {
  nb::class_<Struct> type(module, name, doc, nb::is_final());
  const Record* record = &define_record({type, role, std::move(fields), migrate});
  type.def(
      "__init__",
      [record](Struct* self, const nb::kwargs& values) {
        Struct made;
        record->assign(&made, values);
        new (self) Struct(std::move(made));
      },
      nb::sig(record->constructor_signature().c_str()), "Fields left out have their defaults.");
  return type;
}

}  // namespace voxreg::python
