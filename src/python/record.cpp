#include "python/record.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

std::deque<Record>& records() {
  static auto* all = new std::deque<Record>;  // Never freed: Python may use them during shutdown.
  return *all;
}

void* member_of(const Record& record, nb::handle self, const Field& field) {
  if (!self.type().is(record.type) || !nb::inst_ready(self)) {
    refuse(self, "self", "an initialised " + short_name(record.type));
  }
  return nb::inst_ptr<char>(self) + field.offset;
}

nb::object value_of(const Record& record, nb::handle self, const Field& field) {
  return field.get(member_of(record, self, field), self);
}

nb::dict values_of(const Record& record, nb::handle self) {
  nb::dict values;
  for (const Field& field : record.fields) values[field.name] = value_of(record, self, field);
  return values;
}

bool is_array(nb::handle value) {
  return PyObject_CheckBuffer(value.ptr()) != 0;
}

bool same(nb::handle a, nb::handle b) {
  if (!is_array(a)) return a.equal(b);
  return nb::cast<bool>(nb::module_::import_("numpy").attr("array_equal")(a, b));
}

std::string text_of(nb::handle value) {
  if (nb::isinstance<nb::float_>(value) && std::isinf(nb::cast<double>(value)))
    return nb::cast<double>(value) > 0 ? "float('inf')" : "AUTO";
  if (!is_array(value)) return nb::repr(value).c_str();
  constexpr int kMaxShown = 16;
  if (nb::cast<std::size_t>(value.attr("size")) <= kMaxShown) {
    return nb::repr(value.attr("tolist")()).c_str();
  }
  return std::string("<array of shape ") + nb::repr(value.attr("shape")).c_str() + ">";
}

std::string repr(const Record& record, nb::handle self) {
  const nb::object defaults = record.role == Role::Options ? record.type() : nb::object();
  std::string shown;
  for (const Field& field : record.fields) {
    const nb::object value = value_of(record, self, field);
    if (defaults.is_valid() && same(value, value_of(record, defaults, field))) continue;
    shown += (shown.empty() ? "" : ", ") + (field.name + ("=" + text_of(value)));
  }
  return short_name(record.type) + "(" + shown + ")";
}

nb::object equals(const Record& record, nb::handle self, nb::handle other) {
  if (!other.type().is(record.type)) return nb::not_implemented();
  return nb::cast(std::all_of(record.fields.begin(), record.fields.end(), [&](const Field& field) {
    return same(value_of(record, self, field), value_of(record, other, field));
  }));
}

/// A pickle is a call of the keyword constructor, so a field added since then takes its default.
nb::tuple reduce(const Record& record, nb::handle self) {
  const nb::dict values = values_of(record, self);
  if (values.contains("stream") && nb::cast<std::uintptr_t>(values["stream"]) != 0) {
    throw_type_error("options with a stream cannot be pickled: it belongs to this process");
  }
  const nb::object partial = nb::module_::import_("functools").attr("partial");
  return nb::make_tuple(partial(record.type, **values), nb::tuple());
}

nb::object copy(const Record& record, nb::handle self) {
  member_of(record, self, record.fields.front());
  if (record.role == Role::Result) return record.type(**values_of(record, self));
  nb::object made = nb::inst_alloc(record.type);
  nb::inst_copy(made, self);
  return made;
}

/// A method of the record's class, whose `signature` follows "def NAME".
template <typename Function, typename... Extra>
nb::object method(const Record& record, const char* name, const std::string& signature,
                  const Function& function, const Extra&... extra) {
  return nb::cpp_function(function, nb::scope(record.type), nb::name(name), nb::is_method(),
                          nb::sig(("def " + (name + signature)).c_str()), extra...);
}

void define_property(const Record& record, const Field& field) {
  const nb::object get = nb::cpp_function(
      [&](nb::handle self) { return value_of(record, self, field); }, nb::is_method(),
      nb::sig(("def " + (field.name + ("(self) -> " + field.type))).c_str()), field.doc);
  nb::object set = nb::none();
  if (record.role == Role::Options) {
    set = nb::cpp_function(
        [&](nb::handle self, nb::handle value) {
          field.set(member_of(record, self, field), value, field.name);
        },
        nb::is_method(), "value"_a.none(),
        nb::sig(("def " + (field.name + ("(self, value: " + field.accepted + ", /) -> None")))
                    .c_str()));
  }
  const nb::handle property = reinterpret_cast<PyObject*>(&PyProperty_Type);
  const nb::object made = property(get, set, nb::none(), field.doc);
  nb::setattr(record.type, field.name, made);
  if (nb::hasattr(made, "__set_name__")) made.attr("__set_name__")(record.type, field.name);
}

}  // namespace

void Record::assign(void* object, const nb::kwargs& values) const {
  if (migrate != nullptr) migrate(values);
  for (const auto& [key, value] : values) {
    const nb::handle name = key;
    const auto field = std::find_if(fields.begin(), fields.end(), [&](const Field& candidate) {
      return PyUnicode_CompareWithASCIIString(name.ptr(), candidate.name) == 0;
    });
    if (field == fields.end()) {
      std::string names;
      for (const Field& known : fields) names.append(names.empty() ? "" : ", ").append(known.name);
      throw_type_error(short_name(type) + " has no field " + nb::repr(name).c_str() +
                       "; its fields are " + names);
    }
    field->set(static_cast<char*>(object) + field->offset, value, field->name);
  }
}

std::string Record::constructor_signature() const {
  std::string signature = "def __init__(self, *";
  for (const Field& field : fields) {
    signature.append(", ").append(field.name).append(": ").append(field.accepted).append(" = ...");
  }
  return signature + ") -> None";
}

const Record& define_record(Record made) {
  const Record& record = records().emplace_back(std::move(made));
  for (const Field& field : record.fields) define_property(record, field);

  const auto define = [&](const char* name, const std::string& signature, const auto& function,
                          const auto&... extra) {
    nb::setattr(record.type, name, method(record, name, signature, function, extra...));
  };
  const std::string own_type = short_name(record.type);
  define("__repr__", "(self) -> str", [&](nb::handle self) { return repr(record, self); });
  define(
      "__eq__", "(self, other: object, /) -> bool",
      [&](nb::handle self, nb::handle other) { return equals(record, self, other); },
      "other"_a.none());
  define("__reduce__", "(self) -> tuple[object, ...]",
         [&](nb::handle self) { return reduce(record, self); });
  define("__copy__", "(self) -> " + own_type, [&](nb::handle self) { return copy(record, self); });
  define("__deepcopy__", "(self, memo: object, /) -> " + own_type,
         [&](nb::handle self, nb::handle /*memo*/) { return copy(record, self); });
  nb::setattr(record.type, "__hash__", nb::none());
  return record;
}

const Record& record_of(nb::handle type) {
  return *std::find_if(records().begin(), records().end(),
                       [&](const Record& record) { return record.type.is(type); });
}

}  // namespace voxreg::python
