import os
from pathlib import Path

import pytest
import voxreg
from support import need_gpu, read_scan, run, sample_pose


@pytest.fixture(scope="session")
def target():
    return read_scan("target")


@pytest.fixture(scope="session")
def source():
    return read_scan("source")


@pytest.fixture(scope="session")
def truth():
    return sample_pose()


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda":
        need_gpu()
    return request.param


@pytest.fixture(scope="session")
def context(backend):
    return voxreg.Context(backend=backend)


@pytest.fixture(scope="session")
def cpu():
    return voxreg.Context(backend="cpu")


@pytest.fixture
def options():
    return voxreg.Options(cloud=voxreg.CloudOptions(downsample=0.25))


@pytest.fixture(scope="session")
def programs():
    folder = os.environ.get("VOXREG_BIN_DIR")
    if not folder:
        pytest.skip("VOXREG_BIN_DIR does not name the folder of voxreg and voxreg-simulate")
    return Path(folder)


@pytest.fixture(scope="session")
def drive(programs, tmp_path_factory):
    """A folder with velodyne/ and poses_lidar.txt, for 30 m of a simulated street."""
    folder = tmp_path_factory.mktemp("drive")
    run(programs / "voxreg-simulate", "drive", folder, 30)
    return folder
