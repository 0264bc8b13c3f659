import itertools
import subprocess
import sys

import numpy as np
import pytest
import voxreg
from support import ROOT, run

pytest.importorskip("distributed")


def test_the_example_agrees_with_a_serial_run(drive, cpu, options):
    example = ROOT / "examples" / "dask_pairs.py"
    printed = run(sys.executable, example, drive / "velodyne", "--batch=8", "--backend=cpu")
    pairs = list(itertools.pairwise(sorted((drive / "velodyne").iterdir())))
    assert len(pairs) == 29
    for line, pair in zip(printed.splitlines(), pairs, strict=True):
        scans = [np.fromfile(path, np.float32).reshape(-1, 4) for path in pair]
        serial = cpu.align(*scans, options=options)
        name, status, *pose = line.split()
        assert (name, status) == (pair[1].name, str(voxreg.Status.Converged))
        assert list(map(float, pose)) == serial.T_target_source[:3].ravel().tolist()


def test_a_damaged_scan_fails_only_its_own_pairs(drive, tmp_path):
    for scan in sorted((drive / "velodyne").iterdir())[:5]:
        (tmp_path / scan.name).write_bytes(scan.read_bytes())
    (tmp_path / "000002.bin").write_bytes(bytes(20))
    command = [sys.executable, ROOT / "examples" / "dask_pairs.py", tmp_path, "--workers=1"]
    done = subprocess.run([*command, "--backend=cpu"], capture_output=True, text=True, check=False)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [words[1] for words in lines] == ["converged", "failed", "failed", "converged"]
    assert lines[2][2] == "000002.bin:"
    assert done.returncode == 1
