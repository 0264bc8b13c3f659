"""Frozen: never edit this file. It uses every name of the Python package of voxreg 0.1."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import voxreg

SAMPLE = Path(__file__).resolve().parents[2] / "data" / "sample"
TARGET = np.fromfile(SAMPLE / "target.bin", np.float32).reshape(-1, 4)
SOURCE = np.fromfile(SAMPLE / "source.bin", np.float32).reshape(-1, 4)
TRUTH = np.vstack([np.loadtxt(SAMPLE / "T_target_source.txt").reshape(3, 4), [0, 0, 0, 1]])
# A 10 x 10 grid of 0.1 m on the plane z = 1.5, and then one point far away.
PATCH = np.array(
    [(2.05 + x / 10, 0.05 + y / 10, 1.5) for x in range(10) for y in range(10)] + [(20.5, 0.5, 1.5)]
)

# Each enum's members in the order of their numbers, with their words.
ENUMS = {
    "Backend": "Auto=auto Cpu=cpu Cuda=cuda",
    "Method": "Vgicp=vgicp Ndt=ndt NdtD2d=ndt-d2d Gicp=gicp PlaneIcp=plane-icp Icp=icp",
    "Neighbors": "Auto=auto Direct1=direct1 Direct7=direct7 Direct27=direct27 Radius=radius "
    "CellRadius=cell-radius",
    "Regularization": "None_=none MinEig=min-eig NormalizedMinEig=normalized-min-eig Plane=plane "
    "Frobenius=frobenius",
    "Accumulation": "Additive=additive Multiplicative=multiplicative",
    "Optimizer": "GaussNewton=gauss-newton LevenbergMarquardt=levenberg-marquardt",
    "Kernel": "None_=none Huber=huber Cauchy=cauchy GemanMcClure=geman-mcclure",
    "Reduction": "Thrust=thrust Fused=fused",
    "CpuSearch": "BoxTree=box-tree Nanoflann=nanoflann",
    "Status": "Converged=converged IterationLimit=iteration_limit NoOverlap=no_overlap "
    "TooFewPoints=too_few_points SparseVoxels=sparse_voxels PoorFit=poor_fit "
    "NoProgress=no_progress OutsideSearch=outside_search Ambiguous=ambiguous",
}
OPTIONS = {
    "ContextOptions": "backend device stream threads cpu_search memory_limit time_stages",
    "CloudOptions": "min_range max_range downsample covariance_neighbors covariance_radius "
    "covariance_falloff regularization eigenvalue_floor velocity",
    "MapOptions": "resolution phase accumulation min_points scatter_prior eigenvalue_floor",
    "Locks": "x y z roll pitch yaw",
    "PosePrior": "T_target_source information",
    "SolverOptions": "neighbors radius max_correspondence_distance kernel kernel_width "
    "outlier_ratio max_weight_points voxelize_source optimizer initial_damping reduction "
    "max_iterations translation_tolerance rotation_tolerance locks prior degeneracy_ratio "
    "hold_degenerate min_inlier_ratio min_fit_ratio",
    "SearchOptions": "translation yaw rival_margin",
    "Options": "method cloud map solver search",
    "OdometryOptions": "registration map_radius max_speed period",
    "VoxelGridOptions": "leaf_size min_points",
    "RadiusOutlierOptions": "radius min_neighbors",
    "StatisticalOutlierOptions": "neighbors deviations",
    "NormalOptions": "neighbors radius viewpoint",
    "ClusterOptions": "tolerance min_size max_size",
}
RESULTS = {
    "PointCounts": "input non_finite filtered out_of_range used",
    "Result": "T_target_source status backend iterations cost hessian covariance "
    "degenerate_directions inliers inlier_ratio fit_ratio target_points source_points",
    "Candidate": "guess result",
    "Linearization": "hessian gradient cost inliers inlier_ratio fit_ratio "
    "transformation_likelihood nearest_voxel_likelihood",
    "NearestPoints": "k indices squared_distances",
    "Clusters": "labels sizes",
    "StageTimes": "upload filter tree covariances map solve",
    "Statistics": "allocations bytes_in_use bytes_reserved peak_bytes_reserved stage_ms",
    "BuildInfo": "version compiler cuda_version cuda_architectures simd nanoflann",
    "GpuInfo": "usable description",
}
OTHERS = (
    "Context Odometry PointView PreparedCloud VoxelMap Error DeviceError FileError InvalidArgument "
    "OutOfMemory align build_info cluster describe estimate_memory gpu_info uses_voxel_map"
)


def shift(x, y, z):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


def assert_right(result):
    assert result.converged and result.status == voxreg.Status.Converged
    error = result.T_target_source - TRUTH
    assert np.linalg.norm(error[:, 3]) < 0.1 and np.linalg.norm(error[:, :3]) < 0.015


@pytest.fixture
def context():
    return voxreg.Context(backend="cpu", threads=1)


@pytest.fixture
def options():
    return voxreg.Options(
        method="vgicp",
        cloud=voxreg.CloudOptions(downsample=0.25),
        map=voxreg.MapOptions(resolution=1.0, phase=0.0),
    )


def test_the_names_are_exported():
    assert {*ENUMS, *OPTIONS, *RESULTS, *OTHERS.split()} <= set(voxreg.__all__)


@pytest.mark.parametrize("name", ENUMS)
def test_enums(name):
    for number, pair in enumerate(ENUMS[name].split()):
        member, word = pair.split("=")
        value = getattr(getattr(voxreg, name), member)
        assert (value.value, str(value)) == (number, word)


@pytest.mark.parametrize("name", [*OPTIONS, *RESULTS])
def test_fields(name):
    kind = getattr(voxreg, name)
    values = {field: getattr(kind(), field) for field in (OPTIONS | RESULTS)[name].split()}
    record = kind(**values)
    if name in OPTIONS:
        for field, value in values.items():
            setattr(record, field, value)
    for other in (copy.copy(record), copy.deepcopy(record), pickle.loads(pickle.dumps(record))):
        assert type(other) is kind
        assert name in RESULTS or other == record


def test_errors():
    assert issubclass(voxreg.Error, RuntimeError)
    for error, built_in in (
        (voxreg.InvalidArgument, ValueError),
        (voxreg.DeviceError, RuntimeError),
        (voxreg.OutOfMemory, MemoryError),
        (voxreg.FileError, OSError),
    ):
        assert issubclass(error, voxreg.Error) and issubclass(error, built_in)


def test_the_build_and_the_context():
    assert voxreg.__version__ == voxreg.build_info().version
    assert voxreg.gpu_info().usable == voxreg.gpu_info(device=0).usable
    assert voxreg.describe(status=voxreg.Status.PoorFit)
    assert voxreg.uses_voxel_map(method="ndt") and not voxreg.uses_voxel_map(voxreg.Method.Icp)
    assert voxreg.estimate_memory(1000, 1000) > 0
    assert voxreg.estimate_memory(target_points=1000, source_points=1000, voxels=10) > 0
    assert voxreg.Context().backend != voxreg.Backend.Auto

    fields = dict(backend="cpu", device=0, stream=0, threads=1, cpu_search="box-tree")
    fields |= dict(memory_limit=0, time_stages=True)
    for made in (voxreg.Context(**fields), voxreg.Context(options=voxreg.ContextOptions(**fields))):
        assert (made.backend, made.threads) == (voxreg.Backend.Cpu, 1)
        made.prepare(PATCH)
        assert made.statistics.peak_bytes_reserved > 0


@pytest.mark.parametrize("method", ["vgicp", "ndt", "ndt-d2d", "gicp", "plane-icp", "icp"])
def test_align_with_every_method(method):
    result = voxreg.align(
        target=TARGET,
        source=SOURCE,
        guess=shift(0.15, -0.1, 0) @ TRUTH,
        options=voxreg.Options(),
        method=method,
        resolution=1.0,
        downsample=0.25,
        max_correspondence_distance=np.inf if voxreg.uses_voxel_map(method) else 1.0,
        max_iterations=200,
        backend="cpu",
    )
    assert_right(result)
    assert result.source_points.input == len(SOURCE)
    assert result.hessian.shape == result.covariance.shape == (6, 6)


def test_registration_by_keyword(context, options):
    target = context.prepare(points=TARGET, options=options.cloud)
    source = context.prepare(points=SOURCE, options=options.cloud)
    street = context.build_map(cloud=target, options=options)
    for fixed, moving in ((TARGET, SOURCE), (target, source), (street, source)):
        assert_right(context.align(target=fixed, source=moving, guess=np.eye(4), options=options))

    guesses = [np.eye(4), TRUTH]
    best = context.align_batch(target=street, source=source, guesses=guesses, options=options)[0]
    assert_right(best.result)
    assert best.guess in (0, 1)

    options.search = voxreg.SearchOptions(translation=3.0, yaw=0.2)
    far = shift(2, 1, 0)
    assert_right(context.search(target=street, source=source, guess=far, options=options))

    off = TRUTH @ shift(0, 0.1, 0)
    for fixed in (street, target):
        at = context.linearize(target=fixed, source=source, T_target_source=off, options=options)
        assert np.linalg.solve(at.hessian, -at.gradient)[4] == pytest.approx(-0.1, abs=0.05)


def test_registration_by_position(context, options):
    assert_right(voxreg.align(TARGET, SOURCE))
    assert_right(voxreg.align(TARGET, SOURCE, TRUTH, options))
    target, source = (context.prepare(points, options.cloud) for points in (TARGET, SOURCE))
    street = context.build_map(target)
    assert_right(context.align(street, source))
    assert_right(context.align(street, source, TRUTH, options))
    assert_right(context.align_batch(street, source, [TRUTH])[0].result)
    assert_right(context.search(street, source, TRUTH))
    assert context.linearize(street, source, TRUTH).inliers > 0
    assert context.fitness(target, source, TRUTH) < context.fitness(target, source, np.eye(4))


def test_views_and_downloads(context):
    assert len(voxreg.PreparedCloud()) == 0
    view = voxreg.PointView(
        data=SOURCE,
        indices=np.array([0, 2], np.int32),
        times=np.zeros(len(SOURCE), np.float32),
        attributes=SOURCE[:, 3],
    )
    assert view.data is SOURCE and len(view.indices) == 2
    assert len(view.times) == len(view.attributes)
    cloud = copy.deepcopy(copy.copy(context.prepare(view)))
    assert (len(cloud), cloud.size, cloud.counts.used, cloud.attribute_count) == (2, 2, 2, 1)
    assert list(context.input_indices(cloud=cloud)) == [0, 2]
    assert np.allclose(context.points(cloud=cloud), SOURCE[[0, 2], :3], atol=1e-4)
    assert np.array_equal(context.attributes(cloud=cloud), SOURCE[[0, 2], 3:])
    given = np.stack([np.eye(3), 2 * np.eye(3)])
    cloud = context.with_covariances(cloud=cloud, covariances=given)
    assert np.allclose(context.covariances(cloud=cloud), given)


def test_nearest_points(context):
    patch = context.prepare(PATCH)
    query = np.array([[20.5, 0.5, 3.5]])
    assert context.nearest(patch, query).indices[0, 0] == 100
    found = context.nearest(cloud=patch, queries=query, k=2)
    assert found.k == 2 and found.squared_distances[0, 0] == pytest.approx(4, abs=1e-4)
    up = shift(0, 0, 0.5)
    fitness = context.fitness(target=patch, source=patch, T_target_source=up, max_distance=1.0)
    assert fitness == pytest.approx(0.25, abs=1e-4)


def test_maps(context, options, tmp_path):
    assert len(voxreg.VoxelMap()) == 0
    patch = context.prepare(PATCH)
    grid = context.build_map(patch, options)
    assert (grid.method, grid.options.resolution) == (voxreg.Method.Vgicp, 1.0)
    voxel = context.voxels(map=grid)[0]
    assert (list(voxel["cell"]), voxel["points"], voxel["usable"]) == ([2, 0, 1], 100, True)
    assert np.allclose(voxel["mean"], [2.5, 0.5, 1.5], atol=1e-3)
    assert voxel["covariance"][2, 2] < voxel["covariance"][0, 0]

    context.insert(grid, patch)
    context.insert(map=grid, cloud=patch, T_map_cloud=shift(0, 5, 0))
    context.add_tile(grid, "a", patch)
    context.add_tile(map=grid, name="b", cloud=patch, T_map_cloud=shift(0, 9, 0))
    assert grid.size == 6
    context.remove_tile(map=grid, name="b")
    assert grid.counts.used == 404
    context.crop(map=grid, center=[0, 0, 0], radius=10.0)

    context.save_map(map=grid, path=tmp_path / "a.voxmap")
    loaded = context.load_map(path=str(tmp_path / "a.voxmap"))
    for other in (loaded, copy.copy(grid), copy.deepcopy(grid), pickle.loads(pickle.dumps(grid))):
        assert (len(other), list(other.tiles)) == (2, ["a"])


def test_filters(context):
    patch = context.prepare(PATCH)
    coarse = voxreg.VoxelGridOptions(leaf_size=1.0, min_points=1)
    assert len(context.voxel_grid(cloud=patch, options=coarse)) == 2
    for remove, settings in (
        (context.remove_radius_outliers, voxreg.RadiusOutlierOptions(radius=0.5, min_neighbors=1)),
        (
            context.remove_statistical_outliers,
            voxreg.StatisticalOutlierOptions(neighbors=5, deviations=1.0),
        ),
    ):
        assert len(remove(cloud=patch, options=settings, surface=patch)) == 100
        assert len(remove(patch)) <= len(patch)
    for step in (context.voxel_grid, context.estimate_normals, context.keep_clusters):
        assert len(step(patch)) <= len(patch)

    settings = voxreg.NormalOptions(neighbors=10, radius=0.0, viewpoint=[0, 0, 0])
    cloud = context.estimate_normals(cloud=patch, options=settings, surface=patch)
    normal = context.normals(cloud=cloud)[55]
    assert np.allclose([*normal["direction"], normal["curvature"]], [0, 0, -1, 0], atol=1e-3)


def test_clusters(context):
    patch = context.prepare(PATCH)
    settings = voxreg.ClusterOptions(tolerance=0.5, min_size=2, max_size=1000)
    assert len(context.keep_clusters(cloud=patch, options=settings)) == 100
    for found in (
        context.cluster(points=patch, options=settings),
        context.cluster(PATCH, settings),
        voxreg.cluster(points=PATCH, options=settings),
        voxreg.cluster(PATCH, tolerance=0.5, min_size=2, max_size=1000, backend="cpu"),
    ):
        assert (list(found.sizes), list(found.labels)) == ([100], [0] * 100 + [-1])
    assert len(context.cluster(patch).labels) == len(PATCH)


def test_odometry():
    assert len(voxreg.Odometry().map) == 0
    odometry = voxreg.Odometry(
        options=voxreg.OdometryOptions(), context_options=voxreg.ContextOptions(backend="cpu")
    )
    odometry.add(scan=TARGET, time=0.0)
    assert_right(odometry.add(SOURCE))
    assert len(odometry.context.voxels(odometry.map)) == len(odometry.map) > 0
