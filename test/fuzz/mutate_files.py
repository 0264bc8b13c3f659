"""Gives the readers that need Python damaged files, which they must read or refuse.

python test/fuzz/mutate_files.py [SECONDS [SEED]]

A failing input is left in the current folder.
"""

import contextlib
import faulthandler
import itertools
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import trimesh
import voxreg

sys.path.append(str(Path(__file__).parents[1] / "python"))
from bag_writing import POINT, cloud_message, convert, imu_message, write_bag


def seed_files(folder):
    points = np.ones(20, POINT)
    points["x"] = points["t"] = np.arange(20)
    rows = [("/points", 0.1 * i, cloud_message(points, 0.1 * i)) for i in range(4)]
    rows += [("/imu", 0.05 * i, imu_message((0, 0, 1), 0.05 * i)) for i in range(8)]
    bag = write_bag(folder / "plain.bag", rows)
    write_bag(folder / "packed.bag", rows, "LZ4")
    for storage in ("mcap", "sqlite3"):
        convert(bag, folder / storage, "--dst-storage", storage)
    for kind in ("las", "laz", "e57"):
        voxreg.io.write_cloud(folder / f"cloud.{kind}", points)
    for kind in ("stl", "obj"):
        trimesh.creation.box().export(folder / f"box.{kind}")
    return [file for file in sorted(folder.rglob("*.*")) if file.suffix != ".yaml"]


def mutated(data, random):
    data = bytearray(data)
    filled = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xDF)  # Neither zeros nor blanks.
    for place in random.choice(filled, random.integers(1, 4)) + random.integers(4):
        width = random.choice([1, 1, 4, 8])
        choices = [random.bytes(width), b"\0" * width, b"\xff" * width, b""]
        data[place : place + width] = choices[random.integers(4)]
    return data[: random.integers(len(data))] if random.random() < 0.1 else data


def read(path):
    with contextlib.suppress(voxreg.FileError):
        if path.suffix in (".bag", ".mcap", ".db3"):
            list(voxreg.io.Sequence(path))
        else:
            voxreg.io.read_fields(path)


def main(seconds=600, seed=0):
    warnings.simplefilter("ignore")
    faulthandler.enable()
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        seeds = [(file.suffix, file.read_bytes()) for file in seed_files(Path(folder))]
    end = time.monotonic() + seconds
    for count, (suffix, data) in enumerate(itertools.cycle(seeds)):
        if time.monotonic() > end:
            return print(f"{count} damaged files were read or refused.")
        path = Path(f"damaged{suffix}")
        path.write_bytes(mutated(data, random))
        faulthandler.dump_traceback_later(10, exit=True)
        read(path)
        path.unlink()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
