"""evo reads what `voxreg odometry` writes, and finds the same errors."""

import json
import os
from unittest import mock

import numpy as np
import pytest
from support import run


@pytest.fixture(scope="module")
def evo(tmp_path_factory):
    # On import it writes its settings into the home folder.
    with mock.patch.dict(os.environ, HOME=str(tmp_path_factory.mktemp("home"))):
        pytest.importorskip("evo.core.metrics")
        pytest.importorskip("evo.tools.file_interface")
        return pytest.importorskip("evo")


@pytest.fixture(scope="module", params=["kitti", "tum"])
def outcome(request, evo, programs, drive):
    """The true trajectory and ours as evo reads them, and our report."""
    files, written = evo.tools.file_interface, drive / f"{request.param}.txt"
    truth = drive / "poses_lidar.txt"
    flags = "--format", request.param, "--output", written, "--poses", truth, "--json"
    report = json.loads(run(programs / "voxreg", "odometry", drive / "velodyne", *flags))
    if request.param == "tum":
        ours = files.read_tum_trajectory_file(written)
        np.testing.assert_allclose(ours.timestamps, 0.1 * np.arange(30), atol=1e-9)
    else:
        ours = files.read_kitti_poses_file(written)
    return files.read_kitti_poses_file(truth), ours, report


def relative_errors(evo, truth, ours, relation, frames):
    metrics = evo.core.metrics
    metric = metrics.RPE(
        metrics.PoseRelation[relation], frames, metrics.Unit.frames, all_pairs=True
    )
    metric.process_data((truth, ours))
    return metric.error


def test_the_trajectory_is_valid(outcome):
    truth, ours, report = outcome
    valid, details = ours.check()
    assert valid, details
    assert ours.num_poses == report["poses"] == 30
    assert ours.path_length == pytest.approx(report["distance_m"], rel=1e-6)
    np.testing.assert_allclose(ours.positions_xyz, truth.positions_xyz, atol=0.2)


def test_step_errors_are_the_median_rpe(evo, outcome):
    truth, ours, report = outcome
    for figure, relation in (
        ("step_error_m", "translation_part"),
        ("step_error_deg", "rotation_angle_deg"),
    ):
        errors = relative_errors(evo, truth, ours, relation, 1)
        assert np.median(errors) == pytest.approx(report[figure], rel=1e-4)


def test_drift_is_the_mean_rpe_over_the_same_stretches(evo, outcome):
    """evo ends a stretch at the pose nearest to its length, and we at the first beyond it."""
    truth, ours, report = outcome
    travelled, shares = truth.distances, []
    assert 20 < travelled[-1] < 40
    for start, end in enumerate(np.searchsorted(travelled, travelled + 20)):
        if end < len(travelled):
            error = relative_errors(evo, truth, ours, "translation_part", int(end - start))[start]
            shares.append(error / (travelled[end] - travelled[start]))
    assert 100 * np.mean(shares) == pytest.approx(report["drift_percent"], rel=1e-4)
