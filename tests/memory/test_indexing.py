from robomem.memory import indexing
from robomem.memory.indexing import Indexer
from robomem.records.observations import Note
from tests.support.memories import BagOfWords, at


class CountingEmbedder(BagOfWords):
    def __init__(self):
        self.calls = []

    def embed_texts(self, texts):
        self.calls.append(list(texts))
        return super().embed_texts(texts)


def notes(*texts):
    return [Note(id=f"n{n}", time=at(n), end=at(n), text=text) for n, text in enumerate(texts)]


def test_new_texts_take_one_call_and_none_is_embedded_twice(store):
    model = CountingEmbedder()
    indexer = Indexer(store, lambda: model)
    indexer.prepare(notes("tea", "rain", "tea"))
    indexer.save(*notes("tea", "rain", "tea", "snow", "hail"))
    assert model.calls == [["tea", "rain"], ["snow", "hail"]]


def test_each_record_gets_its_own_vector_in_a_batch_that_overflows_the_cache(store, monkeypatch):
    monkeypatch.setattr(indexing, "_CACHED_TEXTS", 2)
    model, texts = CountingEmbedder(), ["tea", "rain", "snow", "tea", "hail", "fog"]
    indexer = Indexer(store, lambda: model)
    indexer.prepare(notes("snow"))
    indexer.save(*(records := notes(*texts)))
    stored = store.vectors.get([record.id for record in records], model.name)
    assert [stored[record.id] for record in records] == BagOfWords().embed_texts(texts)
    model.calls.clear()
    indexer.prepare(notes(*texts))
    assert model.calls == [["tea", "rain", "snow"]]
