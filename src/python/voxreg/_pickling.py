"""Existing pickles refer to this module and its function by name, so neither may be renamed."""

from voxreg import _core


def load_map(state: bytes) -> _core.VoxelMap:
    """The map whose file would hold these bytes."""
    return _core.decode_map(state)
