"""Bags of the rendered room, from robots with any mount, tf tree, clocks and lens."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tests.support import bag_messages as ros
from tests.support import rendered_room as room
from tests.support import video_messages
from tests.support.bag_messages import T0, S
from tests.support.rendered_room import OPTICAL, rigid

_ODOM_IN_MAP = rigid((1, -2, 0), yaw=30)


@dataclass(frozen=True)
class Rig:
    seconds: float = 3.0
    roll_deg: float = 0.0
    #: Whether tf tells of the roll.
    states_roll: bool = True
    #: From the fixed frame down to the base. A third frame in between is the odometry's.
    frames: tuple = ("map", "odom", "base_link")
    #: A frame above the fixed one.
    root: str | None = None
    #: Whether the base is the root, with the frames above it as its descendants.
    is_upside_down: bool = False
    link: str = "camera_link"
    #: None leaves the optical frame out of the tree.
    optical: str | None = "camera_optical_frame"
    colour_names_link: bool = False
    depth_names_link: bool = False
    #: How far each clock is ahead of the recorder's, and how late each stream is delivered.
    base_clock_s: float = 0.0
    camera_clock_s: float = 0.0
    depth_clock_s: float = 0.0
    tf_delay_s: float = 0.0
    camera_delay_s: float = 0.0
    lens: str | None = None
    #: "rgb8", "jpeg" or "h264", and "16UC1", "32FC1", "cloud" or "cloud with x forward".
    colour: str = "rgb8"
    depth: str = "16UC1"
    #: The start and end of a spell in which the localiser is a metre off, and says so.
    lost_s: tuple | None = None

    def optical_pose(self, seconds):
        return room.base_at(seconds) @ _mount(self.roll_deg) @ OPTICAL


def _mount(roll_deg):
    return rigid((0.1, 0, 1.1), pitch=3) @ rigid(roll=roll_deg)


def _ns(seconds):
    return T0 + round(seconds * S)


def transforms(stamp_ns, *edges):
    """Return a `TFMessage` of (parent, child, matrix) edges."""

    def stamped(parent, child, matrix):
        xyz = dict(zip("xyz", matrix[:3, 3], strict=True))
        xyzw = dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat(), strict=True))
        value = ros.make(
            "geometry_msgs/Transform",
            translation=ros.make("geometry_msgs/Vector3", **xyz),
            rotation=ros.make("geometry_msgs/Quaternion", **xyzw),
        )
        fields = {"header": ros.header(stamp_ns, parent), "child_frame_id": child}
        return ros.make("geometry_msgs/TransformStamped", transform=value, **fields)

    return ros.make("tf2_msgs/TFMessage", transforms=[stamped(*edge) for edge in edges])


def estimate(stamp_ns, sigma_m=0.1, sigma_rad=0.05, frame="map"):
    """Return a localiser's `PoseWithCovarianceStamped`."""
    covariance = np.diag([sigma_m**2, sigma_m**2, 0, 0, 0, sigma_rad**2]).ravel()
    pose = replace(ros.odometry(stamp_ns, 0.0).pose, covariance=covariance)
    header = ros.header(stamp_ns, frame)
    return ros.make("geometry_msgs/PoseWithCovarianceStamped", header=header, pose=pose)


def cloud(points, stamp_ns=T0, frame="optical", sample="<f4"):
    """Return a `PointCloud2` of shape (height, width, 3), with padding after each point."""
    height, width, size = *points.shape[:2], np.dtype(sample).itemsize
    kind = {"datatype": {4: 7, 8: 8}[size], "count": 1}
    return ros.make(
        "sensor_msgs/PointCloud2",
        header=ros.header(stamp_ns, frame),
        height=height,
        width=width,
        fields=[
            ros.make("sensor_msgs/PointField", name=name, offset=at * size, **kind)
            for at, name in enumerate("xyz")
        ],
        is_bigendian=sample[0] == ">",
        point_step=4 * size,
        row_step=4 * size * width,
        data=ros.octets(np.pad(points, ((0, 0), (0, 0), (0, 1))).astype(sample).tobytes()),
        is_dense=False,
    )


def entries(rig, balls=room.BALLS, start_s=0.0):
    """Return a bag's (topic, logged_ns, message) entries."""
    return [*_tf_entries(rig, start_s), *_camera_entries(rig, balls, start_s)]


def _tf_entries(rig, start_s):
    fixed, base = rig.frames[0], rig.frames[-1]
    static = [(base, rig.link, _mount(rig.roll_deg * rig.states_roll))]
    static += [(rig.link, rig.optical, OPTICAL)] if rig.optical else []
    static += [(rig.root, fixed, np.eye(4))] if rig.root else []
    yield "/tf_static", _ns(start_s), transforms(0, *static)
    for seconds in start_s + np.arange(0, rig.seconds + 0.3, 0.1):
        is_lost = rig.lost_s is not None and rig.lost_s[0] <= seconds - start_s < rig.lost_s[1]
        edges = [(fixed, base, room.base_at(seconds))]
        if len(rig.frames) == 3:
            believed = rigid((0.8, -0.6, 0), yaw=10) @ _ODOM_IN_MAP if is_lost else _ODOM_IN_MAP
            in_odom = np.linalg.inv(_ODOM_IN_MAP) @ room.base_at(seconds)
            edges = [(fixed, rig.frames[1], believed), (rig.frames[1], base, in_odom)]
        if rig.is_upside_down:
            edges = [(child, parent, np.linalg.inv(matrix)) for parent, child, matrix in edges]
        message = transforms(_ns(seconds + rig.base_clock_s), *edges)
        if rig.lost_s:
            report = estimate(_ns(seconds), 1.5 if is_lost else 0.1)
            yield "/amcl_pose", _ns(seconds - 0.001), report
        yield "/tf", _ns(seconds + rig.tf_delay_s), message


def _camera_entries(rig, balls, start_s):
    times_s = start_s + np.arange(0.05, rig.seconds, 0.25)
    pictures = [room.render(rig.optical_pose(seconds), rig.lens, balls) for seconds in times_s]
    frame, depth_frame = (
        rig.link if names_link or not rig.optical else rig.optical
        for names_link in (rig.colour_names_link, rig.depth_names_link)
    )
    info = ros.camera_info(room.WIDTH, room.HEIGHT, room.FOCAL_PX, frame)
    if rig.lens:
        info = replace(info, distortion_model=rig.lens, d=np.array(room.LENSES[rig.lens], float))
    yield "/camera/color/camera_info", _ns(start_s), info
    packets = video_messages.encode([rgb for rgb, _ in pictures]) if rig.colour == "h264" else []
    for number, (seconds, (rgb, depth_m)) in enumerate(zip(times_s, pictures, strict=True)):
        logged_ns, stamp_ns = _ns(seconds + rig.camera_delay_s), _ns(seconds + rig.camera_clock_s)
        if rig.colour == "h264":
            packet = video_messages.foxglove(packets[number][1], "h264", stamp_ns, frame)
            yield "/camera/color/image_raw/foxglove", logged_ns, packet
        elif rig.colour == "jpeg":
            jpeg = ros.compressed(cv2.imencode(".jpg", rgb[..., ::-1])[1], "jpeg")
            jpeg = replace(jpeg, header=ros.header(stamp_ns, frame))
            yield "/camera/color/image_raw/compressed", logged_ns, jpeg
        else:
            yield "/camera/color/image_raw", logged_ns, ros.image(rgb, "rgb8", stamp_ns, frame)
        stamp_ns += round(rig.depth_clock_s * S)
        if rig.depth.startswith("cloud"):
            points = room.rays(rig.lens) * depth_m[..., None]
            # A distorted cloud fits no pinhole camera, so its axes must be those of its frame.
            is_body = depth_frame == rig.link if rig.lens else rig.depth != "cloud"
            points = points @ OPTICAL[:3, :3].T if is_body else points
            yield "/camera/points", logged_ns, cloud(points, stamp_ns, depth_frame)
        else:
            pixels = depth_m if rig.depth == "32FC1" else (depth_m * 1000).astype(np.uint16)
            depth = ros.image(pixels, rig.depth, stamp_ns, depth_frame)
            yield "/camera/depth/image_raw", logged_ns, depth
