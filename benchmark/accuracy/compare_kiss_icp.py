#!/usr/bin/env python3
"""Compares `voxreg odometry` with KISS-ICP on simulated runs of several sensors and motions.

Needs `pip install kiss-icp`. voxreg runs with no flags, and again with the gyro and with the
wheels. KISS-ICP gets the best of several settings for each run. The error is the RMS distance from
the true positions after a rigid fit. Exits with 1 if a target is missed.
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

Array = npt.NDArray[np.float64]

TARGET_RATIO = 0.5
# For each run of voxreg-simulate: the sensor's range, and the voxel sizes that KISS-ICP may use.
RUNS = {
    "car": (80.0, (0.5, 1.0)),
    "16-beams": (80.0, (0.5, 1.0)),
    "walk": (80.0, (0.25, 0.5, 1.0)),
    "swing": (40.0, (0.1, 0.2, 0.4)),
    "solid-state": (80.0, (0.25, 0.5, 1.0)),
    "depth-camera": (6.0, (0.06, 0.12, 0.24)),
}
# A step that is farther off than either of these is wrong.
WRONG_METRES = 0.3
WRONG_DEGREES = 3.0


def read_poses(path: Path) -> Array:
    rows = np.loadtxt(path).reshape(-1, 3, 4)
    poses: Array = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3] = rows
    return poses


def read_scan(path: Path) -> Array:
    """x, y, z and the time in the sweep, which is 0 throughout for a camera."""
    data = path.read_bytes()
    start = data.index(b"end_header\n") + 11 if path.suffix == ".ply" else 0
    rows = np.frombuffer(data[start:], dtype="<f4").reshape(-1, 4).astype(np.float64)
    rows[:, 3] *= start > 0
    return rows


def error_after_fit(truth: Array, estimate: Array) -> float:
    wanted, found = (poses[:, :3, 3] - poses[:, :3, 3].mean(axis=0) for poses in (truth, estimate))
    u, _, vt = np.linalg.svd(found.T @ wanted)
    u[:, 2] *= np.linalg.det(u @ vt)
    return float(np.sqrt(np.mean(np.sum((found @ u @ vt - wanted) ** 2, axis=1))))


def wrong_steps(truth: Array, estimate: Array) -> npt.NDArray[np.bool_]:
    wanted, found = (np.linalg.inv(poses[:-1]) @ poses[1:] for poses in (truth, estimate))
    errors = np.linalg.inv(wanted) @ found
    cosines = (np.trace(errors[:, :3, :3], axis1=1, axis2=2) - 1) / 2
    too_far = np.linalg.norm(errors[:, :3, 3], axis=1) > WRONG_METRES
    return np.array(too_far | (cosines < np.cos(np.radians(WRONG_DEGREES))))


def run_voxreg(programs: Path, run: Path, *flags: str) -> tuple[float, int, int]:
    """Returns the error, the scans that were not tracked, and the wrong ones called tracking."""
    command = [str(programs / "voxreg"), "odometry", "scans", "--output", "voxreg.txt", "--json"]
    done = subprocess.run([*command, *flags], cwd=run, capture_output=True, check=False)
    # Exit code 1 means bridged scans, whose poses are scored like any other.
    if done.returncode != 1:
        done.check_returncode()
    tracking = np.array(json.loads(done.stdout)["states"][1:]) == "tracking"
    truth, poses = read_poses(run / "poses.txt"), read_poses(run / "voxreg.txt")
    # A step that starts at a flagged pose says nothing about where it ends.
    judged = tracking & np.r_[True, tracking[:-1]]
    wrong = int(np.sum(judged & wrong_steps(truth, poses)))
    return error_after_fit(truth, poses), int(np.sum(~tracking)), wrong


def run_kiss_icp(run: Path, max_range: float, voxel: float, deskew: bool) -> float:
    config = load_config(None)
    config.data.max_range = max_range
    config.data.deskew = deskew
    config.mapping.voxel_size = voxel
    config.adaptive_threshold.initial_threshold = 2 * voxel
    config.adaptive_threshold.min_motion_th = voxel / 10
    odometry = KissICP(config)
    poses = []
    for scan in sorted((run / "scans").iterdir()):
        rows = read_scan(scan)
        times = rows[:, 3] - rows[:, 3].min() if deskew else np.array([])
        odometry.register_frame(np.ascontiguousarray(rows[:, :3]), times)
        poses.append(odometry.last_pose)
    # It deskews to the end of the sweep.
    truth = read_poses(run / ("poses_sweep_end.txt" if deskew else "poses.txt"))
    return error_after_fit(truth, np.array(poses, dtype=np.float64))


def best_of_kiss_icp(run: Path, name: str) -> float:
    max_range, voxels = RUNS[name]
    error, voxel = min((run_kiss_icp(run, max_range, size, False), size) for size in voxels)
    timed = any((run / "scans").glob("*.ply"))
    return min(error, run_kiss_icp(run, max_range, voxel, True)) if timed else error


def compare(programs: Path, name: str, seed: int, frames: int) -> bool:
    """Prints one row, and returns whether it meets the targets."""
    with tempfile.TemporaryDirectory(prefix="voxreg-run-") as folder:
        run = Path(folder)
        command = [str(programs / "voxreg-simulate"), name, folder, str(frames), str(seed)]
        subprocess.run(command, check=True)
        ours, flagged, wrong = run_voxreg(programs, run)
        with_gyro = run_voxreg(programs, run, "--imu", "imu.csv")[0]
        with_wheels = run_voxreg(programs, run, "--prior-poses", "wheels.txt")[0]
        theirs = best_of_kiss_icp(run, name)
    print(
        f"{name:13} {seed:4} {ours:7.3f} {theirs:8.3f} {ours / theirs:6.2f} {flagged:7} {wrong:5}"
        f" {with_gyro:7.3f} {with_wheels:7.3f}",
        flush=True,
    )
    return ours <= TARGET_RATIO * theirs and wrong == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[101, 102], metavar="SEED")
    parser.add_argument("--runs", nargs="+", choices=list(RUNS), default=list(RUNS))
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument(
        "--bin", type=Path, default=Path("build/bin"), help="folder of voxreg and voxreg-simulate"
    )
    arguments = parser.parse_args()
    programs = arguments.bin.resolve()
    for name in ("voxreg", "voxreg-simulate"):
        if not (programs / name).is_file():
            parser.error(f"there is no {name} in {programs}; give --bin")

    print(f"Position error in metres, against kiss-icp {version('kiss-icp')}")
    print("run           seed  voxreg kiss-icp  ratio flagged wrong    gyro  wheels", flush=True)
    rows = [
        compare(programs, name, seed, arguments.frames)
        for name in arguments.runs
        for seed in arguments.seeds
    ]
    verdict = "met" if all(rows) else "missed"
    print(f"The targets of a ratio of at most {TARGET_RATIO} and no wrong step are {verdict}.")
    return 0 if all(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
