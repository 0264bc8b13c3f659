#!/usr/bin/env python3
"""Draws the sample pair from above, before and after `voxreg align`. Needs matplotlib."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

SAMPLE = Path(__file__).parents[1] / "data" / "sample"
GROUND = -1.4  # The ground's rings move with the sensor, and would hide what does line up.


def above_ground(path: Path) -> NDArray[np.float64]:
    points = np.fromfile(path, dtype="<f4").reshape(-1, 4)[:, :3].astype(np.float64)
    return np.asarray(points[points[:, 2] > GROUND])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voxreg", type=Path, help="the built command")
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    parser.add_argument("--no-guess", action="store_true", help="turn the source, and use --global")
    arguments = parser.parse_args()

    points = np.fromfile(SAMPLE / "source.bin", dtype="<f4").reshape(-1, 4)
    if arguments.no_guess:
        points[:, :2] = points[:, :2] @ np.array([[-0.6, 0.8], [-0.8, -0.6]]) + [6, -3]
    with tempfile.NamedTemporaryFile(suffix=".bin") as turned:
        points.tofile(turned.name)
        files = [SAMPLE / "target.bin", Path(turned.name)]
        flags = ["--json", "--global"] if arguments.no_guess else ["--json"]
        printed = subprocess.check_output([arguments.voxreg, "align", *files, *flags])
        target, source = map(above_ground, files)
    pose = np.array(json.loads(printed)["T_target_source"])

    figure = Figure(figsize=(9, 3.3), layout="constrained")
    panels = {"Before": source, "After": source @ pose[:3, :3].T + pose[:3, 3]}
    for axes, (title, moved) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.scatter(*target[:, :2].T, s=5, linewidths=0, color="#0060a0", label="target")
        axes.scatter(*moved[:, :2].T, s=1.5, linewidths=0, color="#e69f00", label="source")
        axes.set(title=title, xlim=(-22, 22), ylim=(-14, 14), aspect="equal", xlabel="metres")
    figure.axes[1].legend(loc="center", frameon=False, markerscale=3, ncols=2)
    figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
