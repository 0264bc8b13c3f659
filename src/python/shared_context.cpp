#include "python/shared_context.hpp"

#include <utility>

#include <voxreg/errors.hpp>

namespace voxreg::python {

SharedContext::SharedContext(std::shared_ptr<Context> context, const ContextOptions& options)
    : context_(std::move(context)) {
  if (context_->backend() == Backend::Cuda) {
    place_ = {options.device, reinterpret_cast<std::uintptr_t>(options.stream)};
  }
}

void SharedContext::check_process() const {
  if (forks() == made_after_) return;
  throw Error(
      "this context was made before a fork, and its threads stayed in the parent; make a new one "
      "in this process");
}

}  // namespace voxreg::python
