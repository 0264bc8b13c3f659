#include <cstddef>
#include <iterator>

#include <voxreg/detail/enum_names.hpp>

namespace voxreg {

namespace {

static_assert(std::size(detail::EnumTable<Method>::kNames) == std::size(detail::kMethodTraits));

template <typename Enum>
detail::EnumName name_of(Enum value) {
  const auto& names = detail::EnumTable<Enum>::kNames;
  const auto row = static_cast<std::size_t>(value);
  return row < std::size(names) ? names[row] : detail::EnumName{"", "unknown", "Unknown status."};
}

}  // namespace

// clang-format off
const char* to_string(Backend backend) { return name_of(backend).word; }
const char* to_string(Method method) { return name_of(method).word; }
const char* to_string(Neighbors neighbors) { return name_of(neighbors).word; }
const char* to_string(Regularization regularization) { return name_of(regularization).word; }
const char* to_string(Accumulation accumulation) { return name_of(accumulation).word; }
const char* to_string(Optimizer optimizer) { return name_of(optimizer).word; }
const char* to_string(Kernel kernel) { return name_of(kernel).word; }
const char* to_string(CpuSearch search) { return name_of(search).word; }
const char* to_string(Reduction reduction) { return name_of(reduction).word; }
const char* to_string(Status status) { return name_of(status).word; }
const char* to_string(TrackingState state) { return name_of(state).word; }
// clang-format on

const char* describe(Status status) {
  return name_of(status).doc;
}

}  // namespace voxreg
