#pragma once

#include <tuple>

#include <voxreg/context_options.hpp>

namespace voxreg::detail {

inline auto fields(const ContextOptions& o) {
  return std::tie(o.backend, o.device, o.stream, o.threads, o.cpu_search, o.memory_limit,
                  o.time_stages);
}

/// Adds to `Base` the short ways to `Owner`'s `setContextOptions` and `getContextOptions`.
template <typename Owner, typename Base>
class BackendSettings : public Base {  // NOLINT(bugprone-crtp-constructor-accessibility)
 public:
  using Base::Base;

  void setBackend(Backend backend) { change(&ContextOptions::backend, backend); }
  /// The one asked for, which may be `Auto`.
  [[nodiscard]] Backend getBackend() const { return current().backend; }

  /// The CPU backend's threads; 0 is every core.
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
