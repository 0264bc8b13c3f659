#include <voxreg/odometry.hpp>

#include "python/record.hpp"

namespace voxreg::python {

namespace {

/// One number stands for all three.
Field leaf_size_field() {
  using Struct = VoxelGridOptions;
  Field field = VOXREG_FIELD(leaf_size, "A cell's three edges in metres, or one for a cube.");
  field.set = [](void* member, nb::handle value, const char* name) {
    *static_cast<Eigen::Vector3d*>(member) =
        nb::hasattr(value, "__len__")
            ? Member<Eigen::Vector3d>::read(value, name)
            : Eigen::Vector3d::Constant(Member<double>::read(value, name));
  };
  return field;
}

void bind_preparation(nb::module_& module) {
  {
    using Struct = ContextOptions;
    bind_record<Struct>(
        module, "ContextOptions", Role::Options, "Where and how a `Context` runs.",
        {
            VOXREG_FIELD(backend, "`Auto` is the GPU when one works, else the CPU."),
            VOXREG_FIELD(device, "CUDA device number."),
            VOXREG_FIELD(stream,
                         "A CUDA stream that outlives the context, such as CuPy's `stream.ptr` or "
                         "PyTorch's `stream.cuda_stream`; 0 makes a private one."),
            VOXREG_FIELD(threads, "CPU threads, the caller's included; 0 is every available core."),
            VOXREG_FIELD(cpu_search, "The CPU backend's nearest-neighbour search. Both are exact."),
            VOXREG_FIELD(memory_limit,
                         "The most bytes of the backend's memory to hold; 0 is no limit."),
            VOXREG_FIELD(time_stages,
                         "Fill `Statistics.stage_ms`. Waits after each stage, so is slower."),
        });
  }
  {
    using Struct = CloudOptions;
    bind_record<Struct>(
        module, "CloudOptions", Role::Options, "How points become a `PreparedCloud`.",
        {
            VOXREG_FIELD(min_range,
                         "Points nearer to the input frame's origin are left out. Metres."),
            VOXREG_FIELD(max_range,
                         "Points farther from the input frame's origin are left out. Metres."),
            VOXREG_FIELD(downsample,
                         "Keep one centroid per cell of this size in metres; 0 keeps all."),
            VOXREG_FIELD(covariance_neighbors,
                         "So many nearest points, itself included, give a covariance."),
            VOXREG_FIELD(covariance_radius,
                         "If above 0, all points within this many metres give it instead."),
            VOXREG_FIELD(covariance_falloff,
                         "Those are weighted by exp(-falloff d^2). Per square metre."),
            VOXREG_FIELD(regularization, "What is done to each covariance."),
            VOXREG_FIELD(eigenvalue_floor, "Square metres, for `MinEig` and `Frobenius`."),
            VOXREG_FIELD(
                velocity,
                "The sensor's rotation, then translation, per second in its own frame. Points with "
                "`PointView.times` are moved to where it would have seen them at time 0."),
        });
  }
  {
    using Struct = MapOptions;
    bind_record<Struct>(
        module, "MapOptions", Role::Options, "How a cloud becomes a `VoxelMap`.",
        {
            VOXREG_FIELD(resolution, "Voxel edge in metres."),
            VOXREG_FIELD(phase, "A point's cell is floor(x / resolution - phase); from 0 to 1."),
            VOXREG_FIELD(accumulation, "`Vgicp` only: how a voxel combines its points."),
            VOXREG_FIELD(min_points,
                         "Voxels with fewer points are not matched. 0 suits the method."),
            VOXREG_FIELD(scatter_prior,
                         "`Ndt` only: square metres added to each scatter's diagonal."),
            VOXREG_FIELD(eigenvalue_floor, "`NdtD2d` only: square metres."),
        });
  }
}

void bind_solving(nb::module_& module) {
  {
    using Struct = Locks;
    bind_record<Struct>(module, "Locks", Role::Options,
                        "Degrees of freedom that stay at the guess.",
                        {
                            VOXREG_FIELD(x, "The source's origin along the target's x."),
                            VOXREG_FIELD(y, "The source's origin along the target's y."),
                            VOXREG_FIELD(z, "The source's origin along the target's z."),
                            VOXREG_FIELD(roll, "The turn about the target's x."),
                            VOXREG_FIELD(pitch, "The turn about the target's y."),
                            VOXREG_FIELD(yaw, "The turn about the target's z."),
                        });
  }
  {
    using Struct = PosePrior;
    bind_record<Struct>(
        module, "PosePrior", Role::Options,
        "Adds e' information e / 2 to the cost, where the tangent vector e leads from this pose to "
        "the solution.",
        {
            VOXREG_FIELD(T_target_source, "The expected pose, 4 x 4."),
            VOXREG_FIELD(information,
                         "6 x 6, symmetric and positive semi-definite; rotation first."),
        });
  }
  {
    using Struct = SolverOptions;
    bind_record<Struct>(
        module, "SolverOptions", Role::Options, "How the pose is found and judged.",
        {
            VOXREG_FIELD(neighbors,
                         "Voxel methods only: the voxels that a point is compared with."),
            VOXREG_FIELD(radius, "Metres, for `Radius` and `CellRadius`."),
            VOXREG_FIELD(max_correspondence_distance, "Pairs farther apart add no term. Metres."),
            VOXREG_FIELD(kernel, "The robust kernel."),
            VOXREG_FIELD(kernel_width, "In units of Mahalanobis distance; metres for the ICPs."),
            VOXREG_FIELD(outlier_ratio, "`Ndt` only: between 0 and 1."),
            VOXREG_FIELD(max_weight_points,
                         "`Vgicp` only: a voxel's weight is the root of its point count, counted "
                         "up to this."),
            VOXREG_FIELD(voxelize_source,
                         "`NdtD2d` only: False matches the source's points themselves."),
            VOXREG_FIELD(optimizer, "How steps are taken."),
            VOXREG_FIELD(initial_damping,
                         "Levenberg-Marquardt's, relative to the Hessian's diagonal."),
            VOXREG_FIELD(reduction, "How the GPU sums the per-point terms."),
            VOXREG_FIELD(max_iterations, "Give up after this many."),
            VOXREG_FIELD(translation_tolerance,
                         "Converged when a step moves less than this. Metres."),
            VOXREG_FIELD(rotation_tolerance,
                         "Converged when a step also turns less than this. Radians."),
            VOXREG_FIELD(locks, "Degrees of freedom that stay at the guess."),
            VOXREG_FIELD(prior, "A pose to be drawn towards, or None."),
            VOXREG_FIELD(degeneracy_ratio,
                         "A direction is degenerate when its information is below this share of "
                         "the best translation's."),
            VOXREG_FIELD(hold_degenerate,
                         "Solve again with degenerate directions held at the guess."),
            VOXREG_FIELD(min_inlier_ratio, "A lower `Result.inlier_ratio` is `NoOverlap`."),
            VOXREG_FIELD(min_fit_ratio,
                         "A lower `Result.fit_ratio` is `PoorFit`; 0 turns the check off."),
        });
  }
  {
    using Struct = SearchOptions;
    bind_record<Struct>(
        module, "SearchOptions", Role::Options, "Where `Context.search` looks.",
        {
            VOXREG_FIELD(translation, "Metres from the guess, in the target's x and y."),
            VOXREG_FIELD(yaw, "Radians to either side, about the target's z."),
            VOXREG_FIELD(rival_margin,
                         "A distinct pose that fits within this share of the best is `Ambiguous`."),
        });
  }
  {
    using Struct = Options;
    bind_record<Struct>(module, "Options", Role::Options,
                        "Everything about one registration. Pass the same object to each step.",
                        {
                            VOXREG_FIELD(method, "How points are matched and scored."),
                            VOXREG_FIELD(cloud, "How points become a `PreparedCloud`."),
                            VOXREG_FIELD(map, "How a cloud becomes a `VoxelMap`."),
                            VOXREG_FIELD(solver, "How the pose is found and judged."),
                            VOXREG_FIELD(search, "Where `Context.search` looks."),
                        });
  }
  {
    using Struct = OdometryOptions;
    bind_record<Struct>(
        module, "OdometryOptions", Role::Options,
        "The defaults suit a spinning LiDAR on a vehicle.",
        {
            VOXREG_FIELD(registration,
                         "Its defaults differ from those of `Options()`. The method must be a "
                         "voxel method."),
            VOXREG_FIELD(map_radius, "Voxels farther from the sensor are dropped. Metres."),
            VOXREG_FIELD(max_speed, "Bounds the search for the first motion. Metres per second."),
            VOXREG_FIELD(period, "Seconds between scans that come without a time."),
        });
  }
}

void bind_filtering(nb::module_& module) {
  {
    using Struct = VoxelGridOptions;
    bind_record<Struct>(module, "VoxelGridOptions", Role::Options, "For `Context.voxel_grid`.",
                        {
                            leaf_size_field(),
                            VOXREG_FIELD(min_points, "Cells with fewer points are dropped."),
                        });
  }
  {
    using Struct = RadiusOutlierOptions;
    bind_record<Struct>(module, "RadiusOutlierOptions", Role::Options,
                        "A point stays if enough others are near it.",
                        {
                            VOXREG_FIELD(radius, "How near, in metres."),
                            VOXREG_FIELD(min_neighbors, "How many."),
                        });
  }
  {
    using Struct = StatisticalOutlierOptions;
    bind_record<Struct>(
        module, "StatisticalOutlierOptions", Role::Options,
        "A point stays unless its mean distance to its nearest others is unusually large.",
        {
            VOXREG_FIELD(neighbors, "How many others."),
            VOXREG_FIELD(deviations,
                         "Standard deviations above the cloud's mean that are allowed."),
        });
  }
  {
    using Struct = NormalOptions;
    bind_record<Struct>(
        module, "NormalOptions", Role::Options, "For `Context.estimate_normals`.",
        {
            VOXREG_FIELD(neighbors,
                         "So many nearest points, itself included, give a point's normal."),
            VOXREG_FIELD(radius,
                         "If above 0, all points nearer than this many metres give it instead."),
            VOXREG_FIELD(viewpoint, "Normals point to its side."),
        });
  }
  {
    using Struct = ClusterOptions;
    bind_record<Struct>(
        module, "ClusterOptions", Role::Options, "For Euclidean clustering.",
        {
            VOXREG_FIELD(tolerance, "Two points nearer than this many metres are in one cluster."),
            VOXREG_FIELD(min_size, "The points of a smaller cluster belong to none."),
            VOXREG_FIELD(max_size, "The points of a larger cluster belong to none."),
        });
  }
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_preparation(module);
  bind_solving(module);
  bind_filtering(module);
}

}  // namespace voxreg::python
