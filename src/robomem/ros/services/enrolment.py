"""The enrolment services. They read images and audio from the request, and never from a path."""

import os
import tempfile
import wave
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from robomem_msgs.msg import Audio
from robomem_msgs.srv import Enroll, EnrollObject

from robomem.app.live.requests import enrol_person
from robomem.app.memory import Memory
from robomem.records.answers import EntityRef
from robomem.records.errors import BadInput
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.sources.messages.audio import AudioDecoder
from robomem.sources.messages.images import decode_colour

MAX_PICTURES = 20
MAX_AUDIO_BYTES = 64 * 2**20


def enrol(memory: Memory, request: Enroll.Request) -> EntityRef:
    has_samples = request.images or request.compressed_images or request.audio
    add_samples = partial(_add_samples, memory, request) if has_samples else None
    return enrol_person(
        memory, request.name, request.entity_id, add_samples, new=request.new_person
    )


def enrol_object(memory: Memory, request: EnrollObject.Request) -> EntityRef:
    owner = request.owner.strip() or None
    with _as_files(request) as paths:
        return memory.enroll(
            request.name, *paths, new=request.new_object, kind="object", owner=owner
        )


def _add_samples(memory: Memory, request: Enroll.Request, name_or_id: str) -> EntityRef:
    with _as_files(request, request.audio) as paths:
        return memory.enroll(name_or_id, *paths, new=request.new_person)


@contextmanager
def _as_files(
    request: Enroll.Request | EnrollObject.Request, audio: Sequence[Audio] = ()
) -> Iterator[list[Path]]:
    """Yield the samples as temporary files, so that they get the checks of `robomem enroll`."""
    pictures = [*request.images, *request.compressed_images]
    if len(pictures) > MAX_PICTURES:
        raise BadInput(f"enrolment takes up to {MAX_PICTURES} pictures, not {len(pictures)}")
    with tempfile.TemporaryDirectory(prefix="robomem-enrolment-") as folder:
        paths = [Path(folder, f"picture {number + 1}") for number in range(len(pictures))]
        for picture, path in zip(pictures, paths, strict=True):
            Image.fromarray(decode_colour(picture)).save(path, "BMP")
        if audio:
            paths.append(Path(folder, "audio"))
            _write_wav(paths[-1], _samples(audio))
        try:
            yield paths
        except BadInput as error:
            raise BadInput(str(error).replace(folder + os.sep, "")) from error


def _samples(chunks: Sequence[Audio]) -> np.ndarray:
    formats = {(chunk.sample_rate, chunk.channels, chunk.encoding) for chunk in chunks}
    if len(formats) > 1:
        raise BadInput("the audio chunks differ in format")
    if sum(len(chunk.data) for chunk in chunks) > MAX_AUDIO_BYTES:
        raise BadInput(f"enrolment takes up to {MAX_AUDIO_BYTES // 2**20} MB of audio")
    sample_rate, channels, encoding = formats.pop()
    whole = Audio(sample_rate=sample_rate, channels=channels, encoding=encoding)
    for chunk in chunks:
        whole.data.extend(chunk.data)
    decoder = AudioDecoder()
    sounds = decoder.decode(whole, received_ns=0) + decoder.flush()
    if not sounds:
        raise BadInput("the audio is empty")
    return np.concatenate([sound.samples for sound in sounds])


def _write_wav(path: Path, samples: np.ndarray) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
