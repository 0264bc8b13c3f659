#!/usr/bin/env python3
"""Times the Python package's `voxreg odometry` on the same scans in a folder and in three bags."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from time_slam import simulate, timed

KIND = "sensor_msgs/msg/PointCloud2"


def write_bag(writer: Any, scans: Path) -> None:
    is_ros1 = isinstance(writer, rosbag1.Writer)
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    types: Any = store.types
    names = ["x", "y", "z", "intensity"]
    fields = [types["sensor_msgs/msg/PointField"](n, 4 * i, 7, 1) for i, n in enumerate(names)]
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    with writer:
        topic = writer.add_connection("/points", KIND, typestore=store)
        for number, file in enumerate(sorted(scans.iterdir())):
            time = (17_000_000_000 + number) * 10**8
            stamp = types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
            header = types["std_msgs/msg/Header"](*([number] if is_ros1 else []), stamp, "lidar")
            data = np.fromfile(file, np.uint8)
            cloud = types[KIND](
                header, 1, len(data) // 16, fields, False, 16, len(data), data, True
            )
            writer.write(topic, time, serialize(cloud, KIND))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of the programs")
    parser.add_argument("--scans", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        scans = simulate(arguments.bin, folder, arguments.scans, ring=False)
        inputs = [scans, folder / "ros1.bag"]
        write_bag(rosbag1.Writer(inputs[-1]), scans)
        for plugin in rosbag2.StoragePlugin:
            inputs.append(folder / plugin.name.lower())
            write_bag(rosbag2.Writer(inputs[-1], version=9, storage_plugin=plugin), scans)
        command = (sys.executable, "-m", "voxreg", "odometry", "--output", folder / "poses.txt")
        times = [np.median([timed(*command, path)[0] for _ in range(3)]) for path in inputs]
        for path, seconds in zip(inputs, times, strict=True):
            print(f"{path.name}: {seconds:.2f} s, {seconds / times[0]:.2f} times the folder's")


if __name__ == "__main__":
    main()
