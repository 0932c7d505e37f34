"""Computes face, voice and appearance embeddings from a user's files and from stored evidence."""

from datetime import datetime
from pathlib import Path

import numpy as np

from robomem.app.models import Models
from robomem.memory.galleries import GallerySample
from robomem.memory.people.faces import ENROL_QUALITY
from robomem.memory.people.speakers import voice_sample
from robomem.perception.hearing.clips import decode_wav
from robomem.perception.hearing.enrolment import embed_recording
from robomem.perception.vision.faces import face_crop_jpeg, largest_first
from robomem.records.boxes import area, centre
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.images import decode_jpeg
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Frame, Sound
from robomem.sources.observation_log import ObservationLog
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions

MAX_ENROLMENT_S = 300
#: A face with less than this share of the largest face's area is ignored as a passer-by.
_BACKGROUND_SHARE = 0.35


def from_file(models: Models, path: Path, time: datetime) -> list[GallerySample]:
    """Return face and voice samples from a photo, sound file or short video of one person."""
    source = open_source(path, SourceOptions(frame_rate_hz=1))
    if isinstance(source, ObservationLog):
        raise BadInput(f"{path}: is a log; enrolment takes photos and recordings")
    if source.duration_s > MAX_ENROLMENT_S:
        raise BadInput(f"{path}: is longer than the {MAX_ENROLMENT_S} s that enrolment takes")
    gallery_samples: list[GallerySample] = []
    sounds, problem = [], "no speech"
    for signal in source.signals(0):
        if isinstance(signal, Sound):
            sounds.append(signal.samples)
        elif isinstance(signal, Frame):
            face, problem = _only_face(models, signal.rgb, time)
            gallery_samples += filter(None, [face])
    if sounds:
        samples = np.concatenate(sounds)[: MAX_ENROLMENT_S * SAMPLE_RATE_HZ]
        speeches = embed_recording(samples, models.get("voice_activity"), models.get("voices"))
        gallery_samples += [voice_sample(s, s.voice, time) for s in speeches if s.voice]
    if not gallery_samples:
        raise BadInput(f"{path}: holds {problem}")
    return gallery_samples


def _only_face(models: Models, rgb: np.ndarray, time: datetime) -> tuple[GallerySample | None, str]:
    model = models.get("faces")
    faces = largest_first(model.detect(rgb))
    if not faces:
        return None, "no face"
    if len(faces) > 1 and area(faces[1].xyxy) > _BACKGROUND_SHARE * area(faces[0].xyxy):
        return None, f"{len(faces)} faces; crop it to one"
    embedding, quality = model.embed(rgb, faces[0])
    if quality < ENROL_QUALITY:
        return None, "a face that is too small, blurred or turned away to know again"
    return GallerySample("face", embedding, quality, time, face_crop_jpeg(rgb, faces[0].xyxy)), ""


def from_evidence(models: Models, evidence: Evidence, data: bytes) -> GallerySample | None:
    """Embed a stored crop or voice clip again. Return None if a face crop shows no face."""
    if evidence.kind == "voice":
        samples = decode_wav(data)
        quality = min(1.0, len(samples) / SAMPLE_RATE_HZ / 6)
        return GallerySample("voice", models.get("voices").embed(samples), quality, evidence.time)
    rgb = decode_jpeg(data)
    if evidence.kind == "crop":
        return GallerySample(
            "appearance", models.get("appearance").embed_images([rgb])[0], 0.5, evidence.time
        )
    model, middle = models.get("faces"), np.array(rgb.shape[1::-1]) / 2
    face = min(
        model.detect(rgb), key=lambda f: np.linalg.norm(centre(f.xyxy) - middle), default=None
    )
    if face is None:
        return None
    embedding, quality = model.embed(rgb, face)
    return GallerySample("face", embedding, quality, evidence.time)
