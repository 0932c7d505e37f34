"""Says what became of each of a bag's files, topics and tf frames."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from robomem.records.camera_geometry import CameraGeometry
from robomem.records.reports import InputUse
from robomem.sources.bags.parts import BagFiles
from robomem.sources.bags.reader import BagReader, RawMessage
from robomem.sources.bags.topics import Topics
from robomem.sources.files import display_name
from robomem.sources.messages.fields import MalformedMessage, decoding, frame_name, frame_of

_TF_MESSAGES = 500


def file_warnings(files: BagFiles) -> list[str]:
    recovered = [
        f"{display_name(part.path)} {' and '.join(part.recovered.faults)}; read its"
        f" {sum(each.msgcount for each in part.recovered.connections):,} whole messages, which"
        f" span {(part.recovered.end_time - part.recovered.start_time) / 1e9:,.1f} s"
        for part in files.parts
        if part.recovered and part.recovered.faults
    ]
    left_out = [f"left out {display_name(path)}: {cause}" for path, cause in files.left_out.items()]
    return recovered + left_out


def file_uses(files: BagFiles, inherited: Mapping[Path, list[RawMessage]]) -> Iterator[InputUse]:
    """Yield a line for each file, unless the bag is a single undamaged one."""
    for path, messages in inherited.items():
        note = f"an earlier part, read only for {', '.join(sorted({m.topic for m in messages}))}"
        yield InputUse(kind="file", name=display_name(path), used=True, note=note)
    for part in files.parts:
        faults = part.recovered.faults if part.recovered else []
        if faults or len(files.parts) > 1 or files.left_out:
            note = " and ".join(faults) or "whole"
            yield InputUse(kind="file", name=display_name(part.path), used=True, note=note)
    for path, cause in files.left_out.items():
        yield InputUse(kind="file", name=display_name(path), used=False, note=cause)


def topic_uses(bag: BagReader, topics: Topics) -> Iterator[InputUse]:
    roles = topics.roles()
    for topic, kind in sorted(bag.types.items()):
        if topic in roles:
            note = roles[topic]
        elif not bag.counts[topic]:
            note = "has no messages"
        else:
            note = topics.passed_over.get(topic, f"{kind.replace('/msg/', '/')} is not read")
        yield InputUse(kind="topic", name=topic, used=topic in roles, note=note)


def camera_use(geometry: CameraGeometry) -> InputUse:
    notes = [
        f"{geometry.frames_placed} of {geometry.frames} images can give positions",
        *geometry.corrections,
        *(f"{count} cannot: {reason}" for reason, count in geometry.unplaced.items()),
    ]
    return InputUse(kind="camera", name=geometry.camera, used=True, note="; ".join(notes))


def frame_uses(bag: BagReader, topics: Topics, cameras: list[CameraGeometry]) -> Iterator[InputUse]:
    """Yield the tf frames on the way from each camera to the fixed frame, and then the others."""
    if not cameras:
        return
    roles: dict[str | None, str] = {}
    for camera in cameras:
        roles |= {
            camera.optical_frame: f"the optical frame of {camera.camera}",
            camera.base_frame: "the robot's base",
            camera.odom_frame: "odometry",
            camera.fixed_frame: "the fixed frame, in which positions are given",
        }
    parents = _parents(bag, topics)
    known = {*parents, *parents.values()}
    links = [*filter(None, roles), *sorted(topics.sensor_frames & known)]
    for frame in links:  # The list grows as it is walked.
        roles.setdefault(frame, "on the way from a camera to the root")
        if frame in parents and parents[frame] not in links:
            links.append(parents[frame])
    for frame in dict.fromkeys(links):
        yield InputUse(kind="frame", name=frame, used=True, note=roles[frame])
    for frame in sorted(known - {*links}):
        yield InputUse(kind="frame", name=frame, used=False, note="no camera is mounted on it")


def _parents(bag: BagReader, topics: Topics) -> dict[str, str]:
    """Return each frame's parent, as the first messages of each tf topic give it."""
    parents = {}
    for topic in topics.transforms:
        for raw in islice(bag.messages([topic]), _TF_MESSAGES):
            with suppress(MalformedMessage), decoding("transform"):
                for edge in bag.decode(raw).transforms:
                    parents[frame_name(edge.child_frame_id)] = frame_of(edge)
    return parents
