"""Chooses which of a bag's topics to use, from their types, names and first messages."""

import re
from dataclasses import dataclass, field
from itertools import islice, takewhile

from robomem.records.errors import BadInput
from robomem.sources.bags.reader import BagReader
from robomem.sources.messages.fields import MalformedMessage, Message, frame_name, frame_of
from robomem.sources.messages.topic_names import sibling_topic, without_transport
from robomem.sources.messages.video import VIDEO_TYPES, is_video
from robomem.sources.options import SourceOptions

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_COLOURS = (*_IMAGES, *VIDEO_TYPES)
_CLOUDS = ("sensor_msgs/msg/PointCloud2",)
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
_GRIDS = ("nav_msgs/msg/OccupancyGrid",)
_ESTIMATES = ("geometry_msgs/msg/PoseWithCovarianceStamped",)
_POSES = (*_ESTIMATES, "geometry_msgs/msg/PoseStamped")
#: Several nodes may each publish static transforms.
MAX_STATIC_MESSAGES = 64

#: Matches image topics that duplicate another camera's view, or that a program drew.
_SECONDARY = re.compile(
    r"infra|(?<![a-z])ir\d?(?![a-z])|debug|annotat|overlay|mask|segment|detect|dispar|confidence"
)
#: Matches audio topics that carry what the robot plays. "ReSpeaker" is a microphone.
_PLAYBACK = re.compile(r"(?<![a-z])(tts|(loud)?speakers?|play(back)?|loopback|robotsound)(?![a-z])")
_MAP = re.compile(r"(^|/)((grid|projected|static)_)?map$")
_OWN_POSE = re.compile(r"(^|/)((amcl|robot|current|slam|ekf|tracked|localization)_)?pose$")


@dataclass
class CameraTopics:
    image: str
    info: str | None = None
    depth: str | None = None
    depth_info: str | None = None

    @property
    def name(self) -> str:
        return without_transport(self.image)


@dataclass
class Topics:
    cameras: list[CameraTopics] = field(default_factory=list)
    audio: str | None = None
    audio_info: str | None = None
    transforms: list[str] = field(default_factory=list)
    odometry: str | None = None
    #: The topics on which a localiser publishes its covariance.
    localiser: list[str] = field(default_factory=list)
    map: str | None = None
    #: The tf frames that the chosen image and depth topics name.
    sensor_frames: set[str] = field(default_factory=set)
    #: Topics of a type that is read, each with the reason why it was not chosen.
    passed_over: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def all(self) -> set[str]:
        """The topics that are played. The map is read apart from them."""
        return set(self.roles()) - {self.map}

    def roles(self) -> dict[str, str]:
        """Return what each chosen topic is used for."""
        roles: dict[str | None, str] = dict.fromkeys(self.localiser, "the localiser's covariance")
        roles |= dict.fromkeys(self.transforms, "transforms")
        roles |= {self.audio: "sound", self.audio_info: "the sound's format"}
        roles[self.odometry] = "the robot's pose, where tf does not give it"
        roles[self.map] = "the map, from its last message"
        for camera in self.cameras:
            roles[camera.depth_info] = f"calibration of {camera.depth}"
            roles[camera.info] = f"calibration of {camera.image}"
            roles |= {camera.image: "colour", camera.depth: f"depth for {camera.image}"}
        return {topic: role for topic, role in roles.items() if topic}


def choose_topics(bag: BagReader, options: SourceOptions) -> Topics:
    topics = Topics(transforms=_of_type(bag, _TRANSFORMS))
    _choose_cameras(bag, options, topics)
    _choose_microphone(bag, options, topics)
    _choose_poses(bag, options, topics)
    _choose_map(bag, topics)
    return topics


def latched_topics(bag: BagReader) -> dict[str, int]:
    """Return the topics that may be published just once, and how many of their messages count."""
    once = dict.fromkeys(_of_type(bag, _INFOS + _AUDIO_INFOS), 1)
    return once | dict.fromkeys(static_topics(bag), MAX_STATIC_MESSAGES)


def static_topics(bag: BagReader) -> list[str]:
    return [topic for topic in _of_type(bag, _TRANSFORMS) if "static" in topic]


def describe(bag: BagReader, max_topics: int = 12) -> str:
    """Return a one-line list of the bag's topics, with their types and message counts."""
    topics = sorted(topic for topic, count in bag.counts.items() if count)
    listed = [
        f"{t} ({bag.counts[t]} {bag.types[t].replace('/msg/', '/')})" for t in topics[:max_topics]
    ]
    more = f" and {len(topics) - max_topics} more topics" if len(topics) > max_topics else ""
    return ", ".join(listed) + more or "no messages"


def _choose_microphone(bag: BagReader, options: SourceOptions, topics: Topics) -> None:
    sounds = _of_type(bag, _AUDIO)
    microphones = [topic for topic in sounds if not _PLAYBACK.search(topic.lower())]
    if options.audio_topic:
        topics.audio = _required_topic(bag, options.audio_topic, _AUDIO, "audio")
    elif microphones:
        topics.audio = min(
            microphones, key=lambda t: ("output" in t, _AUDIO.index(bag.types[t]), len(t))
        )
        if others := [t for t in sounds if not topics.audio.startswith(t)]:
            topics.warnings.append(f"hearing {topics.audio}, and not {', '.join(others)}")
    elif sounds:
        topics.warnings.append(
            f"not hearing {', '.join(sounds)}, which by its name is the robot's own playback;"
            " if it is a microphone, give it as the audio topic"
        )
    if topics.audio:
        topics.audio_info = _most_similar_topic(topics.audio, _of_type(bag, _AUDIO_INFOS))
    topics.passed_over |= dict.fromkeys(sounds, "by its name, the robot's own playback")
    topics.passed_over |= dict.fromkeys(microphones, f"{topics.audio} is heard instead")
    topics.passed_over |= dict.fromkeys(_of_type(bag, _AUDIO_INFOS), "its sound is not used")


def _choose_poses(bag: BagReader, options: SourceOptions, topics: Topics) -> None:
    # Use a stamped pose only if its topic has a well-known name. Most such topics hold goals, or
    # the poses of other things.
    odometries, stamped = _of_type(bag, _ODOMETRY), _of_type(bag, _POSES)
    own = list(filter(_OWN_POSE.search, stamped))
    topics.odometry = min(
        odometries or own, key=lambda t: ("filtered" not in t, len(t)), default=None
    )
    in_map = f"/{frame_name(options.frames.map)}"
    topics.localiser = [topic for topic in own if bag.types[topic] in _ESTIMATES] + [
        topic for topic in odometries if f"/{_frame(_first(bag, topic))}".endswith(in_map)
    ]
    if (given := options.localiser_topic) is not None:
        types = (*_ESTIMATES, *_ODOMETRY)
        topics.localiser = [_required_topic(bag, given, types, "localiser")] if given else []
    topics.passed_over |= dict.fromkeys(stamped, "by its name, not the robot's own pose")
    topics.passed_over |= dict.fromkeys(odometries + own, f"{topics.odometry} is used instead")


def _choose_map(bag: BagReader, topics: Topics) -> None:
    # Costmaps and keep-out masks have the same type, but their walls are not the building's.
    grids = _of_type(bag, _GRIDS)
    topics.map = min(filter(_MAP.search, grids), key=len, default=None)
    topics.passed_over |= dict.fromkeys(grids, "by its name, not the map")


def _choose_cameras(bag: BagReader, options: SourceOptions, topics: Topics) -> None:
    images, infos, clouds = (_of_type(bag, types) for types in (_COLOURS, _INFOS, _CLOUDS))
    firsts = {topic: _first(bag, topic) for topic in images + infos + clouds}
    frames = {topic: _frame(first) for topic, first in firsts.items()}
    depths = [topic for topic in images if _is_depth(topic, firsts[topic])]
    organised = [topic for topic in clouds if _is_organised(firsts[topic])]
    reasons = topics.passed_over
    reasons |= dict.fromkeys(infos, "it calibrates no image that is used")
    reasons |= dict.fromkeys(clouds, "the cloud is not organised as a camera's picture")
    reasons |= dict.fromkeys(depths + organised, "no camera lacks this depth")
    reasons |= _choose_views([topic for topic in images if topic not in depths], firsts)
    colours = [topic for topic in images if topic not in reasons]
    if options.image_topics:
        reasons |= dict.fromkeys(colours, "other image topics were given")
        colours = [_required_topic(bag, name, _COLOURS, "image") for name in options.image_topics]
    if options.depth_topic:
        reasons |= dict.fromkeys(depths + organised, "another depth topic was given")
        depths = [_required_topic(bag, options.depth_topic, _IMAGES + _CLOUDS, "image")]
        organised, colours = [], [topic for topic in colours if topic not in depths]

    def info_for(image: str) -> str | None:
        beside = [t for t in infos if sibling_topic(t, "") == sibling_topic(image, "")]
        alike = [t for t in infos if frames[t] == frames[image]]
        return _most_similar_topic(image, [t for t in beside if t in alike] or beside or alike)

    cameras = topics.cameras = [CameraTopics(t, info_for(t)) for t in dict.fromkeys(colours)]

    def closeness(camera: CameraTopics, depth: str) -> tuple[bool, int]:
        same_frame = bool(frames[depth]) and frames[depth] == frames[camera.image]
        return same_frame, _shared_parts(camera.image, depth)

    def own(camera: CameraTopics, depths: list[str]) -> list[str]:
        return [d for d in depths if closeness(camera, d) == max(closeness(c, d) for c in cameras)]

    for camera in cameras:
        if candidates := own(camera, depths) or own(camera, organised):
            camera.depth = max(candidates, key=lambda d: (closeness(camera, d), -len(d)))
            camera.depth_info = None if camera.depth in clouds else info_for(camera.depth)
        topics.sensor_frames |= {frames[topic] for topic in (camera.image, camera.depth) if topic}


def _choose_views(images: list[str], firsts: dict[str, Message]) -> dict[str, str]:
    """Keep one topic per camera, and return why each of the others is passed over.

    Colour is preferred to grey, rectified to raw, and raw to compressed, with video last.
    """
    secondary = [topic for topic in images if _SECONDARY.search(topic.lower())]
    reasons = {}
    if len(secondary) < len(images):
        reasons = dict.fromkeys(secondary, "by its name, infrared or drawn by a program")
    best: dict[str, str] = {}
    for topic in sorted(
        (topic for topic in images if topic not in reasons),
        key=lambda t: ("color" not in t, "mono" in t, "rect" not in t, is_video(firsts[t]), len(t)),
    ):
        view = re.sub(r"/image(_(raw|rect|color|mono))*$", "/image", without_transport(topic))
        if best.setdefault(view, topic) != topic:
            reasons[topic] = f"{best[view]} shows the same view"
    return reasons


def _is_organised(cloud: Message) -> bool:
    """Return whether a cloud has a camera's shape. A spinning lidar's has far longer rows."""
    return cloud is not None and cloud.height > 1 and cloud.width < 4 * cloud.height


def _frame(first: Message) -> str:
    if first is None:
        return ""
    return frame_name(first.frame_id) if hasattr(first, "frame_id") else frame_of(first)


def _is_depth(topic: str, first: Message) -> bool:
    layout = (getattr(first, "encoding", None) or getattr(first, "format", "")).lower()
    if "depth" in topic.lower() and layout.startswith(("mono16", "png")):
        return layout.startswith("mono16") or bytes(first.data[24:26]) == b"\x10\0"  # 16-bit grey
    measures = layout.startswith(("16uc1", "32fc1", "64fc1")) or "compresseddepth" in layout
    return measures and not _SECONDARY.search(topic.lower())


def _first(bag: BagReader, topic: str) -> Message | None:
    for raw in islice(bag.messages([topic], video=False), 10):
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


def _shared_parts(first: str, second: str) -> int:
    pairs = zip(re.split("[/_]", first), re.split("[/_]", second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _most_similar_topic(topic: str, candidates: list[str]) -> str | None:
    return max(
        candidates, key=lambda other: (_shared_parts(topic, other), -len(other)), default=None
    )
