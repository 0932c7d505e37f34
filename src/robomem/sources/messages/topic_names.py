"""The naming conventions of image_transport."""

import re

_TRANSPORT = re.compile(r"/(compressed|compressedDepth|ffmpeg|foxglove|h26[45]|theora|zstd)$")


def without_transport(topic: str) -> str:
    """Return the base topic: `/camera/image` for `/camera/image/compressed`."""
    return _TRANSPORT.sub("", topic)


def sibling_topic(topic: str, name: str) -> str:
    """Return the topic `name` in this topic's namespace, where drivers put `camera_info`."""
    return f"{without_transport(topic).rpartition('/')[0]}/{name}"
