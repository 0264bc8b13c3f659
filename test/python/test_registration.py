import json
import pickle

import numpy as np
import pytest
import voxreg
from support import SAMPLE, assert_near, run, shift


@pytest.mark.parametrize("method", ["vgicp", "ndt", "ndt-d2d", "gicp", "plane-icp", "icp"])
def test_align_agrees_with_the_command(programs, target, source, method):
    words = {"method": method, "resolution": 1.5, "downsample": 0.3}
    words |= {"max_correspondence_distance": 2.0, "max_iterations": 60, "backend": "cpu"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in words.items()]
    scans = SAMPLE / "target.bin", SAMPLE / "source.bin"
    printed = json.loads(run(programs / "voxreg", "align", *scans, "--json", *flags))

    scaled = voxreg.Options()  # The command scales these with the resolution.
    scaled.cloud.eigenvalue_floor *= 1.5**2
    scaled.map.eigenvalue_floor *= 1.5**2
    scaled.solver.translation_tolerance *= 1.5
    result = voxreg.align(target, source, options=scaled, **words)
    assert str(result.status) == printed["status"]
    assert (result.iterations, result.inliers) == (printed["iterations"], printed["inliers"])
    np.testing.assert_allclose(result.T_target_source, printed["T_target_source"], atol=1e-12)


def test_align_finds_the_pose(backend, target, source, truth):
    result = voxreg.align(target, source, downsample=0.25, backend=backend)
    assert result.converged is True
    assert str(result.backend) == backend
    assert result.T_target_source.dtype == np.float64
    assert_near(result.T_target_source, truth)
    assert result.source_points.input == len(source) > result.source_points.used
    assert result.inlier_ratio == pytest.approx(result.inliers / result.source_points.used)
    assert np.linalg.eigvalsh(result.hessian).min() > 0
    assert result.degenerate_directions.shape == (0, 6)


def test_align_global_needs_no_guess(backend, target, source, truth):
    turn = np.eye(4)
    turn[:3, :3] = [[0, 1, 0], [0, 0, -1], [-1, 0, 0]]
    turned = source[:, :3] @ turn[:3, :3].T
    result = voxreg.align_global(target, turned, downsample=0.25, backend=backend)
    assert result.converged
    assert_near(result.T_target_source @ turn, truth)
    assert len(result.candidates) > 1
    np.testing.assert_array_equal(result.candidates[0].T_target_source, result.T_target_source)
    assert pickle.loads(pickle.dumps(result)) == result
    assert not voxreg.align_global(target, turned, upright=True, backend=backend).converged


def test_keywords_override_a_copy(cpu, target, source, options):
    result = voxreg.align(target, source, None, options, max_iterations=1, backend="cpu")
    assert result.status is voxreg.Status.IterationLimit
    assert not result.converged
    assert "iteration limit" in voxreg.describe(result.status)
    assert options.solver.max_iterations == 64
    options.solver.max_iterations = 1
    assert cpu.align(target, source, options=options) == result


def test_a_pose_from_elsewhere_gets_a_verdict(context, target, source, truth, options):
    right = context.assess(target, source, truth, options)
    assert right.converged
    np.testing.assert_allclose(right.T_target_source, truth, atol=1e-5)
    fixed, moving = (context.prepare(points, options.cloud) for points in (target, source))
    assert context.assess(context.build_map(fixed, options), moving, truth, options) == right
    wrong = context.assess(fixed, moving, truth @ shift(x=2.5), options)
    assert wrong.status is voxreg.Status.PoorFit
    assert wrong.support < options.solver.min_support < right.support


def test_a_failed_check_is_retried(context, target, source, truth, options):
    guess = truth @ shift(x=3.5, y=-3)
    result = context.align(target, source, guess, options)
    assert result.retried
    assert_near(result.T_target_source, truth)
    options.solver.retry = False
    assert not context.align(target, source, guess, options).converged


def test_a_resolution_is_suggested(context, target, source):
    assert 0.5 < context.suggest_resolution(context.prepare(target), context.prepare(source)) < 2


def test_a_plane_has_degenerate_directions(context):
    floor = np.mgrid[-10:10:0.1, -10:10:0.1, 0.5:1].reshape(3, -1).T
    directions = context.align(floor, floor).degenerate_directions
    assert directions.shape == (3, 6)
    np.testing.assert_allclose(directions[:, [0, 1, 5]], 0, atol=0.02)


def test_the_steps_apart(context, target, source, truth, options):
    fixed, moving = (context.prepare(points, options.cloud) for points in (target, source))
    voxels = context.build_map(fixed, options)
    whole = context.align(target, source, options=options)
    assert context.align(fixed, moving, options=options) == whole
    assert context.align(voxels, moving, options=options) == whole

    system = context.linearize(voxels, moving, truth @ shift(z=0.05))
    assert system == context.linearize(fixed, moving, truth @ shift(z=0.05))
    assert np.linalg.solve(system.hessian, -system.gradient)[5] == pytest.approx(-0.05, abs=0.01)

    candidates = context.align_batch(voxels, moving, [shift(1000), np.eye(4)])
    assert [(c.guess, c.result.converged) for c in candidates] == [(1, True), (0, False)]
    assert context.align_batch(voxels, moving, []) == []


def test_mixed_arguments_are_explained(cpu, source):
    cloud = cpu.prepare(source)
    with pytest.raises(TypeError, match="the source must be a PreparedCloud, from Context.prepare"):
        cpu.align(cloud, source)
    with pytest.raises(TypeError, match="the target must be a VoxelMap or a PreparedCloud"):
        cpu.align(source, cloud)
    with pytest.raises(TypeError, match="options must be an Options"):
        voxreg.align(source, source, options={"method": "ndt"})


def test_search(context, target, source, truth, options):
    voxels = context.build_map(context.prepare(target, options.cloud))
    options.search = voxreg.SearchOptions(translation=4, yaw=0.1)
    result = context.search(voxels, context.prepare(source, options.cloud), shift(3, 2), options)
    assert result.converged
    assert_near(result.T_target_source, truth)


def test_locks_and_priors(context, target, source, options):
    options.solver.locks.y = True
    assert context.align(target, source, options=options).T_target_source[1, 3] == pytest.approx(
        0, abs=1e-9
    )
    options.solver = voxreg.SolverOptions(prior=voxreg.PosePrior(T_target_source=shift(0.5)))
    options.solver.prior.information[3, 3] = 1e13
    pose = context.align(target, source, options=options).T_target_source
    assert pose[0, 3] == pytest.approx(0.5, abs=0.005)


def test_nearest_and_fitness_match_brute_force(context, target, source):
    points, queries = target[::40, :3], source[::300, :3]
    squares = ((queries[:, None] - points[None]) ** 2).sum(axis=2)
    cloud = context.prepare(points)
    found = context.nearest(cloud, queries, k=3)
    assert found.k == 3
    np.testing.assert_array_equal(found.indices, np.argsort(squares, kind="stable")[:, :3])
    np.testing.assert_allclose(found.squared_distances, np.sort(squares)[:, :3], rtol=1e-5)
    assert context.nearest(cloud, queries[:0], 2).indices.shape == (0, 2)

    nearest, moving = squares.min(axis=1), context.prepare(queries)
    assert context.fitness(cloud, moving, np.eye(4)) == pytest.approx(nearest.mean(), rel=1e-4)
    within = nearest[nearest < 1].mean()
    assert context.fitness(cloud, moving, np.eye(4), 1) == pytest.approx(within, rel=1e-4)


def test_covariances(context, source):
    cloud = context.prepare(source[:200])
    np.testing.assert_allclose(
        np.linalg.eigvalsh(context.covariances(cloud)), [[1e-3, 1, 1]] * 200, atol=1e-4
    )
    own = np.arange(1, 201)[:, None, None] * np.array([[3, 1, 0], [1, 2, 0], [0, 0, 1]])
    np.testing.assert_array_equal(context.covariances(context.with_covariances(cloud, own)), own)
    with pytest.raises(ValueError, match="199 covariances for 200 points"):
        context.with_covariances(cloud, own[1:])


def test_localizer(backend, target, source, truth):
    settings = voxreg.ContextOptions(backend=backend)
    context = voxreg.Context(backend="cpu")
    street = context.build_map(context.prepare(target))
    localizer = voxreg.Localizer(street, voxreg.OdometryOptions(auto_sizes=True), settings)
    del street
    result = localizer.add(source)
    assert_near(result.T_target_source, truth)
    assert result.tracking.state == voxreg.TrackingState.Tracking
    assert not result.tracking.outside_map

    ahead = np.eye(4)
    ahead[0, 3] = 0.5
    localizer.add_pose(np.eye(4), 0.0)
    localizer.add_pose(ahead, 0.1)
    blind = localizer.add(source[:0])
    assert str(blind.tracking.state) == "recovering"
    assert_near(blind.T_target_source, truth @ ahead)
    with pytest.raises(ValueError, match="radians"):
        localizer.add_gyro([0, 0, 180], 0.2)
    localizer.set_guess(np.eye(4))
    assert_near(localizer.add(source).T_target_source, truth)


def test_odometry(backend, target, source, truth):
    odometry = voxreg.Odometry(context_options=voxreg.ContextOptions(backend=backend))
    np.testing.assert_array_equal(odometry.add(target).T_target_source, np.eye(4))
    first = odometry.map
    assert_near(odometry.add(source, time=0.1).T_target_source, truth)
    with pytest.raises(voxreg.InvalidArgument, match="later than"):
        odometry.add(source, 0.1)

    context, voxels = odometry.context, odometry.map
    del odometry
    assert len(context.voxels(voxels)) == voxels.size > first.size


def test_errors_are_also_the_built_in_ones(backend, target, source):
    small = voxreg.Context(backend=backend, memory_limit=1000)
    with pytest.raises(MemoryError) as caught:
        small.align(target, source)
    assert caught.type is voxreg.OutOfMemory
    with pytest.raises(ValueError, match="resolution must be") as caught:
        voxreg.align(target, source, resolution=-1, backend=backend)
    assert caught.type is voxreg.InvalidArgument
    with pytest.raises(voxreg.DeviceError, match="not available"):
        voxreg.Context(backend="cuda", device=99)


def test_statistics(backend, target, source, options):
    context = voxreg.Context(voxreg.ContextOptions(backend=backend, threads=1, time_stages=True))
    assert (str(context.backend), context.threads) == (backend, 1)
    context.align(target, source, options=options)
    assert context.statistics.stage_ms.solve > 0
    assert (
        0
        < context.statistics.peak_bytes_reserved
        <= voxreg.estimate_memory(len(target), len(source))
    )
