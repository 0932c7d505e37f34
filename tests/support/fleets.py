"""Robots that share a real Neo4j, each over a link of its own."""

import json
import time
from contextlib import ExitStack, closing

from robomem import Memory, Settings
from robomem.memory.log_writer import LogWriter
from robomem.records import codec
from robomem.records.sharing import SHARED_TYPES
from robomem.sources.observation_log import parse_line
from tests.support.memories import BagOfWords, at
from tests.support.relay import Relay


def said(seconds, speaker, text, place="kitchen"):
    return {"type": "utterance", "speaker": speaker, "text": text} | _setting(seconds, place)


def noted(seconds, text, place="kitchen"):
    return {"type": "note", "text": text} | _setting(seconds, place)


def seen(seconds, name, place, on=None):
    return {"type": "sighting", "label": name.split()[-1], "name": name, "on": on} | _setting(
        seconds, place
    )


def _setting(seconds, place):
    return {"time": at(seconds).isoformat(), "place": place}


MORNING = (
    said(0, "Ana", "The ferry to Porto leaves at noon."),
    said(5, "Ben", "I will pack the telescope."),
    seen(10, "blue mug", "kitchen", "counter"),
    noted(20, "The boiler makes a rattling noise.", "cellar"),
)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_log(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def observe(memory, *lines):
    """Remember these lines, with no sync and no facts."""
    log = [parse_line(line, memory.source_options) for line in lines]
    LogWriter(memory.store, memory.write_path.indexer, log).write(log)


class Fleet(ExitStack):
    def __init__(self, graph, folder):
        super().__init__()
        self.graph, self._folder = graph, folder
        self.links = {}

    def robot(self, name, folder=None, **settings):
        """Its deadline is long, since tests share a busy machine."""
        link = self.enter_context(closing(Relay(self.graph.uri)))
        given = {
            "robot": name,
            "time_zone": "UTC",
            "neo4j_uri": link.uri,
            "neo4j_username": self.graph.username,
            "neo4j_password": self.graph.password,
            "fleet_deadline_s": 120.0,
            "deadline_s": 600.0,
        }
        memory = Memory.open(self._folder / (folder or name), Settings(**given | settings))
        memory.store.setdefault_meta("model.text", BagOfWords.name)
        self.links[memory] = link
        return self.enter_context(memory)

    def settle(self, *memories):
        """Sync each in turn until none has anything to send or to take."""
        for _ in range(6):
            summaries = [memory.sync() for memory in memories]
            if not any(summary.synced or summary.received for summary in summaries):
                return
        raise AssertionError(f"they go on changing: {summaries}")

    def records(self):
        rows = self.graph.query("MATCH (n:Record) WHERE NOT n:Missing RETURN n.json AS body")
        return {record.id: record for record in (codec.decode(row["body"]) for row in rows)}

    def text(self):
        """Every property in the graph."""
        return str(self.graph.query("MATCH (n) RETURN properties(n)"))

    def assert_converged(self, *memories):
        """The graph is the robots' own records, and each robot holds all that is shared."""
        in_graph = self.records()
        own = {r.id: r for m in memories for r in m.store.scan() if r.origin == m.store.robot}
        assert in_graph == own
        shared = {i: record for i, record in in_graph.items() if isinstance(record, SHARED_TYPES)}
        for memory in memories:
            assert {record.id: record for record in memory.store.scan(*SHARED_TYPES)} == shared
            assert len(memory.store.outbox) == 0
