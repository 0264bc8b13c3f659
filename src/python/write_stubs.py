"""Writes the type stubs of the compiled module.

Usage: write_stubs.py MODULE NANOBIND_FOLDER STUBS

It loads the module without its package, so that a build needs no NumPy.
"""

import importlib
import importlib.util
import re
import sys
from pathlib import Path


def main() -> None:
    library, nanobind, stubs = map(Path, sys.argv[1:])
    sys.path.insert(0, str(nanobind.parent))
    stubgen = importlib.import_module("nanobind.stubgen")

    spec = importlib.util.spec_from_file_location("voxreg._core", library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)

    generator = stubgen.StubGen(module, include_private=True)  # It takes `None_` for private.
    generator.put(module)
    # Type checkers refuse the way that Python marks a class as unhashable.
    text = re.sub(r"\n\n +__hash__\b.*", "", generator.get())
    stubs.write_text(re.sub(r"os\.PathLike(?!\[)", "os.PathLike[str]", text))


if __name__ == "__main__":
    main()
