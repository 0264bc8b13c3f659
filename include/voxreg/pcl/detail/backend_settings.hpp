#pragma once

#include <voxreg/detail/option_fields.hpp>

namespace voxreg::detail {

/// Adds backend and thread setters to `Base`. They go through `Owner::setContextOptions`.
template <typename Owner, typename Base>
class BackendSettings : public Base {  // NOLINT(bugprone-crtp-constructor-accessibility)
 public:
  using Base::Base;

  void setBackend(Backend backend) { change(&ContextOptions::backend, backend); }
  /// Returns the requested backend, which may be `Auto`.
  [[nodiscard]] Backend getBackend() const { return current().backend; }

  /// Sets the CPU backend's thread count; 0 uses every core.
  void setNumThreads(int threads) { change(&ContextOptions::threads, threads); }
  void setNumberOfThreads(unsigned int threads = 0) { setNumThreads(static_cast<int>(threads)); }
  [[nodiscard]] int getNumThreads() const { return current().threads; }

 private:
  [[nodiscard]] ContextOptions current() const {
    return static_cast<const Owner&>(*this).getContextOptions();
  }

  template <typename Value>
  void change(Value ContextOptions::*option, Value value) {
    ContextOptions options = current();
    options.*option = value;
    static_cast<Owner&>(*this).setContextOptions(options);
  }
};

}  // namespace voxreg::detail
