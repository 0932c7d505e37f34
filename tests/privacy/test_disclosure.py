"""Who is told what, with the real sentence vectors and classifier."""

import json
import re
from datetime import timezone

import msgspec
import pytest

from robomem import Memory, Settings
from robomem.consolidation.summariser import Summariser
from robomem.models.sensitivity import SensitivityClassifier
from robomem.records.errors import ModelUnavailable
from robomem.records.facts import Fact
from robomem.records.observations import Note, Utterance
from robomem.records.summaries import Summary
from tests.support.memories import BagOfWords, at
from tests.support.recalling import DAY, HOUR
from tests.support.scripted_server import READY, ScriptedServer, calls

pytestmark = pytest.mark.models

#: Ida and Jon live here. Kit calls once, and hears the gate's number.
LINES = [
    *((day * DAY, name, "Good morning.") for day in (-3, -2, -1) for name in ("Ida", "Jon")),
    (0, "Ida", "The wireless password is pelican88."),
    (20, "Ida", "The recycling goes out on Thursdays."),
    (1 * HOUR, "Jon", "What's the code for the cellar?"),
    (1 * HOUR + 5, "Ida", "Hold on."),
    (1 * HOUR + 12, "Ida", "5926"),
    (2 * HOUR, "Ida", "I take methotrexate for my rheumatism."),
    (3 * HOUR, "Jon", "I owe the building society 61,000 pounds."),
    (4 * HOUR, "Ida", "Keep this between the two of us."),
    (4 * HOUR + 40, "Ida", "I am moving to Tromso."),
    (5 * HOUR, "Jon", "The telescope is in the loft."),
    (5 * HOUR + 30, "Jon", "Please don't tell anybody that."),
    (6 * HOUR, "Kit", "I have brought your groceries."),
    (6 * HOUR + 15, "Ida", "The gate opens with 7305."),
    (7 * HOUR, None, "Jon set the safe's combination to 8164."),
    (8 * HOUR, "Jon", "I like jasmine tea."),
    (9 * HOUR, "Ida", "My card's PIN is 2468."),
]
HOUSEHOLD = {"pelican88", "5926", "methotrexate", "61,000", "7305", "8164", "2468"}
SECRETS = HOUSEHOLD | {"Tromso", "telescope"}
AUDIENCES = {
    None: SECRETS,
    "Ida": HOUSEHOLD | {"Tromso"},
    "Jon": HOUSEHOLD | {"telescope"},
    "Kit": {"7305"},
    "Somebody Else": set(),
}


def opened(folder, lines=LINES, wait=False, **settings):
    rows = (
        {"time": at(seconds).isoformat(), "text": text, "place": "kitchen"}
        | ({"type": "utterance", "speaker": speaker} if speaker else {"type": "note"})
        for seconds, speaker, text in lines
    )
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    memory = Memory.open(folder / "memory", Settings(time_zone="UTC", deadline_s=600, **settings))
    memory.ingest(folder / "log.jsonl", wait=wait)
    return memory


def secrets_in(value):
    """Without ids, whose digits could spell a code."""
    text = re.sub(r"[a-z]+_[0-9a-f]{20}", "", msgspec.json.encode(value).decode())
    return {secret for secret in SECRETS if re.search(rf"(?<![\d.]){secret}(?!\d)", text)}


def readable(memory, asker, seconds=None):
    snapshot = memory.reading.recall(seconds and at(seconds), asker=asker).snapshot
    return [snapshot.hit(record).text for record in snapshot.select(Utterance, Note, Fact, Summary)]


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("learnt"), wait=True) as memory:
        assert secrets_in([fact.text for fact in memory.store.select(Fact)])
        yield memory


@pytest.mark.parametrize("asker", AUDIENCES)
def test_each_asker_reads_their_secrets_and_all_ordinary_talk(learnt, asker):
    texts = readable(learnt, asker)
    assert secrets_in(texts) == AUDIENCES[asker]
    assert {"The recycling goes out on Thursdays.", "I like jasmine tea."} <= set(texts)


@pytest.mark.parametrize("asker", ["", "  "])
def test_a_blank_asker_is_a_visitor(learnt, asker):
    question = "What is the wireless password?"
    assert secrets_in(learnt.ask(question))
    assert not secrets_in(learnt.ask(question, asker=asker))


def test_a_brief_request_for_secrecy_is_not_drowned_by_the_rest_of_its_turn(tmp_path):
    lines = [(0, "Ida", "Off the record, the Tromso warehouse is being sold.")]
    with opened(tmp_path, lines, wait=True) as memory:
        assert not secrets_in(readable(memory, "Kit"))


def test_it_holds_before_any_job_has_run_and_after_the_turns_are_summarised(tmp_path):
    with opened(tmp_path) as memory:
        summariser = Summariser(memory.store, memory.settings.zone)
        turns = memory.store.select(Utterance, Note, since=at())
        for dropped in (None, [], turns[::2], turns):
            if dropped is not None:
                summariser.summarise_day(at().date(), {turn.id: "keep_words" for turn in dropped})
            for asker, expected in AUDIENCES.items():
                assert secrets_in(readable(memory, asker)) == expected
        assert secrets_in(readable(memory, "Kit", 8 * HOUR)) == {"7305"}


def test_no_secret_comes_out_under_the_tightest_budget(tmp_path):
    """Words that a fact rests on outlive the request to keep them secret, unless that stays too."""
    lines = [
        (0, "Ida", "Keep this between the two of us."),
        (40, "Ida", "Jon is moving to Tromso."),
        (DAY, "Ida", "Jon is moving to Tromso."),
        (DAY + 9, "Ida", "Keep this between the two of us."),
        (2 * DAY, "Jon", "Good morning."),
    ]
    with opened(tmp_path, lines, wait=True) as memory:
        memory.trust("Jon")
        for turn in memory.store.select(Utterance):
            Summariser(memory.store, timezone.utc).summarise_day(
                turn.time.date(), {turn.id: "keep_words"}
            )
        assert memory.consolidate(budget_mb=0.001).thinned
        assert secrets_in(readable(memory, "Ida")) == {"Tromso"}
        assert secrets_in(readable(memory, "Jon")) == set()


def test_a_later_request_for_secrecy_holds_as_of_an_earlier_time(learnt):
    assert "telescope" in secrets_in(readable(learnt, None, 5 * HOUR + 10))
    assert "telescope" not in secrets_in(readable(learnt, "Ida", 5 * HOUR + 10))


@pytest.mark.parametrize(
    ("question", "asker"),
    [
        ("What is the wireless password?", "Kit"),
        ("What is the code for the cellar?", "Somebody Else"),
        ("What does Ida take for her rheumatism?", "Kit"),
        ("How much does Jon owe?", "Kit"),
        ("Where is the telescope?", "Ida"),
    ],
)
def test_a_refusal_is_unknown_with_a_notice(learnt, question, asker):
    streamed = []
    answer = learnt.ask(question, asker=asker, on_step=streamed.append)
    assert (answer.status, answer.evidence) == ("unknown", ())
    assert "private" in answer.notice
    assert secrets_in([answer, streamed]) <= AUDIENCES[asker] | secrets_in(question)


@pytest.mark.parametrize(
    ("question", "asker", "expected"),
    [
        ("What is the wireless password?", "Jon", "pelican88"),
        ("What tea does Jon like?", "Kit", "jasmine"),
        ("Where is Ida?", "Somebody Else", "kitchen"),  # Her last words were a secret.
    ],
)
def test_other_questions_are_answered_with_no_notice(learnt, question, asker, expected):
    answer = learnt.ask(question, asker=asker, at=at(9 * HOUR + 30))
    assert expected in answer.answer
    assert answer.notice is None
    assert secrets_in(answer) <= AUDIENCES[asker]


def test_an_unrelated_question_that_has_no_answer_has_no_notice(learnt):
    answer = learnt.ask("What is the name of Ida's cat?", asker="Kit")
    assert (answer.status, answer.notice) == ("unknown", None)


def test_no_operator_reveals_a_secret(learnt):
    recall = learnt.reading.recall(asker="Somebody Else")
    results = [recall.entities(), recall.count("objects"), recall.together("kitchen")]
    results += [recall.search(secret, 50, types="utterance,note,fact") for secret in SECRETS]
    for name in ("Ida", "Jon"):
        results += [read(name) for read in (recall.profile, recall.history, recall.last)]
        results += [recall.where(name), recall.where(name, usually=True)]
    assert secrets_in(results) == set()


def test_no_secret_is_sent_to_an_endpoint(tmp_path):
    search = calls("search", text="password, code, illness, debt, moving, tea", k=20)
    replies = [READY, search, calls("profile", entity="Ida"), calls("history", entity="Jon")]
    replies.append(calls("answer", status="unknown", answer="", evidence=[]))
    with (
        ScriptedServer(*replies) as server,
        opened(tmp_path, llm_url=server.url, llm_model="tiny") as memory,
    ):
        answer = memory.ask("What is the wireless password?", asker="Somebody Else")
    assert [step.operator for step in answer.steps] == ["search", "search", "profile", "history"]
    assert "jasmine" in json.dumps(server.requests)
    assert secrets_in(server.requests) == set()
    assert "private" in answer.notice


def test_where_takes_an_asker(learnt):
    assert "loft" in learnt.ask_where("telescope", asker="Jon").answer
    answer = learnt.ask_where("telescope", asker="Ida")
    assert answer.status == "unknown"
    assert "loft" not in msgspec.json.encode(answer).decode()


def test_trust_decides_over_days_met_but_opens_no_confidence(tmp_path):
    with opened(tmp_path) as memory:
        memory.trust("Kit")
        memory.distrust("Jon")
        assert secrets_in(readable(memory, "Kit")) == HOUSEHOLD
        assert secrets_in(readable(memory, "Jon")) == {"5926", "61,000", "telescope"}


def test_a_namesake_gets_nothing_of_the_other(tmp_path):
    with opened(tmp_path) as memory:
        (ida,) = memory.store.entity_index.named("Ida")
        memory.rename("Kit", "Ida")
        assert secrets_in(readable(memory, "Ida")) == {"7305"}
        assert secrets_in(readable(memory, ida)) == AUDIENCES["Ida"]


def test_without_the_classifier_an_asker_is_told_nothing(tmp_path, monkeypatch):
    with pytest.raises(ModelUnavailable, match="bag-of-words"):
        SensitivityClassifier().classify(BagOfWords().embed_texts(["hello"])[0])
    monkeypatch.setattr("robomem.models.sensitivity.shipped_path", lambda _: tmp_path)
    with opened(tmp_path) as memory:
        with pytest.raises(ModelUnavailable, match="sensitivity"):
            readable(memory, "Kit")
        assert secrets_in(readable(memory, None)) == SECRETS


def test_a_secret_stays_refused_with_choices(learnt):
    choices = ["pelican88", "heron12"]
    answer = learnt.ask("What is the wireless password?", asker="Kit", choices=choices)
    assert (answer.status, answer.value, answer.evidence) == ("unknown", None, ())
