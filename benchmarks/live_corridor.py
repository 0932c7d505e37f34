"""The script of the live benchmark: what the camera and the microphone get, and when.

A robot drives sideways along a wall of COCO photos and portraits, and then back. On the way out,
each photo is uncovered at once while it is wholly in view, so that its labelled objects have an
exact moment at which they appear. LibriSpeech sentences fill half of the time.
"""

import csv
import math
import os
import random
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path

import cv2
import numpy as np
from faster_whisper.audio import decode_audio

from robomem.records.geometry import DEFAULT_MAP_ID, Intrinsics, Pose, Viewpoint
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Frame
from robomem.records.times import NS_PER_S

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))

RATE_HZ = 30
WIDTH, HEIGHT, FOCAL_PX = 640, 480, 525.0
WALL_M, CAMERA_HEIGHT_M = 2.0, 1.2
#: The turn from the robot's axes to the camera's optical ones.
OPTICAL_XYZW = (-0.5, 0.5, -0.5, 0.5)
M_PER_PX = WALL_M / FOCAL_PX
#: COCO's bound for a large object, here in the camera's pixels.
LARGE_PX2 = 96**2

_SPEED_PX_S = 80  # 0.3 m/s
_OUTWARD_SHARE = 0.6
_SWAY_PX = 16
_PHOTO_PX, _PORTRAIT_PX, _GAP_PX = (480, 432), (280, 280), 30
_PORTRAIT_EVERY, _SITTERS = 5, 6
_NOISE_FRAMES = 7
_LEAST_PAUSE_S = 1.5


@dataclass(frozen=True)
class Thing:
    label: str
    #: On the wall, in pixels.
    xyxy: tuple[float, float, float, float]
    appears_s: float

    @property
    def is_large(self):
        left, top, right, bottom = self.xyxy
        return (right - left) * (bottom - top) >= LARGE_PX2

    @property
    def xyz(self):
        left, top, right, bottom = self.xyxy
        across_px, up_px = (left + right - WIDTH) / 2, (HEIGHT - top - bottom) / 2
        return WALL_M, -across_px * M_PER_PX, CAMERA_HEIGHT_M + up_px * M_PER_PX

    def covers(self, xyz):
        across_px = WIDTH / 2 - xyz[1] / M_PER_PX
        down_px = HEIGHT / 2 - (xyz[2] - CAMERA_HEIGHT_M) / M_PER_PX
        left, top, right, bottom = self.xyxy
        return left <= across_px <= right and top <= down_px <= bottom


@dataclass(frozen=True)
class Sentence:
    text: str
    speaker: str
    #: The first and the last sound of the voice, not the ends of its clip.
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class _Panel:
    rgb: np.ndarray
    left: int
    top: int
    uncovered_s: float


class Corridor:
    def __init__(self, duration_s):
        self.duration_s = duration_s
        self.turn_s = _OUTWARD_SHARE * duration_s
        self.things = []
        #: From then on, every face has been shown before.
        self.all_faces_shown_s = self.turn_s
        self._panels = []
        self._hang_pictures()
        self._lefts = [panel.left for panel in self._panels]
        random_values = np.random.default_rng(0)
        plaster = random_values.normal(150, 14, (HEIGHT // 8, WIDTH // 8)).astype(np.uint8)
        plaster = cv2.resize(plaster, (WIDTH, HEIGHT + 2 * _SWAY_PX), interpolation=cv2.INTER_CUBIC)
        self._wall = cv2.cvtColor(np.hstack([plaster, plaster]), cv2.COLOR_GRAY2RGB)
        shape = (_NOISE_FRAMES, HEIGHT, WIDTH)
        self._grain = random_values.integers(0, 6, (*shape, 3), dtype=np.uint8)
        self._depths_mm = random_values.normal(1000 * WALL_M, 6, shape).astype(np.uint16)
        self._depths_mm[random_values.random(shape) < 0.02] = 0

    def offset_px(self, time_s):
        """Where the picture's top left corner is on the wall."""
        way_back = (self.duration_s - time_s) * self.turn_s / (self.duration_s - self.turn_s)
        out_s = max(min(time_s, way_back), 0)
        across = _SPEED_PX_S * (out_s + 0.3 * math.sin(out_s))
        return round(across), round(_SWAY_PX * math.sin(1.3 * time_s))

    def camera_xyz(self, time_s):
        across, down = self.offset_px(time_s)
        return 0.0, -across * M_PER_PX, CAMERA_HEIGHT_M - down * M_PER_PX

    def rgb(self, tick):
        time_s = tick / RATE_HZ
        across, down = self.offset_px(time_s)
        rgb = self._wall[_SWAY_PX + down :, across % WIDTH :][:HEIGHT, :WIDTH].copy()
        last = bisect_right(self._lefts, across + WIDTH)
        for panel in self._panels[max(last - 4, 0) : last]:
            left, top = panel.left - across, panel.top - down
            part = panel.rgb[:, max(-left, 0) : WIDTH - left]
            if time_s >= panel.uncovered_s:
                rgb[top:, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return cv2.add(rgb, self._grain[tick % _NOISE_FRAMES], dst=rgb)

    def depth_mm(self, tick):
        return self._depths_mm[tick % _NOISE_FRAMES]

    def frames(self, start_ns, rate_hz, until_s):
        """The camera's frames as the vision node assembles them, for runs without ROS."""
        lens = Intrinsics(FOCAL_PX, FOCAL_PX, WIDTH / 2, HEIGHT / 2)
        depths_m = np.where(self._depths_mm > 0, self._depths_mm / np.float32(1000), np.nan)
        for tick in range(0, round(until_s * RATE_HZ), RATE_HZ // rate_hz):
            xyz = self.camera_xyz(tick / RATE_HZ)
            viewpoint = Viewpoint(
                Pose("map", DEFAULT_MAP_ID, xyz), Pose("map", DEFAULT_MAP_ID, xyz, OPTICAL_XYZW)
            )
            stamp_ns = start_ns + tick * NS_PER_S // RATE_HZ
            depth_m = depths_m[tick % _NOISE_FRAMES]
            yield Frame(stamp_ns, self.rgb(tick), "camera", depth_m, lens, viewpoint)

    def claims(self, objects):
        """Count how many of the `(label, xyz)` pairs show each thing, and under None, no thing."""
        claims = Counter()
        for label, xyz in objects:
            fitting = [each for each in self.things if each.label == label and each.covers(xyz)]
            best = min(fitting, key=lambda t: (claims[t], math.dist(t.xyz, xyz)), default=None)
            claims[best] += 1
        return claims

    def _hang_pictures(self):
        photos = _photos()
        folders = sorted(path for path in (DATA / "london_faces").iterdir() if path.is_dir())
        portraits = cycle(
            [(_fitted(f / "neutral_front.jpg", _PORTRAIT_PX), []) for f in folders[:_SITTERS]]
        )
        left, tick, hung = WIDTH // 2, 0, 0
        for number in count(1):
            if number % _PORTRAIT_EVERY:
                rgb, boxes = photos[hung % len(photos)]
                hung += 1
            else:
                rgb, boxes = next(portraits)
            height, width = rgb.shape[:2]
            while self.offset_px(tick / RATE_HZ)[0] + WIDTH < left + width + _GAP_PX / 2:
                tick += 1
                if tick / RATE_HZ >= self.turn_s:
                    return
            top, time_s = (HEIGHT - height) // 2, tick / RATE_HZ
            if hung == len(photos) + 1:
                self.all_faces_shown_s = min(self.all_faces_shown_s, time_s)
            self._panels.append(_Panel(rgb, left, top, time_s))
            for label, shares in boxes:
                xyxy = shares * (width, height, width, height) + (left, top, left, top)
                self.things.append(Thing(label, tuple(xyxy.tolist()), time_s))
            left += width + _GAP_PX


def _fitted(path, size_px):
    rgb = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    scale = min(size_px[0] / rgb.shape[1], size_px[1] / rgb.shape[0])
    return cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _photos():
    """Each with its labelled objects, as (label, box in shares). People are known by face."""
    folder = DATA / "coco_boxes"
    names = (folder / "classes.txt").read_text().splitlines()
    photos = []
    for path in sorted((folder / "images").glob("*.jpg")):
        rows = np.loadtxt(folder / "labels" / f"{path.stem}.txt", ndmin=2)
        boxes = [
            (names[int(number)], np.array([x - w / 2, y - h / 2, x + w / 2, y + h / 2]))
            for number, x, y, w, h in rows
        ]
        photos.append((_fitted(path, _PHOTO_PX), [box for box in boxes if box[0] != "person"]))
    random.Random(0).shuffle(photos)
    return photos


def speech(duration_s):
    """The sound as int16, and its sentences. Each is followed by a pause as long as itself."""
    folder = DATA / "librispeech"
    with (folder / "transcripts.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    random.Random(0).shuffle(rows)
    hiss = np.random.default_rng(0).normal(0, 20, 7 * SAMPLE_RATE_HZ).astype(np.int16)
    sound = np.resize(hiss, math.ceil(duration_s) * SAMPLE_RATE_HZ)
    sentences, start_s = [], 2.0
    for row in cycle(rows):
        clip = decode_audio(str(folder / row["file"]))
        first_s, last_s = _voiced_span_s(clip)
        at = round((start_s - first_s) * SAMPLE_RATE_HZ)
        if at + len(clip) > len(sound) - SAMPLE_RATE_HZ:
            break
        sound[at : at + len(clip)] += (30000 * clip).astype(np.int16)
        length_s = last_s - first_s
        sentences.append(Sentence(row["transcript"], row["speaker"], start_s, start_s + length_s))
        start_s += length_s + max(length_s, _LEAST_PAUSE_S)
    return sound, sentences


def _voiced_span_s(clip):
    """Where the level is within 20 dB of the loudest: by energy, not by robomem's detector."""
    step = SAMPLE_RATE_HZ // 50
    level = np.sqrt(np.mean(np.square(clip[: len(clip) // step * step].reshape(-1, step)), axis=1))
    loud = np.flatnonzero(level > level.max() / 10)
    return float(loud[0] / 50), float((loud[-1] + 1) / 50)
