#!/usr/bin/env python3
"""Times small_gicp's VGICP on voxreg-benchmark's workloads, and optionally voxreg beside it.

Needs `pip install numpy small_gicp`. The workloads are defined in docs/benchmark.md.
"""

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import small_gicp

Array = npt.NDArray[np.float64]
Row = dict[str, Any]

PAIR_BOUND = (0.05, 1.0)  # Metres and degrees.
DRIVE_BOUND = (0.12, 0.3)
DRIVE_FRAMES = range(30, 44)
TIMED_MS = 1500.0
FEWEST_REPETITIONS = 3


@dataclass(frozen=True)
class Job:
    """`lap` does its untimed set-up, then returns an iterator whose every step is timed."""

    lap: Callable[[], Iterator[Any]]
    expected: list[Array]
    bound: tuple[float, float]


class Vgicp:
    """small_gicp's stages, called apart: its one-call form always downsamples, and uses k = 10."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def prepare(self, points: Array, downsample: float = 0.0) -> Any:
        if downsample > 0.0:
            cloud = small_gicp.voxelgrid_sampling(points, downsample, num_threads=self.threads)
        else:
            cloud = small_gicp.PointCloud(points)
        tree = small_gicp.KdTree(cloud, num_threads=self.threads)
        small_gicp.estimate_covariances(cloud, tree, num_neighbors=20, num_threads=self.threads)
        return cloud

    def build_map(self, cloud: Any) -> Any:
        voxels = small_gicp.GaussianVoxelMap(1.0)
        voxels.insert(cloud)
        return voxels

    def align(self, voxels: Any, source: Any, guess: Array | None = None) -> Any:
        return small_gicp.align(
            voxels,
            source,
            init_T_target_source=np.eye(4) if guess is None else guess,
            max_correspondence_distance=math.inf,
            num_threads=self.threads,
            max_iterations=64,
            rotation_epsilon=2e-3,
            translation_epsilon=5e-4,
        )


def read_scan(path: Path) -> Array:
    """Column-major doubles, which the binding takes as they are, so no conversion is timed."""
    points = np.fromfile(path, dtype="<f4").reshape(-1, 4)[:, :3]
    returns = np.isfinite(points).all(axis=1) & points.any(axis=1)
    return np.asfortranarray(points[returns], dtype=np.float64)


def read_poses(path: Path, numbers_per_pose: int | None = None) -> list[Array]:
    """Row-major poses; the whole file is one unless `numbers_per_pose` says otherwise."""
    numbers = np.array(path.read_text().split(), dtype=np.float64)
    rows = numbers.reshape(-1, numbers_per_pose or numbers.size)
    return [np.vstack([row[:12].reshape(3, 4), [0.0, 0.0, 0.0, 1.0]]) for row in rows]


def read_drive(data: Path, frames: range) -> tuple[list[Array], list[Array]]:
    """The scans, and the motion into each after the first."""
    poses = read_poses(data / "kitti_01/poses_lidar.txt", 12)
    if len(poses) < frames.stop:
        raise ValueError(f"poses_lidar.txt has no row for frame {frames[-1]}")
    scans = [read_scan(data / f"kitti_01/velodyne/{frame:06}.bin") for frame in frames]
    return scans, [np.linalg.inv(poses[frame - 1]) @ poses[frame] for frame in frames[1:]]


def read_map_pair(data: Path) -> tuple[Array, Array, Array]:
    expected = np.eye(4)
    expected[:2, 3] = 0.3, 0.2
    return read_scan(data / "kitti_01/map.bin"), read_scan(data / "kitti_01/map_scan.bin"), expected


def whole_alignment(
    vgicp: Vgicp, target: Array, source: Array, expected: Array, bound: tuple[float, float]
) -> Job:
    def lap() -> Iterator[Any]:
        yield vgicp.align(vgicp.build_map(vgicp.prepare(target)), vgicp.prepare(source))

    return Job(lap, [expected], bound)


def pair(vgicp: Vgicp, data: Path) -> Job:
    target = read_scan(data / "hdl32_pair/target_10cm.bin")
    source = read_scan(data / "hdl32_pair/source_10cm.bin")
    expected = read_poses(data / "hdl32_pair/T_target_source.txt")[0]
    return whole_alignment(vgicp, target, source, expected, PAIR_BOUND)


def dense(vgicp: Vgicp, data: Path) -> Job:
    scans, motions = read_drive(data, DRIVE_FRAMES[:2])
    return whole_alignment(vgicp, scans[0], scans[1], motions[0], DRIVE_BOUND)


def odometry(vgicp: Vgicp, data: Path) -> Job:
    scans, motions = read_drive(data, DRIVE_FRAMES)

    def follow(previous: Any) -> Iterator[Any]:
        motion = None
        for scan in scans[1:]:
            current = vgicp.prepare(scan, 0.25)
            result = vgicp.align(vgicp.build_map(previous), current, motion)
            previous, motion = current, result.T_target_source
            yield result

    return Job(lambda: follow(vgicp.prepare(scans[0], 0.25)), motions, DRIVE_BOUND)


def map_build(vgicp: Vgicp, data: Path) -> Job:
    return whole_alignment(vgicp, *read_map_pair(data), DRIVE_BOUND)


def localize(vgicp: Vgicp, data: Path) -> Job:
    target, source, expected = read_map_pair(data)
    voxels = vgicp.build_map(vgicp.prepare(target))

    def lap() -> Iterator[Any]:
        yield vgicp.align(voxels, vgicp.prepare(source))

    return Job(lap, [expected], DRIVE_BOUND)


WORKLOADS: dict[str, Callable[[Vgicp, Path], Job]] = {
    "pair": pair,
    "dense": dense,
    "odometry": odometry,
    "map-build": map_build,
    "localize": localize,
}


def pose_error(expected: Array, found: Array) -> tuple[float, float]:
    """Metres and degrees."""
    error = np.linalg.inv(expected) @ found
    sine = math.hypot(*(error[i, j] - error[j, i] for i, j in ((2, 1), (0, 2), (1, 0))))
    angle = math.atan2(sine, np.trace(error[:3, :3]) - 1.0)
    return math.hypot(*error[:3, 3]), math.degrees(angle)


def measure(job: Job) -> Row:
    for _ in job.lap():  # Warm up.
        pass
    times: list[float] = []
    results = []
    while len(times) < FEWEST_REPETITIONS or sum(times) < TIMED_MS:
        steps = job.lap()
        for _ in job.expected:
            start = time.perf_counter()
            results.append(next(steps))
            times.append(1000.0 * (time.perf_counter() - start))
    errors = [
        pose_error(expected, result.T_target_source)
        for expected, result in zip(itertools.cycle(job.expected), results)
    ]
    converged = all(result.converged for result in results)
    right = all(m <= job.bound[0] and deg <= job.bound[1] for m, deg in errors)
    return {
        "median_ms": statistics.median(times),
        "p99_ms": sorted(times)[math.ceil(0.99 * len(times)) - 1],
        "valid": converged and right,
        "status": "converged" if converged else "not_converged",
        "repetitions": len(times),
        # small_gicp counts from 0.
        "iterations": statistics.fmean(result.iterations + 1 for result in results),
        "error_m": max(m for m, _ in errors),
        "error_deg": max(deg for _, deg in errors),
    }


def small_gicp_rows(data: Path, threads: int, names: list[str]) -> Iterator[Row]:
    for name in names:
        try:
            job = WORKLOADS[name](Vgicp(threads), data)
        except FileNotFoundError as error:
            print(f"skipping {name}: {error.filename} is missing", file=sys.stderr)
            continue
        yield {
            "workload": name,
            "system": "small_gicp",
            "version": version("small_gicp"),
            "backend": "cpu",
            "reduction": "none",
            "threads": threads,
            **measure(job),
        }


def voxreg_rows(program: Path, data: Path, peer: Row) -> list[Row]:
    """The peer's workload on the CPU with as many threads, and on the GPU if there is one."""
    command = [str(program.absolute()), "--json", "--no-peers", "--backend=all", f"--data={data}"]
    command += [f"--threads={peer['threads']}", f"--workload={peer['workload']}"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1) or not run.stdout:  # 1 is an invalid row, which says so itself.
        raise ValueError(f"{program} failed ({run.returncode}): {run.stderr.strip()}")
    rows: list[Row] = json.loads(run.stdout)
    for row in rows:
        if row["valid"] and peer["valid"]:
            row["speedup"] = peer["median_ms"] / row["median_ms"]
    return rows


def print_table(rows: list[Row]) -> None:
    print(f"small_gicp {rows[0]['version']}; threads: {rows[0]['threads']}")
    if "cpu" in rows[-1]:
        print(f"CPU: {rows[-1]['cpu']}\nGPU: {rows[-1]['gpu']}")
    print(
        "\nworkload  system     backend reduction  median ms     p99 ms  iter  err cm err deg"
        " speed-up"
    )
    for row in rows:
        speedup = f"{row['speedup']:7.1f}x" if "speedup" in row else ""
        print(
            f"{row['workload']:9} {row['system']:10} {row['backend']:7} {row['reduction']:9} "
            f"{row['median_ms']:10.3f} {row['p99_ms']:10.3f} {row['iterations']:5.1f} "
            f"{100 * row['error_m']:7.2f} {row['error_deg']:7.3f} "
            f"{speedup if row['valid'] else ' INVALID'}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of real scans")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated")
    parser.add_argument("--voxreg", type=Path, help="voxreg-benchmark, to run after each workload")
    parser.add_argument("--json", action="store_true", help="print one array of rows")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")

    rows = []
    names = arguments.workload or list(WORKLOADS)
    try:
        for peer in small_gicp_rows(arguments.data, arguments.threads, names):
            rows.append(peer)
            if arguments.voxreg:
                rows += voxreg_rows(arguments.voxreg, arguments.data, peer)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    if not rows:
        parser.exit(2, f"{parser.prog}: every workload was skipped\n")

    if arguments.json:
        print(json.dumps(rows))
    else:
        print_table(rows)
    return 0 if all(row["valid"] for row in rows if row["system"] == "voxreg") else 1


if __name__ == "__main__":
    sys.exit(main())
