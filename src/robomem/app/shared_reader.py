"""Lets the memory node use the reasoner's reader, so that its 0.8 GB are in RAM only once.

They talk over one of Linux's abstract Unix sockets, which leaves no file behind and reaches no
network. Prompts are private, so each end checks that the other runs as the same user.
"""

import logging
import os
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec

from robomem.models.checksums import short_hash
from robomem.records.text_models import Reader, ScoredReply

log = logging.getLogger(__name__)

#: A question waits for the batch that the reader is working on, so batches are small.
_BATCH_PROMPTS = 2
#: Generous, since the server may still be converting the model.
_REPLY_TIMEOUT_S = 600.0
_REQUEST_TIMEOUT_S, _POLL_S = 5.0, 0.5
_CREDENTIALS = struct.Struct("iII")


class _Request(msgspec.Struct):
    prompts: list[str]
    #: How many replies each prompt gets, or None for the greedy one.
    most: int | None


class _Response(msgspec.Struct):
    replies: list[list[ScoredReply]]
    cpu_s: float


def reader_address(memory_folder: Path) -> str:
    return f"\0robomem-reader-{short_hash(str(memory_folder.resolve()))}"


class SharedReader:
    """A `Reader` that asks the process which serves `address`, or else loads a reader of its own.

    `on_served` is called with the CPU seconds that the other process spent on a request.
    """

    def __init__(
        self, address: str, own: Callable[[], Reader], on_served: Callable[[float], None]
    ) -> None:
        self._address = address
        self._own = own
        self._on_served = on_served

    def replies(
        self, prompts: Sequence[str], most: int, check: Callable[[], None]
    ) -> list[list[ScoredReply]]:
        check()
        return self._ask(prompts, most) or self._own().replies(prompts, most, check)

    def complete(self, prompts: Sequence[str]) -> list[ScoredReply]:
        done: list[ScoredReply] = []
        while rest := prompts[len(done) :]:
            served = self._ask(rest[:_BATCH_PROMPTS], None)
            done += [reply for (reply,) in served] if served else self._own().complete(rest)
        return done

    def _ask(self, prompts: Sequence[str], most: int | None) -> list[list[ScoredReply]] | None:
        if sys.platform != "linux":
            return None
        # A lone surrogate cannot be sent, and the reader would replace it too.
        request = _Request([each.encode(errors="replace").decode() for each in prompts], most)
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_REPLY_TIMEOUT_S)
                connection.connect(self._address)
                _require_same_user(connection)
                connection.sendall(msgspec.msgpack.encode(request))
                connection.shutdown(socket.SHUT_WR)
                response = msgspec.msgpack.decode(_read_all(connection), type=_Response)
        except ConnectionRefusedError:
            return None  # No reasoner runs on this computer.
        except (OSError, msgspec.DecodeError) as error:
            log.warning("loading a second reader, as the reasoner's gives no reply: %s", error)
            return None
        self._on_served(response.cpu_s)
        return response.replies


@contextmanager
def serving_reader(
    address: str,
    reader: Callable[[], Reader],
    accounting: Callable[[], AbstractContextManager[object]],
) -> Iterator[None]:
    """Serve `reader` until the block ends. Each request is answered inside `accounting`."""
    if (listener := _listen(address)) is None:
        yield
        return
    stopping = threading.Event()

    def serve() -> None:
        while not stopping.is_set():
            try:
                with listener.accept()[0] as connection:
                    _answer(connection, reader, accounting)
            except Exception as error:  # The client then turns to a reader of its own.
                if not stopping.is_set():
                    log.warning("the reader did not serve the memory node: %r", error)
                    stopping.wait(_POLL_S)

    thread = threading.Thread(target=serve, name="robomem reader", daemon=True)
    with listener:
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # This ends the wait in `accept`.
            thread.join()


def _listen(address: str) -> socket.socket | None:
    if sys.platform != "linux":
        return None
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        log.info("the reader is not shared, as another reasoner may share its own: %s", error)
        return None
    return listener


def _answer(
    connection: socket.socket,
    reader: Callable[[], Reader],
    accounting: Callable[[], AbstractContextManager[object]],
) -> None:
    _require_same_user(connection)
    connection.settimeout(_REQUEST_TIMEOUT_S)
    request, model = msgspec.msgpack.decode(_read_all(connection), type=_Request), reader()
    with accounting():
        began_s = time.process_time()
        if request.most is None:
            replies = [[reply] for reply in model.complete(request.prompts)]
        else:
            replies = model.replies(request.prompts, request.most, lambda: None)
        response = _Response(replies, time.process_time() - began_s)
    connection.sendall(msgspec.msgpack.encode(response))


def _require_same_user(connection: socket.socket) -> None:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    if _CREDENTIALS.unpack(credentials)[1] != os.geteuid():
        raise PermissionError("the other process belongs to another user")


def _read_all(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.read()
