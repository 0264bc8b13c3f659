"""The scans and the gyro's rates in a bag. A bad bag raises `ValueError` with the cause."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from rosbags.typesys import Stores, get_typestore

from voxreg import _core
from voxreg._bag_storage import Message, Topic, messages

Floats = npt.NDArray[np.float64]

CLOUD, IMU = "sensor_msgs/PointCloud2", "sensor_msgs/Imu"
FIELD_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"], 1))
typestore = cache(get_typestore)


class Bag:
    """Reads the bag once for its times, and again as its scans are asked for.

    Attributes:
        stamps: Each scan's time in seconds. They increase.
        gyro: Rows of a time on the same clock and three rates.
        warnings: What the user must be told of the bag.
    """

    def __init__(self, path: Path, topic: str, imu_topic: str) -> None:
        self.path = path.absolute()
        self.warnings: list[str] = []
        self.kinds: dict[str, str] = {}
        # By topic, each message's time of arrival, its stamp and any rates.
        rows: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

        def wanted(found: Topic) -> bool:
            self.kinds[found.name] = found.kind
            return found.kind == CLOUD or (found.kind == IMU and is_named(found.name, imu_topic))

        for message in messages(path, wanted, self.warnings):
            row = [message.received, stamp_of(message)]
            if message.topic.kind == IMU:
                rate = decoded(message).angular_velocity
                row += [rate.x, rate.y, rate.z]
            rows[message.topic.name].extend(row)

        self.topic = self.choose(topic, CLOUD, list(rows))
        received, stamps = np.reshape(rows[self.topic], (-1, 2)).T
        if self.warnings:
            self.warnings[-1] += f"; using the {len(stamps)} scans that it has"
        self.numbers, stamps = self.increasing(received, stamps)
        received = received[self.numbers]
        self.stamps: list[float] = stamps.tolist()
        self.gyro = np.empty((0, 4))
        if imu_topic:
            rates = np.reshape(rows[self.choose(imu_topic, IMU, list(rows))], (-1, 5))
            self.gyro = self.on_clock(rates, received, stamps)
        self.stream: Iterator[tuple[int, Message]] = iter(())
        self.last = len(stamps)

    def choose(self, name: str, kind: str, with_messages: list[str]) -> str:
        usable = [topic for topic in with_messages if self.kinds[topic] == kind]
        chosen = [topic for topic in usable if not name or is_named(topic, name)]
        if len(chosen) == 1:
            return chosen[0]
        if chosen:
            raise ValueError(f"choose one of its clouds with --topic: {listed(chosen)}")
        others = [topic for topic in self.kinds if self.kinds[topic] == kind and name]
        found = listed(others) or listed([f"{t} ({k})" for t, k in self.kinds.items()])
        cause = f"it has no {kind} messages" + (f" on {name!a}" if name else "")
        raise ValueError("; ".join([*self.warnings, cause, f"its topics are: {found or 'none'}"]))

    def increasing(self, received: Floats, stamps: Floats) -> tuple[npt.NDArray[np.intp], Floats]:
        """The numbers of the messages to use, and their times."""
        kept = np.flatnonzero(np.diff(np.maximum.accumulate(stamps), prepend=-1) > 0)
        late = len(stamps) - len(kept)
        if len(kept) >= 4 * late:
            if late:
                self.warnings.append(f"leaving out clouds that repeat or are out of order: {late}")
            return kept, stamps[kept]
        self.warnings.append("its clouds' stamps do not increase; using their times of arrival")
        nudge = 1e-3 * np.arange(len(received))
        arrivals = np.maximum.accumulate(received - received[0] - nudge) + nudge + received[0]
        return np.arange(len(received)), arrivals

    def on_clock(self, rates: Floats, received: Floats, stamps: Floats) -> Floats:
        """Rows of a time and three rates, from rows that also have a time of arrival."""
        rates = rates[np.isfinite(rates).all(axis=1)]
        if len(rates) == 0:
            raise ValueError("the IMU's rates are not finite")
        if np.ptp(rates[:, 1]) == 0:
            rates[:, 1] = rates[:, 0]
        lead = np.median(rates[:, 0] - rates[:, 1]) - np.median(received - stamps)
        if abs(lead) > 1:
            self.warnings.append("the IMU is on another clock; matching it by the times of arrival")
            # A sweep is stamped at its start, and arrives at its end.
            rates[:, 1] += lead + (np.median(np.diff(stamps)) if len(stamps) > 1 else 0)
        return np.ascontiguousarray(rates[np.unique(rates[:, 1], return_index=True)[1], 1:])

    def read(self, index: int) -> tuple[npt.NDArray[np.floating[Any]], Floats | None]:
        """A scan's N x 4 points with their intensity, and their N x 1 times if they have any."""
        if index <= self.last:
            self.stream = enumerate(messages(self.path, lambda t: t.name == self.topic, []))
        self.last = index
        for number, message in self.stream:
            if number == self.numbers[index]:
                return points_of(decoded(message))
        raise ValueError("the bag changed while it was read")


def is_named(topic: str, name: str) -> bool:
    return topic.lstrip("/") == name.lstrip("/")


def listed(names: list[str]) -> str:
    return ", ".join(ascii(name)[1:-1] for name in sorted(names))


def stamp_of(message: Message) -> float:
    """A header starts with its stamp, after ROS 1's sequence number or CDR's byte order."""
    if len(message.data) < 12:
        return message.received
    is_little = message.topic.is_ros1 or message.data[1] & 1
    seconds, nanoseconds = struct.unpack_from("<II" if is_little else ">II", message.data, 4)
    return float(seconds + nanoseconds / 1e9)


def decoded(message: Message) -> Any:
    kind = message.topic.kind.replace("/", "/msg/")
    try:
        if message.topic.is_ros1:
            return typestore(Stores.ROS1_NOETIC).deserialize_ros1(message.data, kind)
        return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(message.data, kind)
    except Exception as error:  # The generated decoders raise whatever a bad length leads to.
        raise ValueError(f"a message on {message.topic.name!a} is damaged") from error


def points_of(cloud: Any) -> tuple[npt.NDArray[np.floating[Any]], Floats | None]:
    fields = [field for field in cloud.fields if field.datatype in FIELD_TYPES and field.count <= 1]
    row = cloud.width * cloud.point_step
    row_step = cloud.row_step if cloud.height > 1 else row
    if row_step < row or (cloud.height - 1) * row_step + row > len(cloud.data):
        raise ValueError(f"its data is too short for {cloud.height} x {cloud.width} points")
    if cloud.height * cloud.width == 0:
        return np.empty((0, 4), np.float32), None

    def column(index: int) -> npt.NDArray[Any]:
        field = fields[index]
        dtype = np.dtype((">" if cloud.is_bigendian else "<") + FIELD_TYPES[field.datatype])
        if field.offset + dtype.itemsize > cloud.point_step:
            raise ValueError(f"its field {field.name!a} ends after point_step")
        shape, strides = (cloud.height, cloud.width), (row_step, cloud.point_step)
        return np.ndarray(shape, dtype, cloud.data, field.offset, strides).ravel()

    *values, time = _core.wanted_fields([field.name for field in fields])
    columns = [column(index) for index in values if index is not None]
    dtype = np.result_type(np.float32, *columns[:3])
    points = np.zeros((len(columns[0]), 4), dtype)
    for place, numbers in enumerate(columns):
        points[:, place] = numbers
    return points, None if time is None else column(time).astype(np.float64)[:, None]
