#include "python/field.hpp"

#include <cctype>
#include <string_view>

namespace voxreg::python {

namespace {

std::string plain_letters(std::string_view word) {
  std::string letters;
  for (const unsigned char letter : word) {
    if (letter != '-' && letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

}  // namespace

std::string short_name(nb::handle type) {
  return nb::str(type.attr("__name__")).c_str();
}

void refuse(nb::handle value, const char* name, const std::string& expected) {
  throw_type_error(std::string(name) + " must be " + expected + ", but is " +
                   (value.is_none() ? "" : "a ") + type_of(value));
}

nb::object enum_member(nb::handle type, nb::handle value, const char* name) {
  if (value.type().is(type)) return nb::borrow(value);
  if (!nb::isinstance<nb::str>(value)) refuse(value, name, "a " + short_name(type) + " or a str");
  const char* text = PyUnicode_AsUTF8(value.ptr());
  if (text == nullptr) throw nb::python_error();
  const std::string wanted = plain_letters(text);
  const nb::object members = type.attr("__members__");
  for (const nb::handle member : members) {
    if (plain_letters(nb::str(member).c_str()) == wanted) return members[member];
  }
  std::string words;
  for (const nb::handle member : members) {
    words +=
        (words.empty() ? "" : ", ") + std::string(nb::str("{!s}").format(members[member]).c_str());
  }
  throw InvalidArgument(std::string(name) + " must be one of " + words + ", but is " +
                        nb::repr(value).c_str());
}

bool checked_bool(nb::handle value, const char* name) {
  const std::string_view type = Py_TYPE(value.ptr())->tp_name;
  if (type != "bool" && type != "numpy.bool" && type != "numpy.bool_")
    refuse(value, name, "a bool");
  return PyObject_IsTrue(value.ptr()) == 1;
}

nb::object checked_integer(nb::handle value, const char* name, long long least,
                           unsigned long long most) {
  if (PyBool_Check(value.ptr()) || PyIndex_Check(value.ptr()) == 0) refuse(value, name, "an int");
  nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) throw nb::python_error();
  if (integer < nb::int_(least) || integer > nb::int_(most)) {
    throw InvalidArgument(std::string(name) + " is out of range: " + nb::str(integer).c_str());
  }
  return integer;
}

}  // namespace voxreg::python
