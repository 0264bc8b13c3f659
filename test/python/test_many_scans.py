import pickle

import numpy as np
import pytest
import voxreg


def test_pairs_of_every_kind_agree_with_the_single_calls(context, target, source, truth, options):
    cloud, scan = (context.prepare(points, options.cloud) for points in (target, source))
    pairs = [(target, source, None), (cloud, source, truth), [context.build_map(cloud), scan, None]]
    single = context.align(target, source, options=options)
    results = context.align_pairs(iter(pairs), options)
    assert len(results) == 3
    for result in results:
        assert result.converged and result.error == ""
        np.testing.assert_allclose(result.T_target_source, single.T_target_source, atol=3e-3)
    fit = context.linearize(cloud, scan, truth, options)
    [many] = context.linearize_pairs([(target, source, truth)], options)
    assert many.inliers == fit.inliers
    np.testing.assert_allclose(many.hessian, fit.hessian, atol=1e-4 * fit.hessian.max())


def test_a_bad_pair_fails_by_itself(context, target, source, options):
    good = (target, source, None)
    bad = {
        "shape": (target[:, :2], source, None),
        "the source": (target, "scan.bin", None),
        "rigid": (target, source, 2 * np.eye(4)),
        "(4, 4)": (target, source, np.eye(3)),
        "a pose or None": (target, source),
        "tuple": None,
    }
    results = context.align_pairs([good, *bad.values(), good], options)
    assert results[0].converged and results[-1].converged
    for cause, result in zip(bad, results[1:-1], strict=True):
        assert result.status == voxreg.Status.Failed and cause in result.error
    assert context.align_pairs([]) == []
    options.map.resolution = -1
    with pytest.raises(voxreg.InvalidArgument, match="resolution"):
        context.align_pairs([good], options)


@pytest.fixture
def scans_and_poses(drive):
    files = sorted((drive / "velodyne").iterdir())[:6]
    poses = np.tile(np.eye(4), (6, 1, 1))
    poses[:, :3] = np.loadtxt(drive / "poses_lidar.txt")[:6].reshape(-1, 3, 4)
    return [np.fromfile(file, np.float32).reshape(-1, 4) for file in files], poses


def test_refine_corrects_poses_and_reports(context, scans_and_poses, options):
    scans, truth = scans_and_poses
    scans[1] = context.prepare(scans[1], options.cloud)
    scans[5] = scans[5][:0]
    rough = truth.copy()
    rough[:, 1, 3] += 0.1 * np.arange(6)
    stages = []
    refined = context.refine(
        scans, rough, voxreg.RefineOptions(registration=options), lambda *step: stages.append(step)
    )
    assert refined.poses.shape == (6, 4, 4) and (refined.poses[0] == rough[0]).all()
    np.testing.assert_allclose(refined.poses[:5], truth[:5], atol=0.02)
    assert refined.untied == [5]
    assert {(0, 1), (3, 4)} <= {(tie.target, tie.source) for tie in refined.ties}
    assert stages and all(0 < done <= total for _, done, total in stages)
    assert pickle.loads(pickle.dumps(refined)) == refined


def test_refine_can_be_cancelled_and_names_bad_input(context, scans_and_poses):
    scans, poses = scans_and_poses
    with pytest.raises(ZeroDivisionError):
        context.refine(scans, poses, progress=lambda *_: 1 / 0)
    with pytest.raises(voxreg.InvalidArgument, match="6 scans, but 5 poses"):
        context.refine(scans, poses[:5])
    with pytest.raises(TypeError, match="scan 1"):
        context.refine([scans[0], None], poses[:2])
