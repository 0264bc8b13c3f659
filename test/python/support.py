import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import voxreg

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "data" / "sample"


def cannot_use_gpu(reason):
    if os.environ.get("VOXREG_REQUIRE_GPU"):
        pytest.fail(f"VOXREG_REQUIRE_GPU is set, but {reason}")
    pytest.skip(reason)


def need_gpu():
    gpu = voxreg.gpu_info()
    if not gpu.usable:
        cannot_use_gpu(f"no GPU: {gpu.description}")


def need_gpu_library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return cannot_use_gpu(f"{name} is not installed")


def read_scan(name):
    points = np.fromfile(SAMPLE / f"{name}.bin", np.float32).reshape(-1, 4)
    points.flags.writeable = False
    return points


def sample_pose():
    return np.vstack([np.loadtxt(SAMPLE / "T_target_source.txt").reshape(3, 4), [0, 0, 0, 1]])


def shift(x=0.0, y=0.0, z=0.0):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


def assert_near(pose, truth):
    np.testing.assert_allclose(pose[:3, 3], truth[:3, 3], atol=0.02)
    np.testing.assert_allclose(pose[:3, :3], truth[:3, :3], atol=0.003)


def assert_same_voxels(a, b):
    for field in a.dtype.names:
        np.testing.assert_array_equal(a[field], b[field])


def run(*command, cwd=None, **variables):
    """The output of a program that must succeed. A Python finds the voxreg that these tests do."""
    paths = [Path(voxreg.__file__).parents[1], Path(__file__).parent, *sys.path]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), **variables}
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_python(code, **settings):
    return run(sys.executable, "-c", code, **settings)


class OnlyDLPack:
    """Hides all of an array but DLPack, and notes what was asked of it."""

    def __init__(self, array, **forced):
        self.array, self.forced, self.requests = array, forced, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **request):
        self.requests.append(request)
        return self.array.__dlpack__(**{**request, **self.forced})


class Elsewhere:
    """Claims to be on some device, and must be refused before it is read."""

    def __init__(self, device_type, device):
        self.place = device_type, device

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, **request):
        pytest.fail("an array on the wrong device was read")
