"""PostgreSQL: pgvector's HNSW index with its defaults, and a GIN index of stored `tsvector`s.

The indexes are built after the rows are copied in, and in RAM, as pgvector's manual advises.
"""

import os
from contextlib import contextmanager

import psycopg
from pgvector import HalfVector
from pgvector.psycopg import register_vector

from benchmarks.peers import HITS
from benchmarks.peers.postgres_server import serving

_LOADING = {
    "shared_buffers": "256MB",
    "maintenance_work_mem": "2GB",
    "max_parallel_maintenance_workers": len(os.sched_getaffinity(0)) - 1,
    "wal_level": "minimal",
    "max_wal_senders": 0,
}
_SEARCHING = {"shared_buffers": "3GB", "work_mem": "64MB", "random_page_cost": 1.1, "jit": "off"}

_NEAREST = "SELECT id, text FROM memories ORDER BY vector <#> %(vector)s LIMIT {limit}"
#: Reciprocal rank fusion of the best of each index.
_HYBRID = f"""
    WITH ranked AS (
        SELECT id, text, row_number() OVER () AS rank FROM ({_NEAREST})
        UNION ALL
        SELECT id, text, row_number() OVER () FROM (
            SELECT id, text FROM memories WHERE words @@ {{query}}
            ORDER BY ts_rank(words, {{query}}) DESC LIMIT {{limit}}
        )
    )
    SELECT id, text FROM ranked GROUP BY id, text ORDER BY sum(1.0 / (60 + rank)) DESC LIMIT {HITS}
"""
#: PostgreSQL's usual query finds only texts with every word. robomem and LanceDB take any word.
_QUERIES = {
    "all words": "plainto_tsquery('english', %(text)s)",
    "any word": "to_tsquery('english', %(any_word)s)",
}


@contextmanager
def opened(folder, is_loading):
    with (
        serving(folder, dict(_LOADING if is_loading else _SEARCHING)) as address,
        psycopg.connect(**address, dbname="postgres", autocommit=True) as connection,
    ):
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        connection.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        register_vector(connection)
        if not is_loading:
            for relation in ("memories", "by_vector", "by_words"):
                connection.execute("SELECT pg_prewarm(%s)", [relation])
        yield Peer(connection)


class Peer:
    #: From the quickest to the most exact, which is the most that pgvector allows.
    efforts = tuple({"hnsw.ef_search": size} for size in (40, 80, 160, 320, 1000))

    def __init__(self, connection):
        self._connection = connection
        versions = connection.execute(
            "SELECT current_setting('server_version'), extversion FROM pg_extension"
            " WHERE extname = 'vector'"
        ).fetchone()
        self.version = "PostgreSQL {} with pgvector {}, HNSW".format(*versions)
        self.nearest = self._search(_NEAREST.format(limit=HITS))
        self.hybrid_searches = {
            name: self._search(_HYBRID.format(query=query, limit=2 * HITS))
            for name, query in _QUERIES.items()
        }

    def load(self, chunks):
        run = self._connection.execute
        for lines, vectors in chunks:
            run(
                "CREATE TABLE IF NOT EXISTS memories (id text, text text,"
                f" vector halfvec({vectors.shape[1]}),"
                " words tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED)"
            )
            with self._connection.cursor().copy("COPY memories FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["text", "text", "halfvec"])
                for line, vector in zip(lines, vectors, strict=True):
                    copy.write_row((line["id"], line["text"], HalfVector(vector)))
        run("CREATE INDEX by_words ON memories USING gin (words)")
        run("CREATE INDEX by_vector ON memories USING hnsw (vector halfvec_ip_ops)")
        run("VACUUM ANALYZE memories")

    def set_effort(self, effort):
        for name, value in effort.items():
            self._connection.execute("SELECT set_config(%s, %s, false)", (name, str(value)))

    def _search(self, sql):
        def search(text, vector):
            given = {
                "text": text,
                "any_word": " | ".join(text.split()),
                "vector": HalfVector(vector),
            }
            return [row[0] for row in self._connection.execute(sql, given)]

        return search
