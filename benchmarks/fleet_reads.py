"""What it costs one robot to answer from another's history in a real Neo4j, and how well it does.

    python -m benchmarks.fleet_reads [--records N] [--questions FOLDER]

Robot A remembers and B does not, and both are asked the same things. First come a folder's
questions, with the real models and the default deadline, on a server that has just started. Then
come N made-up observations, whose vectors are bags of words, so that no model's time is counted.
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.app.question_batch import read_questions
from robomem.graph.remote_history import RemoteHistory
from tests.support.fleets import observe, said, seen
from tests.support.memories import BagOfWords
from tests.support.neo4j_server import Neo4jServer

PEOPLE, THINGS, PLACES, QUESTIONS = 20, 200, 10, 30

SCENARIO = Path(__file__).parent / "held_out" / "care_home"


def history(chance, count):
    for number in range(count):
        place, seconds = f"room {number // 20 % PLACES}", 30 * number
        if number % 2:
            text = " ".join(f"word{int(chance.paretovariate(0.25)) % 5000}" for _ in range(10))
            yield said(seconds, f"Person{chance.randrange(PEOPLE)}", text, place)
        else:
            yield seen(seconds, f"thing{chance.randrange(THINGS)}", place)


def measure(name, ask, agree, questions, a, b, server):
    """`agree` compares B's reply with what A gives from its own store."""
    rows, process = [], psutil.Process(server.pid)
    for question in questions:
        expected = ask(a, question)
        with patch.object(
            RemoteHistory, "_request", autospec=True, side_effect=RemoteHistory._request
        ) as sent:
            before = time.perf_counter(), time.process_time(), sum(process.cpu_times()[:2])
            reply = ask(b, question)
            after = time.perf_counter(), time.process_time(), sum(process.cpu_times()[:2])
        rows.append([*(1000 * np.subtract(after, before)), sent.call_count, agree(expected, reply)])
    wall, client, served, requests, _ = np.median(rows, axis=0)
    print(
        f"{name}: median {requests:.0f} requests, CPU {client:.0f} ms on the robot and {served:.0f}"
        f" ms on the server, wall {wall:.0f} ms; agrees with A {np.mean(rows, axis=0)[-1]:.2f}",
        flush=True,
    )


def answers(robot, folder):
    a, b = robot("a"), robot("b", fleet_deadline_s=Settings().fleet_deadline_s)
    a.ingest(folder / "observations.jsonl")
    alone, questions = robot("a", neo4j_uri=None, fleet=False), folder / "questions.jsonl"
    b.sync()
    pairs = [
        [memory.ask(each.text, at=each.at, asker=each.asker) for memory in (alone, b)]
        for each in read_questions(questions, a.settings.zone)
    ]
    same = sum(own.answer == theirs.answer for own, theirs in pairs)
    local = sum(theirs.local_only for _, theirs in pairs)
    print(f"ask: B gives A's very answer to {same} of {len(pairs)}; {local} are marked local")


def costs(robot, server, count):
    chance = random.Random(0)
    lines = list(history(chance, count))
    a, b = robot("a"), robot("b")
    a.store.set_meta("model.text", BagOfWords.name)
    for first in range(0, len(lines), 500):
        observe(a, *lines[first : first + 500])
    a.sync()
    b.sync()
    server.query("CALL db.awaitIndexes(600)")
    held = [sum(1 for _ in memory.store.scan()) for memory in (a, b)]
    print(f"A holds {held[0]:,} records, and B {held[1]:,}")
    alone = robot("a", neo4j_uri=None, fleet=False)

    things = [f"thing{number}" for number in chance.sample(range(THINGS), QUESTIONS)]
    spoken = chance.sample([line for line in lines if "text" in line], QUESTIONS)
    texts = [" ".join(chance.sample(line["text"].split(), 5)) for line in spoken]
    measure(
        "where",
        lambda memory, thing: memory.where(thing).answer,
        lambda expected, reply: expected == reply,
        *(things, alone, b, server),
    )
    measure(
        "search (A's best hit is in B's ten)",
        lambda memory, text: [hit.id for hit in memory.search(text)],
        lambda expected, reply: expected[0] in reply,
        *(texts, alone, b, server),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=6000)
    parser.add_argument("--questions", type=Path, default=SCENARIO)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work, ExitStack() as stack:
        server = Neo4jServer(Path(work, "neo4j"), heap_mb=1024)
        stack.callback(server.stop)
        server.start()

        def robot(part, name, **settings):
            link = {"neo4j_uri": server.uri, "neo4j_password": server.password}
            given = {"robot": name, "time_zone": "UTC", "fleet_deadline_s": 600} | link | settings
            return stack.enter_context(Memory.open(Path(work, part, name), Settings(**given)))

        answers(partial(robot, "answers"), arguments.questions)
        server.clear()
        models = {"text": BagOfWords(), "reranker": None}
        with patch.object(Models, "get", lambda _, role: models[role]):
            costs(partial(robot, "costs"), server, arguments.records)


if __name__ == "__main__":
    main()
