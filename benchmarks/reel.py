"""A minute of 640x480 RGB-D with poses, people and speech, joined from the evaluation data.

The kitchen has a real hand-held camera, depth and poses at 5 Hz; the frames between are turned
from those. The other scenes are videos on a flat wall, each in a spot of its own, and in two of
them the camera pans.
"""

import csv
import math
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageOps
from pipeline import DATA
from scipy.spatial.transform import Rotation, Slerp

from robomem.records.geometry import Intrinsics, Pose, Viewpoint
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Frame, Sound
from robomem.records.times import NS_PER_S
from robomem.sources.opening import open_source

SIZE = (640, 480)
LENS = Intrinsics(585.0, 585.0, 320.0, 240.0)
_MATRIX = np.array([[LENS.fx, 0, LENS.cx], [0, LENS.fy, LENS.cy], [0, 0, 1]])
_KITCHEN_HZ, _CLIP_HZ = 5, 10
_WALL_M = 1.5
_PAN_RADIANS, _PAN_PERIOD_S = math.radians(8), 6.0


@dataclass
class Shot:
    rgb: np.ndarray
    depth_m: np.ndarray
    #: Camera to map.
    pose: np.ndarray

    def turned(self, turn: Rotation):
        """What the camera would see had it turned on the spot."""
        homography = _MATRIX @ turn.as_matrix().T @ np.linalg.inv(_MATRIX)
        rgb = cv2.warpPerspective(self.rgb, homography, SIZE, borderMode=cv2.BORDER_REPLICATE)
        u, v = np.arange(SIZE[0], dtype="f"), np.arange(SIZE[1], dtype="f")[:, None]
        a, b, c = homography[2].tolist()
        depth_m = cv2.warpPerspective(
            self.depth_m * (a * u + b * v + c),
            homography,
            SIZE,
            flags=cv2.INTER_NEAREST,
            borderValue=math.nan,
        )
        pose = self.pose.copy()
        pose[:3, :3] = pose[:3, :3] @ turn.as_matrix()
        return Shot(rgb, depth_m, pose)


class Kitchen:
    """Someone out of view reads three sentences."""

    name, moves = "kitchen", True

    def __init__(self):
        self._colours = sorted((DATA / "NONCOMMERCIAL_7scenes_rgbd").glob("*.color.jpg"))
        self.duration_s = (len(self._colours) - 1) / _KITCHEN_HZ
        self.samples = _silence(self.duration_s)
        with (DATA / "librispeech" / "transcripts.tsv").open() as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if "test" in row["subset"]]
        for start_s, row in zip((1, 8, 15), rows, strict=False):
            spoken = _read(DATA / "librispeech" / row["file"])[1]
            span = self.samples[start_s * SAMPLE_RATE_HZ :][: len(spoken)]
            span += spoken[: len(span)]

    def shot(self, time_s):
        index, share = divmod(round(time_s * _KITCHEN_HZ, 6), 1)
        stem, following = (
            str(path).removesuffix(".color.jpg") for path in self._colours[int(index) :][:2]
        )
        depth_mm = np.asarray(Image.open(f"{stem}.depth.png")).astype(np.float32)
        depth_m = np.where((depth_mm > 0) & (depth_mm < 65535), depth_mm / 1000, np.nan)
        poses = [np.loadtxt(f"{each}.pose.txt") for each in (stem, following)]
        shot = Shot(np.asarray(Image.open(f"{stem}.color.jpg")), depth_m, poses[0])
        turns = Rotation.from_matrix([pose[:3, :3] for pose in poses])
        return shot.turned(turns[0].inv() * Slerp([0, 1], turns)(share)) if share else shot


class Clip:
    def __init__(self, path, spot, start_s=0, length_s=math.inf, moves=False):
        self.name, self.moves = path.stem, moves
        self._pictures, samples = _read(path, start_s, start_s + length_s)
        self.duration_s = len(self._pictures) / _CLIP_HZ
        self.samples = _silence(self.duration_s)
        self.samples[: len(samples)] = samples[: len(self.samples)]
        self._pose = np.eye(4)
        self._pose[0, 3] = 10.0 * spot

    def shot(self, time_s):
        picture = Image.fromarray(self._pictures[int(round(time_s * _CLIP_HZ, 6))])
        rgb = np.asarray(ImageOps.fit(picture, SIZE))
        shot = Shot(rgb, np.full(rgb.shape[:2], _WALL_M, np.float32), self._pose)
        yaw = _PAN_RADIANS * math.sin(2 * math.pi * time_s / _PAN_PERIOD_S)
        return shot.turned(Rotation.from_rotvec([0, yaw, 0])) if self.moves else shot


class Reel:
    def __init__(self, scene_s=math.inf):
        """`scene_s` cuts each scene short."""
        talkers = ("A_bbaf2n", "B_brbk7n", "C_lbax4n")
        videos = DATA / "UNSTATED_speech_video"
        self.scenes = [
            Kitchen(),
            *(Clip(DATA / "UNSTATED_grid_av" / f"{t}.mpg", 1 + n) for n, t in enumerate(talkers)),
            Clip(DATA / "intel_indoor" / "one-by-one-person-detection.mp4", 4, 3, 12, moves=True),
            Clip(videos / "statement_2015_two_men.mp4", 5),
            Clip(videos / "address_2010_closeup.mp4", 6, 0, 8, moves=True),
        ]
        self._lengths_s = [min(scene.duration_s, scene_s) for scene in self.scenes]
        self.duration_s = sum(self._lengths_s)
        self.moving_s = sum(
            s for s, scene in zip(self._lengths_s, self.scenes, strict=True) if scene.moves
        )

    def signals(self, start_ns, rate_hz):
        """Frames at this rate, each followed by the sound until the next."""
        for scene, length_s in zip(self.scenes, self._lengths_s, strict=True):
            samples = scene.samples[: round(length_s * SAMPLE_RATE_HZ)]
            step = SAMPLE_RATE_HZ // rate_hz
            for first in range(0, len(samples), step):
                stamp_ns = start_ns + first * NS_PER_S // SAMPLE_RATE_HZ
                shot = scene.shot(first / SAMPLE_RATE_HZ)
                viewpoint = Viewpoint(camera=Pose.from_matrix(shot.pose, "map"))
                yield Frame(stamp_ns, shot.rgb, "camera", shot.depth_m, LENS, viewpoint)
                yield Sound(stamp_ns, samples[first : first + step])
            start_ns += len(samples) * NS_PER_S // SAMPLE_RATE_HZ


def _silence(duration_s):
    return np.zeros(round(duration_s * SAMPLE_RATE_HZ), np.float32)


def _read(path, start_s=0, end_s=math.inf):
    """A file's pictures, ten a second, and its sound."""
    pictures, sounds = [], [_silence(0)]
    for signal in open_source(path).signals(0):
        if signal.stamp_ns >= end_s * NS_PER_S:
            break
        if signal.stamp_ns >= start_s * NS_PER_S:
            if isinstance(signal, Frame):
                pictures.append(signal.rgb)
            else:
                sounds.append(signal.samples)
    return pictures, np.concatenate(sounds)
