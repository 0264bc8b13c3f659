"""Streams the messages of ROS 1 bags, ROS 2 bags and MCAP files, whole or cut off.

A recorder writes its index last, so a bag that was cut off has none. rosbags' readers need that
index. So every bag is read from its start, record by record.
"""

import io
import os
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.records import Channel, Chunk, Schema
from mcap.records import Message as McapMessage
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32

KINDS = (".bag", ".db3", ".mcap", ".zstd")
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
    for file in parts_of(path, damage) if path.is_dir() else [path]:
        try:
            yield from map(unpacked, from_file(file, wanted))
        except (OSError, MemoryError):
            raise
        except Exception as error:  # Each parser and decompressor has exceptions of its own.
            damage.append(f"{file.name} is cut off or damaged ({str(error) or 'it ends early'})")


def parts_of(folder: Path, damage: list[str]) -> list[Path]:
    """In order, without hidden files and the copies that ROS's tools leave behind."""
    parts = {
        file.name.removesuffix(".zstd"): file
        for file in sorted(folder.iterdir(), reverse=True)
        if kind_of(file) in KINDS and not re.match(r"\.|.*\.orig\.", file.name)
    }
    if (metadata := folder / "metadata.yaml").is_file():
        listed = re.findall(
            r"- (?:\S*/)?(\S+\.(?:db3|mcap))", metadata.read_text("utf-8", "replace")
        )
        damage += [f"its part {name} is missing" for name in listed if name not in parts]
    order = sorted(parts, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    return [parts[name] for name in order]


def kind_of(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".active")).suffix


def unpacked(message: Message) -> Message:
    """ROS 2 can compress each message by itself. No plain one starts as such a message does."""
    if message.topic.is_ros1 or not message.data.startswith(zstandard.FRAME_HEADER):
        return message
    check_chunk(zstandard.frame_content_size(message.data))
    decompressor = zstandard.ZstdDecompressor().decompressobj()
    return message._replace(data=decompressor.decompress(message.data))


def topic_of(name: str, kind: str, is_ros1: bool) -> Topic:
    return Topic(name, kind.replace("/msg/", "/"), is_ros1)


def from_file(file: Path, wanted: Wanted) -> Iterator[Message]:
    with ExitStack() as held:
        if kind_of(file) != ".zstd":
            yield from opened(file, kind_of(file), held)(wanted)
            return
        # The copy loses its name before it is filled, so that not even a kill leaves it behind.
        with tempfile.NamedTemporaryFile(prefix="voxreg-") as named:
            kind = kind_of(file.with_suffix(""))
            if kind == ".db3":  # SQLite takes a file's size when it opens it.
                named.truncate(unpack(file, held.enter_context(open(os.devnull, "wb"))))
            copy = held.enter_context(open(named.name, "r+b"))
            read = opened(Path(named.name), kind, held)
        unpack(file, copy)
        yield from read(wanted)


def unpack(file: Path, copy: BinaryIO) -> int:
    with file.open("rb") as source:
        _, size = zstandard.ZstdDecompressor().copy_stream(source, copy)
    copy.flush()
    return int(size)


def opened(file: Path, kind: str, held: ExitStack) -> Callable[[Wanted], Iterator[Message]]:
    """A reader that has not read yet, and needs the file's name no more."""
    stream = held.enter_context(file.open("rb"))
    if kind != ".db3":
        return partial({".bag": from_ros1, ".mcap": from_mcap}[kind], stream)
    # A recorder that was killed leaves its last messages in a log beside the file.
    has_log = Path(f"{file}-wal").exists()
    address = f"{file.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    database = sqlite3.connect(address, uri=True, check_same_thread=False)
    return partial(from_sqlite, held.enter_context(closing(database)), None if has_log else stream)


def size_of(stream: BinaryIO) -> int:
    return os.fstat(stream.fileno()).st_size


def from_ros1(stream: BinaryIO, wanted: Wanted) -> Iterator[Message]:
    if stream.readline(20) != b"#ROSBAG V2.0\n":
        raise ValueError("it does not start as a ROS 1 bag does")
    topics: dict[int, Topic] = {}
    index_start = Header.read(stream, RecordType.BAGHEADER).get_uint64("index_pos")
    stream.seek(read_uint32(stream), io.SEEK_CUR)
    size = size_of(stream)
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


def from_sqlite(
    database: sqlite3.Connection, whole: BinaryIO | None, wanted: Wanted
) -> Iterator[Message]:
    """`whole` is the file, if it should hold every page."""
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
    if whole and pages * page_size > size_of(whole):
        raise ValueError("it ends inside a page")


def from_mcap(stream: BinaryIO, wanted: Wanted) -> Iterator[Message]:
    kinds: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    size = size_of(stream)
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
