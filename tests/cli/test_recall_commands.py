import json
import time

import pytest

from robomem.app.models import Models
from robomem.app.parts.reading import Reading
from robomem.cli.main import main
from robomem.reasoning.policy import Call
from tests.support.memories import BagOfWords, NothingIsSecret
from tests.support.recalling import DAY, World, point
from tests.support.scripted_server import ScriptedServer, fails


class WhereIs:
    """A policy that takes the question's last word for a thing, or "I" for the asker."""

    def pursue(self, inquiry):
        word = inquiry.question.rstrip("?").split()[-1]
        return (yield Call("where", {"entity": inquiry.asker if word == "I" else word})).answer

    def needs_search(self, inquiry):
        return False

    def review(self, inquiry, answer, exact):
        return answer


@pytest.fixture
def run(store, monkeypatch, capsys):
    store.set_meta("time_zone", "Asia/Tokyo")
    world = World(store)
    with store.transaction():
        world.say(0, "Ana", "Tea\x1b[2J for me.", "kitchen", id="u1")
        world.see(60, "blue mug", "kitchen", "counter", position=point(1, 2))
        world.see(DAY, "blue mug", "study", "desk", position=point(5, 2))
        world.see(DAY, "lamp", "study", position=point(6, 2))
        ana = world.id_of("Ana")
        world.supersede(world.fact(5, ana, "drinks milk"), world.fact(9, ana, "drinks cocoa"))
    monkeypatch.setattr(Models, "get", lambda _, role: {"text": BagOfWords()}.get(role))
    monkeypatch.setattr("robomem.models.sensitivity.SensitivityClassifier", NothingIsSecret)
    monkeypatch.setattr(Reading, "_onboard", WhereIs())

    def run(*arguments, status=0):
        assert main([*map(str, arguments), "--memory", str(store.folder)]) == status
        out, err = capsys.readouterr()
        if status:
            assert (out, err.count("\n")) == ("", 1)
            return err
        return list(map(json.loads, out.splitlines())) if "--json" in arguments else out

    return run


def test_json_keeps_the_public_contract(run):
    (answer,) = run("ask", "Where is the mug?", "--json")
    fields = {"id", "status", "answer", "confidence", "entities", "position", "evidence", "steps"}
    assert answer.keys() >= fields
    assert answer["position"] == {"frame": "map", "map_id": "default", "x": 5, "y": 2, "z": 0}
    assert answer["entities"][0].keys() == {"id", "kind", "name"}
    assert answer["steps"][0].keys() == {"operator", "arguments", "summary"}
    (found,) = run("search", "tea", "-k", 1, "--types", "utterance,note", "--json")
    assert [(hit["source_id"], hit["type"], hit["time"]) for hit in found["hits"]] == [
        ("u1", "utterance", "2026-03-02T08:00:00+00:00")
    ]
    mug, _ = run("entities", "--kind", "object", "--json")
    assert (mug["name"], mug["label"], mug["place"], mug["faces"]) == (
        "blue mug",
        "mug",
        "study",
        0,
    )


def test_choices_reach_the_policy_as_written_and_the_trace(run, tmp_path, monkeypatch):
    given = []

    class Watching(WhereIs):
        def pursue(self, inquiry):
            given.append(inquiry.choices)
            return (yield from super().pursue(inquiry))

    monkeypatch.setattr(Reading, "_onboard", Watching())
    batch = tmp_path / "batch.jsonl"
    own = {"choices": ["Study ", "hall"], "since": "2026-03-03T00:00Z"}
    batch.write_text(
        "\n".join(json.dumps({"question": "Where is the mug?"} | o) for o in (own, {}))
    )
    answers = run("ask", "--batch", batch, "--choice", "a", "--choice", "b", "--json")
    assert given == [("Study ", "hall"), ("a", "b")]
    traces = {trace["id"]: trace for trace in run("traces", "--json")}
    first, second = (traces[answer["answer_id"]] for answer in answers)
    assert (first["choices"], first["since"]) == (own["choices"], "2026-03-03T00:00:00+00:00")
    assert (second["choices"], second["since"]) == (["a", "b"], None)
    assert first["value"] == answers[0]["value"] is not None


def test_since_takes_words_that_count_from_at(run):
    def value(since):
        asked = ("Where am I", "--asker", "Ana", "--at", "2026-03-03 20:00", "--since", since)
        return run("ask", *asked, "--json")[0]["value"]

    assert (value("yesterday"), value("today")) == ("in the kitchen", None)


def test_a_batch_keeps_its_ids_times_and_askers(run, tmp_path):
    batch = tmp_path / "batch.jsonl"
    lines = (
        {"id": 7, "question": "Where is the mug?", "at": "2026-03-02 18:00", "other": 1},
        {"id": "b", "question": "Where am I?", "asker": "ana", "at": None},
        {"question": "Where is the passport?"},
    )
    batch.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8")
    answers = run("ask", "--batch", batch, "--json")
    assert [(a["id"], a["place"]) for a in answers] == [
        (7, "kitchen"),
        ("b", "kitchen"),
        (None, None),
    ]
    assert [found["id"] for found in run("search", "--batch", batch, "--json")] == [7, "b", None]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("ask", "Where", "is", "the", "mug", "--steps"), ["also try", "where(entity='mug')"]),
        (("search", "tea"), ['Ana: "Tea [2J for me."', "2026-03-02 17:00:00"]),
        (("entities",), ["blue mug", "(5.00, 2.00, 0.00) in map"]),
        (("show", "ana"), ["Facts", "Ana drinks cocoa.", "No longer true", "superseded"]),
        (("history", "blue", "mug"), ["seen   on the counter", "moved  on the desk"]),
        (("where", "mug", "--during", "yesterday", "--at", "2026-03-03T20:00"), ["kitchen"]),
        (("where", "mug", "--until", "2026-03-02"), ["kitchen"]),
        (("together", "kitchen"), ["Ana was in the kitchen."]),
        (("first", "mug", "--place", "study"), ["Tuesday 3 March 2026 at 17:00"]),
        (("how-long", "Ana"), ["single moments"]),
        (("count", "mug", "--unit", "days"), ["on 2 days"]),
        (("nearest", "--to", "mug"), ["lamp in the study, 1.0 m away"]),
        (("look", "What colour is it?"), ["no picture"]),
    ],
)
def test_people_get_readable_output(run, arguments, words):
    printed = run(*arguments)
    assert [phrase for phrase in words if phrase not in printed] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ask",), "TEXT or --batch"),
        (("ask", "  "), "blank"),
        (("ask", "Why?", "--at", "teatime"), "not a time"),
        (("ask", "Why?", "--choice", "a"), "from 2 to 16 choices, not 1"),
        (("ask", "Why?", *(f"--choice={n}" for n in range(17))), "not 17"),
        (("ask", "Why?", "--choice", "a", "--choice", " "), "choice number 2 is blank"),
        (("ask", "Why?", "--choice", "a", "--choice", "a "), "twice"),
        (("ask", "Why?", "--since", "teatime"), "not a time"),
        (("ask", "Why?", "--since", "2026-03-03", "--at", "2026-03-02"), "is after at"),
        (("search", "tea", "-k", "0"), "k must be"),
        (("search", "--batch", "missing.jsonl"), "missing.jsonl"),
        (("show", "Nobody"), "Nobody"),
        (("ask", "Why?", "--set", "llm_url=nonsense"), "ROBOMEM_LLM_URL"),
    ],
)
def test_bad_input_gets_one_message(run, arguments, cause):
    assert cause in run(*arguments, status=2)


@pytest.mark.parametrize(
    "line",
    [
        "{",
        '{"id": 1}',
        '{"question": 5}',
        '{"question": "Why?", "at": "soon"}',
        '{"question": "Why?", "choices": "ab"}',
        '{"question": "Why?", "choices": [1, 2]}',
        '{"question": "Why?", "since": "2026-03-03", "at": "2026-03-02"}',
    ],
)
def test_a_bad_batch_line_is_named_before_anything_is_answered(run, tmp_path, line):
    batch = tmp_path / "batch.jsonl"
    batch.write_text(f'{{"question": "Where is the mug?"}}\n{line}\n')
    assert "batch.jsonl: line 2: " in run("ask", "--batch", batch, status=2)


def test_an_endpoint_that_fails_its_check_leaves_the_on_board_policy(run):
    with ScriptedServer(fails(401)) as server:
        settings = ("--set", f"llm_url={server.url}", "--set", "llm_model=tiny")
        (answer,) = run("ask", "Where is the mug?", "--json", *settings)
    assert (answer["place"], len(server.requests)) == ("study", 1)
    assert "ROBOMEM_LLM_KEY" in answer["notice"]


def test_loading_a_model_does_not_use_up_the_deadline(run, monkeypatch):
    monkeypatch.setattr(Models, "get", lambda *_: time.sleep(1) or BagOfWords())
    (answer,) = run("ask", "Where is the passport?", "--json", "--set", "deadline_s=0.9")
    assert (len(answer["steps"]), answer["notice"]) == (1, None)


def test_a_fact_is_retracted_by_the_id_that_show_prints(run):
    fact_id = next(line for line in run("show", "Ana").splitlines() if "cocoa" in line).split()[-1]
    assert "Retracted" in run("retract", fact_id)
    assert run("show", "Ana", "--json")[0]["facts"] == []
    run("retract", fact_id, "--undo")
    assert [fact["id"] for fact in run("show", "Ana", "--json")[0]["facts"]] == [fact_id]


def test_two_entities_can_be_kept_apart(run):
    apart = run("keep-apart", "blue mug", "lamp", "--json")
    assert [entity["name"] for entity in apart] == ["blue mug", "lamp"]
    assert run("keep-apart", "lamp", "lamp", status=2)
