"""A thin picture of a growing map, for RViz.

The library's submaps get their points only long after they are seen, so this keeps a few scans.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import voxreg
from voxreg._ros.geometry import Floats, inverse
from voxreg._ros.sweeps import Points, Sweep

MOST_POINTS = 250_000
MOST_VIEWS = 100


def at_most(points: Points, count: int) -> Points:
    """An even choice of the points, as float32."""
    rows = np.linspace(0, len(points), min(count, len(points)), endpoint=False).astype(np.intp)
    return points[rows].astype(np.float32)


class View(NamedTuple):
    time: float
    T_odometry_lidar: Floats
    middle: Floats  # Of its points in the map, which moves when a narrow sensor turns.
    points: Points


class Sketch:
    """Keeps views that lie apart, and the more there are, the farther apart."""

    def __init__(self, slam: voxreg.Slam) -> None:
        self._slam = slam
        self._views: list[View] = []
        self._spacing = 0.0

    def add(self, sweep: Sweep, result: voxreg.Result, deskewed: Callable[[], Points]) -> None:
        pose = result.T_target_source
        sample = at_most(sweep.points[:, :3], 500)
        sample = sample[np.isfinite(sample).all(axis=1)]
        if not result.converged or len(sample) == 0:
            return
        middle = pose[:3, :3] @ np.median(sample, axis=0) + pose[:3, 3]
        self._spacing = self._spacing or 2 * result.resolution
        if not self._is_new(middle):
            return
        context = self._slam.context
        thin = context.prepare(deskewed(), voxreg.CloudOptions(downsample=result.resolution / 2))
        points = at_most(context.points(thin), MOST_POINTS // MOST_VIEWS)
        in_odometry = inverse(self._slam.T_map_odometry) @ pose
        self._views.append(View(sweep.time, in_odometry, middle, points))
        while len(self._views) > MOST_VIEWS:
            self._spacing *= 1.5
            views, self._views = self._views, []
            self._views.extend(view for view in views if self._is_new(view.middle))

    def points(self) -> Points:
        """In the map's frame, with the loops that are closed so far."""
        scans = self._slam.trajectory
        placed: list[Points] = [np.empty((0, 3), np.float32)]
        for view in self._views:
            index = bisect_left(scans, view.time, key=lambda scan: scan.time)
            pose = self._slam.T_map_odometry @ view.T_odometry_lidar
            pose = scans[index].T_map_sensor if index < len(scans) else pose
            placed.append((view.points @ pose[:3, :3].T + pose[:3, 3]).astype(np.float32))
        return np.concatenate(placed)

    def _is_new(self, middle: Floats) -> bool:
        others = np.reshape([view.middle for view in self._views], (-1, 3))
        return bool((np.linalg.norm(others - middle, axis=1) >= self._spacing).all())
