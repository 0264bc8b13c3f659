"""Runs the package's `voxreg` command."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
import voxreg


def command(*words, capped=False):
    """With `capped`, it has 2 GiB of address space and ten seconds."""
    environment = {**os.environ, "PYTHONPATH": str(Path(voxreg.__file__).parents[1])}
    if capped:
        environment |= {"OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return subprocess.run(
        [sys.executable, "-m", "voxreg", *map(str, words)],
        capture_output=True,
        text=True,
        env=environment,
        preexec_fn=cap if capped else None,
        check=False,
    )


def report(*words):
    done = command(*words, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(*words):
    done = command(*words, capped=True)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def real_data(name):
    if not os.environ.get("VOXREG_DATA"):
        pytest.skip("VOXREG_DATA is not set")
    return Path(os.environ["VOXREG_DATA"]) / name
