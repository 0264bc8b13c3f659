import runpy
import sys

import numpy as np
import pytest
from support import ROOT, run

gtsam = pytest.importorskip("gtsam")
EXAMPLE = ROOT / "examples" / "gtsam_factor.py"
FRAME = gtsam.Pose3(gtsam.Rot3.RzRyRx(0.5, -1.0, 2.0), np.array([10.0, 20.0, 30.0]))


def test_the_example_corrects_rough_poses_in_any_frame(drive, tmp_path):
    for scan in sorted((drive / "velodyne").iterdir())[:6]:
        (tmp_path / scan.name).symlink_to(scan)
    rows = np.loadtxt(drive / "poses_lidar.txt")[:6].reshape(-1, 3, 4)
    truth = [FRAME.compose(gtsam.Pose3(np.vstack([row, [0, 0, 0, 1]]))) for row in rows]
    error = np.array([0.002, -0.002, 0.005, 0.08, -0.05, 0.03])
    rough = [pose.retract(i * error).matrix()[:3].ravel() for i, pose in enumerate(truth)]
    np.savetxt(tmp_path / "rough.txt", rough)
    printed = run(sys.executable, EXAMPLE, tmp_path, tmp_path / "rough.txt")
    found = np.loadtxt(printed.splitlines()).reshape(-1, 3, 4)
    expected = np.array([pose.matrix()[:3] for pose in truth])
    assert np.abs(found - expected)[:, :, 3].max() < 0.03
    assert np.abs(found - expected)[:, :, :3].max() < 0.002


def test_the_factor_has_the_gradient_of_gtsams_own_relative_pose(cpu, target, source, truth):
    voxels, scan = cpu.build_map(cpu.prepare(target)), cpu.prepare(source)
    factor = runpy.run_path(str(EXAMPLE))["matching_factor"](cpu, [0, 1], voxels, scan)
    relative = gtsam.Pose3(truth).retract(np.full(6, 0.003))
    poses = [FRAME, FRAME.compose(relative)]
    values = gtsam.Values()
    for key, pose in enumerate(poses):
        values.insert(key, pose)
    jacobian, minus_residual = factor.linearize(values).jacobian()

    def tangent(step):
        moved = [pose.retract(part) for pose, part in zip(poses, step.reshape(2, 6), strict=True)]
        return relative.localCoordinates(moved[0].between(moved[1]))

    chain = np.array([tangent(step) / 1e-6 for step in 1e-6 * np.eye(12)]).T
    fit = cpu.linearize(voxels, scan, poses[0].between(poses[1]).matrix())
    gradient, hessian = chain.T @ fit.gradient, chain.T @ fit.hessian @ chain
    assert np.abs(-jacobian.T @ minus_residual - gradient).max() < 1e-4 * np.abs(gradient).max()
    assert np.abs(jacobian.T @ jacobian - hessian).max() < 1e-4 * np.abs(hessian).max()
