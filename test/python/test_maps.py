import copy
import pickle

import numpy as np
import pytest
import voxreg
from support import assert_same_voxels, need_gpu, run_python, shift


@pytest.fixture
def cloud(context, target, options):
    return context.prepare(target, options.cloud)


METRE = voxreg.Options(map=voxreg.MapOptions(resolution=1))


def test_voxels_match_numpy(context, cloud):
    voxels = context.voxels(context.build_map(cloud, METRE))
    points = context.points(cloud)
    cells, place, counts = np.unique(
        np.floor(points), axis=0, return_inverse=True, return_counts=True
    )
    sums = np.zeros(cells.shape)
    np.add.at(sums, place.ravel(), points)
    np.testing.assert_array_equal(voxels["cell"], cells)
    np.testing.assert_array_equal(voxels["points"], counts)
    np.testing.assert_allclose(voxels["mean"], sums / counts[:, None], atol=1e-4)
    assert voxels["usable"].all()
    np.testing.assert_allclose(np.trace(voxels["covariance"], axis1=1, axis2=2), 2.001, atol=1e-3)
    assert len(context.voxels(voxreg.VoxelMap())) == 0


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_edits_leave_a_copy_alone(context, cloud, duplicate):
    edited = context.build_map(cloud, METRE)
    kept, before = duplicate(edited), context.voxels(edited)
    context.add_tile(edited, "east", cloud, shift(1000))
    assert (edited.tiles, len(edited)) == (["east"], 2 * kept.size)
    context.remove_tile(edited, "east")
    assert_same_voxels(context.voxels(edited), before)

    context.insert(edited, cloud)
    assert edited.counts.used == 2 * cloud.size
    context.crop(edited, [5, 0, 0], 10)
    assert edited.size == (np.linalg.norm(before["cell"] + 0.5 - [5, 0, 0], axis=1) <= 10).sum()
    assert_same_voxels(context.voxels(kept), before)


def test_files(context, cloud, tmp_path):
    saved = context.build_map(cloud)
    path = tmp_path / "stra\udcdfe.voxmap"  # Not UTF-8.
    context.save_map(saved, path)
    assert_same_voxels(context.voxels(context.load_map(str(path))), context.voxels(saved))
    path.write_text("something else")
    with pytest.raises(OSError, match="e.voxmap: it is not a voxreg map") as caught:
        context.load_map(path)
    assert caught.type is voxreg.FileError
    with pytest.raises(TypeError, match="PathLike"):
        context.load_map(3)


def test_pickles(context, cloud, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    options = voxreg.Options(method="ndt", map=voxreg.MapOptions(resolution=2, phase=0.5))
    original = context.build_map(cloud, options)
    context.add_tile(original, "again", cloud)
    pickled = pickle.dumps(original)
    loaded = pickle.loads(pickled)
    assert (loaded.method, loaded.options, loaded.tiles) == (
        options.method,
        original.options,
        ["again"],
    )
    assert (loaded.options.resolution, loaded.options.phase) == (2, 0.5)
    assert context.align(loaded, cloud, None, options) == context.align(
        original, cloud, None, options
    )
    assert pickle.dumps(loaded) == pickled
    assert pickle.loads(pickle.dumps(voxreg.VoxelMap())).size == 0

    middle = len(pickled) // 2
    with pytest.raises(voxreg.Error, match="checksum"):
        pickle.loads(pickled[:middle] + bytes([pickled[middle] ^ 1]) + pickled[middle + 1 :])
    assert not list(tmp_path.iterdir())


def test_a_map_follows_the_context(cpu, target):
    need_gpu()
    gpu = voxreg.Context(backend="cuda")
    cloud = gpu.prepare(target)
    wanderer = gpu.build_map(cloud)
    before = gpu.voxels(wanderer)
    np.testing.assert_array_equal(cpu.voxels(wanderer)["points"], before["points"])
    gpu.insert(wanderer, cloud)
    np.testing.assert_array_equal(gpu.voxels(wanderer)["points"], 2 * before["points"])
    with pytest.raises(voxreg.InvalidArgument, match="made on GPU 0"):
        cpu.points(cloud)


def test_pickles_and_files_take_memory_in_proportion(tmp_path):
    code = """
import pickle, re, numpy as np, voxreg
def status(key):
    return 1024 * int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
context = voxreg.Context(backend="cpu", threads=1)
def map_of(points):
    cloud = context.prepare(1000 * np.random.default_rng(1).random((points, 3)))
    metre = voxreg.MapOptions(resolution=1)
    return context.build_map(cloud, voxreg.Options(method="ndt", map=metre))
state, large = pickle.dumps(map_of(240)), map_of(400_000)
before = status("VmSize")
maps = [pickle.loads(state) for _ in range(100)]
print((status("VmSize") - before) / (100 * len(state)))
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
context.save_map(large, "large.voxmap")
print((status("VmHWM") - before) / (160 * len(large)))
"""
    unpickling, saving = map(float, run_python(code, cwd=tmp_path).split())
    assert unpickling < 10 and saving < 1.3
