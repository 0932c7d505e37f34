"""Writing, opening, search, where-is and profiles at 10k, 100k and 1M memories, through `Memory`.

Usage: python benchmarks/recall_speed.py [--sizes N ...] [--reuse] [--out FILE]
"""

import argparse
import json
import multiprocessing
import os
import re
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import corpus
import corpus_memory
import numpy as np
import recall_questions

from robomem.recall import search
from robomem.records.observations import OBSERVATION_TYPES
from robomem.store.scope import Scope

_SPAWN = multiprocessing.get_context("spawn")
#: More than a writer can add while the reads are timed.
_INGESTED = 300_000
_RATE_CHUNKS = 5
_FIRST_OF_A_KIND = 12


def timed(call, *arguments, **options):
    started = time.perf_counter()
    result = call(*arguments, **options)
    return result, 1000 * (time.perf_counter() - started)


def spread(times_ms):
    p50, p95 = np.percentile(times_ms, [50, 95]).round(2).tolist()
    return {"p50_ms": p50, "p95_ms": p95}


def read(folder, size, searches, names, launched):
    """Runs in a new process, so that its start and its peak RAM count."""
    with corpus_memory.opened(folder) as memory:
        memory.search("kettle")
        figures = {"open_s": round(time.time() - launched, 2)}
        # A process reads each common word's list once, so its first searches stand apart.
        first = recall_questions.searches(size, _FIRST_OF_A_KIND, seed=7).values()
        first_ms = [timed(memory.search, **arguments)[1] for each in first for arguments in each]
        figures["first_searches"] = spread(first_ms)
        found, times = {}, {}
        for kind, asked in searches.items():
            results = [timed(memory.search, **arguments) for arguments in asked]
            found[kind] = [[hit.id for hit in hits] for hits, _ in results]
            times[kind] = [ms for _, ms in results]
        figures["search"] = spread(np.concatenate(list(times.values())))
        figures["kinds"] = {kind: spread(of_kind) for kind, of_kind in times.items()}
        half = len(names) // 2
        for name, call, asked in (
            ("where", memory.where, names[:half]),
            ("profile", memory.show, names[half:]),
        ):
            times = {entity: timed(call, entity)[1] for entity in asked}
            figures[name] = spread(list(times.values())) | {
                kind: spread([ms for entity, ms in times.items() if entity in of_kind])
                for kind, of_kind in corpus_memory.KINDS.items()
            }
        classes = dict.fromkeys(name.split()[1] for name in corpus.OBJECTS)
        figures["where_by_class"] = spread([timed(memory.where, word)[1] for word in classes])
    peak_kib = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    return figures | {"peak_mb": round(int(peak_kib) * 1024 / 1e6)}, found


def read_in_a_new_process(folder, size, searches, names):
    with ProcessPoolExecutor(1, _SPAWN) as pool:
        return pool.submit(read, folder, size, searches, names, time.time()).result()


def overlap(found, exact):
    right = sum(len(set(one) & set(other)) for one, other in zip(found, exact, strict=True))
    return round(right / sum(map(len, exact)), 3)


def add_recall(figures, folder, searches, found):
    with corpus_memory.opened(folder) as memory, recall_questions.exact_vector_search(memory.store):
        exact = {
            kind: [[hit.id for hit in memory.search(**arguments)] for arguments in asked]
            for kind, asked in searches.items()
        }
        # How much the ranking would change if it were offered far more.
        with patch.object(search, "_DEPTH", 10 * search._DEPTH):
            deep = [[hit.id for hit in memory.search(**each)] for each in searches["plain"]]
    figures["agreement_with_ten_times_the_candidates"] = overlap(found["plain"], deep)
    for kind in searches:
        figures["kinds"][kind]["recall_at_10"] = overlap(found[kind], exact[kind])
    everything = [[ids for kind in searches for ids in each[kind]] for each in (found, exact)]
    figures["search"]["recall_at_10"] = overlap(*everything)


def read_during_ingestion(folder, size, searches, names):
    """Another process writes as fast as it can."""
    for _ in corpus.chunks(size + _INGESTED, start=size):
        pass
    writer = _SPAWN.Process(target=corpus_memory.grow, args=(folder, size + _INGESTED))
    writer.start()
    try:
        with corpus_memory.opened(folder) as memory:
            while (before := int(memory.store.meta("corpus"))) == size and writer.is_alive():
                time.sleep(0.1)
            (figures, _), ms = timed(read_in_a_new_process, folder, size, searches, names)
            written = int(memory.store.meta("corpus")) - before
        if not writer.is_alive():
            raise SystemExit("the writer ended before the reads did")
    finally:
        writer.kill()
        writer.join()
    return figures | {"written_per_s": round(1000 * written / ms)}


def ingest_rate(folder, size):
    """Lines a second of an observation log, with its names to look up and its episodes to cut."""
    lines, vectors = next(corpus.chunks(size + 2 * _INGESTED, start=size + _INGESTED))
    log = folder.parent / "log.jsonl"
    log.write_text(
        "\n".join(json.dumps(line | {"text": line.get("said", line["text"])}) for line in lines)
    )
    with corpus_memory.opened(folder) as memory:
        memory.models.get("text").give(lines, vectors)
        return round(1000 * len(lines) / timed(memory.ingest, log, wait=False)[1])


def copied(source, target):
    shutil.copytree(source, target)
    os.sync()  # or the system would write the copy out beside what is timed next
    corpus.read_into_cache(target)
    return target


def measure(size, count):
    searches = recall_questions.searches(size, count, seed=5)
    names = recall_questions.entity_names(min(2000, max(400, 12 * count)), seed=5)
    with tempfile.TemporaryDirectory(dir=corpus.FOLDER.parent) as scratch:
        folder = copied(corpus_memory.ready(size), Path(scratch) / "memory")
        disk_mb = round(sum(path.stat().st_size for path in folder.iterdir()) / 1e6)
        figures, found = read_in_a_new_process(folder, size, searches, names)
        add_recall(figures, folder, searches, found)
        others = recall_questions.entity_names(len(names), seed=6)
        figures["during_ingestion"] = read_during_ingestion(folder, size, searches, others)
        figures["log_lines_per_s"] = ingest_rate(folder, size)
    return figures | {"disk_mb": disk_mb}


def build(sizes):
    """Grows one memory, and copies it at each size. Returns the observations a second there."""
    for size in sizes:
        shutil.rmtree(corpus_memory.folder_of(size), ignore_errors=True)
    largest, seconds, rates = corpus_memory.folder_of(sizes[-1]), [], {}
    for size in sizes:
        seconds += corpus_memory.grow(largest, size)
        rates[size] = round(corpus.CHUNK / np.mean(seconds[-_RATE_CHUNKS:]))
        if size != sizes[-1]:
            copied(largest, corpus_memory.folder_of(size))
    return rates


def peer_searches(size):
    """For the queries that the peers get, the ids that each kind of search finds, and its times."""
    corpus.read_into_cache(folder := corpus_memory.ready(size))
    with corpus_memory.opened(folder) as memory:
        store, model = memory.store, memory.models.get("text")

        def nearest(text):
            (query,) = model.embed_texts([text])
            return store.get_many(dict(store.vectors.search(query, Scope(OBSERVATION_TYPES), 10)))

        searches = {}
        for name, find in {"by vector alone": nearest, "hybrid": memory.search}.items():
            for text in corpus.queries(seed=99)[0]:
                find(text)
            results = [timed(find, text) for text in corpus.queries()[0]]
            searches[name] = {
                "found": [[hit.source_id for hit in hits] for hits, _ in results],
                "times_ms": [ms for _, ms in results],
            }
    return searches


def report(size, figures):
    busy = figures["during_ingestion"]
    print(f"\n{size:,} memories, {figures['disk_mb']} MB on disk. Targets are for a million.")
    print(f"  written a second    {figures.get('written_per_s', '-'):>7}  (2,000)")
    print(f"  as log lines        {figures['log_lines_per_s']:>7}")
    print(f"  open and search, s  {figures['open_s']:>7}  (3)")
    print(f"  peak RAM, MB        {figures['peak_mb']:>7}  (600)")
    print(f"  recall@10           {figures['search']['recall_at_10']:>7}  (0.95)")
    print(f"  ms: p50, p95, and p95 while {busy['written_per_s']:,} a second are written")
    rows = [("search (15)", figures["search"], busy["search"])]
    rows += [(f"  {kind}", each, busy["kinds"][kind]) for kind, each in figures["kinds"].items()]
    rows.append(("  a process's first", figures["first_searches"], busy["first_searches"]))
    for name in ("where", "profile"):
        rows.append((f"{name} (5)", figures[name], busy[name]))
        rows += [
            (f"  {kind}", figures[name][kind], busy[name][kind]) for kind in corpus_memory.KINDS
        ]
    rows.append(("where, by a class", figures["where_by_class"], busy["where_by_class"]))
    for name, idle, loaded in rows:
        times = f"{idle['p50_ms']:7.1f}{idle['p95_ms']:7.1f}{loaded['p95_ms']:7.1f}"
        print(f"  {name:22}{times}  {idle.get('recall_at_10', '')}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--count", type=int, default=100, help="searches of each kind")
    parser.add_argument("--reuse", action="store_true", help="keep the memories; time no writing")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    sizes = sorted(arguments.sizes)
    rates, results = {} if arguments.reuse else build(sizes), {}
    for size in sizes:
        results[size] = measure(size, arguments.count)
        if size in rates:
            results[size]["written_per_s"] = rates[size]
        report(size, results[size])
        if arguments.out:
            arguments.out.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
