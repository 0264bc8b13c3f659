"""The choice of nvcc and of GPU architectures, with stand-ins for nvcc and nvidia-smi."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

MODULE = Path(__file__).resolve().parents[2] / "cmake" / "cuda_choice.cmake"
KNOWN = {
    "11.5": "35 50 60 70 75 80 86 87",
    "12.0": "50 52 53 60 61 62 70 72 75 80 86 87 89 90",
    "13.0": "75 80 86 87 88 89 90 100 110 103 120 121",
}


def program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def nvcc(folder, version):
    codes = "".join(f"sm_{number}\\n" for number in KNOWN[version].split())
    banner = f"echo 'Cuda compilation tools, release {version}, V{version}.1'"
    return program(folder / version, f"[ $1 = --version ] && {banner} || printf '{codes}'")


def run(folder, call, variable, **environment):
    """The variable's value, `why_not`, and the warnings."""
    script = folder / "script.cmake"
    script.write_text(
        f'cmake_minimum_required(VERSION 3.22)\ninclude("{MODULE}")\n{call}\n'
        f'message(STATUS "${{{variable}}}|${{why_not}}")'
    )
    done = subprocess.run(
        [shutil.which("cmake"), "-P", script],
        env={"PATH": f"{folder}:{os.defpath}", **environment},
        capture_output=True,
        text=True,
        check=True,
    )
    return *done.stdout[3:].strip().split("|"), " ".join(done.stderr.split())


def choose(folder, version, gpus, **environment):
    program(folder / "nvidia-smi", f"printf '{gpus}'" if gpus else "echo 'version 5.3'; exit 9")
    call = f'voxreg_choose_architectures("{nvcc(folder, version)}")'
    return run(folder, call, "architectures", **environment)


def test_an_old_nvcc_is_passed_over_or_named(tmp_path):
    old, new = nvcc(tmp_path, "11.5"), nvcc(tmp_path, "13.0")
    assert run(tmp_path, f'voxreg_choose_nvcc(absent "{old}" "{new}")', "nvcc") == (
        str(new),
        "",
        "",
    )
    found, why_not, _ = run(tmp_path, f'voxreg_choose_nvcc("{old}" absent)', "nvcc")
    assert not found
    assert f"{old} is from CUDA 11.5" in why_not
    assert "no nvcc" in run(tmp_path, "voxreg_choose_nvcc(absent)", "nvcc")[1]


@pytest.mark.parametrize(
    ("version", "expected"),
    [("13.0", "75 80 87 88 90 100 110 120"), ("12.0", "60 62 70 72 80 87 90")],
)
def test_without_a_gpu_every_gpu_gets_machine_code(tmp_path, version, expected):
    assert choose(tmp_path, version, "") == (expected.replace(" ", "-real;"), "", "")


def test_the_scripts_build_for_few(tmp_path):
    assert choose(tmp_path, "13.0", "", VOXREG_FEW_ARCHITECTURES="1")[0] == "75;90-real"
    assert choose(tmp_path, "13.0", r"8.7\n", VOXREG_FEW_ARCHITECTURES="1")[0] == "87"


def test_visible_gpus_are_built_for(tmp_path):
    assert choose(tmp_path, "13.0", r"8.6\n12.0\n8.6\n") == ("86;120", "", "")


def test_a_gpu_that_is_newer_than_nvcc_gets_ptx(tmp_path):
    architectures, why_not, warnings = choose(tmp_path, "12.0", r"12.0\n")
    assert (architectures, why_not) == ("90", "")
    assert "older than the GPU of compute capability 12.0" in warnings


def test_a_gpu_that_is_older_than_nvcc_is_left_out(tmp_path):
    assert "compute capability 6.1" in choose(tmp_path, "13.0", r"6.1\n")[1]
    architectures, why_not, warnings = choose(tmp_path, "13.0", r"6.1\n8.9\n")
    assert (architectures, why_not) == ("89", "")
    assert "compute capability 6.1 is too old" in warnings
