"""The ways to give points to voxreg."""

from dataclasses import KW_ONLY, dataclass
from typing import Protocol, TypeAlias


class Array(Protocol):
    """An array of NumPy, CuPy, PyTorch or any other library that speaks DLPack."""

    def __dlpack_device__(self) -> object: ...


@dataclass(frozen=True, eq=False, slots=True)
class PointView:
    """Points with more than their coordinates. Nothing is copied.

    The arrays must all be on the host, or all on the context's GPU.

    Attributes:
        data: N x 3 or N x 4, float32 or float64, in metres. A fourth column is not read.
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
