"""What `doctor ros` says of the topics that no node reads, and of the sightings' positions."""

from collections.abc import Collection, Iterator, Mapping

from robomem.app.doctor.finding import DoctorFinding
from robomem.sources.messages.topic_names import without_transport

#: The name of each message type that a node can read, and the inputs that take it.
_INPUTS = {
    "Image": "image or depth",
    "CompressedImage": "image or depth",
    "CompressedVideo": "image",
    "FFMPEGPacket": "image",
    "PointCloud2": "depth",
    "CameraInfo": "camera_info",
    **dict.fromkeys(("Audio", "AudioData", "AudioStamped", "AudioDataStamped"), "audio"),
}


def sensor_topics(published: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Take each topic's types, and return the topics of sensors, with the inputs that fit them."""
    return {
        topic: _INPUTS[name]
        for topic, types in sorted(published.items())
        for kind in types
        if (name := kind.rpartition("/")[2]) in _INPUTS and "/robomem/" not in topic
    }


def unused_topics(sensors: Mapping[str, str], read: Collection[str]) -> Iterator[DoctorFinding]:
    """Yield a finding for the sensor topics that are not read, one for each cause."""
    views = {without_transport(topic): topic for topic in read}
    groups: dict[tuple[str, str], list[str]] = {}
    for topic, inputs in sensors.items():
        if topic not in read:
            same = views.get(without_transport(topic))
            cause = f"{same} shows the same" if same else "no input is remapped there"
            groups.setdefault((cause, inputs), []).append(topic)
    for (cause, inputs), topics in groups.items():
        text = f"not used: {', '.join(topics)}: {cause}"
        yield DoctorFinding("topics", "skipped", text, f"to use one, remap {inputs} to it")


def positions(values: Mapping[str, str]) -> Iterator[DoctorFinding]:
    """Take the memory node's diagnostic values."""
    if count := int(values.get("sightings", 0)):
        placed = int(values.get("sightings_with_position", 0))
        text = f"{placed} of {count} sightings got a position ({placed / count:.0%})"
        yield DoctorFinding("memory", "ok", f"{text}, since the node started")
