"""Reads a bag's topics and messages, from all its files as one."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from rosbags.interfaces import Connection, ConnectionExtRosbag1
from rosbags.typesys.store import Typestore

from robomem.records.errors import BadInput
from robomem.sources.bags.compression import ZSTD_MAGIC, decompress
from robomem.sources.bags.definitions import typestore_for
from robomem.sources.bags.parts import BagFiles
from robomem.sources.bags.storage import BagPart, NoRoom, Storage
from robomem.sources.messages.fields import MalformedMessage, Message
from robomem.sources.messages.video import VIDEO_TYPES, VideoDecoder, is_video

_MAY_BE_VIDEO = (*VIDEO_TYPES, "sensor_msgs/msg/CompressedImage")


@dataclass(frozen=True)
class RawMessage:
    topic: str
    #: When the recorder received the message.
    logged_ns: int
    data: bytes
    connection: Connection
    #: For a video packet: a picture that it completed, or why it could not be decoded.
    decoded: Message | MalformedMessage | None = None


class DamagedPart(BadInput):
    """A file does not hold what its index says. It may be read again once it is recovered."""

    def __init__(self, part: BagPart, detail: str) -> None:
        super().__init__(f"{part.path}: the bag is truncated or damaged ({detail})")
        self.part = part


class BagReader:
    """Reads and deserialises a bag's messages. Use it as a context manager.

    `inherited` are messages from before the bag's start that still hold, such as static transforms.
    """

    def __init__(self, files: BagFiles, inherited: Sequence[RawMessage] = ()) -> None:
        self._files, self._inherited = files, inherited
        self._stack = ExitStack()
        self._storages: dict[BagPart, Storage] = {}
        self._typestores: dict[tuple[str, str], Typestore] = {}
        #: Each topic's message type, and its number of messages.
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def __enter__(self) -> "BagReader":
        with ExitStack() as stack:
            # Files are opened singly, as rosbags' folder reader needs sound metadata, and drops
            # topics whose QoS differs in it.
            for part in list(self._files.parts):
                try:
                    self._storages[part] = part.open(stack)
                except NoRoom:
                    raise
                except BadInput as error:
                    self._files.leave_out(part, error)
            self._stack = stack.pop_all()
        connections = [each for storage in self._storages.values() for each in storage.connections]
        for each in connections + [raw.connection._replace(msgcount=1) for raw in self._inherited]:
            self.types.setdefault(each.topic, each.msgtype)
            self.counts[each.topic] += each.msgcount
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def end_ns(self) -> int:
        """The log time of the last message on any topic, as the bag's index states it."""
        return max(storage.end_time for storage in self._storages.values()) - 1

    def messages(
        self, topics: Collection[str], since_ns: int | None = None, *, video: bool = True
    ) -> Iterator[RawMessage]:
        """Yield the messages on these topics, in the order in which they were logged.

        With `video`, a video topic yields a message for each picture, in place of its packets.
        """
        start_ns = min(storage.start_time for storage in self._storages.values())
        inherited = [
            replace(raw, logged_ns=start_ns)
            for raw in self._inherited
            if raw.topic in topics and start_ns >= (since_ns or 0)
        ]
        streams = [self._stored(part, topics, since_ns) for part in self._storages]
        merged = heapq.merge(inherited, *streams, key=lambda raw: raw.logged_ns)
        return self._with_pictures(merged) if video else iter(merged)

    def decode(self, raw: RawMessage) -> Message:
        if isinstance(raw.decoded, MalformedMessage):
            raise raw.decoded
        if raw.decoded is not None:
            return raw.decoded
        message_type = raw.connection.msgtype
        key = message_type, raw.connection.msgdef.data
        try:
            if key not in self._typestores:
                self._typestores[key] = typestore_for(raw.connection)
            store = self._typestores[key]
            if isinstance(raw.connection.ext, ConnectionExtRosbag1):
                return store.deserialize_ros1(raw.data, message_type)
            # rosbag2 can compress each message. CDR itself never starts with these bytes.
            compression = "zstd" if raw.data[:4] == ZSTD_MAGIC else ""
            return store.deserialize_cdr(decompress(raw.data, compression), message_type)
        except Exception as error:  # rosbags' generated code raises many types on bad bytes.
            raise MalformedMessage(f"the bytes are not a valid {message_type}") from error

    def _stored(
        self, part: BagPart, topics: Collection[str], since_ns: int | None
    ) -> Iterator[RawMessage]:
        storage = self._storages[part]
        wanted = [
            connection
            for connection in storage.connections
            if connection.topic in topics and connection.msgtype == self.types[connection.topic]
        ]
        missing = sum(connection.msgcount for connection in wanted)
        if not missing:  # An empty list would select every topic.
            return
        try:
            for connection, logged_ns, data in storage.messages(wanted, start=since_ns):
                missing -= 1
                yield RawMessage(connection.topic, logged_ns, data, connection)
        except Exception as error:  # SQLite, zstd, lz4 and struct errors pass through rosbags.
            raise DamagedPart(part, " ".join(str(error).split()) or type(error).__name__) from error
        if missing > 0 and since_ns is None:
            raise DamagedPart(part, f"{missing:,} of its messages cannot be found")

    def _with_pictures(self, messages: Iterable[RawMessage]) -> Iterator[RawMessage]:
        #: For each topic that might hold video: its decoder, or None if it holds still images.
        decoders: dict[str, VideoDecoder | None] = {}
        latest: dict[str, RawMessage] = {}
        for raw in messages:
            if raw.connection.msgtype not in _MAY_BE_VIDEO or not decoders.get(raw.topic, True):
                yield raw
                continue
            try:
                message = self.decode(raw)
                decoder = decoders[raw.topic] = decoders.get(raw.topic) or (
                    VideoDecoder() if is_video(message) else None
                )
                results = decoder.pictures(message) if decoder else [message]
            except MalformedMessage as error:
                results = [error]
            latest[raw.topic] = raw
            yield from (replace(raw, decoded=result) for result in results)
        for topic, decoder in decoders.items():
            for picture in decoder.flush() if decoder else ():
                yield replace(latest[topic], logged_ns=raw.logged_ns, decoded=picture)
