"""Frozen: never edit this file. It uses every flag and JSON key of the command of voxreg 0.1."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

SAMPLE = Path(__file__).resolve().parents[2] / "data" / "sample"
TARGET, SOURCE = SAMPLE / "target.bin", SAMPLE / "source.bin"
TRUTH = np.vstack([np.loadtxt(SAMPLE / "T_target_source.txt").reshape(3, 4), [0, 0, 0, 1]])
PROGRAMS = os.environ.get("VOXREG_BIN_DIR")

COUNTS = "file points missing_returns non_finite filtered out_of_range used"
MAP_FLAGS = (
    "--resolution 1 --downsample 0.25 --min-range 0.5 --max-range 90 --backend cpu --threads 1"
)
SOLVER_FLAGS = (
    "--neighbors direct1 --radius 1 --max-correspondence-distance 5 --kernel none --kernel-width 1 "
    "--optimizer gauss-newton --max-iterations 200 --reduction thrust --hold-degenerate"
)

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="VOXREG_BIN_DIR does not name the programs")


@pytest.fixture
def run(tmp_path):
    """Runs a line of flags in a folder that holds the sample, alone and as a drive of two scans."""
    (tmp_path / "scans").mkdir()
    for number, scan in enumerate((TARGET, SOURCE)):
        shutil.copy(scan, tmp_path)
        shutil.copy(scan, tmp_path / "scans" / f"{number}.bin")
    np.savetxt(tmp_path / "poses.txt", [np.eye(4)[:3].ravel(), TRUTH[:3].ravel()])
    np.savetxt(tmp_path / "truth.txt", TRUTH)
    near = TRUTH.copy()
    near[:2, 3] += 0.15, -0.1
    np.savetxt(tmp_path / "near.txt", near)
    (tmp_path / "calib.txt").write_text("Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
    (tmp_path / "stamps.txt").write_text("10.0\n10.1\n")

    def run_line(line, code=0):
        command = [Path(PROGRAMS).resolve() / "voxreg", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout) if "--json" in line else done.stdout

    return run_line


def assert_keys(report, keys):
    assert set(keys.split()) <= set(report)


def assert_right(pose):
    error = np.reshape(pose, (-1, 4))[:3] - TRUTH[:3]
    assert np.linalg.norm(error[:, 3]) < 0.1 and np.linalg.norm(error[:, :3]) < 0.015


def test_info(run):
    for line in ("--version", "--help", "info", "align --help"):
        assert run(line)
    report = run("info --json")
    assert_keys(report, "version compiler cuda cuda_architectures simd nanoflann pcl gpu")
    assert_keys(report["gpu"], "usable description")


def test_align(run, tmp_path):
    assert run("align target.bin source.bin")
    flags = f"--method vgicp {MAP_FLAGS} {SOLVER_FLAGS} --output moved.bin"
    report = run(f"align target.bin source.bin {flags} --json")
    assert_right(report["T_target_source"])
    assert (report["converged"], report["status"]) == (True, "converged")
    assert (report["backend"], report["method"]) == ("cpu", "vgicp")
    assert_keys(report, "iterations cost inliers inlier_ratio fit_ratio")
    assert_keys(report, "degenerate_directions time_ms")
    assert np.shape(report["covariance"]) == (6, 6)
    assert_keys(report["target"], COUNTS)
    assert_keys(report["source"], COUNTS)

    source = np.fromfile(SOURCE, np.float32).reshape(-1, 4)
    moved = np.fromfile(tmp_path / "moved.bin", np.float32).reshape(-1, 4)
    pose = np.array(report["T_target_source"])
    assert report["source"]["points"] == len(source)
    assert np.allclose(moved[:, :3], source[:, :3] @ pose[:3, :3].T + pose[:3, 3], atol=1e-3)


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--method {word}" for word in ("ndt", "ndt-d2d")),
        *(
            f"--method {word} --max-correspondence-distance 1"
            for word in ("gicp", "plane-icp", "icp")
        ),
        *(f"--neighbors {word}" for word in ("direct7", "direct27", "radius")),
        *(f"--kernel {word} --kernel-width 3" for word in ("huber", "cauchy", "geman-mcclure")),
        "--optimizer levenberg-marquardt",
        "--reduction fused",
        "--backend auto",
        "--search-translation 2 --search-yaw 10",
    ],
)
def test_the_choices_of_align(run, flags):
    common = "--guess near.txt --resolution 1 --downsample 0.25 --max-iterations 200 --json"
    assert_right(run(f"align target.bin source.bin {common} {flags}")["T_target_source"])


@pytest.mark.parametrize(("names", "axes"), [("x,y,yaw", [0, 1]), ("z,roll,pitch", [2])])
def test_locks(run, names, axes):
    report = run(f"align target.bin source.bin --guess truth.txt --lock {names} --json")
    assert_right(report["T_target_source"])
    assert np.allclose(np.array(report["T_target_source"])[axes, 3], TRUTH[axes, 3], atol=1e-5)


@pytest.mark.parametrize("extension", ["bin", "xyz", "txt", "csv", "pcd", "ply"])
def test_cloud_formats(run, extension):
    if extension in ("pcd", "ply") and not run("info --json")["pcl"]:
        pytest.skip("this build has no PCL")
    run(f"align target.bin target.bin --output copy.{extension}")
    assert_right(run(f"align copy.{extension} source.bin --json")["T_target_source"])


@pytest.mark.parametrize("method", ["vgicp", "ndt", "ndt-d2d"])
@pytest.mark.parametrize(
    ("given", "scans"), [("target.bin", 1), ("scans --poses poses.txt --calib calib.txt", 2)]
)
def test_map(run, method, given, scans):
    report = run(f"map {given} --output site.voxmap --method {method} {MAP_FLAGS} --json")
    assert (report["output"], report["method"]) == ("site.voxmap", method)
    assert (report["resolution"], report["scans"]) == (1, scans)
    assert report["voxels"] > 0
    assert_keys(report["input"], COUNTS)
    assert_right(run("align site.voxmap source.bin --guess near.txt --json")["T_target_source"])


def test_odometry(run, tmp_path):
    report = run(
        f"odometry scans --output out.txt --format kitti --method vgicp {MAP_FLAGS} {SOLVER_FLAGS} "
        "--lock z --period 0.1 --max-speed 20 --map-radius 80 --map out.voxmap --svg out.svg "
        "--poses poses.txt --calib calib.txt --json"
    )
    assert_right(np.loadtxt(tmp_path / "out.txt")[1])
    assert (report["scans"], report["poses"], report["interrupted"]) == (2, 2, False)
    assert (report["bridged"], report["deskewed"]) == ([], 0)
    assert (report["backend"], report["method"]) == ("cpu", "vgicp")
    assert report["distance_m"] == pytest.approx(np.linalg.norm(TRUTH[:3, 3]), abs=0.1)
    assert report["step_error_m"] < 0.1 and report["step_error_deg"] < 0.6
    assert_keys(report, "median_ms drift_percent kitti")
    assert "<svg" in (tmp_path / "out.svg").read_text()
    assert_right(run("align out.voxmap source.bin --guess near.txt --json")["T_target_source"])

    run("odometry scans --output out.tum --format tum --times stamps.txt")
    row = np.loadtxt(tmp_path / "out.tum")[1]
    assert row[0] == pytest.approx(10.1) and np.allclose(row[1:4], TRUTH[:3, 3], atol=0.1)


def test_odometry_bridges_an_unreadable_scan(run, tmp_path):
    (tmp_path / "scans" / "2.bin").write_bytes(b"short")
    (bridged,) = run("odometry scans --output out.txt --json", code=1)["bridged"]
    assert (bridged["frame"], bridged["status"]) == (2, "unreadable")
    assert bridged["file"].endswith("2.bin")


def test_odometry_scores_a_long_drive(run, tmp_path):
    # Only the reference has to be longer than 100 m for KITTI's score to be reported.
    far = TRUTH.copy()
    far[0, 3] += 150
    np.savetxt(tmp_path / "long.txt", [np.eye(4)[:3].ravel(), far[:3].ravel()])
    score = run("odometry scans --output out.txt --poses long.txt --json")["kitti"]
    assert_keys(score, "translation_percent rotation_deg_per_m segments")


def test_cluster(run, tmp_path):
    rows = [(1 + step / 10, y, 1) for y, size in ((0, 30), (5, 10), (9, 1)) for step in range(size)]
    np.savetxt(tmp_path / "rows.xyz", rows)
    report = run(
        "cluster rows.xyz --tolerance 0.5 --min-size 2 --max-size 100 --output labelled.csv "
        "--backend cpu --threads 1 --json"
    )
    assert (report["clusters"], report["cluster_sizes"], report["unclustered"]) == (2, [30, 10], 1)
    assert_keys(report, "backend time_ms")
    assert_keys(report["input"], COUNTS)
    table = np.genfromtxt(tmp_path / "labelled.csv", delimiter=",", names=True)
    assert_keys(table.dtype.names, "x y z red green blue label")
    assert list(table["label"]) == [1] * 30 + [2] * 10 + [0]
