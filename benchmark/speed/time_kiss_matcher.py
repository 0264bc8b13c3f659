#!/usr/bin/env python3
"""Times KISS-Matcher on the scans of the `global` workloads, and voxreg beside it.

Needs `pip install numpy scipy kiss-matcher`. The workloads are defined in docs/benchmark.md.
"""

import argparse
import json
import math
import statistics
import subprocess
from importlib.metadata import version
from pathlib import Path

import kiss_matcher
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

TARGET, SOURCE = 30, 35
TURNS = 8
VOXEL_SIZE = 0.3
# KISS-Matcher's pose is meant to be refined, so this only asks that it is near the right one.
BOUND_METRES, BOUND_DEGREES = 2.0, 5.0


def read_scan(data: Path, frame: int) -> NDArray[np.float32]:
    return np.fromfile(data / f"kitti_01/velodyne/{frame:06}.bin", "<f4").reshape(-1, 4)[:, :3]


def time_peer(data: Path, upright: bool) -> tuple[float, int]:
    """The median milliseconds by the matcher's own timers, and the number of right poses."""
    rows = np.loadtxt(data / "kitti_01/poses_lidar.txt").reshape(-1, 3, 4)
    first, last = (np.vstack([rows[frame], [0, 0, 0, 1]]) for frame in (TARGET, SOURCE))
    truth = np.linalg.inv(first) @ last
    target, source = read_scan(data, TARGET), read_scan(data, SOURCE)
    random = np.random.default_rng(1)
    times, right = [], 0
    for _ in range(TURNS):
        axis = np.array([0.0, 0.0, 1.0]) if upright else random.normal(size=3)
        turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(-math.pi, math.pi))
        config = kiss_matcher.KISSMatcherConfig(VOXEL_SIZE, use_quatro=upright)
        matcher = kiss_matcher.KISSMatcher(config)
        found = matcher.estimate(turn.apply(source).astype(np.float32), target)
        stages = ("processing", "extraction", "rejection", "matching", "solver")
        times.append(1000 * sum(getattr(matcher, f"get_{stage}_time")() for stage in stages))
        error = Rotation.from_matrix(truth[:3, :3].T @ found.rotation) * turn
        metres = np.linalg.norm(found.translation - truth[:3, 3])
        right += bool(metres <= BOUND_METRES and math.degrees(error.magnitude()) <= BOUND_DEGREES)
    return statistics.median(times), right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of real scans")
    parser.add_argument("--voxreg", type=Path, required=True, help="voxreg-benchmark")
    arguments = parser.parse_args()

    for workload in ("global-upright", "global"):
        try:
            peer_ms, right = time_peer(arguments.data, workload == "global-upright")
            command = [arguments.voxreg.absolute(), "--json", "--backend=all"]
            command += [f"--data={arguments.data}", f"--workload={workload}"]
            rows = json.loads(subprocess.check_output(command))
        except (OSError, subprocess.CalledProcessError) as error:
            parser.exit(2, f"{parser.prog}: {error}\n")
        peer = f"kiss-matcher {version('kiss-matcher')}"
        print(f"{workload:15} {peer:19} {peer_ms:8.1f} ms  {right} of {TURNS} near the pose")
        for row in rows:
            ours, ours_ms = f"voxreg {row['backend']}", row["median_ms"]
            print(f"{workload:15} {ours:19} {ours_ms:8.1f} ms  {peer_ms / ours_ms:.1f}x")


if __name__ == "__main__":
    main()
