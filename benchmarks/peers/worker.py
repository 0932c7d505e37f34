"""Loads or searches one peer. The runner starts this in the peers' virtual environment."""

import argparse
import json
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks import corpus

#: Recalls this close count as the same, as 200 queries cannot tell them apart.
RECALL_TOLERANCE = 0.005
_WARM_UP_S, _LIMIT_S = 3, 15


def run(search, queries, limit_s=np.inf):
    """The ids that each query finds, and its seconds. A slow search is asked fewer queries."""
    found, times_s = [], []
    for text, vector in zip(*queries, strict=True):
        started = time.perf_counter()
        found.append(search(text, vector))
        times_s.append(time.perf_counter() - started)
        if sum(times_s) > limit_s:
            break
    return found, times_s


def tune(peer, queries, tenth_best, wanted):
    """Sets the least effort whose vector search has the wanted recall, or else the peer's best.

    Returns that effort with its recall, and all that were tried.
    """
    tried = []
    for effort in peer.efforts:
        peer.set_effort(effort)
        recall = corpus.recall_at_10(run(peer.nearest, queries)[0], queries[1], tenth_best)
        tried.append({"effort": effort, "recall_at_10": round(float(recall), 3)})
        if recall >= wanted - RECALL_TOLERANCE:
            return tried[-1], tried
    most = max(each["recall_at_10"] for each in tried)
    chosen = next(each for each in tried if each["recall_at_10"] >= most - RECALL_TOLERANCE)
    peer.set_effort(chosen["effort"])
    return chosen, tried


def measure(peer, goal):
    queries, others = corpus.queries(), corpus.queries(seed=99)
    chosen, tried = tune(peer, queries, goal["tenth_best"], goal["recall_at_10"])
    searches = {}
    for name, search in {"by vector alone": peer.nearest, **peer.hybrid_searches}.items():
        run(search, others, _WARM_UP_S)
        found, times_s = run(search, queries, _LIMIT_S)
        searches[name] = {"found": found, "times_ms": [1000 * each for each in times_s]}
    return {**chosen, "tried": tried, "searches": searches}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer")
    parser.add_argument("step", choices=["load", "search"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("size", type=int)
    arguments = parser.parse_args()
    adapter, folder = import_module(f"benchmarks.peers.with_{arguments.peer}"), arguments.folder
    with adapter.opened(folder, is_loading=arguments.step == "load") as peer:
        if arguments.step == "load":
            started = time.perf_counter()
            peer.load(corpus.chunks(arguments.size))
            result = {"version": peer.version, "load_s": round(time.perf_counter() - started)}
        else:
            result = measure(peer, json.loads((folder / "goal.json").read_text()))
    (folder / f"{arguments.step}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
