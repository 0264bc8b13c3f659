"""Streams the messages of ROS 1 bags, ROS 2 bags and MCAP files, whole or cut off.

A recorder writes its index last, so a bag that was cut off has none. rosbags' readers need that
index. So every bag that they need not decompress is read from its start, record by record.
"""

import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap.records import Channel, Chunk, Schema
from mcap.records import Message as McapMessage
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags import rosbag2
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32

LARGEST_CHUNK = 2**30


class Topic(NamedTuple):
    name: str
    kind: str  # Such as "sensor_msgs/PointCloud2".
    is_ros1: bool


class Message(NamedTuple):
    topic: Topic
    received: float  # Seconds.
    data: bytes


Wanted = Callable[[Topic], bool]
"""Says which topics to read. It is asked about every topic, so that it can list them."""


def messages(path: Path, wanted: Wanted, damage: list[str]) -> Iterator[Message]:
    """The messages of a file or a folder. Notes in `damage` each file that ends early."""
    metadata = path / "metadata.yaml"
    if metadata.is_file() and re.search(rb"compression_format: *.?zstd", metadata.read_bytes()):
        yield from from_compressed(path, wanted)
        return
    files = [file for file in path.iterdir() if reader_of(file)] if path.is_dir() else [path]
    for file in sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name)):
        read = reader_of(file)
        if read is None:
            raise ValueError("a compressed ROS 2 bag is read from its folder, with metadata.yaml")
        try:
            yield from read(file, wanted)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # Each parser and decompressor has exceptions of its own.
            damage.append(f"{file.name} is cut off or damaged ({str(error) or 'it ends early'})")


def reader_of(file: Path) -> Callable[[Path, Wanted], Iterator[Message]] | None:
    suffix = Path(file.name.lower().removesuffix(".active")).suffix
    return {".bag": from_ros1, ".db3": from_sqlite, ".mcap": from_mcap}.get(suffix)


def topic_of(name: str, kind: str, is_ros1: bool) -> Topic:
    return Topic(name, kind.replace("/msg/", "/"), is_ros1)


def from_compressed(folder: Path, wanted: Wanted) -> Iterator[Message]:
    with rosbag2.Reader(folder) as reader:
        topics = {c.id: topic_of(c.topic, c.msgtype, False) for c in reader.connections}
        if chosen := [c for c in reader.connections if wanted(topics[c.id])]:
            for connection, received, data in reader.messages(chosen):
                yield Message(topics[connection.id], received / 1e9, bytes(data))


def from_ros1(file: Path, wanted: Wanted) -> Iterator[Message]:
    with file.open("rb") as stream:
        if stream.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not start as a ROS 1 bag does")
        topics: dict[int, Topic] = {}
        index_start = Header.read(stream, RecordType.BAGHEADER).get_uint64("index_pos")
        stream.seek(read_uint32(stream), io.SEEK_CUR)
        size = file.stat().st_size
        yield from (each for each in ros1_records(stream, size, topics) if wanted(each.topic))
        if not 0 < index_start < size:
            raise ValueError("it has no index")


def ros1_records(stream: BinaryIO, end: int, topics: dict[int, Topic]) -> Iterator[Message]:
    while stream.tell() < end:
        header = Header.read(stream)
        kind, length = header.get_uint8("op"), read_uint32(stream)
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # Its records follow as they are, even if its length was never written.
        if length > end - stream.tell():
            raise ValueError("it ends inside a record")
        data = read_bytes(stream, length)
        if kind == RecordType.CHUNK:
            check_chunk(header.get_uint32("size"))
            data = decompressors[header.get_string("compression")](data)
            yield from ros1_records(io.BytesIO(data), len(data), topics)
        elif kind == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(length.to_bytes(4, "little") + data))
            topic = topic_of(header.get_string("topic"), details.get_string("type"), True)
            topics[header.get_uint32("conn")] = topic
        elif kind == RecordType.MSGDATA:
            yield Message(topics[header.get_uint32("conn")], header.get_time("time") / 1e9, data)


def check_chunk(size: int) -> None:
    if size > LARGEST_CHUNK:
        raise ValueError(f"a chunk claims {size} bytes, and the limit is 1 GiB")


def from_sqlite(file: Path, wanted: Wanted) -> Iterator[Message]:
    size = file.stat().st_size
    # A recorder that was killed leaves its last messages in a log beside the file.
    has_log = Path(f"{file}-wal").exists()
    address = f"{file.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema=ON")  # Lets it open a file that is too short.
        rows = database.execute("SELECT id, name, type FROM topics").fetchall()
        topics = {number: topic_of(name, kind, False) for number, name, kind in rows}
        chosen = {number for number, topic in topics.items() if wanted(topic)}
        # One query for each row, because a cursor that reads ahead loses the last whole one.
        query = "SELECT id, topic_id, timestamp FROM messages WHERE id > ? ORDER BY id LIMIT 1"
        last = -1
        while row := database.execute(query, [last]).fetchone():
            last, topic, received = row
            if topic in chosen:
                [data] = database.execute("SELECT data FROM messages WHERE id=?", [last]).fetchone()
                yield Message(topics[topic], received / 1e9, data)
        [pages], [page_size] = (
            database.execute(f"PRAGMA {name}").fetchone() for name in ("page_count", "page_size")
        )
        if not has_log and pages * page_size > size:
            raise ValueError("it ends inside a page")


def from_mcap(file: Path, wanted: Wanted) -> Iterator[Message]:
    kinds: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    size = file.stat().st_size
    with file.open("rb") as stream:
        for outer in StreamReader(stream, emit_chunks=True, record_size_limit=size).records:
            if stream.tell() == size:  # A whole file has eight more bytes after its last record.
                raise ValueError("it ends inside a record")
            if isinstance(outer, Chunk):
                check_chunk(outer.uncompressed_size)
            for record in breakup_chunk(outer, True) if isinstance(outer, Chunk) else [outer]:
                if isinstance(record, Schema):
                    kinds[record.id] = record.name
                elif isinstance(record, Channel) and record.message_encoding in ("ros1", "cdr"):
                    is_ros1 = record.message_encoding == "ros1"
                    topic = topic_of(record.topic, kinds.get(record.schema_id, ""), is_ros1)
                    if wanted(topic):
                        topics[record.id] = topic
                elif isinstance(record, McapMessage) and record.channel_id in topics:
                    yield Message(topics[record.channel_id], record.log_time / 1e9, record.data)
