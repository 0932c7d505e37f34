"""Reads a user's photo of an object, and makes an appearance sample of a box in a picture."""

from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

from robomem.memory.galleries import GallerySample
from robomem.perception.vision.objects import appearance_crop, described
from robomem.records.errors import BadInput
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import ImageEmbedder
from robomem.records.percepts import SeenObject
from robomem.records.sensor_data import Frame
from robomem.sources.observation_log import ObservationLog
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions

#: A photo whose levels span less than this shows nothing.
_MIN_CONTRAST = 12


def photo_in(path: Path) -> np.ndarray:
    """Return the RGB picture in a photo."""
    source = open_source(path, SourceOptions(frame_rate_hz=1))
    signals = [] if isinstance(source, ObservationLog) else list(islice(source.signals(0), 2))
    if len(signals) != 1 or not isinstance(signals[0], Frame):
        raise BadInput(f"{path}: is no photo; an object is enrolled from photos")
    if np.ptp(signals[0].rgb, axis=(0, 1)).max() < _MIN_CONTRAST:
        raise BadInput(f"{path}: is blank")
    return signals[0].rgb


def from_box(embedder: ImageEmbedder, rgb: np.ndarray, box: Xyxy, time: datetime) -> GallerySample:
    """Return the appearance sample of a box, cropped as a camera's detections are."""
    frame = Frame(0, rgb)
    crop = appearance_crop(frame, box)
    (embedding,) = embedder.embed_images([crop])
    seen = described(SeenObject(track=0, label="", score=1.0, xyxy=box), frame, crop, embedding)
    return GallerySample("appearance", embedding, seen.score, time, seen.crop_jpeg)
