"""Hybrid search in PostgreSQL and LanceDB beside robomem: the same texts, vectors and ten hits.

    benchmarks/peers/setup.sh
    python -m benchmarks.peers [PEER...] [--size N] [--out FILE] [--load-only]

Each peer is loaded once, into build/peers. Delete its folder there to load it again. It then
searches with the least effort at which its vector index has the recall of robomem's, against exact
cosines. No text model is timed, and all files are in the system's cache.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.peers import HOME
from benchmarks.peers.worker import RECALL_TOLERANCE

PYTHON = HOME / "venv" / "bin" / "python"
PEERS = ("postgres", "lancedb")
#: How many times as fast robomem is to be.
TARGET = 2


def folder_of(peer, size):
    return HOME / f"{peer}-{size}"


def work(peer, step, size):
    """Runs the worker, and returns what it wrote."""
    command = [PYTHON, "-m", "benchmarks.peers.worker", peer, step, folder_of(peer, size), size]
    quiet = os.environ | {"LANCEDB_LOG": "error"}  # It would warn at every query.
    subprocess.run(list(map(str, command)), cwd=corpus.ROOT, env=quiet, check=True)
    return json.loads((folder_of(peer, size) / f"{step}.json").read_text())


def loaded(peer, size):
    if (report := folder_of(peer, size) / "load.json").exists():
        return json.loads(report.read_text())
    print(f"Loading {peer}", flush=True)
    shutil.rmtree(report.parent, ignore_errors=True)
    report.parent.mkdir(parents=True)
    for _ in corpus.chunks(size):  # Only this environment has the model that makes them.
        pass
    return work(peer, "load", size)


def summary(found, times_ms):
    p50_ms, p95_ms = np.percentile(times_ms, [50, 95]).round(2).tolist()
    return {
        "queries": len(found),
        "p50_ms": p50_ms,
        "p95_ms": p95_ms,
        "finds_source": round(corpus.share_with_source(found), 3),
    }


def show(name, result, own):
    is_short = result["recall_at_10"] < own["recall_at_10"] - RECALL_TOLERANCE
    effort = "".join(f", {key} {value}" for key, value in result.get("effort", {}).items())
    recall = f"recall@10 {result['recall_at_10']:.3f}{', as high as it goes' if is_short else ''}"
    print(f"{result.get('version', name)}{effort}: {recall}")
    for kind, each in result["searches"].items():
        line = (
            f"  {kind:16}p50 {each['p50_ms']:7.1f} ms  p95 {each['p95_ms']:7.1f} ms"
            f"  source found {each['finds_source']:.3f}  {each['queries']} queries"
        )
        if result is not own and kind != "by vector alone":
            p50, p95 = (each[key] / own["searches"]["hybrid"][key] for key in ("p50_ms", "p95_ms"))
            line += f"; robomem is {p50:.1f} and {p95:.1f} times as fast (target {TARGET})"
        print(line, flush=True)


def compare(loads, size):
    sys.path.append(str(corpus.ROOT / "benchmarks"))
    from recall_speed import peer_searches

    vectors, searches = corpus.queries()[1], peer_searches(size)
    tenth_best = corpus.tenth_best_cosines(size, vectors).tolist()
    recall = float(corpus.recall_at_10(searches["by vector alone"]["found"], vectors, tenth_best))
    results = {}

    def add(name, result):
        summaries = {kind: summary(**each) for kind, each in result["searches"].items()}
        results[name] = result | {"size": size, "searches": summaries}
        show(name, results[name], results["robomem"])

    add("robomem", {"recall_at_10": recall, "searches": searches})
    for peer, load in loads.items():
        goal = {"recall_at_10": recall, "tenth_best": tenth_best}
        (folder_of(peer, size) / "goal.json").write_text(json.dumps(goal))
        corpus.read_into_cache(folder_of(peer, size))
        add(peer, load | work(peer, "search", size))
    return results


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peers", nargs="*", metavar="PEER", help=", ".join(PEERS))
    parser.add_argument("--size", type=int, default=1_000_000, help="a multiple of 10,000")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--load-only", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.peers) - set(PEERS):
        parser.error(f"no such peer: {', '.join(sorted(unknown))}")
    if arguments.size <= 0 or arguments.size % corpus.CHUNK:
        parser.error(f"the size must be a multiple of {corpus.CHUNK:,}")
    if not PYTHON.exists():
        parser.error("the peers are not installed: run benchmarks/peers/setup.sh")
    loads = {peer: loaded(peer, arguments.size) for peer in arguments.peers or PEERS}
    if not arguments.load_only:
        results = compare(loads, arguments.size)
        if arguments.out:
            arguments.out.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
