"""Reads E57 files through pye57. A bad file raises `ValueError` with the cause.

pye57's own `read_scan` knows only a few fields and 8-bit colours, so this uses its nodes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
from pye57 import libe57
from pye57.utils import convert_spherical_to_cartesian

Fields: TypeAlias = dict[str, npt.NDArray[Any]]

MOST_POINTS = 2**30
POINTS_AT_A_TIME = 2**18
CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOURS = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}
NORMALS = {"nor:normalX": "nx", "nor:normalY": "ny", "nor:normalZ": "nz"}
OWN_PREFIX = "voxreg"  # Of the fields that the standard has no name for.


@contextmanager
def opened(path: Path, mode: str) -> Iterator[Any]:
    try:
        file = libe57.ImageFile(bytes(path), mode)
        try:
            yield file
            file.close()
        finally:
            file.cancel()
    except libe57.E57Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"it is damaged: {cause}" if mode == "r" else cause) from error


def stations(path: Path) -> list[list[float]]:
    """Each station's pose as x, y, z, qw, qx, qy and qz."""
    with path.open("rb") as start:
        if start.read(8) != b"ASTM-E57":
            raise ValueError("it is not an E57 file")
    names = [f"translation/{axis}" for axis in "xyz"] + [f"rotation/{axis}" for axis in "wxyz"]
    with opened(path, "r") as file:
        scans = file.root()["data3D"]
        poses = [
            [number(scans[i], f"pose/{name}", name == "rotation/w") for name in names]
            for i in range(len(scans))
        ]
    if not poses:
        raise ValueError("it holds no scans")
    return poses


def number(node: Any, path: str, default: float) -> float:
    if not node.isDefined(path):
        return float(default)
    value = node[path]
    return float(value.scaledValue() if hasattr(value, "scaledValue") else value.value())


def read(path: Path, station: int) -> tuple[Fields, int, list[str]]:
    """The valid points' fields in the station's frame, how many were not, and what is left out."""
    with opened(path, "r") as file:
        root = file.root()
        scan = root["data3D"][station]
        stored, left_out = read_records(file, scan["points"])
        whites = [number(scan, f"colorLimits/{name}Maximum", 1) for name in COLOURS]
        if root.isDefined("coordinateMetadata") and root["coordinateMetadata"].value():
            left_out.append("the coordinate system")
        if root.isDefined("images2D") and len(root["images2D"]):
            left_out.append("the images")

    if all(name in stored for name in CARTESIAN):
        axes, state = [stored[name] for name in CARTESIAN], "cartesianInvalidState"
    elif all(name in stored for name in SPHERICAL):
        spherical = np.column_stack([stored[name] for name in SPHERICAL]).astype(float)
        axes, state = list(convert_spherical_to_cartesian(spherical).T), "sphericalInvalidState"
    else:
        raise ValueError("its points have neither Cartesian nor spherical coordinates")
    valid = stored.get(state, np.zeros(len(axes[0]))) == 0
    for name, white in zip(COLOURS, whites, strict=True):
        if name in stored and white > 1 and white not in (255, 65535):
            stored[name] = np.round(stored[name] * (65535 / white)).clip(0, 65535).astype(np.uint16)
    fields = dict(zip("xyz", axes, strict=True))
    for name, values in stored.items():
        if not name.startswith(("cartesian", "spherical")):
            called = (COLOURS | NORMALS).get(name, name.removeprefix(OWN_PREFIX + ":"))
            fields[called + "_" * (called in fields)] = values
    return {name: values[valid] for name, values in fields.items()}, int((~valid).sum()), left_out


def read_records(file: Any, points: Any) -> tuple[Fields, list[str]]:
    """Reads in pieces, so that a false count costs no memory. It also names the fields it skips."""
    count = points.childCount()
    if count > MOST_POINTS:
        raise ValueError(f"it claims {count} points, and the limit is 2^30")
    prototype = libe57.StructureNode(points.prototype())
    names = [prototype.get(i).elementName() for i in range(prototype.childCount())]
    types = {name: kind for name in names if (kind := type_of(prototype[name])) is not None}
    arrays, buffers = buffers_for(file, types)
    pieces = {name: [np.empty(0, kind)] for name, kind in types.items()}
    if count > 0:
        reader = points.reader(buffers)
        try:
            while found := reader.read():
                count -= found
                for name, kind in types.items():
                    pieces[name].append(arrays[name][:found].astype(kind))
        finally:
            reader.close()
    if count != 0:
        raise ValueError(f"it is truncated: {count} of its points are missing")
    left_out = [f"the field '{name}'" for name in names if name not in types]
    return {name: np.concatenate(pieces.pop(name)) for name in types}, left_out


def type_of(node: Any) -> np.dtype[Any] | None:
    if isinstance(node, libe57.FloatNode):
        return np.dtype("f4" if node.precision() == libe57.E57_SINGLE else "f8")
    if isinstance(node, libe57.IntegerNode):
        for code in ("u1", "i1", "u2", "i2", "u4", "i4", "i8"):
            if np.iinfo(code).min <= node.minimum() and node.maximum() <= np.iinfo(code).max:
                return np.dtype(code)
    return np.dtype("f8") if isinstance(node, libe57.ScaledIntegerNode) else None


def buffers_for(file: Any, types: dict[str, np.dtype[Any]]) -> tuple[Fields, Any]:
    """Arrays that hold those types, and libE57's views of them."""
    arrays: Fields = {
        name: np.empty(POINTS_AT_A_TIME, kind.char if kind.kind == "f" else "q")
        for name, kind in types.items()
    }
    buffers = libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, name, array, len(array), True, True))
    return arrays, buffers
