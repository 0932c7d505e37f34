"""Publishes the corridor as a robot's drivers would. benchmarks/live.py starts it.

It prints "ready", reads the time at which to begin, plays, and prints its counts as JSON. It never
waits for a node: a picture that it is too late for is skipped, and sound never is.
"""

import json
import struct
import sys
import time
from array import array

import cv2
import rclpy
from geometry_msgs.msg import TransformStamped
from live_corridor import FOCAL_PX, HEIGHT, OPTICAL_XYZW, RATE_HZ, WIDTH, Corridor, speech
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from robomem_msgs.msg import Audio
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.conversions.geometry import time_message

LENS = "camera_optical"


class RawImages:
    """Writes the serialised bytes itself, which costs a fraction of filling a message."""

    def __init__(self, node, topic, encoding, pixel_bytes):
        self.publisher = node.create_publisher(Image, topic, qos_profile_sensor_data)
        image = Image(height=HEIGHT, width=WIDTH, encoding=encoding, step=pixel_bytes * WIDTH)
        image.header.frame_id = LENS
        image.data = array("B", b"\xff" * (HEIGHT * image.step))
        whole = serialize_message(image)
        self._before, self._after = whole[:4], whole[12 : whole.index(b"\xff" * 8)]

    def publish(self, pixels, stamp_ns):
        stamp = struct.pack("<iI", *divmod(stamp_ns, NS_PER_S))
        self.publisher.publish(b"".join([self._before, stamp, self._after, pixels.data]))


def transform(parent, child, stamp_ns, xyz=(0.0, 0.0, 0.0), xyzw=(0.0, 0.0, 0.0, 1.0)):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, time_message(stamp_ns)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = xyz
    turn.x, turn.y, turn.z, turn.w = xyzw
    return message


class Drivers:
    def __init__(self, node, duration_s):
        self._corridor, self._sound = Corridor(duration_s), speech(duration_s)[0]
        self._colour = RawImages(node, "image", "rgb8", 3)
        self._depth = RawImages(node, "depth", "16UC1", 2)
        self._info = node.create_publisher(CameraInfo, "camera_info", qos_profile_sensor_data)
        self._audio = node.create_publisher(Audio, "audio", 1000)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._static = node.create_publisher(TFMessage, "/tf_static", topics.LATCHED_QOS)
        mount = transform("base_link", LENS, time.time_ns(), xyzw=OPTICAL_XYZW)
        self._static.publish(TFMessage(transforms=[mount]))
        matrix = [FOCAL_PX, 0.0, WIDTH / 2, 0.0, FOCAL_PX, HEIGHT / 2, 0.0, 0.0, 1.0]
        self._lens = CameraInfo(height=HEIGHT, width=WIDTH, k=matrix)
        self._lens.header.frame_id = LENS

    def are_heard(self):
        publishers = [self._colour.publisher, self._depth.publisher, self._info, self._audio]
        return all(each.get_subscription_count() for each in [*publishers, self._tf, self._static])

    def play_sound(self, tick, began_ns):
        """The chunk that has ended by this tick."""
        first, last = (max(each, 0) * SAMPLE_RATE_HZ // RATE_HZ for each in (tick - 1, tick))
        message = Audio(sample_rate=SAMPLE_RATE_HZ, channels=1, encoding="s16le")
        message.data = array("B", self._sound[first:last].tobytes())
        message.header.stamp = time_message(began_ns + first * NS_PER_S // SAMPLE_RATE_HZ)
        if last > first:
            self._audio.publish(message)

    def play_camera(self, tick, stamp_ns):
        xyz = self._corridor.camera_xyz(tick / RATE_HZ)
        tree = [transform("map", "odom", stamp_ns), transform("odom", "base_link", stamp_ns, xyz)]
        self._tf.publish(TFMessage(transforms=tree))
        self._lens.header.stamp = time_message(stamp_ns)
        self._info.publish(self._lens)
        self._colour.publish(self._corridor.rgb(tick), stamp_ns)
        self._depth.publish(self._corridor.depth_mm(tick), stamp_ns)


def main():
    duration_s = float(sys.argv[1])
    cv2.setNumThreads(1)
    rclpy.init(args=[])
    drivers = Drivers(rclpy.create_node("drivers"), duration_s)
    give_up_at = time.monotonic() + 60
    while not drivers.are_heard():
        if time.monotonic() > give_up_at:
            sys.exit("the nodes have not subscribed to every topic")
        time.sleep(0.1)
    print("ready", flush=True)
    began_ns, cpu_before_s, skipped = int(input()), time.process_time(), 0
    ticks = round(duration_s * RATE_HZ)
    for tick in range(ticks):
        stamp_ns = began_ns + tick * NS_PER_S // RATE_HZ
        time.sleep(max(stamp_ns - time.time_ns(), 0) / NS_PER_S)
        drivers.play_sound(tick, began_ns)
        if time.time_ns() - stamp_ns < 2 * NS_PER_S / RATE_HZ:
            drivers.play_camera(tick, stamp_ns)
        else:
            skipped += 1
    cores = (time.process_time() - cpu_before_s) / duration_s
    print(json.dumps({"frames": ticks - skipped, "frames_skipped": skipped, "cores": cores}))
    time.sleep(1)  # for the last sound to be delivered


if __name__ == "__main__":
    main()
