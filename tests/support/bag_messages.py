"""Real message objects from rosbags, and bags written with them."""

import dataclasses
import math
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from robomem.sources.bags.definitions import standard_typestore

S = 1_000_000_000
T0 = 1_772_438_400 * S  # 2026-03-02T08:00:00Z


@cache
def typestore(type_name=""):
    return standard_typestore(type_name)


def make(type_name, package_of="", **fields):
    """`package_of` names a type of the audio package to use, as two packages share a name."""
    return typestore(package_of).types[type_name.replace("/", "/msg/")](**fields)


def header(stamp_ns=T0, frame="optical"):
    stamp = make("builtin_interfaces/Time", sec=stamp_ns // S, nanosec=stamp_ns % S)
    return make("std_msgs/Header", stamp=stamp, frame_id=frame)


def octets(data):
    return np.frombuffer(bytes(data), np.uint8)


def image(pixels, encoding, stamp_ns=T0, frame="optical", padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(octets(ordered.tobytes()).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    return make(
        "sensor_msgs/Image",
        header=header(stamp_ns, frame),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def compressed(data, description, stamp_ns=T0):
    fields = {"header": header(stamp_ns), "format": description, "data": octets(data)}
    return make("sensor_msgs/CompressedImage", **fields)


def camera_info(width, height, focal, frame="optical"):
    k = np.array([focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1], float)
    region = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    return make(
        "sensor_msgs/CameraInfo",
        header=header(T0, frame),
        height=height,
        width=width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=k,
        r=np.eye(3).ravel(),
        p=np.zeros(12),
        binning_x=0,
        binning_y=0,
        roi=make("sensor_msgs/RegionOfInterest", **region),
    )


def _turn(yaw):
    return make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))


def tf(parent, child, stamp_ns=T0, x=0.0, y=0.0, yaw=0.0):
    translation = make("geometry_msgs/Vector3", x=x, y=y, z=0.0)
    stamped = make(
        "geometry_msgs/TransformStamped",
        header=header(stamp_ns, parent),
        child_frame_id=child,
        transform=make("geometry_msgs/Transform", translation=translation, rotation=_turn(yaw)),
    )
    return make("tf2_msgs/TFMessage", transforms=[stamped])


def odometry(stamp_ns, x, child="base_link"):
    point = make("geometry_msgs/Point", x=x, y=0.0, z=0.0)
    pose = make("geometry_msgs/Pose", position=point, orientation=_turn(0))
    still = make("geometry_msgs/Vector3", x=0.0, y=0.0, z=0.0)
    twist = make("geometry_msgs/Twist", linear=still, angular=still)
    return make(
        "nav_msgs/Odometry",
        header=header(stamp_ns, "odom"),
        child_frame_id=child,
        pose=make("geometry_msgs/PoseWithCovariance", pose=pose, covariance=np.zeros(36)),
        twist=make("geometry_msgs/TwistWithCovariance", twist=twist, covariance=np.zeros(36)),
    )


def own_audio(data, stamp_ns, rate_hz=16000, channels=1, encoding="s16le"):
    return make(
        "robomem_msgs/Audio",
        "robomem_msgs/msg/Audio",
        header=header(stamp_ns),
        sample_rate=rate_hz,
        channels=channels,
        encoding=encoding,
        data=octets(data),
    )


def bare_audio(data, stamp_ns=None):
    package = "audio_common_msgs/msg/AudioDataStamped"
    audio = make("audio_common_msgs/AudioData", package, data=octets(data))
    if stamp_ns is None:
        return audio
    return make("audio_common_msgs/AudioDataStamped", package, header=header(stamp_ns), audio=audio)


def audio_info(rate_hz, channels, sample_format="S16LE", coding="wave"):
    return make(
        "audio_common_msgs/AudioInfo",
        "audio_common_msgs/msg/AudioDataStamped",
        channels=channels,
        sample_rate=rate_hz,
        sample_format=sample_format,
        bitrate=128,
        coding_format=coding,
    )


def typed_audio(samples, stamp_ns, rate_hz):
    package = "audio_common_msgs/msg/AudioStamped"
    codes = {"float32": 1, "int32": 2, "int16": 8, "int8": 16, "uint8": 32}
    arrays = {f"{name}_data": np.zeros(0, name) for name in codes}
    arrays[f"{samples.dtype.name}_data"] = samples
    info = {"format": codes[samples.dtype.name], "channels": 1, "rate": rate_hz, "chunk": 0}
    audio = make(
        "audio_common_msgs/Audio",
        package,
        audio_data=make("audio_common_msgs/AudioData", package, **arrays),
        info=make("audio_common_msgs/AudioInfo", package, **info),
    )
    return make("audio_common_msgs/AudioStamped", package, header=header(stamp_ns), audio=audio)


def write_bag(path, entries, storage="mcap", compression=None):
    """`entries` are (topic, logged_ns, message); bytes in place of a message are written as is."""
    plugin = rosbag2.StoragePlugin.MCAP if storage == "mcap" else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, logged_ns, message in sorted(entries, key=lambda entry: entry[1]):
            if not isinstance(message, bytes):
                kind = message.__msgtype__
                store = typestore("" if kind in typestore().types else kind)
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=store)
                message = store.serialize_cdr(message, kind)
            writer.write(connections[topic], logged_ns, message)
    return path


def write_ros1_bag(path, entries, compression=None, chunk_bytes=2**20):
    store = get_typestore(Stores.ROS1_NOETIC)
    tf_fields = "geometry_msgs/TransformStamped[] transforms"
    store.register(get_types_from_msg(tf_fields, "tf2_msgs/msg/TFMessage"))

    def convert(value):
        if isinstance(value, list):
            return [convert(item) for item in value]
        if not dataclasses.is_dataclass(value):
            return value
        names = [name for name, _ in store.fielddefs[value.__msgtype__][1]]
        fields = {name: convert(getattr(value, name.lower(), 0)) for name in names}
        return store.types[value.__msgtype__](**fields)

    connections = {}
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_bytes
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        for topic, logged_ns, message in sorted(entries, key=lambda entry: entry[1]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(
                connections[topic], logged_ns, store.serialize_ros1(convert(message), kind)
            )
    return path
