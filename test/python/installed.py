"""For scripts/check-packaging: checks an installed package, and prints the pose of two scans."""

import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import voxreg

package = Path(voxreg.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and "class Context" in (package / "_core.pyi").read_text()
assert metadata.version("voxreg") == voxreg.__version__
assert {file.parts[0].split("-")[0] for file in metadata.files("voxreg")} == {"voxreg", ".."}
libraries = Path("/proc/self/maps").read_text()
assert not any(name in libraries for name in ("libvoxreg", "libpcl", "liblzf"))

target, source = map(voxreg.io.read_cloud, sys.argv[1:])
result = voxreg.align(target, source, downsample=0.25)
assert result.converged
print("T_target_source")
np.savetxt(sys.stdout, result.T_target_source, "%.6f")
