"""The SDK's client against the server in this process, with stand-in models."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, MCPError

from robomem import Cancelled
from robomem.app.parts.reading import Reading
from robomem.mcp.echoes import EchoDetector
from robomem.mcp.results import MAX_CHARACTERS, MAX_ITEMS
from robomem.mcp.server import build_server
from robomem.mcp.tool_types import Permissions
from robomem.recall.operator_table import OPERATORS
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.observations import Note, Utterance
from tests.support.guarded import ingest_lines, line, said

DAY = 86_400
WRITING = {"remember", "outcome", "report_search", "start_task", "finish_task", "name"}


@pytest.fixture
def memory(open_memory, no_learning):
    memory = open_memory(robot_name="Marvin")
    ingest_lines(
        memory,
        said(0, "Ana", "I drink green tea.", place="kitchen", id="u1"),
        line(60, "sighting", label="mug", name="blue mug", place="kitchen", position=[1, 2, 1]),
        line(DAY, "sighting", label="mug", name="blue mug", place="study", position=[5, 2, 1]),
    )
    return memory


def talk(memory, dialogue, read_only=False, **allowed):
    async def run(server):
        async with Client(server) as client:
            return await dialogue(client)

    with ThreadPoolExecutor(2) as threads:
        return asyncio.run(run(build_server(memory, Permissions(read_only, **allowed), threads)))


def call(memory, *calls, **allowed):
    """The client checks each result against the tool's output schema."""

    async def dialogue(client):
        return [await client.call_tool(name, arguments) for name, arguments in calls]

    return [
        r.content[0].text if r.is_error else r.structured_content
        for r in talk(memory, dialogue, **allowed)
    ]


def test_every_operator_is_a_tool_and_those_that_write_say_so(memory):
    tools = talk(memory, lambda client: client.list_tools()).tools
    reads = [tool.name for tool in tools if tool.annotations.read_only_hint]
    assert reads == ["ask", *OPERATORS, "wait_for"]
    assert len(tools) == len(reads) + len(WRITING) and {tool.name for tool in tools} >= WRITING
    assert tools[0].input_schema["properties"]["choices"]["maxItems"] == 16
    reading = [tool for tool in tools if tool.name in OPERATORS]
    results = call(
        memory, *((t.name, dict.fromkeys(t.input_schema["required"], "Ana")) for t in reading)
    )
    assert [result for result in results if not isinstance(result, dict)] == []


def test_operators_give_evidence_as_of_a_time_and_within_words_for_one(memory):
    now, then, yesterday, profile, found = call(
        memory,
        ("where", {"entity": "mug"}),
        ("where", {"entity": "mug", "at": "2026-03-02T12:00"}),
        ("last", {"entity": "mug", "until": "yesterday", "at": "2026-03-03T12:00"}),
        ("profile", {"entity": "mug"}),
        ("search", {"text": "tea", "k": 1}),
    )
    assert (now["position"]["x"], then["position"]["x"]) == (5, 1)
    assert [hit["time"] for hit in yesterday["evidence"]] == ["2026-03-02T08:01:00+00:00"]
    assert (now["value"], now["evidence"][0]["position"]["x"]) == ("in the study", 5)
    assert profile["entities"][0]["place"] == "study"
    assert [(hit["source_id"], hit["speaker"]) for hit in found["evidence"]] == [("u1", "Ana")]


def test_no_tool_shows_a_planner_a_retracted_claim(memory):
    told = memory.remember("I keep bees and I live in Cork.", speaker="Ana", at="2026-03-02T20:00")
    (ana,) = memory.entities("person")
    text = f"{tag(ana.id)} keeps bees."
    fact = Fact(
        id=make_id("fact", text), time=told.time, text=text, kind="attribute", subject_id=ana.id
    )
    with memory.store.transaction():
        memory.store.put(fact.with_sources((Source(told.id, told.time, ana.id),)))
    calls = ("search", {"text": "bees Cork"}), ("profile", {"entity": "Ana"})
    assert "keep bees" in json.dumps(call(memory, *calls))
    memory.retract(fact.id)
    shown = json.dumps([result["evidence"] for result in call(memory, *calls)])
    assert "bees" not in shown
    assert "I live in Cork." in shown


def test_bad_calls_are_errors_that_name_the_cause(memory):
    cases = [
        ("where", {}, "entity"),
        ("where", {"entity": "mug", "colour": "red"}, "colour"),
        ("where", {"entity": "mug", "at": "soon"}, "soon"),
        ("last", {"entity": "mug", "since": ["x"]}, "not a time"),
        ("profile", {"entity": "Zed"}, "Zed"),
        ("search", {"text": "tea", "k": MAX_ITEMS + 1}, f"at most {MAX_ITEMS}"),
        ("search", {"text": "tea", "k": "900"}, f"at most {MAX_ITEMS}"),
        ("ask", {"question": " "}, "blank"),
        ("ask", {"question": "Who?", "choices": ["Ana", "Ana"]}, "twice"),
        ("ask", {"question": "Who?", "at": "2026-03-02", "since": "2026-03-03"}, "is after at"),
        ("remember", {"text": 7}, "text"),
    ]
    errors = call(memory, *(case[:2] for case in cases))
    assert [e for e, case in zip(errors, cases, strict=True) if case[2] not in e] == []


def test_results_are_bounded_and_say_what_was_left_out(memory):
    things = [line(2 * DAY + n, "sighting", label="box", name=f"box {n}") for n in range(80)]
    ingest_lines(memory, *things, line(5, "note", text="tide " * 2000))
    listed, counted, found = call(
        memory,
        ("entities", {"kind": "object"}),
        ("count", {"what": "boxes"}),
        ("search", {"text": "tide", "k": 1}),
    )
    assert (len(listed["entities"]), listed["omitted"]) == (MAX_ITEMS, 81 - MAX_ITEMS)
    assert listed["entities"][0]["name"] == "box 79"
    assert counted["count"] == 80
    assert len(counted["entities"]) <= MAX_ITEMS >= len(counted["evidence"])
    assert len(found["evidence"][0]["text"]) == MAX_CHARACTERS + 3


def test_neither_answers_nor_the_robots_own_words_are_remembered(memory):
    answer = memory.where("mug").answer
    *_, copied, reworded, quoted, own, also_own, news = call(
        memory,
        ("where", {"entity": "mug"}),
        ("search", {"text": "tea"}),
        ("remember", {"text": answer}),
        ("remember", {"text": "The blue mug is located in the study."}),
        ("remember", {"text": "I drink green tea", "speaker": "Ana"}),
        ("remember", {"text": "I like jazz.", "speaker": "marvin"}),
        ("remember", {"text": "I like jazz.", "speaker": "The Robot"}),
        ("remember", {"text": "The blue mug is not in the study.", "place": "study"}),
    )
    assert all("repeats" in refusal for refusal in (copied, reworded, quoted))
    assert "own words" in own and "own words" in also_own
    assert [note.id for note in memory.store.select(Note)] == [news["id"]]
    assert len(memory.store.select(Utterance)) == 1


def test_the_same_words_are_news_again_later():
    now = [0.0]
    echoes = EchoDetector(lambda: now[0])
    echoes.add(["Ana waters the fern."])
    assert echoes.repeats("ana waters the FERN")
    now[0] += DAY
    assert not echoes.repeats("Ana waters the fern.")


def test_a_read_only_server_has_no_tool_that_writes(memory):
    async def dialogue(client):
        assert WRITING.isdisjoint(tool.name for tool in (await client.list_tools()).tools)
        with pytest.raises(MCPError, match="no tool 'remember'"):
            await client.call_tool("remember", {"text": "Hello."})
        return json.loads((await client.call_tool("where", {"entity": "mug"})).content[0].text)

    assert talk(memory, dialogue, read_only=True)["place"] == "study"


def test_a_cancel_stops_the_reasoning_and_holds_up_no_other_call(memory, monkeypatch):
    began, stopped = threading.Event(), threading.Event()

    class Endless:
        def pursue(self, inquiry):
            began.set()
            try:
                while not stopped.wait(0.005):
                    inquiry.check()
            except Cancelled:
                stopped.set()
                raise
            yield

    async def dialogue(client):
        asking = asyncio.create_task(client.call_tool("ask", {"question": "Why?"}))
        await asyncio.to_thread(began.wait, 20)
        meanwhile = await client.call_tool("where", {"entity": "mug"})
        asking.cancel()
        return meanwhile.is_error, await asyncio.to_thread(stopped.wait, 20)

    monkeypatch.setattr(Reading, "_onboard", Endless())
    assert talk(memory, dialogue) == (False, True)
