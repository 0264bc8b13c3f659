"""LAS, LAZ and COPC files, through laspy. A bad file raises `ValueError` with the cause."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import numpy as np
import numpy.typing as npt
import pyproj

Floats = npt.NDArray[np.float64]

MOST_POINTS = 2**30
BYTES_AT_A_TIME = 2**25
# GeoTIFF's keys, and its kind of model for latitude and longitude.
MODEL, PROJECTION, PLANE_UNIT, HEIGHT_SYSTEM, HEIGHT_UNIT = 1024, 3072, 3076, 4096, 4099
GEOGRAPHIC = 2


def read(path: Path) -> tuple[Floats, Floats | None]:
    """N x 4 points in metres with their intensity, and their N x 1 times if they have any."""
    pieces, times = [], []
    with opened(path) as reader:
        unit = metres_per_unit(reader.header)
        for records in chunks(reader):
            xyz = np.column_stack([records.x, records.y, records.z]) * unit
            pieces.append(np.column_stack([xyz, records.intensity]))
            if "gps_time" in reader.header.point_format.dimension_names:
                times.append(np.array(records.gps_time))
    stamps = np.concatenate(times)[:, None] if times else None
    return np.concatenate(pieces), stamps if stamps is not None and np.ptp(stamps) != 0 else None


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        check_claims(file, path.stat().st_size)
        file.seek(0)
        try:
            # The parallel decompressor reserves as much memory as a chunk claims, or aborts.
            with laspy.open(file, closefd=False, laz_backend=laspy.LazBackend.Lazrs) as reader:
                yield reader
        except (ValueError, MemoryError, KeyboardInterrupt):
            raise
        except BaseException as error:  # The decompressor's panics are not an Exception.
            raise ValueError(f"it is truncated or damaged: {error}") from error


def check_claims(file: BinaryIO, size: int) -> None:
    """laspy and its decompressor would try to read as much as the file claims."""
    header = file.read(375)
    if len(header) < 227 or not header.startswith(b"LASF"):
        raise ValueError("it is truncated or not a LAS file")
    start, records, kind, length, points = struct.unpack_from("<IIBHI", header, 96)
    extended_start, extended = 0, 0
    if header[25] >= 4 and len(header) == 375:
        extended_start, extended, points = struct.unpack_from("<QIQ", header, 235)
    if start > size or 54 * records > start or (extended and extended_start + 60 * extended > size):
        raise ValueError("it is truncated: the header claims more records than the file holds")
    if not all(0 < abs(scale) < np.inf for scale in struct.unpack_from("<3d", header, 131)):
        raise ValueError("it is damaged: its scale is 0 or not finite")
    if points == 0:
        raise ValueError("it holds no points")
    if points > MOST_POINTS:
        raise ValueError(f"it claims {points} points, and the limit is 2^30")
    if kind < 128 and start + points * length > size:
        room = (size - start) // length
        raise ValueError(f"it is truncated: it claims {points} points, but has room for {room}")
    for _ in range(extended):
        file.seek(extended_start + 20)
        extended_start += 60 + int.from_bytes(file.read(8), "little")
        if extended_start > size:
            raise ValueError("it is truncated: an extended record ends after the file")
    if kind >= 128:
        file.seek(start)
        table = int.from_bytes(file.read(8), "little", signed=True)
        file.seek(min(max(table, 0), size) + 4)
        if table > size or (table > 0 and int.from_bytes(file.read(4), "little") > size):
            raise ValueError("it is truncated or damaged: its table of chunks is not there")


def chunks(reader: Any) -> Iterator[Any]:
    """Reads in pieces, so that a compressed file's false count costs no memory."""
    count = 0
    for records in reader.chunk_iterator(BYTES_AT_A_TIME // reader.header.point_format.size):
        count += len(records)
        yield records
    if count != reader.header.point_count:
        raise ValueError(f"it is truncated: it claims {reader.header.point_count} points")


def metres_per_unit(header: Any) -> Floats:
    """For x, y and z. A file that names no unit is in metres, unless it is plainly in degrees."""
    keys = {
        key.id: key.value_offset
        for directory in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in directory.geo_keys
    }
    try:
        system = header.parse_crs()
    except pyproj.exceptions.CRSError as error:
        if PLANE_UNIT not in keys:
            raise ValueError("its coordinate system cannot be read, nor its unit") from error
        system = None
    if (keys.get(MODEL) == 1 or PROJECTION in keys) and system is not None and system.is_geographic:
        system = None  # That is only the base of a projection that the file defines itself.
    bounds = np.abs([header.mins[:2], header.maxs[:2]])
    like_degrees = 1000 * max(header.scales[:2]) <= header.scales[2] and bounds.max() <= 360
    if keys.get(MODEL) == GEOGRAPHIC or (system.is_geographic if system else like_degrees):
        raise ValueError("its coordinates are in degrees; project it first, for example to UTM")

    units = pyproj.database.get_units_map(auth_name="EPSG", category="linear").values()
    factors = {int(unit.code): unit.conv_factor for unit in units}
    axes = [axis.unit_conversion_factor for axis in system.axis_info] if system else []
    plane = factors.get(keys.get(PLANE_UNIT, 0), axes[0] if axes else 1.0)
    height = axes[2] if len(axes) == 3 else factors.get(keys.get(HEIGHT_UNIT, 0))
    return np.array([plane, plane, height or unit_of_heights(header, keys) or plane])


def unit_of_heights(header: Any, keys: dict[int, int]) -> float | None:
    """From a vertical system that stands apart, or that is nested where PROJ ignores it."""
    if 5600 <= (code := keys.get(HEIGHT_SYSTEM, 0)) < 32767:
        try:
            return float(pyproj.CRS.from_epsg(code).axis_info[0].unit_conversion_factor)
        except pyproj.exceptions.CRSError as error:
            raise ValueError(f"its heights are in the unknown system EPSG:{code}") from error
    for record in [*header.vlrs, *(header.evlrs or [])]:
        text = getattr(record, "string", "")
        if found := re.search(r'VERT_?CS\[.*?UNIT\["[^"]*",\s*(\d+\.?\d*)', text, re.DOTALL):
            return float(found[1])
    return None


def check_name(path: Path) -> None:
    if path.name.lower().endswith(".copc.laz"):
        raise ValueError("COPC can be read but not written; name it .laz")


def encode(
    path: Path,
    points: npt.NDArray[np.floating[Any]],
    marks: npt.NDArray[np.uint32],
    normals: npt.NDArray[np.float32],
    origin: Path | None,
    same_points: bool,
) -> bytes:
    """The bytes of N x 4 points in metres. `marks` has red, green, blue and a label for each.

    The LAS file `origin` gives the unit, the scale and the coordinate system and, with
    `same_points`, every other field of each point.
    """
    las = laspy.LasData(laspy.LasHeader(version="1.4", point_format=6))
    finite = np.isfinite(points[:, :3]).all(axis=1)
    xyz = points[finite, :3].astype(np.float64)
    if origin is None:
        las.header.scales = np.full(
            3, 1e-4 if xyz.size and np.ptp(xyz, axis=0).max() < 2e5 else 1e-3
        )
    else:
        las = copy_of(origin, same_points)
        xyz /= metres_per_unit(las.header)
    if origin is None or not same_points:
        las.points = laspy.ScaleAwarePointRecord.zeros(len(xyz), header=las.header)
        las.intensity = as_counts(points[finite, 3], may_scale=origin is None)
        las.return_number[:] = las.number_of_returns[:] = 1
    place(las, xyz)
    if len(marks):
        if "red" not in las.point_format.dimension_names:
            with_colour = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}[las.point_format.id]
            las = laspy.convert(las, point_format_id=with_colour)
        if not np.any([las.red, las.green, las.blue]):
            las.red, las.green, las.blue = (257 * marks[finite, :3]).T
        set_extra(las, "label", marks[finite, 3])
    for axis, name in enumerate(("nx", "ny", "nz") if len(normals) else ()):
        set_extra(las, name, normals[finite, axis])
    output = io.BytesIO()
    las.write(output, do_compress=path.suffix.lower() == ".laz")
    return output.getvalue()


def copy_of(path: Path, with_points: bool) -> Any:
    """Without the missing returns, which reading leaves out, and without COPC's index."""
    with opened(path) as reader:
        las = reader.read() if with_points else laspy.LasData(reader.header)
    if las.header.version.minor == 0:  # laspy cannot write LAS 1.0, whose points are those of 1.1.
        las.header.version = laspy.header.Version(1, 1)
    for records in (las.header.vlrs, las.header.evlrs or []):
        records[:] = [record for record in records if record.user_id != "copc"]
    if with_points:
        las.points = las.points[(las.xyz != 0).any(axis=1)]
    return las


def as_counts(intensity: npt.NDArray[np.floating[Any]], may_scale: bool) -> npt.NDArray[np.uint16]:
    """LAS holds whole numbers up to 65535. Intensities that would be lost are spread over those."""
    intensity = np.nan_to_num(intensity.astype(np.float64), posinf=0, neginf=0)
    low, high = intensity.min(initial=0), intensity.max(initial=1)
    if may_scale and (low < 0 or not 2 <= high <= 65535):
        intensity = 65535 * (intensity - low) / (high - low)
    counts: npt.NDArray[np.uint16] = np.clip(np.round(intensity), 0, 65535).astype(np.uint16)
    return counts


def place(las: Any, xyz: Floats) -> None:
    """Sets the coordinates at the header's scale. The offsets move only if they must."""
    scales, offsets = las.header.scales, las.header.offsets
    if np.abs((xyz - offsets) / scales).max(initial=0) >= 2**31 - 1:
        offsets = np.round((xyz.min(axis=0) + xyz.max(axis=0)) / 2)
    steps = np.round((xyz - offsets) / scales)
    if np.abs(steps).max(initial=0) >= 2**31:
        raise ValueError(f"the points are too far apart for a LAS scale of {scales.min():g}")
    las.header.offsets = las.points.offsets = offsets
    las.points.scales = scales
    las.X, las.Y, las.Z = steps.astype(np.int32).T


def set_extra(las: Any, name: str, values: npt.NDArray[Any]) -> None:
    if name in las.point_format.extra_dimension_names:
        las.remove_extra_dim(name)
    las.add_extra_dim(laspy.ExtraBytesParams(name, values.dtype))
    las[name] = values
