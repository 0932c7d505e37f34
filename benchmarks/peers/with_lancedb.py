"""LanceDB, embedded: an IVF index of RaBitQ codes and a BM25 index, both with their defaults.

It sends no telemetry unless a program asks for it.
"""

from contextlib import contextmanager
from importlib import metadata
from itertools import chain, starmap

import lancedb
import pyarrow as pa
from lancedb.index import FTS, IvfRq

from benchmarks.peers import HITS


@contextmanager
def opened(folder, is_loading):
    yield Peer(lancedb.connect(folder / "lance"), is_loading)


class Peer:
    version = f"LanceDB {metadata.version('lancedb')}, IVF_RQ"
    #: From the quickest to the most exact.
    efforts = tuple(
        {"nprobes": nprobes, "refine_factor": refine_factor}
        for nprobes in (10, 40, 120, 160, 200, 240, 320, 640)
        for refine_factor in (2, 5)
    )

    def __init__(self, database, is_loading):
        self._database = database
        self._table = None if is_loading else database.open_table("memories")
        self.hybrid_searches = {"any word": self._hybrid}

    def load(self, chunks):
        def batch(lines, vectors):
            values = pa.array(vectors.astype("float32").ravel())
            columns = {name: [line[name] for line in lines] for name in ("id", "text")}
            vector = pa.FixedSizeListArray.from_arrays(values, vectors.shape[1])
            return pa.record_batch(columns | {"vector": vector})

        first = batch(*next(chunks))
        batches = chain([first], starmap(batch, chunks))
        table = self._database.create_table("memories", batches, schema=first.schema)
        table.create_index("vector", config=IvfRq(distance_type="cosine"))
        table.create_index("text", config=FTS())

    def set_effort(self, effort):
        self._effort = effort

    def nearest(self, _, vector):
        return self._run(self._table.search(vector))

    def _hybrid(self, text, vector):
        """The default reranker fuses the two lists by reciprocal rank."""
        return self._run(self._table.search(query_type="hybrid").vector(vector).text(text))

    def _run(self, query):
        query = query.distance_type("cosine").nprobes(self._effort["nprobes"])
        query = query.refine_factor(self._effort["refine_factor"])
        return query.select(["id", "text"]).limit(HITS).to_arrow()["id"].to_pylist()
