"""Pickles name what is here, so it must stay here."""

from voxreg import _core


def load_map(state: bytes) -> _core.VoxelMap:
    """The map whose file would hold these bytes."""
    return _core.decode_map(state)
