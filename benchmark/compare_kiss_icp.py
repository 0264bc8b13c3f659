#!/usr/bin/env python3
"""Compares `voxreg odometry` with KISS-ICP on simulated drives, by KITTI's translation error.

Needs `pip install kiss-icp`. Both run with their defaults, on the same files. Exits with 1 if the
ratio of the errors is above the target on any drive.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import numpy.typing as npt
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP
from kiss_icp.metrics import sequence_error

Poses = npt.NDArray[np.float64]  # N x 4 x 4.

TARGET_RATIO = 0.7
FRAMES = 1050  # One metre apart.
# With 32 beams KISS-ICP drifts in pitch by degrees, and would be no rival.
SENSOR = ["--beams", "64", "--columns", "1024", "--noise", "0.02", "--moving-cars"]


def read_poses(path: Path) -> Poses:
    rows = np.loadtxt(path).reshape(-1, 3, 4)
    poses: Poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3] = rows
    return poses


def simulate(programs: Path, drive: Path, seed: int) -> Poses:
    command = [str(programs / "voxreg-simulate"), "drive", str(drive), str(FRAMES)]
    subprocess.run([*command, "--seed", str(seed), *SENSOR], check=True)
    return read_poses(drive / "poses_lidar.txt")


def run_voxreg(programs: Path, drive: Path) -> tuple[Poses, int]:
    """Returns the poses, and how many of them were bridged."""
    output = drive / "voxreg.txt"
    command = [str(programs / "voxreg"), "odometry", str(drive / "velodyne"), "--json"]
    done = subprocess.run([*command, "--output", str(output)], stdout=subprocess.PIPE, check=False)
    # Exit code 1 means bridged frames, whose poses are scored like any other.
    if done.returncode != 1:
        done.check_returncode()
    return read_poses(output), len(json.loads(done.stdout)["bridged"])


def run_kiss_icp(drive: Path) -> Poses:
    config = load_config(None)
    config.data.deskew = False  # The scans are instantaneous.
    odometry = KissICP(config)
    poses = []
    for scan in sorted((drive / "velodyne").glob("*.bin")):
        points = np.fromfile(scan, dtype="<f4").reshape(-1, 4)[:, :3].astype(np.float64)
        odometry.register_frame(points, np.array([]))
        poses.append(odometry.last_pose)
    return np.array(poses, dtype=np.float64)


def translation_percent(truth: Poses, estimate: Poses) -> float:
    """KISS-ICP's own copy of KITTI's metric scores both."""
    return float(sequence_error(truth, estimate)[0])


def compare(programs: Path, seed: int) -> float:
    """Prints one row, and returns its ratio."""
    with tempfile.TemporaryDirectory(prefix="voxreg-drive-") as folder:
        drive = Path(folder)
        truth = simulate(programs, drive, seed)
        poses, bridged = run_voxreg(programs, drive)
        ours = translation_percent(truth, poses)
        theirs = translation_percent(truth, run_kiss_icp(drive))
    metres = np.linalg.norm(np.diff(truth[:, :3, 3], axis=0), axis=1).sum()
    ratio = ours / theirs
    print(f"{seed:6} {metres:7.0f} {bridged:8} {ours:9.4f} {theirs:11.4f} {ratio:6.3f}", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[101, 102, 103], metavar="SEED")
    parser.add_argument(
        "--bin", type=Path, default=Path("build/bin"), help="folder of voxreg and voxreg-simulate"
    )
    arguments = parser.parse_args()
    programs = arguments.bin.resolve()
    for name in ("voxreg", "voxreg-simulate"):
        if not (programs / name).is_file():
            parser.error(f"there is no {name} in {programs}; give --bin")

    print(f"KITTI's relative translation error, against kiss-icp {version('kiss-icp')}")
    print("  seed  metres  bridged  voxreg %  kiss-icp %  ratio", flush=True)
    ratios = [compare(programs, seed) for seed in arguments.seeds]
    met = all(ratio <= TARGET_RATIO for ratio in ratios)
    print(f"The target of at most {TARGET_RATIO} on every drive is {'met' if met else 'missed'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
