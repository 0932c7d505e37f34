"""How fast real text becomes searchable: by `ingest`, by `import`, and by `restore` from Neo4j.

    python -m benchmarks.text_throughput [--lines N] [--no-restore] [--out FILE]

The text is EgoLife's. Each time includes loading the text model and embedding, but not learning
facts. CPU seconds are robomem's own, without Neo4j's.
"""

import argparse
import json
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import egolife
from robomem import Memory, Settings
from robomem.records.json_values import plain
from robomem.records.observations import Note, Utterance
from robomem.store.search.index_text import index_text
from tests.support.neo4j_server import Neo4jServer

TARGET_PER_S = 1000
_SAMPLE = 100


def accuracy(memory):
    """Of sampled lines: the share that their own words find, and their vectors' least cosine with
    those that the model gives each text alone.
    """
    store, model = memory.store, memory.models.get("text")
    records = sorted(store.scan(Note, Utterance), key=lambda record: record.id)
    found, cosines = 0, []
    for record in (sample := random.Random(0).sample(records, min(_SAMPLE, len(records)))):
        text = index_text(record, store.entity_index)
        hits = memory.search(text, since=record.time, until=record.time + egolife.SPAN / 100)
        found += any(hit.text == record.text for hit in hits)
        stored = store.vectors.get([record.id], model.name).get(record.id)
        cosines.append(stored.cosine(model.embed_texts([text])[0]) if stored else 0.0)
    return {"lines": len(records), "found": found / len(sample), "cosine": round(min(cosines), 4)}


def measure(name, memory, fill):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    fill(memory)
    wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    figures = accuracy(memory)
    figures |= {"per_s": figures["lines"] / wall_s, "per_cpu_s": figures["lines"] / cpu_s}
    print(
        f"{name:8}{figures['lines']:8,} lines{figures['per_s']:7,.0f} a second (target"
        f" {TARGET_PER_S:,}){figures['per_cpu_s']:7,.0f} a CPU second;"
        f" found {figures['found']:.2f}, least cosine {figures['cosine']:.4f}",
        flush=True,
    )
    return figures


def run(work, lines, with_restore):
    def opened(name, **settings):
        given = {"robot": name, "time_zone": "UTC"} | settings
        return stack.enter_context(Memory.open(work / name, Settings.from_environment(**given)))

    with ExitStack() as stack:
        first, log = opened("first"), egolife.write_log(work / "log.jsonl", lines)
        figures = {"ingest": measure("ingest", first, lambda m: m.ingest(log, wait=False))}
        export = egolife.write_log(work / "export.jsonl", map(plain, first.export()))
        figures["import"] = measure("import", opened("second"), lambda m: m.import_(export))
        if with_restore:
            server = Neo4jServer(work / "neo4j", heap_mb=1024, java_options=())
            stack.callback(server.stop)
            server.start()
            link = {"neo4j_uri": server.uri, "neo4j_password": server.password}
            opened("first", **link).sync()
            third = opened("third", **link)
            figures["restore"] = measure("restore", third, lambda m: m.restore("first"))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lines", type=int, help="only the first so many")
    parser.add_argument("--no-restore", action="store_true", help="start no Neo4j")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        figures = run(Path(work), egolife.lines()[: arguments.lines], not arguments.no_restore)
    if arguments.out:
        arguments.out.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
