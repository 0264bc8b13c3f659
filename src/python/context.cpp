// `Context` itself.

#include "python/context.hpp"

#include "python/record.hpp"

namespace voxreg::python {

namespace {

void construct(SharedContext* self, const ContextOptions& options) {
  new (self)
      SharedContext(without_gil([&] { return make_for_this_process<Context>(options); }), options);
}

}  // namespace

void bind_context(nb::module_& module) {
  const Record* fields = &record_of(nb::type<ContextOptions>());
  ContextClass type(module, "Context", nb::is_final(), nb::is_weak_referenceable(),
                    "A backend with its threads, stream and memory pool. Make one and keep it.\n\n"
                    "Every call has finished its work when it returns. Calls on one context run "
                    "one at a time; use one context per thread to run them side by side.");
  type.def(
          "__init__",
          [](SharedContext* self, Copied<ContextOptions> options) {
            construct(self, or_default(options));
          },
          "options"_a.none(), "Raises `DeviceError` if CUDA is asked for and no GPU is usable.")
      .def(
          "__init__",
          [fields](SharedContext* self, const nb::kwargs& values) {
            ContextOptions options;
            fields->assign(&options, values);
            construct(self, options);
          },
          nb::sig(fields->constructor_signature().c_str()), "From the fields of `ContextOptions`.")
      .def_prop_ro(
          "backend",
          [](const SharedContext& self) {
            return self.place().device == Place::kHost ? Backend::Cpu : Backend::Cuda;
          },
          "Never `Auto`.")
      .def_prop_ro(
          "threads",
          [](const SharedContext& self) {
            return self.run([](Context& c) { return c.threads(); });
          },
          "CPU threads that it may use.")
      .def_prop_ro(
          "statistics",
          [](const SharedContext& self) {
            return self.run([](Context& context) { return context.statistics(); });
          },
          "Its memory and time so far.")
      .def("__repr__", [](const SharedContext& self) {
        const int device = self.place().device;
        return "<Context on " +
               (device == Place::kHost ? "the CPU" : "GPU " + std::to_string(device)) + ">";
      });
  bind_registration(type);
  bind_many_scans(type);
  bind_map_editing(type);
  bind_filters(type);
  bind_downloads(type);

  module.def(
      "last_call_seconds", [] { return CallClock::last.count(); },
      "For the benchmark: how long this thread's last call spent in the library itself.");
}

}  // namespace voxreg::python
