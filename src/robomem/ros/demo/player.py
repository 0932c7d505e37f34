"""Plays a recording onto `image` and `audio`, as a camera and a microphone would."""

import time
from array import array
from collections.abc import Iterable

import numpy as np
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from robomem_msgs.msg import Audio
from sensor_msgs.msg import Image

from robomem.records.sensor_data import SAMPLE_RATE_HZ, Frame, Signal, Sound
from robomem.records.times import NS_PER_S
from robomem.ros.conversions.geometry import time_message
from robomem.ros.demo.planner import Planner

#: Audio below this peak for this long is a gap between sentences, where playback may wait.
_QUIET_PEAK = 0.02
_QUIET_NS = NS_PER_S // 2
_MAX_LAG_NS = 3 * NS_PER_S // 2


def image_message(rgb: np.ndarray, stamp_ns: int) -> Image:
    height, width = rgb.shape[:2]
    message = Image(height=height, width=width, encoding="rgb8", step=3 * width)
    message.data = array("B", rgb.tobytes())
    message.header.stamp = time_message(stamp_ns)
    message.header.frame_id = "camera_optical"
    return message


def audio_message(samples: np.ndarray, stamp_ns: int) -> Audio:
    message = Audio(sample_rate=SAMPLE_RATE_HZ, channels=1, encoding="s16le")
    message.data = array("B", (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    message.header.stamp = time_message(stamp_ns)
    return message


class Player:
    """Publishes a recording's frames and audio in real time.

    On a slow computer it waits for the vision node in the gaps between sentences, so that no scene
    is skipped. `waited_s` is the total wait.
    """

    def __init__(self, planner: Planner, image: str = "image", audio: str = "audio") -> None:
        self.waited_s = 0.0
        self._planner = planner
        self._images = planner.create_publisher(Image, image, qos_profile_sensor_data)
        self._audio = planner.create_publisher(Audio, audio, QoSProfile(depth=1000))

    def play(self, signals: Iterable[Signal]) -> None:
        planner = self._planner
        planner.wait_until(
            lambda: self._images.get_subscription_count() and self._audio.get_subscription_count(),
            "the nodes to subscribe",
        )
        shift_ns: int | None = None
        began_ns = loud_until_ns = 0
        image: Image | None = None
        chunks = planner.figure("hearing", "chunks")
        for signal in signals:
            if shift_ns is None:
                began_ns = time.time_ns()
                shift_ns = began_ns - signal.stamp_ns
            stamp_ns = signal.stamp_ns + shift_ns
            planner.pass_time((stamp_ns - time.time_ns()) / NS_PER_S)
            if isinstance(signal, Sound):
                self._audio.publish(audio_message(signal.samples, stamp_ns))
                chunks += 1
                if np.abs(signal.samples).max(initial=0) > _QUIET_PEAK:
                    loud_until_ns = signal.end_ns
            elif isinstance(signal, Frame):
                image = image_message(signal.rgb, stamp_ns)
                self._images.publish(image)
                lag_ns = stamp_ns - max(began_ns, planner.figure("vision", "seen_until_ns"))
                if lag_ns > _MAX_LAG_NS and signal.stamp_ns > loud_until_ns + _QUIET_NS:
                    self._show_until_seen(image)
                    self.waited_s += (time.time_ns() - stamp_ns) / NS_PER_S
                    shift_ns = time.time_ns() - signal.stamp_ns
        if image is not None:
            self._show_until_seen(image)
        planner.wait_until(lambda: planner.figure("hearing", "chunks") >= chunks, "the last sound")

    def _show_until_seen(self, image: Image) -> None:
        """Republish the image with new stamps until the vision node has processed it."""
        from_ns = time.time_ns()

        def seen() -> bool:
            image.header.stamp = time_message(time.time_ns())
            self._images.publish(image)
            self._planner.pass_time(0.1)
            return self._planner.figure("vision", "seen_until_ns") >= from_ns

        self._planner.wait_until(seen, "the vision node")
