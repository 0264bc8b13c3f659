"""REP 105's odom frame, in which the pose never jumps."""

import math

import numpy as np

from voxreg._ros.geometry import Floats, inverse, pose_by, step_of

BLEND = 0.1  # Seconds over which a small correction is taken in.
LONGEST_STEP = 2.0  # After more seconds without a pose, the frame goes on from where it stopped.
# Each pair is for the rotation and the translation, in radians, voxels and seconds.
FASTEST_BLEND = np.array([0.2, 0.5])
LARGEST_CORRECTION = np.array([0.15, 1.0])
HARDEST_ACCELERATION = np.array([20.0, 10.0])  # This one is in metres.


def sizes_of(step: Floats) -> Floats:
    parts = step.tolist()
    return np.array([math.hypot(*parts[:3]), math.hypot(*parts[3:])])


class OdomFrame:
    """Follows the library's poses by their velocities.

    What neither they nor an acceleration explain is a correction. It is blended in at a limited
    speed, so that the frame drifts no more than the library's does. A jump, as when the sensor
    finds its place in the map again, moves the frame instead.
    """

    def __init__(self) -> None:
        self._T_odom_track = np.eye(4)
        self._last: tuple[float, Floats, Floats] | None = None
        # What is not blended in yet, as a tangent vector of the sensor.
        self.lag: Floats = np.zeros(6)

    def follow(self, time: float, T_track_sensor: Floats, velocity: Floats, voxel: float) -> Floats:
        """Returns T_odom_sensor. The times must increase."""
        if self._last:
            then, before, old_velocity = self._last
            seconds = time - then if time - then <= LONGEST_STEP else 0
            step = (old_velocity + velocity) * (seconds / 2)
            step[3:] = pose_by(step / 2)[:3, :3] @ step[3:]
            expected = before @ pose_by(step)
            missed = step_of(inverse(T_track_sensor) @ expected)
            units, explained = np.array([1, voxel]), HARDEST_ACCELERATION * (seconds**2 / 2)
            if (sizes_of(missed) > LARGEST_CORRECTION * units + explained).any():
                self._move_frame(self._T_odom_track @ expected @ pose_by(self.lag), T_track_sensor)
            else:
                self.lag += missed
            allowed = (FASTEST_BLEND * units * seconds + explained) / (sizes_of(self.lag) + 1e-12)
            self.lag *= (1 - np.minimum(allowed, min(seconds / BLEND, 1))).repeat(3)
        self._last = time, T_track_sensor, velocity
        return self._T_odom_track @ T_track_sensor @ pose_by(self.lag)

    def _move_frame(self, T_odom_sensor: Floats, T_track_sensor: Floats) -> None:
        """It only turns about z, so that odom stays as level as the map. A tilt is blended in."""
        turn = T_odom_sensor @ inverse(T_track_sensor)
        yaw = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
        frame = pose_by(np.array([0, 0, yaw, 0, 0, 0]))
        frame[:3, 3] = (T_odom_sensor - frame @ T_track_sensor)[:3, 3]
        self._T_odom_track = frame
        self.lag = step_of(inverse(frame @ T_track_sensor) @ T_odom_sensor)
