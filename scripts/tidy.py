"""Runs clang-tidy in parallel over the C++ files that have changed since the last release.

Usage: tidy.py BUILD_DIR CLANG_TIDY [FILE... | all]

A header is checked through one file that includes it. The .cu files are left to nvcc's warnings,
since clang cannot parse every CUDA version's headers. The core that they schedule is checked
through the CPU backend.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from check_includes import INCLUDE, find_header

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "d4ee1f8"  # 0.2, which was clean.


def translation_units(build: Path) -> list[Path]:
    commands = json.loads((build / "compile_commands.json").read_text())
    files = {entry["file"] for entry in commands}
    # The build compiles the sources of nanobind and liblzf too.
    ours = (file for file in files if not file.endswith((".cu", ".c")) and "/nanobind/" not in file)
    return sorted(map(Path, ours))


def files_in(unit: Path) -> set[Path]:
    """The unit, and the project's files that it includes."""
    found, pending = {unit}, [unit]
    while pending:
        file = pending.pop()
        for name in INCLUDE.findall(file.read_text(encoding="utf-8")):
            if (header := find_header(ROOT, file, name)) and ROOT / header not in found:
                found.add(ROOT / header)
                pending.append(ROOT / header)
    return found


def covering(units: list[Path], changed: set[Path]) -> list[Path]:
    """Few units that between them have every changed file."""
    parts = {unit: files_in(unit) for unit in units}
    chosen: list[Path] = []
    for file in sorted(changed, key=lambda file: (file.suffix != ".cpp", file)):
        holders = [unit for unit in units if file in parts[unit]]
        if holders and not set(holders) & set(chosen):
            chosen.append(min(holders, key=lambda unit: len(parts[unit])))
    return chosen


def changed_units(units: list[Path]) -> list[Path]:
    """All of them if the checks have changed, or the clone does not reach the release."""
    command = ["git", "diff", "--name-only", "--diff-filter=ACMR", "-z", RELEASE]
    diff = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    names = set(diff.stdout.split("\0"))
    if diff.returncode != 0 or names & {".clang-tidy", "scripts/lint-requirements.txt"}:
        return units
    return covering(units, {ROOT / name for name in names})


def main() -> int:
    build, clang_tidy, *named = sys.argv[1:]

    def passes(file: Path) -> bool:
        config = f"--config-file={ROOT / '.clang-tidy'}"
        command = [clang_tidy, "--quiet", "-p", build, config, str(file)]
        outcome = subprocess.run(command, capture_output=True, text=True, check=False)
        if outcome.returncode != 0:
            print(outcome.stdout or outcome.stderr, flush=True)
        return outcome.returncode == 0

    units = translation_units(Path(build))
    if named != ["all"]:
        units = [Path(name) for name in named] or changed_units(units)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, units))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
