"""Delivers percepts from a perception node to the memory node, possibly on another computer."""

import math
import threading
import time
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message
from robomem_msgs.msg import DetailedParcel, MemoryInfo, Parcel, Receipt, Receipts

from robomem.app.ingestion.spools import spool_name, spool_root
from robomem.app.live.percept_spool import PerceptSpool
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import time_message
from robomem.ros.parameters import declare

#: The limit on parcels (messages that carry a percept) sent but not yet acknowledged. It is well
#: below the topic's queue depth, which all senders share.
_MAX_IN_FLIGHT = 20
_RESEND_AFTER_S = 2.0
#: The memory node counts as gone after this long without a receipt.
_RECEIPT_TIMEOUT_S = 10.0
_FINISH_TIMEOUT_S = 30.0


class MemoryLink:
    """Keeps each percept on disk, and resends it, until the memory node has stored it.

    Each percept is also published once on `topic`, for other subscribers. The node's worker thread
    calls the methods. Without `detailed`, only the plain `Parcel` inside each is sent.
    """

    def __init__(self, node: BaseNode, message_type: type, topic: str, *, detailed: bool) -> None:
        self._node = node
        about = "The folder where percepts wait to be stored; empty for the user's state folder"
        folder = declare(node, "spool", "", about)
        self._root = Path(folder).expanduser() if folder else spool_root()
        self._models: dict[str, str] | None = None
        self._spool: PerceptSpool | None = None
        self._receipts = Receipts()
        self._heard_at = -math.inf
        self._models_known = threading.Event()
        self._sent = 0
        self._received = 0
        self._resend_at = math.inf
        self._lock = threading.RLock()
        self._public_topic = node.create_publisher(message_type, topic, topics.PERCEPT_QOS)
        self._detailed = detailed
        self._parcels = (
            node.create_publisher(DetailedParcel, topics.DETAILED_PARCELS, topics.PERCEPT_QOS)
            if detailed
            else node.create_publisher(Parcel, topics.PARCELS, topics.PERCEPT_QOS)
        )
        node.create_subscription(MemoryInfo, topics.MEMORY_INFO, self._on_info, topics.LATCHED_QOS)
        node.create_subscription(Receipts, topics.RECEIPTS, self._on_receipts, 1)

    def wait_for_models(self) -> dict[str, str]:
        """Block until the memory node announces its models, and return their names by role."""
        while not self._models_known.wait(10):
            topic = self._node.resolve_topic_name(topics.MEMORY_INFO)
            self._node.warn("memory", f"waiting for the memory node on {topic}")
        self._open_spool()
        return self._models or {}

    def send(self, packed: DetailedParcel, made_ns: int) -> None:
        """Spool and publish a percept, which must have passed the `PrivacyGate`."""
        parcel = packed.parcel
        parcel.made = time_message(made_ns)
        spool = self._open_spool()
        if spool.put(serialize_message(packed)):
            self._node.count("percepts_sent")
        else:
            self._node.warn("spool", f"dropping percepts: there is no room in {spool.folder}")
        self._deliver()
        self._public_topic.publish((parcel.view or parcel.speech)[0])

    def finish(self) -> None:
        """Wait for the spooled percepts to be stored. Any that remain wait for the next run."""
        deadline = time.monotonic() + _FINISH_TIMEOUT_S
        while self._held() and self._memory_is_accepting() and time.monotonic() < deadline:
            time.sleep(0.05)
        with self._lock:
            if self._spool is not None:
                self._spool.close()
            self._heard_at = -math.inf

    def gauges(self) -> dict[str, int]:
        dropped = self._spool.dropped if self._spool else 0
        return {"percepts_held": self._held(), "percepts_dropped": dropped}

    def problems(self) -> list[str]:
        if self._held() and not self._memory_is_accepting():
            return ["percepts wait on disk, as no memory node is active"]
        return []

    def _held(self) -> int:
        return len(self._spool.numbers) if self._spool else 0

    def _memory_is_accepting(self) -> bool:
        return self._receipts.accepting and time.monotonic() < self._heard_at + _RECEIPT_TIMEOUT_S

    def _folder(self) -> Path:
        """Return this memory's spool folder, so that percepts never reach another memory."""
        memory = spool_name(self._receipts.memory_id)
        return self._root / memory / self._node.get_fully_qualified_name()[1:].replace("/", ".")

    def _open_spool(self) -> PerceptSpool:
        with self._lock:
            folder = self._folder()
            if self._spool is None or self._spool.folder != folder:
                earlier, self._spool = self._spool, PerceptSpool(folder)
                self._sent = self._received = 0
                if earlier is not None:
                    earlier.close()
                left = {path.parent for path in self._root.glob(f"*/{folder.name}/*.percept")}
                if others := left - {folder}:
                    self._node.warn("spool", f"percepts for another memory wait in {min(others)}")
            return self._spool

    def _on_info(self, info: MemoryInfo) -> None:
        models = {model.role: model.name for model in info.models}
        if self._models is None:
            self._models = models
        elif models != self._models:
            self._node.warn("models", "the memory now uses other models: restart this node")

    def _on_receipts(self, receipts: Receipts) -> None:
        with self._lock:
            self._receipts, self._heard_at = receipts, time.monotonic()
            if self._models is not None:
                self._models_known.set()
            if (spool := self._spool) is None:
                return
            own = (receipt for receipt in receipts.receipts if receipt.sender == spool.sender)
            receipt = next(own, Receipt())
            spool.release(receipt.stored)
            if receipt.received > self._received or receipt.received >= self._sent:
                self._resend_at = time.monotonic() + _RESEND_AFTER_S
            elif time.monotonic() >= self._resend_at:
                self._sent = receipt.received
            self._received = receipt.received
            self._deliver()

    def _deliver(self) -> None:
        with self._lock:
            spool = self._spool
            if spool is None or not self._memory_is_accepting() or spool.folder != self._folder():
                return
            held = spool.numbers
            for number in held[:_MAX_IN_FLIGHT]:
                if number <= self._sent:
                    continue
                if self._sent <= self._received:
                    self._resend_at = time.monotonic() + _RESEND_AFTER_S
                packed = _read_spooled(spool.read(number))
                parcel = packed.parcel
                parcel.sender, parcel.number, parcel.oldest = spool.sender, number, held.start
                self._parcels.publish(packed if self._detailed else parcel)
                self._sent = number


def _read_spooled(data: bytes) -> DetailedParcel:
    """Deserialise a parcel. A damaged one becomes an empty parcel, so the numbering has no gap."""
    # The spool may still hold plain parcels from before an upgrade.
    return _deserialised(data, DetailedParcel) or DetailedParcel(
        parcel=_deserialised(data, Parcel) or Parcel()
    )


def _deserialised(data: bytes, message_type: type) -> Any:
    try:
        return deserialize_message(data, message_type) if data else None
    except (RuntimeError, ValueError, MemoryError):
        return None
