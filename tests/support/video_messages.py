"""Real video packets, in the messages that carry them."""

from fractions import Fraction

import av

from tests.support.bag_messages import header, make, octets

FOXGLOVE = "foxglove_msgs/msg/CompressedVideo"
FFMPEG = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
_OPTIONS = {
    "libx264": {"tune": "zerolatency", "g": "5"},
    "libx265": {"tune": "zerolatency", "x265-params": "keyint=5:log-level=none:pools=none"},
    "libvpx-vp9": {"lag-in-frames": "0", "g": "5", "deadline": "realtime"},
}


def encode(pictures, encoder="libx264", options=None):
    """Return each packet's picture number and bytes, in decoding order."""
    codec = av.CodecContext.create(encoder, "w")
    codec.height, codec.width = pictures[0].shape[:2]
    codec.pix_fmt, codec.time_base, codec.thread_count = "yuv420p", Fraction(1, 10), 1
    codec.options = options or _OPTIONS[encoder]
    packets = []
    for number, rgb in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        frame.pts = number
        packets += codec.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in packets + codec.encode(None)]


def foxglove(data, codec, stamp_ns, frame="optical"):
    fields = {"timestamp": header(stamp_ns).stamp, "frame_id": frame, "format": codec}
    return make("foxglove_msgs/CompressedVideo", FOXGLOVE, data=octets(data), **fields)


def ffmpeg_packet(data, codec, stamp_ns, frame="optical"):
    fields = {"width": 0, "height": 0, "pts": 0, "flags": 0, "is_bigendian": False}
    return make(
        "ffmpeg_image_transport_msgs/FFMPEGPacket",
        FFMPEG,
        header=header(stamp_ns, frame),
        encoding=codec,
        data=octets(data),
        **fields,
    )
