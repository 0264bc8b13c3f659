import itertools
import sys

import numpy as np
import pytest
import voxreg
from support import ROOT, run

pytest.importorskip("distributed")


def test_the_example_agrees_with_a_serial_run(drive, cpu, options):
    example = ROOT / "examples" / "dask_pairs.py"
    printed = run(sys.executable, example, drive / "velodyne", "--workers=2", "--backend=cpu")
    pairs = list(itertools.pairwise(sorted((drive / "velodyne").iterdir())))
    assert len(pairs) == 29
    for line, pair in zip(printed.splitlines(), pairs, strict=True):
        scans = [np.fromfile(path, np.float32).reshape(-1, 4) for path in pair]
        serial = cpu.align(*scans, options=options)
        name, status, *pose = line.split()
        assert (name, status) == (pair[1].name, str(voxreg.Status.Converged))
        assert list(map(float, pose)) == serial.T_target_source[:3].ravel().tolist()
