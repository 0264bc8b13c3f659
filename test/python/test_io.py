import json
import subprocess

import numpy as np
import pytest
import voxreg
from command import command, refusal, report
from support import SAMPLE, assert_near, run, run_python


def test_the_package_has_the_compiled_command(programs):
    for words in ("", "align", "map", "odometry", "localize", "refine", "cluster", "info"):
        compiled = run(programs / "voxreg", *words.split(), "--help")
        assert command(*words.split(), "--help").stdout == compiled.replace(f"{programs}/", "")
    words = ["align", SAMPLE / "target.bin", SAMPLE / "source.bin"]
    ours, compiled = report(*words), json.loads(run(programs / "voxreg", *words, "--json"))
    assert ours | {"time_ms": 0} == compiled | {"time_ms": 0}
    assert "nowhere.pcd" in refusal("align", "nowhere.pcd", "nowhere.pcd")


def test_the_compiled_command_says_how_to_read_las_and_bags(programs, tmp_path):
    (tmp_path / "ros2").mkdir()
    (tmp_path / "las").mkdir()
    for name in ("a.bag", "ros2/a.db3", "las/0.laz"):
        (tmp_path / name).write_text("x")
    for name in ("a.bag", "ros2", "las"):
        words = [programs / "voxreg", "odometry", tmp_path / name, "--output", tmp_path / "out"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == 2 and "pip install '.[all]'" in done.stderr


def test_a_missing_extra_is_named():
    code = """
import sys, voxreg
sys.modules["laspy"] = None
try:
    voxreg.io.read_cloud("a.las")
except voxreg.FileError as error:
    print(error)
"""
    assert "pip install '.[all]'" in run_python(code)


@pytest.mark.parametrize("extension", ["bin", "pcd", "ply", "csv", "pts"])
def test_clouds_round_trip(source, tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    voxreg.io.write_cloud(path, source)
    np.testing.assert_array_equal(voxreg.io.read_cloud(str(path)).astype(np.float32), source)
    voxreg.io.write_cloud(path, [[1, 2, 3], [0, 0, 0]])
    assert voxreg.io.read_cloud(path).tolist() == [[1, 2, 3, 0]]


def test_masked_points_are_not_written_as_numbers(tmp_path):
    voxreg.io.write_cloud(tmp_path / "a.pcd", np.ma.masked_greater([[1, 2, 3], [4, 5, 9]], 8))
    np.testing.assert_array_equal(
        voxreg.io.read_cloud(tmp_path / "a.pcd"), [[1, 2, 3, 0], [4, 5, np.nan, 0]]
    )


def test_bad_input_is_named(source, tmp_path):
    for points in (source.astype(complex), np.zeros(3, [(axis, "i4") for axis in "XYZ"])):
        with pytest.raises(voxreg.InvalidArgument, match="must be (real|floats)"):
            voxreg.io.write_cloud(tmp_path / "a.pcd", points)
    with pytest.raises(voxreg.FileError, match="a.pcd: No such file"):
        voxreg.io.read_cloud(tmp_path / "a.pcd")
    with pytest.raises(voxreg.InvalidArgument, match="shape"):
        voxreg.io.write_cloud(tmp_path / "a.pcd", source.T)
    np.ascontiguousarray(source[:4000, :3]).tofile(tmp_path / "a.bin")
    with pytest.raises(voxreg.FileError, match="3xfloat32"):
        voxreg.io.read_cloud(tmp_path / "a.bin")
    assert len(voxreg.io.read_cloud(tmp_path / "a.bin", bin_layout="3xfloat32")) == 4000
    words = ["cluster", tmp_path / "a.bin", "--tolerance", 1, "--bin-layout", "3xfloat32"]
    assert report(*words)["input"]["points"] == 4000


def test_a_folder_of_scans_feeds_odometry(drive, truth, tmp_path):
    poses = voxreg.io.read_poses(drive / "poses_lidar.txt")
    odometry = voxreg.Odometry()
    for number, scan in zip(range(3), voxreg.io.scans(drive / "velodyne"), strict=False):
        assert (scan.name.name, scan.time, scan.times) == (f"00000{number}.bin", number / 10, None)
        assert_near(odometry.add(scan.points, scan.time).T_target_source, poses[number])
    voxreg.io.write_poses(tmp_path / "a.txt", [truth, poses[5]])
    np.testing.assert_array_equal(voxreg.io.read_poses(tmp_path / "a.txt"), [truth, poses[5]])
