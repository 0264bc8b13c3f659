"""The ways to give points to voxreg."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from voxreg._errors import InvalidArgument


class Array(Protocol):
    """An array of NumPy, CuPy, PyTorch or any other library that speaks DLPack."""

    def __dlpack_device__(self) -> object: ...


@dataclass(frozen=True, eq=False, slots=True)
class PointView:
    """Points with more than their coordinates. Nothing is copied.

    The arrays must all be on the host, or all on the context's GPU.

    Attributes:
        data: N x 3 to N x 16 or H x W x 3, float32 or float64, in metres; or a structured array
            with x, y and z. Only those three are read. An image counts as its pixels, row by row.
        indices: Contiguous int32. Only these rows are used.
        times: N float32: when each point was measured, in seconds from the moment that the
            scan's pose refers to. See `CloudOptions.velocity`.
        attributes: N or N x K float32, such as intensities, which follow their points through
            the filters.
    """

    data: Array
    _: KW_ONLY
    indices: Array | None = None
    times: Array | None = None
    attributes: Array | None = None


Points: TypeAlias = Array | PointView


def point_fields(names: Sequence[str]) -> list[str]:
    """The fields of a structured array that hold x, y, z and, if there is one, the intensity."""
    by_case = {name.lower(): name for name in reversed(names)}
    if missing := [axis for axis in "xyz" if axis not in by_case]:
        raise InvalidArgument(f"the points have no field '{missing[0]}', only {', '.join(names)}")
    return [by_case[name] for name in ("x", "y", "z", "intensity") if name in by_case]


def coordinates(records: npt.NDArray[np.void]) -> npt.NDArray[Any]:
    """The x, y and z of a structured array as N x 3. It is a view if they are evenly spaced."""
    from numpy.lib.recfunctions import structured_to_unstructured  # Slow to import.

    axes = records.reshape(-1)[point_fields(records.dtype.names or ())[:3]]
    points: npt.NDArray[Any] = structured_to_unstructured(axes)
    return points.astype(points.dtype.newbyteorder("="), copy=False)
