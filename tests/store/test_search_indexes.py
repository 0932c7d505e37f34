"""Compares the in-memory search indexes with brute-force answers from the records."""

import math
import random
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from robomem.records.codec import AnyRecord
from robomem.records.embedding import Embedding, unit
from robomem.records.observations import Note, Utterance
from robomem.store import database, schema
from robomem.store.scope import Scope
from robomem.store.search import (
    ann,
    blocks,
    index_cache,
    keywords,
    mentions,
    quantization,
    time_ranges,
)
from robomem.store.search.ann import EXACT_LIMIT
from robomem.store.search.columns import Columns
from robomem.store.store import Store

WORDS = ["kettle", "spoon", "garden", "window", "apple", "robot"]
PLACES = ["hall", "shed", "attic"]


def at(minutes):
    return datetime(2026, 3, 2, tzinfo=timezone.utc) + timedelta(minutes=minutes)


def note(number, **fields):
    return Note(id=f"n{number}", time=at(number), end=at(number), text="", **fields)


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (blocks, index_cache):
        monkeypatch.setattr(module, "KEYS_PER_BLOCK", 8)
    monkeypatch.setattr(database, "_MAINTENANCE_INTERVAL", 16)
    monkeypatch.setattr(keywords, "_MIN_CACHED_LENGTH", 1)
    monkeypatch.setattr(mentions, "_UPDATE_COST", 0)
    monkeypatch.setattr(time_ranges, "_ROWS_PER_CHUNK", 2)


def test_every_record_type_has_a_number():
    assert set(schema.TYPE_NAMES) == {each.type_name() for each in get_args(AnyRecord)}


class ReferenceModel:
    """Makes random changes to a store, and knows what each search should then give."""

    def __init__(self, store, seed):
        self.store, self.random = store, random.Random(seed)
        self.records, self.texts, self.vectors = {}, {}, {}

    def change(self):
        store, choose = self.store, self.random.choice
        record_id, action = f"r{self.random.randrange(60)}", self.random.random()
        if record_id not in self.records or action < 0.2:
            start = at(self.random.randrange(300))
            self.records[record_id] = record = choose([Note, Utterance])(
                id=record_id,
                time=start,
                end=start + timedelta(minutes=choose([0, 30, 61, 200])),
                text="",
                place_id=choose(PLACES),
            )
            store.put(record)
        elif action < 0.5:
            self.texts[record_id] = self.random.sample(WORDS, self.random.randint(1, 4))
            store.words.set(record_id, " ".join(self.texts[record_id]))
        elif action < 0.8:
            self.vectors[record_id] = self.vector()
            store.vectors.set(record_id, self.vectors[record_id])
        else:
            self.texts.pop(record_id, None)
            self.vectors.pop(record_id, None)
            if action < 0.9:
                store.unindex(record_id)
            else:
                store.delete(self.records.pop(record_id).id)

    def vector(self):
        return Embedding.from_values("m", [self.random.gauss(0, 1) for _ in range(20)])

    def check(self, reader):
        choose = self.random.choice
        scope = Scope(
            choose([[Note], [Note, Utterance]]),
            choose([None, [], ["hall"], PLACES[1:], PLACES * 9]),
            choose([None, at(140)]),
            choose([None, at(170)]),
        )
        inside = [
            record.id
            for record in self.records.values()
            if type(record) in scope.types
            and (scope.about is None or record.place_id in scope.about)
            and record.end >= (scope.since or record.end)
            and record.time <= (scope.until or record.time)
        ]
        bounds = {"about": scope.about, "since": scope.since, "until": scope.until}
        latest = reader.select(*scope.types, **bounds, newest_first=True, limit=5)
        assert [r.time for r in latest] == sorted(self.records[i].time for i in inside)[::-1][:5]

        query, terms = self.vector(), self.random.sample(WORDS, 2)
        cosines = {i: query.cosine(self.vectors[i]) for i in inside if i in self.vectors}
        assert dict(reader.vectors.search(query, scope, 99)) == pytest.approx(cosines, abs=1e-5)
        scores = {i: s for i in inside if i in self.texts and (s := self.bm25(i, terms))}
        assert dict(reader.words.search(" ".join(terms), scope, 99)) == pytest.approx(scores, 1e-4)
        best = [score for _, score in reader.words.search(" ".join(terms), scope, 3)]
        assert best == pytest.approx(sorted(scores.values(), reverse=True)[:3], 1e-4)

    def bm25(self, record_id, terms):
        texts, text = self.texts.values(), self.texts[record_id]
        holders = [sum(term in each for each in texts) for term in terms if term in text]
        rarity = sum(max(math.log((len(texts) - n + 0.5) / (n + 0.5)), 1e-6) for n in holders)
        return rarity * 2.2 / (1 + 1.2 * (0.25 + 0.75 * len(text) / np.mean(list(map(len, texts)))))


@pytest.mark.parametrize("seed", range(3))
def test_the_writer_a_follower_and_a_newcomer_all_find_what_is_there(store, small_blocks, seed):
    plain = ReferenceModel(store, seed)
    with closing(Store(store.folder)) as follower:
        for step in range(60):
            with store.transaction():
                for _ in range(6):
                    plain.change()
            if step % 10 == 3:
                with suppress(OSError), store.transaction():
                    store.put(note(step))
                    store.words.set(f"n{step}", "kettle")
                    assert store.words.search("kettle", Scope([Note]), 1)
                    raise OSError
            if step % 20 == 7:
                store.space.drop_removals([Note, Utterance])
            if step == 40:
                store.compact()
            plain.check(store)
            plain.check(follower)
            if step % 5 == 0:
                with closing(Store(store.folder)) as newcomer:
                    plain.check(newcomer)
    assert store._database.value("SELECT count(*) FROM blocks WHERE length(data) > 0") > 5


def test_a_damaged_block_is_passed_over(store, small_blocks):
    plain = ReferenceModel(store, 0)
    with store.transaction():
        for _ in range(300):
            plain.change()
    assert store._database.rows("UPDATE blocks SET data = zeroblob(length(data)) RETURNING 1")
    for _ in range(10):
        plain.check(store)


@pytest.mark.parametrize("is_like_the_stored", [True, False])
def test_vector_search_past_the_exact_limit_keeps_recall_and_scope(store, is_like_the_stored):
    """A text query lies far from all the image embeddings that it is compared with."""
    generator, count = np.random.default_rng(0), 3 * EXACT_LIMIT
    topics = generator.normal(size=(50, 256))
    rests = topics[generator.integers(50, size=count)] + generator.normal(size=(count, 256))
    vectors = unit(1 + rests)
    with store.transaction():
        store.put(*map(note, range(count)))
        store.vectors.set_many(
            {f"n{number}": Embedding.from_values("m", v) for number, v in enumerate(vectors)}
        )
    last, right = count - 100, 0
    for query in vectors[-20:] if is_like_the_stored else unit(rests[-20:] + 2 * topics[0][::-1]):
        scope = Scope([Note], until=at(last))
        found = store.vectors.search(Embedding.from_values("m", query), scope, 10)
        exact = {f"n{number}" for number in np.argsort(-vectors[: last + 1] @ query)[:10]}
        right += len(exact & {hit[0] for hit in found})
    assert right >= 190
    assert store.vectors.search(Embedding.from_values("other", query), Scope([Note]), 5) == []


def test_effort_finds_what_the_codes_rank_too_low(store, monkeypatch):
    monkeypatch.setattr(ann, "_POOL_SIZE", 64)
    monkeypatch.setattr(ann, "_EXTRA_CANDIDATES", 2)
    query, *vectors = unit(np.random.default_rng(0).normal(size=(2 * EXACT_LIMIT, 256)))
    with store.transaction():
        store.put(*map(note, range(len(vectors))))
        store.vectors.set_many(
            {f"n{number}": Embedding.from_values("m", v) for number, v in enumerate(vectors)}
        )
    exact = {f"n{number}" for number in np.argsort(-(vectors @ query))[:10]}

    def found(effort):
        hits = store.vectors.search(Embedding.from_values("m", query), Scope([Note]), 10, effort)
        return {record_id for record_id, _ in hits}

    assert found(1) != exact
    assert found(40) == exact


@pytest.mark.parametrize("dimensions", [100, 384, 768])
@pytest.mark.parametrize("loudness", [1, 10])
def test_codes_err_about_as_much_as_they_say(dimensions, loudness):
    """A few of SigLIP's dimensions vary far more than the rest."""
    rests = np.random.default_rng(0).normal(size=(501, dimensions))
    rests[:, :4] *= loudness
    vectors = unit(0.3 + rests).astype("<f2")
    query, centre = vectors[0].astype(np.float32), vectors.mean(axis=0, dtype=np.float32)
    entries = np.zeros(500, [("key", "<i8"), *quantization.code_fields(dimensions)])
    entries["key"] = range(500)
    quantization.encode([vector.tobytes() for vector in vectors[1:]], centre, entries)
    columns = Columns(entries.dtype)
    columns.update(entries, np.empty(0, np.int64))
    cosines, errors = quantization.CodedQuery(query, centre).estimates(columns, np.arange(500))
    misses = cosines - vectors[1:] @ query
    assert np.std((misses - misses.mean()) / errors) == pytest.approx(1, abs=0.15)


def test_the_latest_of_many_equal_vectors_lead(store):
    same = Embedding.from_values("m", np.ones(64))
    with store.transaction():
        store.put(*map(note, reversed(range(3000))))
        store.vectors.set_many({f"n{number}": same for number in range(3000)})
    assert [i for i, _ in store.vectors.search(same, Scope([Note]), 2)] == ["n2999", "n2998"]


def test_a_search_under_way_survives_another_threads_refresh(store):
    store.put(*map(note, range(3)))
    store.words.set_many({"n0": "kettle", "n1": "spoon", "n2": "a kettle"})
    matches = store.words.matching("kettle")
    assert len(matches.best(Scope([Note]), 5)) == 2
    store.delete("n0")
    store.words.matching("spoon")
    assert [r.id for r in store.hits.get(matches.best(Scope([Note]), 5)).values()] == ["n2"]


@pytest.mark.parametrize(
    ("text", "query"),
    [("snake_case names", "snake_case"), ("Café", "cafe"), ("running", "runs"), ("東京", "東京")],
)
def test_words_are_split_and_stemmed_alike_in_texts_and_queries(store, text, query):
    store.put(note(1))
    store.words.set("n1", text)
    assert [i for i, _ in store.words.search(query, Scope([Note]), 5)] == ["n1"]


def test_a_derived_value_is_made_again_only_after_a_change(store):
    made = []

    def count():
        return store.derived("count", [Note], lambda: made.append(1) or store.count(Scope([Note])))

    store.put(note(1), note(2))
    assert (count(), count(), len(made)) == (2, 2, 1)
    store.delete("n1")
    assert count() == 1
    store.put(replace(note(2), id="n3"))
    assert count() == 2


@given(st.lists(st.tuples(st.sets(st.integers(1, 40)), st.sets(st.integers(1, 40))), max_size=6))
def test_columns_hold_what_a_dictionary_would(steps):
    dtype = np.dtype([("key", "<i8"), ("step", "<i4", (2,))])
    columns, plain = Columns(dtype), {}
    for step, (added, dropped) in enumerate(steps):
        entries = np.array([(key, (step, key)) for key in sorted(added)], dtype)
        columns.update(entries, np.array(sorted(dropped - added), np.int64))
        plain = {k: v for k, v in plain.items() if k not in dropped} | dict.fromkeys(added, step)
        assert columns["step"].tolist() == [[plain[key], key] for key in sorted(plain)]
        rows = [sorted(plain).index(key) if key in plain else -1 for key in range(200)]
        assert columns.rows(np.arange(200)).tolist() == rows


def test_a_rollback_of_what_was_never_searched_loads_nothing_again(store):
    store.put(note(1))
    store.words.set("n1", "kettle")
    store.words.matching("kettle")
    loaded = store.words._cache.columns
    with suppress(OSError), store.transaction():
        store.words.set("n1", "spoon")
        raise OSError
    assert store.words.search("kettle", Scope([Note]), 1)
    assert store.words._cache.columns is loaded


def test_a_query_finds_the_same_after_another_thread_has_moved_the_rows(store, monkeypatch):
    monkeypatch.setattr(ann, "_POOL_SIZE", 2)
    vectors = [
        Embedding.from_values("m", v) for v in np.random.default_rng(0).normal(size=(500, 200))
    ]
    store.put(*map(note, range(500)))
    store.vectors.set_many({f"n{number}": vector for number, vector in enumerate(vectors)})
    for deleted in ((), [f"n{number}" for number in range(100)]):
        near = store.vectors.near(vectors[300])
        near.best(Scope([Note]), 5)
        store.delete(*deleted)
        expected = store.vectors.near(vectors[300]).best(Scope([Note]), 5)
        assert near.best(Scope([Note]), 5) == expected
        assert max(expected.values()) == pytest.approx(1, abs=0.01)


def test_words_added_to_a_query_score_as_if_they_had_been_in_it(store):
    chance = random.Random(3)
    texts = {f"n{n}": " ".join(chance.sample(WORDS, chance.randint(1, 4))) for n in range(40)}
    store.put(*map(note, range(40)))
    store.words.set_many(texts)
    added = store.words.matching("apple spoon", base=store.words.matching("kettle spoon"))
    for deleted in ((), ["n0", "n1", "n2"]):
        expected = store.words.matching("kettle spoon apple")
        store.delete(*deleted)
        store.words.matching("robot")  # As another thread's search would, this moves the rows.
        assert added.best(Scope([Note]), 40) == pytest.approx(expected.best(Scope([Note]), 40))
