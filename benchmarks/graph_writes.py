"""How many observations a second reach a real Neo4j, vectors given, as the graph grows.

    python -m benchmarks.graph_writes [--size N] [--out FILE]

`Memory.sync` sends a copy of the made-up memory to an empty server on this machine. Its episodes,
facts and entities are sent too, but not counted. Then the graph is searched by vector as another
robot would, so that speed is not bought with a worse index. A million need 12 GB of disk.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import psutil

from robomem import Memory, Settings
from robomem.graph.connection import Connection
from robomem.graph.remote_history import RemoteHistory
from robomem.records.embedding import Embedding
from robomem.records.observations import OBSERVATION_TYPES, Absence, Note, Sighting, Utterance
from robomem.records.sharing import Peer, RobotProfile
from robomem.store.scope import Scope
from tests.support.neo4j_server import Neo4jServer

sys.path.append(str(Path(__file__).parent))
import corpus
import corpus_memory

TARGET_PER_S = 1000
#: The server merges its vector index every 50 batches, so a stretch must be longer than that.
STRETCH = 100_000
HEAP_MB, PAGE_CACHE_MB = 2048, 2048
#: What a search asks of the graph, for talk and for things apart.
CANDIDATES = 50
_OBSERVATION_IDS = tuple(f"{each.type_name()}_" for each in OBSERVATION_TYPES)


def send(folder, server):
    """After each batch: observations so far, wall time, and the client's and server's CPU time."""
    process, clocks = psutil.Process(server.pid), []

    def note(count):
        server_s = sum(process.cpu_times()[:2])
        clocks.append((count, time.perf_counter(), time.process_time(), server_s))

    def acknowledge(marks):
        clear(marks)
        before = clocks[-1][0]
        note(before + sum(mark.id.startswith(_OBSERVATION_IDS) for mark in marks))
        if clocks[-1][0] // STRETCH > before // STRETCH:
            print(f"  {clocks[-1][0]:,} after {clocks[-1][1] - clocks[0][1]:.0f} s", flush=True)

    settings = Settings(robot="bench", neo4j_uri=server.uri, neo4j_password=server.password)
    with Memory.open(folder, settings) as memory:
        clear = memory.store.outbox.acknowledge
        with patch.object(memory.store.outbox, "acknowledge", acknowledge):
            note(0)
            memory.sync()
    return np.array(clocks)


def rates(clocks, first, last):
    start, end = (clocks[clocks[:, 0].searchsorted(count)] for count in (first, last))
    count, wall_s, client_s, server_s = (end - start).tolist()
    return {
        "from": first,
        "to": last,
        "per_s": round(count / wall_s),
        "client_cpu_us": round(1e6 * client_s / count),
        "server_cpu_us": round(1e6 * server_s / count),
    }


def search_as_another_robot(server, size, count=100):
    [row] = server.query("MATCH (m:Memory) RETURN m.id AS id, m.profile AS profile")
    profile = msgspec.json.decode(row["profile"], type=RobotProfile)
    scopes = Scope((Utterance, Note)), Scope((Sighting, Absence))
    _, vectors = corpus.queries(count)
    found, times_ms = [], []
    with closing(Connection(server.uri, server.username, server.password, None)) as connection:
        history = RemoteHistory(connection, deadline_s=3600)
        history.peers = [Peer(id=row["id"], robot="bench", profile=profile, published=0, epoch="")]
        for values in vectors:
            query, started = (
                Embedding.from_values(corpus.WordSums.name, values),
                time.perf_counter(),
            )
            hits = [hit for scope in scopes for hit in history.search([], query, scope, CANDIDATES)]
            times_ms.append(1000 * (time.perf_counter() - started))
            found.append([record.source_id for record, _ in sorted(hits, key=lambda hit: -hit[1])])
    recall = corpus.recall_at_10(found, vectors, corpus.tenth_best_cosines(size, vectors))
    p50_ms, p95_ms = np.percentile(times_ms, [50, 95]).round().tolist()
    return {"recall_at_10": round(float(recall), 3), "p50_ms": p50_ms, "p95_ms": p95_ms}


def measure(size, work):
    shutil.copytree(corpus_memory.ready(size), work / "memory")
    server = Neo4jServer(work / "neo4j", HEAP_MB, (f"-Xms{HEAP_MB}m",), PAGE_CACHE_MB)
    try:
        server.start()
        clocks = send(work / "memory", server)
        [row] = server.query("MATCH (n:Observation) RETURN count(n) AS held")
        if row["held"] != size:
            sys.exit(f"the graph holds {row['held']:,} observations of {size:,}")
        search = search_as_another_robot(server, size)
    finally:
        server.stop()
    stretch = min(STRETCH, size // 2)
    figures = {"size": size, "target_per_s": TARGET_PER_S, "all": rates(clocks, 0, size)}
    if size >= 2 * STRETCH:
        figures["around_100k"] = rates(clocks, STRETCH // 2, 3 * STRETCH // 2)
    figures["last"] = rates(clocks, size - stretch, size)
    ends = range(stretch, size + 1, stretch)
    return figures | {"stretches": [rates(clocks, e - stretch, e) for e in ends], "search": search}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", type=int, default=1_000_000, help="a multiple of 1,000")
    parser.add_argument("--quick", action="store_const", dest="size", const=10_000)
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    corpus.FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="graph-", dir=corpus.FOLDER.parent) as work:
        figures = measure(arguments.size, Path(work))
    for each in filter(None, map(figures.get, ("around_100k", "last", "all"))):
        print(
            f"{each['from']:>9,} to {each['to']:>9,}: {each['per_s']:>6,} a second"
            f" (target {TARGET_PER_S:,}); CPU for one: client {each['client_cpu_us']} µs,"
            f" server {each['server_cpu_us']} µs"
        )
    print(
        "Another robot's search by vector: recall@10 {recall_at_10}, p50 {p50_ms:.0f} ms,"
        " p95 {p95_ms:.0f} ms".format(**figures["search"])
    )
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
