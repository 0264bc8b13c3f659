"""scripts/check_includes.py, on trees of two files."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_includes.py"


def check(root, file, spelling, header):
    for name, text in ((file, f"#include <vector>\n#include {spelling}\n"), (header, "")):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("file", "spelling", "header"),
    [
        ("src/engine/a.cpp", '"core/math/b.hpp"', "src/core/math/b.hpp"),
        ("src/core/map/a.hpp", '"core/cloud/b.hpp"', "src/core/cloud/b.hpp"),
        ("src/pipeline/map/a.cpp", '"pipeline/b.hpp"', "src/pipeline/b.hpp"),
        ("src/slam/a.cpp", "<voxreg/b.hpp>", "include/voxreg/b.hpp"),
        ("cuda/a.cu", '"b.cuh"', "cuda/b.cuh"),
    ],
)
def test_an_include_in_order_passes(tmp_path, file, spelling, header):
    outcome = check(tmp_path, file, spelling, header)
    assert (outcome.returncode, outcome.stdout) == (0, "")


@pytest.mark.parametrize(
    ("file", "spelling", "header"),
    [
        ("src/core/math/a.hpp", '"engine/b.hpp"', "src/engine/b.hpp"),
        ("src/core/cloud/a.hpp", '"core/map/b.hpp"', "src/core/map/b.hpp"),
        ("src/pipeline/a.hpp", '"pipeline/map/b.hpp"', "src/pipeline/map/b.hpp"),
        ("src/cli/a.cpp", '"../api/b.hpp"', "src/api/b.hpp"),
        ("cuda/a.cu", '"pipeline/b.hpp"', "src/pipeline/b.hpp"),
        ("include/voxreg/a.hpp", "<io/b.hpp>", "src/io/b.hpp"),
    ],
)
def test_an_include_out_of_order_is_named(tmp_path, file, spelling, header):
    outcome = check(tmp_path, file, spelling, header)
    assert outcome.returncode == 1
    assert outcome.stdout.startswith(f"{file}:2:") and header in outcome.stdout


@pytest.mark.parametrize("file", ["src/new/a.cpp", "src/core/new/a.hpp"])
def test_a_new_folder_needs_a_rule(tmp_path, file):
    outcome = check(tmp_path, file, '"io/b.hpp"', "src/io/b.hpp")
    assert outcome.returncode == 1 and "no rule" in outcome.stdout
