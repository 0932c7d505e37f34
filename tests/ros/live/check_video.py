"""Checks the vision node on a topic of video packets, and what `doctor ros` says of it."""

import itertools
import json
import time
from array import array

import numpy as np
import pytest
from foxglove_msgs.msg import CompressedVideo
from robomem_msgs.msg import ViewPercept
from sensor_msgs.msg import Image

from robomem.cli.main import main
from robomem.ros import topics
from robomem.ros.conversions.geometry import nanoseconds, time_message
from robomem.ros.nodes.vision import VisionNode
from tests.support import ros_stand_ins
from tests.support.ros_live import Observer, publish_until, ros_context, running
from tests.support.video_messages import encode

RGB = np.full((120, 160, 3), 90, np.uint8)
RGB[40:80, 60:100] = (220, 30, 30)


def test_h264_and_then_h265_from_foxglove(monkeypatch, tmp_path, capsys):
    ros_stand_ins.stand_in(monkeypatch.setattr)
    arguments = ["-p", f"spool:={tmp_path}", "-r", "vision:image:=/cam/image_raw/foxglove"]
    with ros_context(*arguments), running(VisionNode()):
        rig = Observer()
        views = rig.collect(ViewPercept, topics.VIEWS)
        rig.pose_as_memory()
        rig.wait_until_ready("vision")
        publisher = rig.create_publisher(CompressedVideo, "/cam/image_raw/foxglove", 20)
        rig.create_publisher(Image, "/cam/image_raw", 1)
        for encoder, codec in (("libx264", "h264"), ("libx265", "h265")):
            # The node joins between two keyframes.
            packets = itertools.islice(itertools.cycle(encode([RGB] * 10, encoder)), 2, None)
            began_ns = time.time_ns()

            def send(packets=packets, codec=codec):
                fields = {"timestamp": time_message(time.time_ns()), "frame_id": "optical"}
                data = array("B", next(packets)[1])
                publisher.publish(CompressedVideo(data=data, format=codec, **fields))

            def is_seen(since_ns=began_ns):
                return views and nanoseconds(views[-1].header.stamp) > since_ns

            publish_until(rig, send, is_seen, f"a view from {codec}")
            assert views[-1].objects[0].xyxy == pytest.approx((60, 40, 100, 80), abs=2)
            assert views[-1].header.frame_id == "optical"
        assert not rig.figure("vision", "failed")

        wanted = ("/cam/image_raw: /cam/image_raw/foxglove shows the same", "geometry: ")
        for listen_s in (2.5, 10, 60):  # longer only where the machine is loaded
            main(["doctor", "ros", "--json", "--listen", str(listen_s)])
            texts = [json.loads(line)["text"] for line in capsys.readouterr().out.splitlines()]
            if not (missing := [w for w in wanted if not any(w in text for text in texts)]):
                break
        assert missing == [], texts
        rig.destroy_node()
