"""Runs clang-tidy over a build's C++ files, in parallel.

Usage: tidy.py BUILD_DIR CLANG_TIDY [FILE...]

The .cu files are left to nvcc's warnings, since clang cannot parse every CUDA version's headers.
The core that they schedule is checked through the CPU backend.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def translation_units(build: Path) -> list[str]:
    commands = json.loads((build / "compile_commands.json").read_text())
    files = {entry["file"] for entry in commands}
    # The build compiles the sources of nanobind and liblzf too.
    ours = (file for file in files if not file.endswith((".cu", ".c")) and "/nanobind/" not in file)
    return sorted(ours)


def main() -> int:
    build, clang_tidy = Path(sys.argv[1]), sys.argv[2]
    config = Path(__file__).resolve().parent.parent / ".clang-tidy"

    def passes(file: str) -> bool:
        command = [clang_tidy, "--quiet", "-p", str(build), f"--config-file={config}", file]
        outcome = subprocess.run(command, capture_output=True, text=True, check=False)
        if outcome.returncode != 0:
            print(outcome.stdout or outcome.stderr, flush=True)
        return outcome.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sys.argv[3:] or translation_units(build)))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
