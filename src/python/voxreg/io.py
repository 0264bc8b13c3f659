"""Reads and writes the files that the `voxreg` command does.

LAS files and bags need `pip install 'voxreg[all]'`. A file that cannot be used raises `FileError`.
Threads may read side by side.
"""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from voxreg import _core, _points
from voxreg._errors import InvalidArgument

__all__ = ["Scan", "read_cloud", "read_poses", "scans", "write_cloud", "write_poses"]


@dataclass(frozen=True, eq=False, slots=True)
class Scan:
    """One scan of a folder or a bag.

    Attributes:
        name: Its file, or the bag's path and the scan's number.
        time: Seconds. For a scan with `times`, it is the middle of the sweep.
        points: N x 4, as from `read_cloud`.
        times: Each point's seconds from `time`, as `PointView` takes them, or None.
    """

    name: Path
    time: float
    points: npt.NDArray[np.floating[Any]]
    times: npt.NDArray[np.float32] | None


def read_cloud(
    path: str | os.PathLike[str], *, bin_layout: str | None = None
) -> npt.NDArray[np.floating[Any]]:
    """Returns N x 4: x, y and z in metres, and intensity. Points at (0, 0, 0) are left out.

    They are float32 if the file's are, and otherwise float64. `bin_layout` states the values of a
    point in a .bin file, as in "3xfloat32".
    """
    return np.asarray(_core.read_cloud(path, bin_layout or ""))


def write_cloud(path: str | os.PathLike[str], points: npt.ArrayLike) -> None:
    """Writes x, y, z and any fourth column, as intensity, in the format of the extension.

    Masked values are written as NaN.
    """
    array: np.ma.MaskedArray[Any, Any] = np.ma.asarray(points)
    if array.dtype.names:
        columns = [array[name].ravel() for name in _points.point_fields(array.dtype.names)]
        if columns[0].dtype.kind != "f":
            raise InvalidArgument("the fields x, y and z must be floats, in metres")
        array = np.ma.stack(columns, axis=1)
    if array.dtype.kind not in "fiu":
        raise InvalidArgument(f"the points must be real numbers, but are {array.dtype}")
    if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= 16:
        raise InvalidArgument(
            f"the points must be N x 3 to N x 16, but have the shape {array.shape}"
        )
    array = array.reshape(-1, array.shape[-1])[:, :4]
    rows = np.zeros((len(array), 4), np.float32 if np.can_cast(array.dtype, "f4") else np.float64)
    rows[:, : array.shape[1]] = np.ma.filled(array.astype(rows.dtype), np.nan)
    _core.write_cloud(path, rows)


def read_poses(path: str | os.PathLike[str]) -> npt.NDArray[np.float64]:
    """Returns N x 4 x 4 poses from KITTI or TUM rows."""
    return np.asarray(_core.read_poses(path))


def write_poses(path: str | os.PathLike[str], poses: npt.ArrayLike) -> None:
    """Writes N x 4 x 4 poses as KITTI rows."""
    _core.write_poses(path, poses)


def scans(
    path: str | os.PathLike[str], *, topic: str | None = None, bin_layout: str | None = None
) -> Iterator[Scan]:
    """Iterates over a folder of scans or a bag, with one scan in memory at a time.

    A folder's times come from a times.txt beside it, or are 0.1 s apart. `topic` chooses a bag's
    clouds if it has several. A bag that was cut off gives the scans that it has, with a warning.
    A damaged scan raises `FileError`, and the iterator can then go on with the next.
    """
    count, notes, read = _core.open_scans(path, topic or "", bin_layout or "")
    for note in notes:
        warnings.warn(f"{os.fspath(path)}: {note}", stacklevel=2)
    return map(lambda index: Scan(*read(index)), range(count))  # noqa: C417
