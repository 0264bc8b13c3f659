// `Context` itself, and `Odometry`, which has one.

#include "python/context.hpp"

#include <mutex>

#include <voxreg/odometry.hpp>

#include "python/record.hpp"

namespace voxreg::python {

namespace {

void construct(SharedContext* self, const ContextOptions& options) {
  new (self)
      SharedContext(without_gil([&] { return make_for_this_process<Context>(options); }), options);
}

/// Python's `Odometry`, which takes calls from several threads one at a time.
class SharedOdometry {
 public:
  SharedOdometry(const OdometryOptions& options, const ContextOptions& context)
      : odometry_(without_gil([&] { return make_for_this_process<Odometry>(options, context); })),
        context_({odometry_, &odometry_->context()}, context) {}

  [[nodiscard]] SharedContext context() const { return context_; }

  Result add(const Points& scan, std::optional<double> time) {
    const BorrowedPoints points(scan, context_.place(), "the scan");
    return context_.run([&](Context& /*context*/) {
      const std::lock_guard lock(mutex_);
      return time ? odometry_->add(points.view(), *time) : odometry_->add(points.view());
    });
  }

  std::unique_ptr<SharedMap> map() {
    return context_.run([&](Context& /*context*/) {
      const std::lock_guard lock(mutex_);
      return share(odometry_->map(), context_.place().device);
    });
  }

 private:
  std::shared_ptr<Odometry> odometry_;
  SharedContext context_;
  std::mutex mutex_;
};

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
  bind_map_editing(type);
  bind_filters(type);
  bind_downloads(type);

  module.def(
      "last_call_seconds", [] { return CallClock::last.count(); },
      "For the benchmark: how long this thread's last call spent in the library itself.");
}

void bind_odometry(nb::module_& module) {
  nb::class_<SharedOdometry>(module, "Odometry", nb::is_final(),
                             "Scan-to-map LiDAR odometry with a constant-velocity prediction. The "
                             "map's frame is the first scan's.")
      .def(
          "__init__",
          [](SharedOdometry* self, Copied<OdometryOptions> options,
             Copied<ContextOptions> context) {
            new (self) SharedOdometry(or_default(options), or_default(context));
          },
          "options"_a = nb::none(), "context_options"_a = nb::none(),
          "It makes a context of its own.")
      .def("add", &SharedOdometry::add, "scan"_a, "time"_a = nb::none(),
           "Registers the next scan, given in the sensor's frame, and adds it to the map.\n\n"
           "The result's pose is `T_map_sensor` at `time`, in seconds, which must increase; by "
           "default it is one period after the last. A scan with `PointView.times` is deskewed. "
           "If the scan does not converge, the status says why and the pose is the prediction.")
      .def_prop_ro("map", &SharedOdometry::map, "A copy of the map as it is now.")
      .def_prop_ro("context", &SharedOdometry::context,
                   "For `voxels`, `save_map` and `statistics`.");
}

}  // namespace voxreg::python
