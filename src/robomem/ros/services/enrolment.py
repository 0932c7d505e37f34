"""Enrols from what a request carries. Nothing in a request is ever taken for a path."""

import os
import tempfile
import wave
from pathlib import Path

import numpy as np
from PIL import Image
from robomem_msgs.msg import Audio
from robomem_msgs.srv import Enroll

from robomem.app.memory import Memory
from robomem.memory.naming import checked_name
from robomem.records.answers import EntityRef
from robomem.records.errors import BadInput
from robomem.records.signals import SAMPLE_RATE_HZ
from robomem.sources.messages.audio import AudioDecoder
from robomem.sources.messages.images import decode_colour

MOST_PICTURES = 20
MOST_AUDIO_BYTES = 64 * 2**20


def enrol(memory: Memory, request: Enroll.Request) -> EntityRef:
    name = checked_name(request.name)
    has_specimens = request.images or request.compressed_images or request.audio
    if not request.entity_id:
        if not has_specimens:
            raise BadInput("enrolment needs images, audio or an entity_id")
        return _teach(memory, name, request)
    person_id = _person(memory, request.entity_id)
    namesake = None if request.new_person else _namesake(memory, person_id, name)
    if has_specimens:
        person_id = _teach(memory, person_id, request).id
    return memory.merge(namesake, person_id) if namesake else memory.rename(person_id, name)


def _person(memory: Memory, entity_id: str) -> str:
    entity = memory.store.entity_index.get(entity_id)
    if entity is None or entity.kind != "person":
        raise BadInput(f"no person has the id {entity_id!r}")
    return memory.store.entity_index.canonical(entity_id)


def _namesake(memory: Memory, person_id: str, name: str) -> str | None:
    """The known person whom a stranger turns out to be."""
    entity_index = memory.store.entity_index
    bearers = entity_index.named(name, "person")
    if not bearers or person_id in bearers:
        return None
    if len(bearers) > 1 or entity_index.name(person_id):
        raise BadInput(f"{name!r} already names {' and '.join(bearers)}; set new_person, or merge")
    return bearers[0]


def _teach(memory: Memory, name_or_id: str, request: Enroll.Request) -> EntityRef:
    """By way of files in a private folder, so that the checks are those of `robomem enroll`."""
    pictures = [*request.images, *request.compressed_images]
    if len(pictures) > MOST_PICTURES:
        raise BadInput(f"enrolment takes up to {MOST_PICTURES} pictures, not {len(pictures)}")
    with tempfile.TemporaryDirectory(prefix="robomem-enrolment-") as folder:
        paths = [Path(folder, f"picture {number + 1}") for number in range(len(pictures))]
        for picture, path in zip(pictures, paths, strict=True):
            Image.fromarray(decode_colour(picture)).save(path, "BMP")
        if request.audio:
            paths.append(Path(folder, "audio"))
            _write_wav(paths[-1], _samples(request.audio))
        try:
            return memory.enroll(name_or_id, *paths, new=request.new_person)
        except BadInput as error:
            raise BadInput(str(error).replace(folder + os.sep, "")) from error


def _samples(chunks: list[Audio]) -> np.ndarray:
    formats = {(chunk.sample_rate, chunk.channels, chunk.encoding) for chunk in chunks}
    if len(formats) > 1:
        raise BadInput("the audio chunks differ in format")
    if sum(len(chunk.data) for chunk in chunks) > MOST_AUDIO_BYTES:
        raise BadInput(f"enrolment takes up to {MOST_AUDIO_BYTES // 2**20} MB of audio")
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
