"""Writes the made-up corpus into a memory, with its vectors given, and opens it again."""

import re
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from unittest.mock import patch

import corpus

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.memory.naming import give_name
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity
from robomem.records.episodes import Episode
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.observations import Absence, Note, Sighting, Utterance

BATCH = 1000
KINDS = {"person": corpus.PEOPLE, "object": corpus.OBJECTS, "place": corpus.PLACES}
IDS = {name: make_id(kind, name) for kind, names in KINDS.items() for name in names}
_SCENE = 20
_SCENES_A_FACT = 5


class GivenVectors:
    """The corpus's vectors for its own texts, and word sums for any other."""

    name = corpus.WordSums.name

    def __init__(self):
        self._sums = corpus.WordSums()
        self._given = {}

    def give(self, lines, vectors):
        pairs = zip(lines, vectors, strict=True)
        self._given = {line["text"]: Embedding(self.name, v.tobytes()) for line, v in pairs}

    def embed_texts(self, texts):
        return [
            self._given.get(text) or Embedding.from_values(self.name, self._sums.vector(text))
            for text in texts
        ]


def folder_of(size):
    return corpus.FOLDER.parent / f"memory-{size}"


@contextmanager
def opened(folder):
    """With no model but the corpus's. Any other is an error."""
    with patch.object(Models, "warn_of_kept_models"):
        memory = Memory.open(folder, Settings(time_zone="UTC", robot="bench"))
    with memory:
        models = {"text": GivenVectors()}
        memory.models.get = lambda role: models[role]
        yield memory


def ready(size):
    """The folder of a memory of that size, made if need be. Copy it before changing it."""
    grow(folder_of(size), size)
    return folder_of(size)


def grow(folder, size):
    """Returns, for each 10,000 observations that it added, how many seconds the store took.

    On top of them come an episode for each 20 and a fact for each 100.
    """
    seconds = []
    with opened(folder) as memory:
        store, model = memory.store, memory.models.get("text")
        done = int(store.meta("corpus") or 0)
        if not done:
            _add_entities(store)
            store.set_meta("model.text", model.name)
        for lines, vectors in corpus.chunks(size, start=done) if done < size else ():
            model.give(lines, vectors)
            starts = range(done % corpus.CHUNK, len(lines), BATCH)
            batches = [list(_records(lines[start : start + BATCH])) for start in starts]
            started = time.perf_counter()
            for batch in batches:
                with store.transaction():
                    memory.write_path.indexer.save(*batch)
                    store.set_meta("corpus", str(done := done + BATCH))
            seconds.append(time.perf_counter() - started)
    return seconds


def _add_entities(store):
    with store.transaction():
        for kind, names in KINDS.items():
            for name in names:
                label = name.split()[1] if kind == "object" else kind
                store.put(Entity(id=IDS[name], time=corpus.START, kind=kind, label=label))
                give_name(store, IDS[name], name, "log", corpus.START)


def _records(lines):
    for start in range(0, len(lines), _SCENE):
        scene = list(map(_observation, lines[start : start + _SCENE]))
        yield from scene
        yield Episode(
            id=make_id("episode", scene[0].id),
            time=scene[0].time,
            end=scene[-1].end,
            place_id=scene[0].place_id,
            entity_ids=tuple(dict.fromkeys(o.mentions()[0] for o in scene if o.type != "note")),
            observation_ids=tuple(observation.id for observation in scene),
        )
        said = [observation for observation in scene if observation.type == "utterance"]
        if said and start % (_SCENE * _SCENES_A_FACT) == 0:
            yield _fact(said[0])


def _observation(line):
    start = datetime.fromisoformat(line["time"])
    common = {
        "id": make_id(line["type"], line["id"]),
        "time": start,
        "end": start + timedelta(seconds=4),
        "source_id": line["id"],
        "place_id": IDS[line["place"]],
    }
    if line["type"] == "utterance":
        return Utterance(
            **common, text=line["said"], speaker_id=IDS[line["speaker"]], attribution="log"
        )
    if line["type"] == "note":
        return Note(**common, text=line["text"])
    if line["type"] == "absence":
        return Absence(**common, entity_id=IDS[line["name"]])
    return Sighting(**common, entity_id=IDS[line["name"]], on=line["on"])


def _fact(said):
    liked = " ".join(re.findall(r"\w+", said.text.lower())[-3:])
    fact = Fact(
        id=make_id("fact", said.id),
        time=said.time,
        text=f"{tag(said.speaker_id)} likes {liked}.",
        kind="preference",
        subject_id=said.speaker_id,
    )
    return fact.with_sources((Source(said.id, said.time, said.speaker_id),))
