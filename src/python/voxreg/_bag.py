"""The LiDARs, the IMU and the odometry in a bag. A bad bag raises `ValueError` with the cause."""

import threading
import weakref
from array import array
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from voxreg import _messages
from voxreg._bag_storage import BagFile, Cursor, Message, open_file, parts_of, unpacked
from voxreg._frames import FrameTree
from voxreg._messages import CLOUD, IMU, LIVOX, ODOMETRY, TRANSFORMS, Topic

Floats: TypeAlias = npt.NDArray[np.float64]

CLOUDS = (CLOUD, *LIVOX)
ENCODINGS = ("ros1", "cdr")


class Cloud(NamedTuple):
    received: int
    stamp: float  # NaN if the message is lost.
    frame: str | None
    cursor: Cursor
    number: int
    message: Message | None  # If it can be fetched without the cursor.


@dataclass
class Stream:
    """One sensor's messages in log order. `pose` is its place in the first LiDAR's frame."""

    name: str
    pose: Floats
    stamps: Floats
    arrivals: Floats
    values: Floats = field(default_factory=lambda: np.empty(0))
    clouds: list[Cloud] = field(default_factory=list)
    frame: str = ""


class Bag:
    """Goes through the bag once for its times, and reads its scans as they are asked for.

    An empty topic is the bag's only one, and "none" is none. A sensor that `is_placed` needs no
    transform from the bag.
    """

    def __init__(
        self,
        path: Path,
        topics: list[str],
        imu_topic: str,
        imu_is_placed: bool,
        odometry_topic: str,
        odometry_is_placed: bool,
    ) -> None:
        self.notes: list[str] = []
        self.damage: list[str] = []
        self.lock = threading.Lock()
        self.clouds: defaultdict[str, list[Cloud]] = defaultdict(list)
        # By topic and frame, each message's time of arrival, its stamp and its values.
        self.samples: defaultdict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        self.frames = FrameTree()
        self.asked = {CLOUD: topics, IMU: [imu_topic], ODOMETRY: [odometry_topic]}

        parts = parts_of(path, self.damage) if path.is_dir() else [path]
        self.files = [path, *parts, path / "metadata.yaml"]
        held = ExitStack()
        weakref.finalize(self, held.close)
        files = [open_file(part.absolute(), held) for part in parts]
        for file in files:
            self.index(file)
        self.topics = {topic.name: topic for file in files for topic in file.topics}

        self.lidars = self.find_lidars(topics)
        if self.damage:
            self.damage[-1] += f"; using the {len(self.lidars[0].stamps)} scans that it has"
        self.imu = self.find_sensor(IMU, imu_is_placed, "--imu")
        self.odometry = self.find_sensor(ODOMETRY, odometry_is_placed, "--prior")

    def is_wanted(self, topic: Topic) -> bool:
        if topic.kind == TRANSFORMS:
            return topic.encoding in ENCODINGS and topic.name.endswith("tf_static")
        names = self.asked.get(CLOUD if topic.kind in LIVOX else topic.kind, ["none"])
        is_asked = not any(names) or any(is_named(topic.name, name) for name in names)
        return topic.encoding in ENCODINGS and names != ["none"] and is_asked

    def index(self, file: BagFile) -> None:
        cursors: dict[Topic, Cursor] = {}
        spoiled = set()
        for message in file.messages(self.is_wanted):
            topic = message.topic
            if topic.kind not in CLOUDS:
                try:
                    self.add_sample(message)
                except ValueError:
                    spoiled.add(topic.name)
                continue
            cursor = cursors.get(topic) or cursors.setdefault(topic, Cursor(file, topic))
            stamp, frame = np.nan, None
            with suppress(ValueError):
                stamp, frame, _, _ = _messages.header_of(topic, unpacked(message, True))
            number = len(cursor.places)
            # Four bytes show whether it is compressed.
            kept = message._replace(data=message.data[:4]) if message.fetch else None
            self.clouds[topic.name].append(
                Cloud(message.received, stamp, frame, cursor, number, kept)
            )
            cursor.places.append(message.place)
        self.damage += file.damage
        self.damage += [f"leaving out damaged messages on {name!a}" for name in sorted(spoiled)]

    def add_sample(self, message: Message) -> None:
        topic = message.topic
        sample = _messages.decoded(topic, unpacked(message))
        if topic.kind == TRANSFORMS:
            if not self.frames.add(sample):
                raise _messages.damaged(topic)
            return
        if topic.kind == IMU:
            frame, values = sample.header.frame_id, _messages.imu_values(sample)
        else:
            pose = sample.pose.pose
            frame = sample.child_frame_id
            values = _messages.numbers_of(pose.position, pose.orientation)
        stamp = sample.header.stamp.sec + sample.header.stamp.nanosec / 1e9
        self.samples[topic.name, frame.strip("/")].extend([message.received / 1e9, stamp, *values])

    def lacks(self, kind: str, name: str) -> ValueError:
        same = [t for t in self.topics.values() if t.kind == kind and t.encoding in ENCODINGS]
        cause = f"it has no {kind} messages" + (f" on {name!a}" if name else "")
        if others := {topic.encoding for topic in self.topics.values()}.difference(ENCODINGS):
            cause += f" as ROS encodes them, and {listed(others)} cannot be read"
        names = [t.name for t in same if name] or [
            f"{t.name} ({t.kind})" for t in self.topics.values()
        ]
        found = f"its topics are: {listed(names) or 'none'}"
        return ValueError("; ".join([*self.damage, cause, found]))

    def find_lidars(self, asked: list[str]) -> list[Stream]:
        """Each frame of each topic is a LiDAR."""
        names = sorted(self.clouds, key=lambda t: (2 * len(self.clouds[t]) < self.most_clouds(), t))
        for name in reversed(asked):
            if not (named := [topic for topic in names if is_named(topic, name)]):
                raise self.lacks(CLOUD, name)
            names.sort(key=lambda topic: topic not in named)
        if not names:
            raise self.lacks(CLOUD, "")
        lidars = [lidar for name in names for lidar in self.split_by_frame(name)]
        frames = [lidar.frame for lidar in lidars]
        poses = [self.frames.between(frames[0], frame) for frame in frames]
        # Two topics in one frame are most likely one LiDAR's raw and filtered clouds.
        is_unclear = len(set(frames)) < len(frames) or any(pose is None for pose in poses)
        if len(names) > 1 and not asked and is_unclear:
            raise ValueError(f"choose one of its clouds with --topic: {listed(names)}")
        for lidar, pose in zip(lidars, poses, strict=True):
            if pose is None:
                raise ValueError(
                    f"its clouds are in the frames {frames[0]!a} and {lidar.frame!a}, "
                    "and /tf_static has no transform between them"
                )
            lidar.pose = pose
        if len(lidars) > 1:
            self.notes.append(f"merging {', '.join(lidar.name for lidar in lidars)}")
        return lidars

    def most_clouds(self) -> int:
        return max(map(len, self.clouds.values()))

    def split_by_frame(self, topic: str) -> list[Stream]:
        """A lost message, or one in a rare frame that nothing places, is a bad scan."""
        clouds = sorted(self.clouds[topic], key=lambda cloud: cloud.received)
        counts = Counter(cloud.frame for cloud in clouds if cloud.frame is not None) or Counter(
            [""]
        )
        most = max(counts.values())
        first = next(frame for frame in counts if 2 * counts[frame] >= most)
        by_frame: dict[str, list[Cloud]] = {first: []}
        for cloud in clouds:
            frame = first if cloud.frame is None else cloud.frame
            is_stray = 4 * counts[frame] < most and self.frames.between(first, frame) is None
            by_frame.setdefault(first if is_stray else frame, []).append(cloud)
        return [
            Stream(
                name=f"{topic} in {frame!a}" if len(by_frame) > 1 else topic,
                pose=np.eye(4),
                stamps=np.array([cloud.stamp for cloud in own]),
                arrivals=np.array([cloud.received / 1e9 for cloud in own]),
                clouds=own,
                frame=frame,
            )
            for frame, own in by_frame.items()
        ]

    def find_sensor(self, kind: str, is_placed: bool, flag: str) -> Stream | None:
        [asked] = self.asked[kind]
        found = [key for key in self.samples if self.topics[key[0]].kind == kind]
        if not found and asked not in ("", "none"):
            raise self.lacks(kind, asked)
        if len(names := {name for name, _ in found}) > 1:
            self.notes.append(f"to use one of {listed(names)}, give {flag}-topic")
        if len(names) != 1:
            return None
        name, frame = max(found, key=lambda key: len(self.samples[key]))
        rows: Floats = np.reshape(self.samples[name, frame], (-1, 8 if kind == IMU else 9))
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        is_rigid = kind == IMU or abs(np.linalg.norm(rows[:, 5:], axis=1) - 1) < 0.01
        rows = rows[np.isfinite(rows[:, :5]).all(axis=1) & is_rigid]
        pose = np.eye(4) if is_placed else self.frames.between(self.lidars[0].frame, frame)
        if len(found) > 1:
            cause = f"its messages are in the frames {listed({frame for _, frame in found})}"
        elif len(rows) < 2:
            cause = "it has no rates" if kind == IMU else "it has no poses"
        elif pose is None:
            cause = (
                f"/tf_static has no transform from its frame {frame!a} to the clouds' "
                f"{self.lidars[0].frame!a}; give {flag}-extrinsic"
            )
        else:
            return Stream(name, pose, rows[:, 1].copy(), rows[:, 0].copy(), rows[:, 2:].copy())
        if asked:
            raise ValueError(f"{name} cannot be used: {cause}")
        self.notes.append(f"{name} is not used: {cause}")
        return None

    def read(self, lidar: int, number: int) -> Any:
        """The members of a PointCloud2. Any number of threads may call it."""
        cloud, frame = self.lidars[lidar].clouds[number], self.lidars[lidar].frame
        if cloud.frame is None:
            raise _messages.damaged(cloud.cursor.topic)
        if cloud.frame != frame:
            raise ValueError(f"it is in the frame {cloud.frame!a}, and the others in {frame!a}")
        if cloud.message:
            return _messages.cloud_of(cloud.cursor.topic, unpacked(cloud.message))
        with self.lock:
            data = cloud.cursor.data(cloud.number)
        return _messages.cloud_of(cloud.cursor.topic, data)


def is_named(topic: str, name: str) -> bool:
    return topic.lstrip("/") == name.lstrip("/")


def listed(names: set[str] | list[str]) -> str:
    return ", ".join(ascii(name)[1:-1] for name in sorted(names))
