"""The coordinate system of a LAS file, and its units. A bad one raises `ValueError`."""

import re
from typing import Any

import numpy as np
import numpy.typing as npt
import pyproj

# GeoTIFF's keys, and its kinds of model.
MODEL, GEODETIC, EARTH_UNIT, EARTH_UNIT_SIZE = 1024, 2048, 2052, 2053
PROJECTION, PLANE_UNIT, PLANE_UNIT_SIZE, HEIGHT_SYSTEM, HEIGHT_UNIT = 3072, 3076, 3077, 4096, 4099
GEOGRAPHIC, GEOCENTRIC = 2, 3
USER_DEFINED, IN_DOUBLES = 32767, 34736
UNKNOWN_HEIGHTS = 'VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["metre",1],AXIS["Up",UP]]'
IN_DEGREES = "its coordinates are in degrees; project it first, for example to UTM"


def is_about_system(record: Any) -> bool:
    return bool(
        record.user_id == "LASF_Projection"
        or (record.user_id, record.record_id) == ("liblas", 2112)
    )


def records_of(header: Any) -> list[Any]:
    return [record for record in [*header.vlrs, *(header.evlrs or [])] if is_about_system(record)]


def definition_of(header: Any) -> str | dict[int, float]:
    """The WKT or the GeoTIFF keys. If the file has both, its header's bit says which counts."""
    records = {record.record_id: record for record in reversed(records_of(header))}
    text = records[2112].record_data_bytes().decode("utf-8", "replace") if 2112 in records else ""
    text = text.strip("\0 \r\n'\"")
    doubles = records[IN_DOUBLES].record_data_bytes() if IN_DOUBLES in records else b""
    sizes = np.frombuffer(doubles, "<f8", len(doubles) // 8)
    keys = {
        key.id: sizes[key.value_offset] if key.tiff_tag_location else key.value_offset
        for key in getattr(records.get(34735), "geo_keys", [])
        if key.tiff_tag_location == 0
        or (key.tiff_tag_location == IN_DOUBLES and key.value_offset < len(sizes))
    }
    keys.pop(0, None)
    return text if text and (header.global_encoding.wkt or not keys) else keys


def from_epsg(code: float | None) -> pyproj.CRS | None:
    try:
        return pyproj.CRS.from_epsg(int(code)) if code and code < USER_DEFINED else None
    except pyproj.exceptions.CRSError:
        return None


def unit_of_heights(system: pyproj.CRS | None) -> float | None:
    axes = system.axis_info if system else []
    return next((a.unit_conversion_factor for a in axes if a.direction in ("up", "down")), None)


def stated_unit(keys: dict[int, float], key: int, size_key: int = 0) -> float | None:
    if not (code := keys.get(key)):
        return None
    units = pyproj.database.get_units_map(
        auth_name="EPSG", category="linear", allow_deprecated=True
    )
    factors: dict[float, float] = {int(unit.code): unit.conv_factor for unit in units.values()}
    factor = keys.get(size_key) if code == USER_DEFINED else factors.get(code)
    if not (factor and 0 < factor < np.inf):
        raise ValueError(f"its unit of length is unknown: GeoTIFF's key {key} is {code}")
    return factor


def units_in_wkt(text: str) -> tuple[float, float | None]:
    try:
        system = pyproj.CRS.from_wkt(text)
    except pyproj.exceptions.CRSError as error:
        raise ValueError("its coordinate system cannot be read, nor its unit") from error
    if system.is_geographic:
        raise ValueError(IN_DEGREES)
    # PROJ ignores a vertical system that is nested in the projection.
    nested = re.search(r'VERT_?CS\[.*?UNIT\["[^"]*",\s*(\d+\.?\d*)', text, re.DOTALL)
    height = unit_of_heights(system) or (float(nested[1]) if nested else None)
    return system.axis_info[0].unit_conversion_factor, height


def units_in_keys(keys: dict[int, float]) -> tuple[float, float | None]:
    base = from_epsg(keys.get(GEODETIC))
    if keys.get(MODEL) == GEOCENTRIC:
        return stated_unit(keys, EARTH_UNIT, EARTH_UNIT_SIZE) or 1.0, None
    is_projected = keys.get(MODEL) == 1 or PROJECTION in keys
    if keys.get(MODEL) == GEOGRAPHIC or (base and base.is_geographic and not is_projected):
        raise ValueError(IN_DEGREES)
    plane = stated_unit(keys, PLANE_UNIT, PLANE_UNIT_SIZE)
    system = from_epsg(code := keys.get(PROJECTION, 0))
    if not (plane or system) and 0 < code < USER_DEFINED:
        raise ValueError(f"its coordinates are in the unknown system EPSG:{code}")
    height = stated_unit(keys, HEIGHT_UNIT)
    # GeoTIFF 1.0's codes for ellipsoids and datums name no unit, and are not EPSG's systems.
    if not height and (code := keys.get(HEIGHT_SYSTEM, 0)) and not 5000 < code < 5200:
        height = unit_of_heights(from_epsg(code))
        if not height and 5600 <= code < USER_DEFINED:
            raise ValueError(f"its heights are in the unknown system EPSG:{code}")
    return plane or (system.axis_info[0].unit_conversion_factor if system else 1.0), height


def metres_per_unit(header: Any) -> npt.NDArray[np.float64]:
    """For x, y and z. A file that names no unit is in metres, unless it is plainly in degrees."""
    definition = definition_of(header)
    bounds = np.abs([header.mins[:2], header.maxs[:2]])
    if not definition and 1000 * max(header.scales[:2]) <= header.scales[2] and bounds.max() <= 360:
        raise ValueError(IN_DEGREES)
    plane, height = (
        units_in_wkt(definition) if isinstance(definition, str) else units_in_keys(definition)
    )
    return np.array([plane, plane, height or plane])


def in_unit(system: pyproj.CRS, metres: float) -> pyproj.CRS:
    """With that unit on its axes. If it had another, it is no longer the system of its code."""
    if np.isclose(system.axis_info[0].unit_conversion_factor, metres, rtol=1e-9, atol=0):
        return system
    units = pyproj.database.get_units_map(auth_name="EPSG", category="linear")
    names = (name for name, unit in units.items() if unit.conv_factor == metres)
    name = next(names, "unknown")
    parts = system.to_json_dict()
    parts.pop("id", None)
    parts["name"] += f" in {name}"
    for axis in parts["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": name, "conversion_factor": float(metres)}
    return pyproj.CRS.from_json_dict(parts)


def as_wkt(header: Any) -> str | None:
    """None for a system that GeoTIFF's keys define piece by piece."""
    keys = definition_of(header)
    if isinstance(keys, str):
        return keys
    system = from_epsg(keys.get(GEODETIC if keys.get(MODEL) == GEOCENTRIC else PROJECTION))
    heights = from_epsg(keys.get(HEIGHT_SYSTEM))
    if system is None or system.is_geographic:
        return None
    if system.is_compound:
        system, heights = system.sub_crs_list[0], heights or system.sub_crs_list[1]
    # The keys for units overrule the units that the codes imply.
    plane, height = units_in_keys(keys)
    system = in_unit(system, plane)
    if not (heights and heights.is_vertical):
        heights = pyproj.CRS.from_wkt(UNKNOWN_HEIGHTS) if height not in (None, plane) else None
    if heights:
        heights = in_unit(heights, height or plane)
        system = pyproj.crs.crs.CompoundCRS(f"{system.name} + {heights.name}", [system, heights])
    return str(system.to_wkt("WKT1_GDAL") or system.to_wkt())
