"""Checks that includes between the project's folders point one way.

Usage: check_includes.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include, beside itself and the public headers.
ALLOWED: dict[str, list[str]] = {
    "include": [],
    "src/core": [],
    "src/slam": ["src/api", "src/pipeline", "src/engine", "src/core", "src/io"],
    "src/io": [],
    "src/engine": ["src/core"],
    "src/pipeline": ["src/engine", "src/core"],
    "src/api": ["src/pipeline", "src/engine", "src/core", "src/io"],
    "src/cli": ["src/io"],
    "src/python": ["src/io", "src/cli"],
    "src/sim": ["src/io"],
    "cuda": ["src/engine", "src/core"],
    "benchmark": ["src/cli", "src/io", "src/sim", "src/api", "src/pipeline", "cuda"],
}
# Inside these folders, a subfolder may include only earlier ones. "" is the folder's own files.
ORDERED = ["src/core", "src/pipeline"]
ORDER = ["", "math", "spatial", "cloud", "map", "registration", "global", "verdict", "hypotheses"]

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
SUFFIXES = {".h", ".hpp", ".cpp", ".cuh", ".cu"}


def place_of(file: Path) -> tuple[str, str]:
    """The folder and the subfolder of a path that is relative to the root."""
    folders = file.parent.parts
    depth = 2 if folders[:1] == ("src",) else 1
    return "/".join(folders[:depth]), "".join(folders[depth : depth + 1])


def has_rule(file: Path) -> bool:
    folder, subfolder = place_of(file)
    return folder in ALLOWED and (folder not in ORDERED or subfolder in ORDER)


def may_include(file: Path, header: Path) -> bool:
    (folder, subfolder), (other, other_subfolder) = place_of(file), place_of(header)
    if other != folder:
        return other == "include" or other in ALLOWED[folder]
    return folder not in ORDERED or other_subfolder in ORDER[: ORDER.index(subfolder) + 1]


def find_header(root: Path, file: Path, name: str) -> Path | None:
    """The project's file that `file` includes as `name`, or None for another library's."""
    for folder in (file.parent, "src", "include", "cuda", "."):
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def violations(root: Path) -> Iterator[str]:
    tops = sorted({folder.split("/")[0] for folder in ALLOWED})
    paths = [path for top in tops for path in (root / top).rglob("*") if path.suffix in SUFFIXES]
    for path in sorted(paths):
        file = path.relative_to(root)
        if not has_rule(file):
            yield f"{file}: its folder has no rule in scripts/check_includes.py"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            header = find_header(root, file, match[1]) if match else None
            if header and not may_include(file, header):
                yield f"{file}:{number}: {file.parent} may not include {header}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    found = list(violations(root.resolve()))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
