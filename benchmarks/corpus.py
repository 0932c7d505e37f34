"""A seeded, made-up memory of any size, as plain files that need only NumPy to read.

Sentences are words drawn by Zipf's law. A text's vector is the sum of MiniLM's vectors of its words
and of a little noise for each pair of words, so like texts are near and equal texts are equal.
A smaller corpus is the start of a larger one.

Usage: python benchmarks/corpus.py SIZE
"""

import json
import os
import re
import sys
import zlib
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "build" / "bench" / "corpus"
CHUNK = 10_000
START = datetime(2025, 1, 1, tzinfo=timezone.utc)
#: A million memories take a year.
MEAN_GAP_S = 31.5

_SYLLABLES = "ba de fi go ju ka le mi no pu ra se ti vo zu".split()  # noqa: SIM905
PEOPLE = [f"{a}{b}{end}".title() for a, b, end in product(_SYLLABLES, _SYLLABLES, "nx")][:300]
_LOOKS = """red blue green yellow black white grey brown pink purple orange silver golden wooden
    plastic metal glass leather paper woollen small large tall flat round square heavy light old new
    spare broken clean dirty striped spotted shiny soft narrow wide"""
_THINGS = """mug bottle bowl plate spoon knife kettle book laptop phone charger cable remote lamp
    chair stool vase clock towel pillow jacket hat shoe bag wallet umbrella hammer drill wrench
    ladder bucket brush box basket tray folder camera helmet glove torch"""
OBJECTS = [f"{look} {thing}" for look, thing in product(_LOOKS.split(), _THINGS.split())]
_WINGS = "north south east west upper lower main rear guest staff"
_ROOMS = "kitchen office hall workshop lounge library garage bedroom laundry studio"
PLACES = [f"{wing} {room}" for wing, room in product(_WINGS.split(), _ROOMS.split())]
SUPPORTS = "table desk shelf counter floor bench cart windowsill".split()  # noqa: SIM905
#: Each is in a good part of all sentences, as a household's own favourite words are.
COMMON = {"robot": 0.3, "please": 0.15, "today": 0.1}

_VOCABULARY = 8000
_PAIR_VECTORS = 4096
_PAIR_WEIGHT = 0.35
_TOPICS, _TOPIC_WORDS = 5000, 12


class WordSums:
    """Stands in for the text model. `benchmarks/recall_speed.py` leaves its time out."""

    name = "word-sums"

    def __init__(self):
        self.words, self._vectors = _word_vectors()
        self._rows = {word: row for row, word in enumerate(self.words)}
        pairs = np.random.default_rng(0).normal(size=(_PAIR_VECTORS, self._vectors.shape[1]))
        self._pairs = (_PAIR_WEIGHT * _unit(pairs)).astype(np.float32)

    def vector(self, text):
        words = re.findall(r"\w+", text.lower())
        known = [self._rows[word] for word in words if word in self._rows]
        pairs = [zlib.crc32(f"{a} {b}".encode()) % _PAIR_VECTORS for a, b in pairwise(["", *words])]
        return _unit(self._vectors[known].sum(axis=0) + self._pairs[pairs].sum(axis=0))


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@cache
def _word_vectors():
    """The commonest words of MiniLM's vocabulary, commonest first, and then the names."""
    path = FOLDER / "words.npz"
    if not path.exists():
        from robomem import Settings
        from robomem.app.models import Models

        folder = os.environ.get("ROBOMEM_MODELS", str(ROOT / "build" / "test-models"))
        model = Models(Settings(models=folder, threads=1)).get("text")
        ids = model._tokenizer.get_vocab()
        words = [w for w in sorted(ids, key=ids.get) if re.fullmatch("[a-z]{2,}", w)][:_VOCABULARY]
        names = " ".join((*PEOPLE, *OBJECTS, *PLACES, *SUPPORTS, *COMMON)).lower().split()
        words = list(dict.fromkeys((*words, *names)))
        vectors = np.array([embedding.values for embedding in model.embed_texts(words)])
        # Lone words share a direction that a sum would swell. Sentences keep a little of it.
        vectors -= 0.75 * vectors.mean(axis=0)
        vectors[:60] *= 0.3  # "the" and its like say little
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.savez(path, words=words, vectors=vectors)
    with np.load(path) as kept:
        return kept["words"].tolist(), kept["vectors"]


class _Zipf:
    def __init__(self, items, exponent, shuffle=False):
        order = np.random.default_rng(1).permutation(len(items)) if shuffle else range(len(items))
        self._items = [items[index] for index in order]
        weights = np.arange(1, len(items) + 1) ** -exponent
        self._bounds = np.cumsum(weights / weights.sum())[:-1]

    def draw(self, random, count):
        return [self._items[index] for index in self._bounds.searchsorted(random.random(count))]


class _World:
    """Scenes of 20 memories: in one place, a few people talk of one topic, and things are seen."""

    def __init__(self, words):
        random = np.random.default_rng(2)
        self._words = _Zipf(words[:_VOCABULARY], 1.0)
        self._topics = random.choice(words[200:_VOCABULARY], (_TOPICS, _TOPIC_WORDS)).tolist()
        self._people = _Zipf(PEOPLE, 0.7)
        self._places = _Zipf(PLACES, 0.7, shuffle=True)
        homes = random.permutation(OBJECTS).reshape(len(PLACES), -1).tolist()
        self._kept_in = dict(zip(PLACES, homes, strict=True))

    def scene(self, random):
        (place,), speakers = self._places.draw(random, 1), self._people.draw(random, 3)
        topic = self._topics[random.integers(_TOPICS)]
        for kind in random.random(20):
            line = {"place": place}
            if kind < 0.45:
                speaker, said = speakers[random.integers(3)], self._sentence(random, topic)
                line |= {"type": "utterance", "speaker": speaker, "said": said}
                yield line | {"text": f"{speaker}: {said}"}
            elif kind < 0.5:
                yield line | {"type": "note", "text": self._sentence(random, topic)}
            else:
                yield line | self._sight(random, place, is_gone=kind > 0.98)

    def _sentence(self, random, topic):
        words = self._words.draw(random, random.integers(4, 16))
        words += [topic[index] for index in random.integers(_TOPIC_WORDS, size=3)]
        words += [word for word, share in COMMON.items() if random.random() < share]
        random.shuffle(words)
        return " ".join(words).capitalize() + ("?" if random.random() < 0.2 else ".")

    def _sight(self, random, place, is_gone):
        """One sighting in ten is of a thing from elsewhere, and one in ten is off its support."""
        things = self._kept_in[place] if random.random() < 0.9 else OBJECTS
        name = things[random.integers(len(things))]
        if is_gone:
            return {"type": "absence", "name": name, "text": f"{name} is gone in the {place}"}
        usual = zlib.crc32(name.encode()) if random.random() < 0.9 else random.integers(1000)
        on = SUPPORTS[usual % len(SUPPORTS)]
        return {
            "type": "sighting",
            "name": name,
            "on": on,
            "text": f"{name} on the {on} in the {place}",
        }


@cache
def _makers():
    sums = WordSums()
    return sums, _World(sums.words)


def _make_chunk(number, lines_path, vectors_path):
    (sums, world), random = _makers(), np.random.default_rng([3, number])
    lines = [line for _ in range(CHUNK // 20) for line in world.scene(random)]
    for index, line in enumerate(lines, start=number * CHUNK):
        # A scene takes a few minutes, and the rest of its time is silence.
        seconds = (index // 20) * 20 * MEAN_GAP_S + (index % 20) * 8
        line |= {"id": f"m{index}", "time": (START + timedelta(seconds=seconds)).isoformat()}
    vector_of = cache(sums.vector)
    np.save(vectors_path, np.array([vector_of(line["text"]) for line in lines], dtype=np.float16))
    partial = lines_path.with_suffix(".partial")
    partial.write_text(json.dumps(lines))
    partial.rename(lines_path)


def chunks(size, start=0):
    """(memories, float16 unit vectors), 10,000 at a time. `text` is what the vector stands for."""
    for number in range(start // CHUNK, -(-size // CHUNK)):
        lines_path, vectors_path = FOLDER / f"{number}.json", FOLDER / f"{number}.npy"
        if not lines_path.exists():
            _make_chunk(number, lines_path, vectors_path)
        count = size - number * CHUNK
        yield json.loads(lines_path.read_text())[:count], np.load(vectors_path)[:count]


def queries(count=200, seed=4):
    """Texts of a few words, taken from the first 10,000 memories, and their float32 vectors."""
    sums, texts = WordSums(), [text for text, _ in _queries_with_sources(count, seed)]
    return texts, np.array([sums.vector(text) for text in texts])


def _queries_with_sources(count, seed):
    random, (lines, _) = np.random.default_rng(seed), next(chunks(CHUNK))
    for index in random.choice(CHUNK, count, replace=False):
        line = lines[index]
        if "name" in line:
            yield f"{line['name']} in the {line['place'].split()[1]}", line
        else:
            words = re.findall(r"\w+", line.get("said", line["text"]).lower())
            yield " ".join(random.choice(words, min(len(words), 6), replace=False)), line


def share_with_source(found_ids, count=200, seed=4):
    """Of the `queries` from speech and notes, the share that found the memory that they came from.

    Sightings are left out, since many have the same text. `found_ids` may stop early.
    """
    pairs = zip(_queries_with_sources(count, seed), found_ids, strict=False)
    return float(np.mean([line["id"] in ids for (_, line), ids in pairs if "name" not in line]))


def tenth_best_cosines(size, vectors):
    """By exact search. A hit is right if its cosine reaches this, since equal texts tie."""
    best = np.empty((len(vectors), 0), dtype=np.float32)
    for _, stored in chunks(size):
        cosines = np.hstack([best, vectors @ stored.astype(np.float32).T])
        best = np.partition(cosines, -10, axis=1)[:, -10:]
    return best.min(axis=1)


def recall_at_10(found_ids, vectors, tenth_best):
    """The share of right hits, given for each query the ids ("m17") that a search returned."""
    right = 0
    for ids, vector, least in zip(found_ids, vectors, tenth_best, strict=True):
        for number in {int(found[1:]) for found in ids[:10]}:
            stored = np.load(FOLDER / f"{number // CHUNK}.npy", mmap_mode="r")[number % CHUNK]
            right += stored.astype(np.float32) @ vector >= least - 1e-3
    return right / (10 * len(vectors))


def read_into_cache(folder):
    """Has the system cache the folder's files, so that no read which is timed waits for a disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb", buffering=0) as file:
            while file.read(2**22):
                pass


if __name__ == "__main__":
    print(sum(len(lines) for lines, _ in chunks(int(sys.argv[1]))), "memories in", FOLDER)
