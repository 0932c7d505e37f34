"""Message definitions for a bag's topics. ROS 2 bags recorded before Iron do not include them."""

from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_SEPARATOR = "=" * 80 + "\n"

_ROS_DRIVERS = {
    "audio_common_msgs/msg/AudioData": "uint8[] data",
    "audio_common_msgs/msg/AudioDataStamped": "std_msgs/Header header\nAudioData audio",
    "audio_common_msgs/msg/AudioInfo": (
        "uint8 channels\nuint32 sample_rate\nstring sample_format\n"
        "uint32 bitrate\nstring coding_format"
    ),
}
_MGONZS13 = {
    "audio_common_msgs/msg/AudioStamped": "std_msgs/Header header\nAudio audio",
    "audio_common_msgs/msg/Audio": "AudioData audio_data\nAudioInfo info",
    "audio_common_msgs/msg/AudioData": (
        "float32[] float32_data\nint32[] int32_data\nint16[] int16_data\n"
        "int8[] int8_data\nuint8[] uint8_data"
    ),
    "audio_common_msgs/msg/AudioInfo": "int32 format\nint32 channels\nint32 rate\nint32 chunk",
}
_ROBOMEM = {
    "robomem_msgs/msg/Audio": (
        "std_msgs/Header header\nuint32 sample_rate\nuint8 channels\nstring encoding\nuint8[] data"
    ),
}
_VIDEO = {
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        "uint8 flags\nbool is_bigendian\nuint8[] data"
    ),
}
_PACKAGES = (_ROS_DRIVERS, _MGONZS13, _ROBOMEM, _VIDEO)


def typestore_for(connection: Connection) -> Typestore:
    """Return a typestore for this topic alone, since two packages may define one type name
    differently.
    """
    definition = connection.msgdef
    if definition.format == MessageDefinitionFormat.NONE or not definition.data.strip():
        return standard_typestore(connection.msgtype)
    types = {}
    if definition.format == MessageDefinitionFormat.MSG:
        types = get_types_from_msg(definition.data, connection.msgtype)
    else:
        for part in filter(None, definition.data.split(_SEPARATOR)):
            types.update(get_types_from_idl(part.split("\n", 1)[1] if part[:4] == "IDL:" else part))
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store


def standard_typestore(message_type: str) -> Typestore:
    """Return ROS 2's common types, plus those of the package that defines `message_type`."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    package = next((p for p in _PACKAGES if message_type in p), {})
    types = {}
    for name, fields in package.items():
        types.update(get_types_from_msg(fields, name))
    store.register(types)
    return store
