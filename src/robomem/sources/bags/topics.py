"""Chooses which of a bag's topics to use, from their types, names and first messages."""

import re
from dataclasses import dataclass, field
from itertools import islice, takewhile

from robomem.records.errors import BadInput
from robomem.sources.bags.reader import BagReader
from robomem.sources.messages.fields import MalformedMessage, Message, frame_of
from robomem.sources.options import SourceOptions

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFOS = ("sensor_msgs/msg/CameraInfo",)
_AUDIO = (
    "robomem_msgs/msg/Audio",
    "audio_common_msgs/msg/Audio",
    "audio_common_msgs/msg/AudioStamped",
    "audio_common_msgs/msg/AudioDataStamped",
    "audio_common_msgs/msg/AudioData",
)
_AUDIO_INFOS = ("audio_common_msgs/msg/AudioInfo",)
_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_ODOMETRY = ("nav_msgs/msg/Odometry",)
_POSES = ("geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/PoseStamped")

#: Matches image topics that duplicate another camera's view, or that a program drew.
_SECONDARY = re.compile(
    r"infra|(?<![a-z])ir\d?(?![a-z])|debug|annotat|overlay|mask|segment|detect|dispar|confidence"
)
_TRANSPORT = re.compile(r"/(compressed|compressedDepth)$")
_PLAYBACK = re.compile(r"tts|speaker|play|output|robotsound")
_OWN_POSE = re.compile(r"(^|/)((amcl|robot|current|slam|ekf|tracked|localization)_)?pose$")


@dataclass
class CameraTopics:
    image: str
    info: str | None = None
    depth: str | None = None
    depth_info: str | None = None

    @property
    def name(self) -> str:
        return _TRANSPORT.sub("", self.image)


@dataclass
class Topics:
    cameras: list[CameraTopics] = field(default_factory=list)
    audio: str | None = None
    audio_info: str | None = None
    transforms: list[str] = field(default_factory=list)
    odometry: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def all(self) -> set[str]:
        names = [name for camera in self.cameras for name in vars(camera).values()]
        names += [self.audio, self.audio_info, self.odometry, *self.transforms]
        return {name for name in names if name}


def choose_topics(bag: BagReader, options: SourceOptions) -> Topics:
    topics = Topics(cameras=_cameras(bag, options), transforms=_of_type(bag, _TRANSFORMS))
    if options.audio_topic:
        topics.audio = _required_topic(bag, options.audio_topic, _AUDIO, "audio")
    elif microphones := _of_type(bag, _AUDIO):
        topics.audio = min(
            microphones,
            key=lambda t: (bool(_PLAYBACK.search(t)), _AUDIO.index(bag.types[t]), len(t)),
        )
        if others := [t for t in microphones if not topics.audio.startswith(t)]:
            topics.warnings.append(f"hearing {topics.audio}, and not {', '.join(others)}")
    if topics.audio:
        topics.audio_info = _most_similar_topic(topics.audio, _of_type(bag, _AUDIO_INFOS))
    # Without odometry, use a stamped pose only if its topic has a well-known name. Most such topics
    # hold goals, or the poses of other things.
    poses = _of_type(bag, _ODOMETRY) or list(filter(_OWN_POSE.search, _of_type(bag, _POSES)))
    topics.odometry = min(poses, key=lambda t: ("filtered" not in t, len(t)), default=None)
    return topics


def describe(bag: BagReader, max_topics: int = 12) -> str:
    """Return a one-line list of the bag's topics, with their types and message counts."""
    topics = sorted(topic for topic, count in bag.counts.items() if count)
    listed = [
        f"{t} ({bag.counts[t]} {bag.types[t].replace('/msg/', '/')})" for t in topics[:max_topics]
    ]
    more = f" and {len(topics) - max_topics} more topics" if len(topics) > max_topics else ""
    return ", ".join(listed) + more or "no messages"


def _cameras(bag: BagReader, options: SourceOptions) -> list[CameraTopics]:
    firsts = {topic: _first(bag, topic) for topic in _of_type(bag, _IMAGES + _INFOS)}
    frames = {topic: frame_of(first) if first else "" for topic, first in firsts.items()}
    infos = _of_type(bag, _INFOS)
    depths = [topic for topic in _of_type(bag, _IMAGES) if _is_depth(topic, firsts[topic])]
    if options.depth_topic:
        depths = [_required_topic(bag, options.depth_topic, _IMAGES, "image")]
    colours = [_required_topic(bag, topic, _IMAGES, "image") for topic in options.image_topics]
    colours = colours or _distinct_views([t for t in _of_type(bag, _IMAGES) if t not in depths])

    def info_for(image: str) -> str | None:
        folder = _namespace(image)
        beside = [t for t in infos if _namespace(t) == folder]
        alike = [t for t in infos if frames[t] == frames[image]]
        return _most_similar_topic(image, [t for t in beside if t in alike] or beside or alike)

    cameras = [CameraTopics(topic, info_for(topic)) for topic in dict.fromkeys(colours)]

    def closeness(camera: CameraTopics, depth: str) -> tuple[bool, int]:
        same_frame = bool(frames[depth]) and frames[depth] == frames[camera.image]
        return same_frame, _shared_parts(camera.image, depth)

    for camera in cameras:
        own = [d for d in depths if closeness(camera, d) == max(closeness(c, d) for c in cameras)]
        if own:
            camera.depth = max(own, key=lambda d: (closeness(camera, d), -len(d)))
            camera.depth_info = info_for(camera.depth)
    return cameras


def _distinct_views(images: list[str]) -> list[str]:
    """Keep one topic per camera, preferring colour to grey, rectified to raw, and raw to
    compressed.
    """
    images = [topic for topic in images if not _SECONDARY.search(topic.lower())] or images
    best: dict[str, str] = {}
    for topic in sorted(
        images, key=lambda t: ("color" not in t, "mono" in t, "rect" not in t, len(t))
    ):
        view = re.sub(r"/image(_(raw|rect|color|mono))*$", "/image", _TRANSPORT.sub("", topic))
        best.setdefault(view, topic)
    return sorted(best.values())


def _is_depth(topic: str, first: Message) -> bool:
    layout = (getattr(first, "encoding", None) or getattr(first, "format", "")).lower()
    if "depth" in topic.lower() and layout.startswith(("mono16", "png")):
        return layout.startswith("mono16") or bytes(first.data[24:26]) == b"\x10\0"  # 16-bit grey
    measures = layout.startswith(("16uc1", "32fc1", "64fc1")) or "compresseddepth" in layout
    return measures and not _SECONDARY.search(topic.lower())


def _first(bag: BagReader, topic: str) -> Message | None:
    for raw in islice(bag.messages([topic]), 10):
        try:
            return bag.decode(raw)
        except MalformedMessage:
            continue
    return None


def _of_type(bag: BagReader, types: tuple[str, ...]) -> list[str]:
    return sorted(topic for topic, kind in bag.types.items() if kind in types and bag.counts[topic])


def _required_topic(bag: BagReader, name: str, types: tuple[str, ...], role: str) -> str:
    for topic in _of_type(bag, types):
        if topic.strip("/") == name.strip("/"):
            return topic
    raise BadInput(f"has no {role} topic {name}; it holds {describe(bag)}")


def _namespace(topic: str) -> str:
    return _TRANSPORT.sub("", topic).rpartition("/")[0]


def _shared_parts(first: str, second: str) -> int:
    pairs = zip(re.split("[/_]", first), re.split("[/_]", second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _most_similar_topic(topic: str, candidates: list[str]) -> str | None:
    return max(
        candidates, key=lambda other: (_shared_parts(topic, other), -len(other)), default=None
    )
