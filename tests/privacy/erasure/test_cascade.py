import random
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from robomem.app.ingestion.recorder import Recorder
from robomem.app.ingestion.spools import MEMORY_ID, spool_name
from robomem.feedback.traces import Tracer
from robomem.memory import corrections, job_kinds
from robomem.memory.merge_links import link
from robomem.memory.naming import give_name, new_entity
from robomem.privacy.erasure import forgetting
from robomem.records.answers import Answer
from robomem.records.entities import Sample
from robomem.records.episodes import Evidence
from robomem.records.erasures import Erasure
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.facts import Fact, Source
from robomem.records.ids import tag
from robomem.records.observations import Note, Sighting, Utterance
from robomem.records.outcomes import Outcome, Trace
from robomem.records.secrecy import Trust
from robomem.records.summaries import Interval, Spot, Summary
from robomem.records.times import now, to_ns
from robomem.store import database
from robomem.store.health import read_only
from robomem.store.peers import note_peer
from tests.support.guarded import found_in, ingest_lines, line, said
from tests.support.memories import at
from tests.support.percepts import face, looks, speech, thing, view


def texts(memory, kind=Utterance):
    return [record.text for record in memory.store.select(kind)]


def fact(fact_id, text, *heard, subject=None):
    sources = tuple(Source(each.id, each.time, each.speaker_id) for each in heard)
    blank = Fact(id=fact_id, time=at(), kind="attribute", text=text, subject_id=subject)
    return blank.with_sources(sources)


def summary(summary_id, entity_id, *spoken, named=()):
    intervals = [
        Interval(at(t), at(t), Spot(sort="said", text=text), 1, True) for t, text in spoken
    ]
    blank = Summary(id=summary_id, time=at(), end=at(), day=at().date(), entity_id=entity_id)
    return replace(blank.with_intervals(intervals), named_ids=named)


def trace(trace_id, question, *evidence_ids):
    answer = Answer(status="unknown", answer="No.")
    return Trace(
        id=trace_id, time=at(900), question=question, answer=answer, evidence_ids=evidence_ids
    )


def test_no_word_or_vector_is_left_among_many_while_another_has_the_memory_open(open_memory):
    memory, other, rng = open_memory(), open_memory(), random.Random(1)
    words = [f"zq{rng.getrandbits(40):x}" for _ in range(60)]
    lines = [said(3 * n, "Zelmira", f"{word} " * rng.randint(1, 9)) for n, word in enumerate(words)]
    lines += [said(n + 0.5, "Bo", f"plain {n} " * rng.randint(1, 30)) for n in range(180)]
    ingest_lines(memory, *lines)
    hers = [u.id for u in memory.store.select(Utterance) if u.text.startswith("zq")]
    vectors = [vector.data for vector in memory.store.vectors.get(hers, "bag-of-words").values()]
    secrets = [b"zelmira", *(word.encode() for word in words), *vectors]
    assert other.search(words[0], k=1)[0].speaker == "Zelmira"
    assert found_in(memory.store.folder, secrets) == secrets

    memory.forget("Zelmira")

    assert found_in(memory.store.folder, secrets) == []
    assert {hit.speaker for hit in other.search(words[0])} <= {"Bo"}
    assert len(texts(other)) == 180
    assert memory.check().damage == ()


def test_what_others_said_loses_only_the_name(open_memory, toy_masked_lm):
    memory = open_memory()
    ingest_lines(memory, said(0, "Bo", "Will starts today."), line(1, "note", text="Will's desk."))
    ingest_lines(
        memory,
        said(2, "Will", "Hi."),
        said(3, "Cy", "It will rain, Will."),
        said(4, "Bo", "Hello, Will Smith."),
    )
    memory.forget("Will")
    assert texts(memory) == [
        "[forgotten] starts today.",
        "It will rain, [forgotten].",
        "Hello, Will Smith.",
    ]
    assert texts(memory, Note) == []
    assert memory.search("starts", k=1)[0].speaker == "Bo"


def test_facts_summaries_and_traces_go_as_far_as_they_draw_on_them(open_memory):
    memory = open_memory()
    store = memory.store
    ingest_lines(memory, said(0, "Bo", "Ice melts."), said(9, "Zelmira", "Ice melts. Gnus moo."))
    first, second = store.select(Utterance)
    bo, zelmira = first.speaker_id, second.speaker_id
    store.put(
        fact("shared", "Ice melts.", first, second),
        fact("hers", "Gnus moo.", second),
        fact("about", f"{tag(zelmira)} is tall.", first, subject=zelmira),
        summary("summary_hers", zelmira, (5, "Gnus moo.")).with_folded([f"utterance_{'a' * 20}"]),
        summary("summary_his", bo, (5, "Hi, Zelmira."), (6, "Nice day."), named=(zelmira,)),
        trace("cites", "Do gnus moo?", "hers"),
        trace("names", "Is zelmira in?"),
        trace("apart", "Does ice melt?", first.id),
        Outcome(id="outcome", time=at(901), answer_id="cites", held=True, reason="Gnus do."),
    )
    memory.forget("Zelmira")
    left = {record.id: record for record in store.scan(Fact, Summary, Trace, Outcome)}
    assert left.keys() == {"shared", "summary_his", "apart"}
    assert (left["shared"].weight, left["shared"].observation_ids) == (1, (first.id,))
    assert [spot.text for spot in left["summary_his"].spots] == ["Hi, [forgotten].", "Nice day."]
    assert store.is_erased(f"utterance_{'a' * 20}")
    assert found_in(store.folder, [b"gnus", b"zelmira"]) == []
    # A job that had read her words before, and ends only now.
    assert not store.put(fact("late", "Gnus moo.", second))


def test_a_tombstone_takes_what_another_memory_knows_of_the_same_person(open_memory):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(ours, said(0, "Zelmira", "Gnus moo."))
    ingest_lines(theirs, said(5, "Visitor", "Yaks grunt."), said(6, "Bo", "Bye, Zelmira."))
    theirs.store.put(*(r for r in ours.store.scan() if r.type in ("entity", "name")))
    (visitor,), (zelmira,) = map(theirs.store.entity_index.named, ("Visitor", "Zelmira"))
    link(theirs.store, visitor, zelmira, "likeness", at(7))
    ours.forget("Zelmira")
    (tombstone,) = ours.store.select(Erasure)

    forgetting.apply(theirs.store, tombstone)
    theirs.store.purge()

    assert texts(theirs) == ["Bye, [forgotten]."]
    assert found_in(theirs.store.folder, [b"yaks", b"zelmira", b"visitor"]) == []
    (own,) = (each for each in theirs.store.select(Erasure) if each.origin == "b")
    assert (own.reason, visitor in own.erased) == ("consequence", True)


@pytest.mark.parametrize("in_a_fleet", [False, True])
def test_names_that_were_drawn_from_their_words_go_too(open_memory, in_a_fleet):
    memory = open_memory()
    store = memory.store
    ingest_lines(
        memory,
        said(0, "Zelmira Voss", "Odile and Cy came."),
        said(9, "Bo", "Cy took Zelmira Voss's mug."),
    )
    hers, his = store.select(Utterance)
    if in_a_fleet:
        note_peer(store, "other")

    def spoken_of(name, heard, kind="person"):
        entity = new_entity(store, kind, kind, heard.time, name)
        give_name(store, entity.id, name, "guessed", heard.time, heard.id)
        return entity.id

    odile, cy = spoken_of("Odile", hers), spoken_of("Cy", hers)
    short, mug = spoken_of("Zelmira", his), spoken_of("Zelmira Voss's mug", his, "object")
    for subject, heard in ((odile, hers), (cy, his), (mug, his)):
        memory.write_path.indexer.save(
            fact(f"fact{subject}", f"{tag(subject)} left.", heard, subject=subject)
        )

    assert short in [each.id for each in memory.forget("Zelmira Voss").erased_entities]

    assert [each.subject_id for each in store.select(Fact)] == [cy]
    assert (store.entity_index.name(cy), store.get(odile) is not None) == ("Cy", in_a_fleet)
    spoken_of("Ottilie", hers)  # by a job that had read her words before
    assert found_in(store.folder, [b"odile", b"ottilie", b"voss", b"zelmira"]) == []
    assert memory.check().damage == ()


def pass_on_tombstones(ours, theirs):
    for tombstone in ours.store.select(Erasure):
        forgetting.apply(theirs.store, tombstone)


def test_a_tombstone_takes_a_logs_namesake_and_points_out_any_other(
    open_memory, caplog, monkeypatch
):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(ours, *(said(0, name, "Hi.") for name in ("Zelmira", "Bo", "Cy")))
    ingest_lines(
        theirs, said(5, "ZELMIRA", "Gnus moo."), said(6, "Guest", "Mine."), said(99, "Cy", "New.")
    )
    monkeypatch.setattr(corrections, "now", lambda: at(7))
    guest = theirs.rename("Guest", "Bo")
    monkeypatch.setattr(forgetting, "now", lambda: at(50))
    for name in ("Zelmira", "Bo", "Cy"):
        ours.forget(name)
    pass_on_tombstones(ours, theirs)
    assert texts(theirs) == ["Mine.", "New."]
    assert [guest.id in message for message in caplog.messages] == [True]


def test_another_robots_unlinked_copy_of_the_person_puts_no_mention_in_doubt(open_memory):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(ours, said(0, "Zelmira", "Hi."), said(1, "Bo", "Zelmira is ill."))
    ingest_lines(theirs, said(5, "Zelmira", "Hello."))
    (zelmira,), (copy,) = (each.store.entity_index.named("Zelmira") for each in (ours, theirs))
    ours.store.put(*(r for r in theirs.store.scan() if r.type in ("entity", "name")))
    assert [each.id for each in ours.forget(zelmira).maybe_them] == [copy]
    assert texts(ours) == ["[forgotten] is ill."]


def test_a_tombstone_spares_whom_its_memory_had_split_off(open_memory):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(ours, said(0, "Zelmira", "Gnus moo."), said(1, "Bo", "Bees hum."))
    (bo,) = ours.store.entity_index.named("Bo")
    ours.merge("Zelmira", "Bo")
    theirs.store.put(*ours.store.scan())
    ours.split(bo)
    ours.forget("Zelmira")
    pass_on_tombstones(ours, theirs)
    assert texts(theirs) == ["Bees hum."]


def test_a_span_that_reached_ahead_spares_what_another_memory_records_in_it(
    open_memory, monkeypatch
):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(ours, said(9000, "Ana", "Misdated."))
    ingest_lines(theirs, said(20, "Bo", "Within."), said(60, "Bo", "Afterwards."))
    monkeypatch.setattr(forgetting, "now", lambda: at(50))
    ours.forget_between(at(10))
    pass_on_tombstones(ours, theirs)
    assert (texts(ours), texts(theirs)) == ([], ["Afterwards."])


def test_a_question_does_not_store_a_forgotten_name_again(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(0, "Zelmira Voss", "Hi."), said(1, "Will", "Hi."))
    memory.forget("Will")
    memory.forget("Zelmira Voss")

    def is_kept(question, asker=None):
        answer = Answer(status="answered", answer="No.")
        return Tracer(memory.store).keep(question, asker, at(9), answer) is not None

    assert not is_kept("Is zelmira voss's mug here?")
    assert not is_kept("Where is Will?")
    assert not is_kept("Where is my mug?", "Zelmira Voss")
    assert found_in(memory.store.folder, [b"zelmira"]) == []
    assert is_kept("Who will come?")
    assert not is_kept("Is Mrs Voss ill?")
    memory.remember("I am new.", speaker="Will", wait=False)
    assert is_kept("Where is Will?")


def test_an_earlier_export_does_not_put_the_name_back(open_memory, tmp_path):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(theirs, said(0, "Bo", "Zelmira starts today."))
    ingest_lines(theirs, said(5, "Zelmira", "Hi."))
    export = tmp_path / "export.jsonl"
    export.write_bytes(b"\n".join(map(msgspec.json.encode, theirs.export())))
    ours.import_(export)
    ours.forget("Zelmira")
    ours.import_(export)
    assert texts(ours) == ["[forgotten] starts today."]


def test_a_face_that_was_never_joined_to_the_voice_is_pointed_out(open_memory):
    memory = open_memory()
    recorder = Recorder(memory.write_path, "live")
    for t in looks(0, 5):
        recorder.add(view(t, faces=[replace(face("ana", t), mouth=())]))
    recorder.add(speech("ana", 1, "I'm Zelmira."))
    recorder.add(view(99, faces=[face("bo", 99, 2)]))
    recorder.finish()
    in_view = memory.store.select(Sighting)[0].entity_id
    assert [each.id for each in memory.forget("Zelmira").maybe_them] == [in_view]
    assert memory.forget(in_view).maybe_them == ()


def test_a_span_of_time_goes_and_stays_out(open_memory):
    memory = open_memory()
    store = memory.store
    lines = [
        said(0, "Ana", "Before."),
        said(100, "Ana", "Gnus moo."),
        said(101, "Zelmira", "Yaks grunt."),
        line(10, "sighting", name="lamp", end=at(500).isoformat()),
        said(300, "Ana", "After."),
    ]
    ingest_lines(memory, *lines)
    before, during, *_ = store.select(Utterance)
    store.put(
        fact("then", "Gnus moo.", during), summary("s", before.speaker_id, (5, "A."), (99, "Gnus."))
    )

    store.put(Trust(id="trust", time=at(99), entity_id=before.speaker_id, trusted=False))

    erased = memory.forget_between(at(50), at(200)).erased

    assert store.get("trust")
    assert (erased["utterance"], erased["entity"], erased["fact"]) == (2, 1, 1)
    assert found_in(store.folder, [b"gnus", b"yaks", b"zelmira"]) == []
    tick = timedelta(microseconds=1)
    stays = [(seen.time, seen.end) for seen in store.select(Sighting)]
    assert stays == [(at(10), at(50) - tick), (at(200) + tick, at(500))]
    assert "left out 1" in ingest_lines(memory, *lines, said(120, "Cy", "Late.")).warnings[0]
    Recorder(memory.write_path, "live").add(speech("cy", 150))
    assert texts(memory) == ["Before.", "After."]
    assert [spot.text for spot in store.get("s").spots] == ["A."]
    assert memory.check().damage == ()


def test_a_span_cannot_bar_the_future(open_memory):
    memory = open_memory()
    tomorrow = now() + timedelta(days=1)
    for span, cause in [
        ((at(9), at(1)), "before it starts"),
        ((tomorrow,), "yet to"),
        ((), "when"),
    ]:
        with pytest.raises(BadInput, match=cause):
            memory.forget_between(*span)
    assert memory.forget_between(at(), tomorrow).until <= now()
    assert memory.remember("Still here.").text == "Still here."


def test_percepts_that_waited_do_not_bring_them_back(open_memory, tmp_path):
    memory = open_memory()
    recorder = Recorder(memory.write_path, "live")
    recorder.add(view(0, faces=[face("ana", 0)]))
    waiting = (
        tmp_path / "spool" / spool_name(memory.store.setdefault_meta(MEMORY_ID, "id")) / "hearing"
    )
    waiting.mkdir(parents=True)
    (waiting / "1.percept").write_bytes(b"gnus moo")
    made_ns = to_ns(now())

    memory.forget(memory.entities("person")[0].id)

    assert found_in(tmp_path / "spool", [b"gnus"]) == []
    for t in looks(1, 4):
        recorder.add(view(t, [thing("mug", 2)], [face("ana", t)]), made_ns)
    recorder.add(speech("ana", 1), made_ns)
    assert [entity.kind for entity in memory.entities()] == ["object"]
    assert not texts(memory)
    assert {evidence.kind for evidence in memory.store.select(Evidence)} == {"crop"}
    recorder.add(view(9, faces=[face("ana", 9)]))
    assert len(memory.entities("person")) == 1


def test_a_purge_that_a_reader_holds_up_says_so_and_is_finished_later(
    open_memory, robomem, monkeypatch
):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_S", 0)
    memory = open_memory()
    ingest_lines(memory, said(0, "Zelmira", "Gnus moo."))
    reader = read_only(memory.store.folder)
    reader.execute("BEGIN; SELECT count(*) FROM records").fetchall()
    with pytest.raises(StoreFailure, match="still on disk"):
        memory.forget("Zelmira")
    reader.close()
    assert not texts(memory)
    assert robomem("check", status=1).lines[0]["damage"][0]["kind"] == "erasure"
    robomem("forget", "--finish")
    assert found_in(memory.store.folder, [b"gnus"]) == []
    assert robomem("check").lines[0]["ok"]


def test_only_strangers_who_stayed_away_expire(open_memory):
    memory, day_s = open_memory(stranger_days=7), 86_400
    recorder = Recorder(memory.write_path, "live")
    for track, (who, t) in enumerate(
        [("gone", 0), ("named", 60), ("back", 120), ("back", 5 * day_s)]
    ):
        recorder.add(view(t, faces=[face(who, t, track)]))
    recorder.finish()
    _, named, back = (person.id for person in memory.store.entity_index.entities("person"))
    memory.rename(named, "Ana")
    assert memory.erasing.expire_strangers(at(6 * day_s)) == 0
    assert memory.erasing.expire_strangers(at(8 * day_s)) == 1
    assert {sample.entity_id for sample in memory.store.scan(Sample)} == {named, back}
    assert open_memory().erasing.expire_strangers(at(99 * day_s)) == 0


def test_what_consolidation_and_questions_made_of_their_words_goes_too(open_memory):
    memory = open_memory()
    lines = [
        said(day * 86_400 + n, who, f"{words} on day {day}.", place="hall")
        for day in range(6)
        for n, (who, words) in enumerate([("Zelmira", "I keep gnus"), ("Bo", "I keep bees")])
    ]
    ingest_lines(memory, *lines)
    memory.store.jobs.finish(memory.store.jobs.due(job_kinds.FACTS, -1))
    assert memory.where("Zelmira").answer_id
    memory.consolidate()
    assert memory.store.select(Summary)
    memory.forget("Zelmira")
    ingest_lines(memory, *lines)
    assert found_in(memory.store.folder, [b"gnus", b"zelmira", b"bees"]) == [b"bees"]
    assert memory.check().damage == ()


def test_the_command_takes_a_day_and_refuses_what_is_unclear(open_memory, robomem):
    memory = open_memory()
    ingest_lines(memory, said(0, "Ana", "Monday."), said(86_400, "Ana", "Tuesday."))
    for arguments, cause in [
        (["--yes"], "give a name"),
        (["Ana", "--since", "2026-03-02", "--yes"], "give a name"),
        (["--since", "", "--until", "2026-03-02", "--yes"], "blank"),
        (["--since", "soonish", "--yes"], "soonish"),
        (["--until", "2026-03-02"], "--yes"),
    ]:
        assert cause in robomem("forget", *arguments, status=2).err
    robomem("forget", "--since", "2026-03-02", "--until", "2026-03-02", "--yes")
    assert texts(memory) == ["Tuesday."]
