"""What the speech benchmarks share: word error, and the words before and after a second hearing."""

import json
from functools import cache
from pathlib import Path

import jiwer
from huggingface_hub import hf_hub_download
from pipeline import hour_of, remember
from transformers.models.whisper.english_normalizer import (
    BasicTextNormalizer,
    EnglishTextNormalizer,
)

from robomem.memory import job_kinds
from robomem.records.observations import Utterance

ROLES = ("voice_activity", "speaker_activity", "speech", "second_hearing", "voices")


@cache
def _normaliser(language):
    """Whisper's own. The English one also drops fillers such as "um" and "mm"."""
    if language != "en":
        return BasicTextNormalizer()
    spellings = Path(hf_hub_download("openai/whisper-base", "normalizer.json"))
    return EnglishTextNormalizer(json.loads(spellings.read_bytes()))


def word_error(references, transcripts, language="en"):
    normalise = _normaliser(language)
    return jiwer.wer(list(map(normalise, references)), list(map(normalise, transcripts)))


def stored_words(memory, count):
    """The speakers' own words in each of the first `count` hours."""
    said = memory.store.select(Utterance)
    return [" ".join(u.spoken for u in said if hour_of(u) == hour) for hour in range(count)]


def hear_again(memory):
    memory.write_path.jobs.run_all([job_kinds.SECOND_HEARING])


def heard_twice(memory, recordings):
    """Store each recording's percepts. Return their words at once, and after the second hearing."""
    for hour, percepts in enumerate(recordings):
        remember(memory, percepts, hour)
    quick = stored_words(memory, len(recordings))
    hear_again(memory)
    return quick, stored_words(memory, len(recordings))
