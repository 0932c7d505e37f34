import io
import random

import pytest
from msgspec.structs import replace

from robomem.app.ingestion.recorder import Recorder
from robomem.memory.merge_links import link
from robomem.memory.naming import new_entity
from robomem.records.entities import UNDECIDED_VOICE, Vote
from robomem.records.erasures import Erasure
from robomem.records.errors import BadInput
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.observations import Note, Sighting, Utterance
from tests.support.guarded import found_in, ingest_lines, line, said
from tests.support.memories import at
from tests.support.percepts import face, view

pytestmark = pytest.mark.usefixtures("toy_masked_lm")


def texts(memory):
    return [record.text for record in memory.store.select(Utterance, Note)]


def records(memory):
    return {r.id: r for r in memory.store.scan() if not isinstance(r, Erasure)}


def learn(memory, heard, text, subject=None, objects=()):
    blank = Fact(
        id=make_id("fact", heard.id, text),
        time=heard.time,
        kind="attribute",
        text=text,
        subject_id=subject,
        object_ids=objects,
    )
    source = Source(heard.id, heard.time, getattr(heard, "speaker_id", None))
    memory.write_path.indexer.save(blank.with_sources((source,)))


@pytest.mark.parametrize("seed", range(8))
def test_forgetting_changes_only_what_the_dry_run_listed(open_memory, seed):
    rng, memory = random.Random(seed), open_memory()
    people = rng.sample(["Ilse Varga", "Ilse Brandt", "Pavel Varga", "June", "Noé", "王小红"], 4)
    lines = [said(n, who, "Hello.") for n, who in enumerate(people)]
    for t in range(10, 1000, 30):
        who, whom = rng.choice(people), rng.choice(rng.choice(people).split())
        text = rng.choice([f"{whom} likes figs.", "The fair is in June.", "Lovely day."])
        sighting = line(t, "sighting", name=who, place="hall")
        lines.append(rng.choice([said(t, who, text), line(t, "note", text=text), sighting]))
    ingest_lines(memory, *lines)
    ids = {who: memory.store.entity_index.named(who)[0] for who in people}
    for heard in memory.store.select(Utterance):
        if heard.text == "Lovely day.":
            subject = rng.choice(list(ids.values()))
            learn(memory, heard, f"{tag(subject)} likes the sun.", subject)
    gone, before = people[0], records(memory)
    facts = memory.store.select(Fact, about=[ids[gone]])
    about_them = {observation_id for fact in facts for observation_id in fact.observation_ids}

    plan = memory.forget(gone, dry_run=True)
    assert records(memory) == before and not memory.store.select(Erasure)
    assert replace(open_memory().forget(gone), dry_run=True) == plan

    after = records(memory)
    assert before.keys() - after.keys() == {record.id for record in plan.erased_records}
    changed = {record_id for record_id, record in after.items() if before[record_id] != record}
    assert changed == {*(record.id for record in plan.scrubbed), *plan.unlinked_ids}
    others = {ids[who] for who in people[1:]}
    for record in before.values():
        text, is_kept = getattr(record, "text", ""), record.id in after
        owner = getattr(record, "speaker_id", None) or getattr(record, "entity_id", None)
        if isinstance(record, Fact):
            assert is_kept == (ids[gone] not in (record.subject_id, record.teller_id))
        elif owner in others or record.id in others or isinstance(record, Note):
            names_them = "figs" in text and text.split()[0] in gone.split()
            is_shared = names_them and any(text.split()[0] in who.split() for who in people[1:])
            is_same = is_kept and getattr(after[record.id], "text", "") == text
            assert is_same == (is_shared or not names_them)
            is_listed = record.id in {doubt.id for doubt in plan.in_doubt}
            assert is_listed == (is_shared or record.id in about_them)
    assert memory.check().damage == ()


def test_the_dry_run_shows_what_they_told_about_others(open_memory):
    memory = open_memory()
    ingest_lines(
        memory,
        said(0, "Ilse", "Bo is allergic to figs."),
        said(1, "Bo", "Thanks, Ilse."),
        said(2, "Bo", "She has gout."),
    )
    hers, his, unnamed = memory.store.select(Utterance)
    learn(memory, hers, f"{tag(his.speaker_id)} is allergic to figs.", his.speaker_id)
    learn(memory, unnamed, f"{tag(hers.speaker_id)} has gout.", hers.speaker_id)
    plan = memory.forget("Ilse", dry_run=True)
    assert [fact.text for fact in plan.facts_about_others] == ["Bo is allergic to figs."]
    assert [(each.speaker, each.text) for each in plan.scrubbed] == [("Bo", "Thanks, [forgotten].")]
    assert [each.id for each in plan.in_doubt] == [unnamed.id]
    memory.forget("Ilse", also=[unnamed.id], keep=[his.id])
    assert texts(memory) == ["Thanks, Ilse."]


def test_a_fact_that_took_a_month_for_the_person_is_kept(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(0, "June", "Hi."), line(1, "note", text="The fair is on 3 June."))
    (june,), (note,) = memory.store.entity_index.named("June"), memory.store.select(Note)
    learn(memory, note, f"The fair is on 3 {tag(june)}.", objects=(june,))
    learn(memory, note, f"It is on 3 {tag(june)}.", subject=june)
    due = memory.store.get(memory.remember("She is due in June.", wait=False).id)
    learn(memory, due, f"{tag(june)} is due in {tag(june)}.", subject=june)
    assert [doubt.id for doubt in memory.forget("June").in_doubt] == [due.id]
    assert {fact.text for fact in memory.store.select(Fact)} == {note.text, "It is on 3 June."}
    assert texts(memory) == [note.text, due.text]
    assert memory.check().damage == ()


def test_names_of_things_are_listed_and_locations_are_scrubbed(open_memory):
    memory = open_memory()
    ingest_lines(
        memory, said(0, "Ilse", "Hi."), line(1, "sighting", name="Ilse's mug", on="Ilse's desk")
    )
    (name,) = memory.forget("Ilse", dry_run=True).in_doubt
    assert name.text == "Ilse's mug"
    with pytest.raises(BadInput, match="note_1 is not"):
        memory.forget("Ilse", also=["note_1"])
    memory.forget("Ilse", also=[name.id])
    assert [seen.on for seen in memory.store.select(Sighting)] == ["[forgotten]'s desk"]
    assert found_in(memory.store.folder, [b"ilse"]) == []


def test_a_fact_that_took_a_month_for_the_person_is_not_shown_as_scrubbed(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(0, "June", "Hi."), said(9, "Bo", "The lease ends in June."))
    june, heard = (memory.store.select(Utterance)[i] for i in (0, 1))
    fact = Fact(
        id=make_id("fact", "lease"),
        time=heard.time,
        text=f"The lease ends in {tag(june.speaker_id)}.",
        kind="plan",
        object_ids=(june.speaker_id,),
    )
    memory.store.put(fact.with_sources((Source(heard.id, heard.time, heard.speaker_id),)))
    summary = memory.forget("June")
    assert summary.scrubbed == () and fact.id in summary.unlinked_ids
    assert memory.store.get(fact.id).text == "The lease ends in June."


def test_a_confirmed_plan_is_refused_once_it_would_take_more_from_others(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(0, "Ilse", "Hi."))
    plan = memory.forget("Ilse", dry_run=True)
    ingest_lines(memory, line(5, "note", text="Ilse has the spare key."))
    with pytest.raises(BadInput, match="changed since the preview"):
        memory.forget("Ilse", plan_id=plan.plan_id)
    plan = memory.forget("Ilse", dry_run=True)
    ingest_lines(memory, said(9, "Ilse", "Bye."))
    assert memory.forget("Ilse", plan_id=plan.plan_id).erased["utterance"] == 2


@pytest.mark.parametrize("voice_is", ["undecided", "named", "split off", "likelier another's"])
def test_an_undecided_voice_goes_with_the_face_unless_it_is_someone_else(open_memory, voice_is):
    memory = open_memory()
    store = memory.store
    Recorder(memory.write_path, "live").add(view(0, faces=[face("ana", 0)]))
    seen = memory.rename(memory.entities("person")[0].id, "Ilse").id
    voice = new_entity(store, "person", UNDECIDED_VOICE, at(), "voice").id
    store.put(Vote(id="vote_1", time=at(), voice_id=voice, face_id=seen, weights={"u": 0.4}))
    if voice_is == "named":
        memory.rename(voice, "Pavel")
    elif voice_is == "split off":
        link(store, voice, seen, "voice", at(1))
        memory.split(voice)
    elif voice_is == "likelier another's":
        rival = new_entity(store, "person", "person", at(), "face").id
        store.put(Vote(id="vote_2", time=at(), voice_id=voice, face_id=rival, weights={"u": 0.7}))
    summary = memory.forget("Ilse")
    assert bool(summary.maybe_them) == (voice_is == "likelier another's")
    announced = [entity.id for entity in summary.erased_entities]
    assert (announced, store.is_erased(voice)) == (
        ([voice], True) if voice_is == "undecided" else ([], False)
    )


def test_an_older_log_does_not_bring_them_back(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(900, "Zoë Varga", "Hi."), said(901, "June", "Hi."))
    memory.forget("Zoë Varga")
    memory.forget("June")
    older = [
        said(0, "zoe varga", "I keep gnus."),
        line(1, "sighting", name="Zoë Varga", place="hall"),
        line(2, "note", text="Mrs Varga has gout."),
        said(3, "Bo", "Zoe is away in June."),
        said(4, "June Brandt", "Hello."),
        said(5, "Bo", "June is here."),
    ]
    for _ in range(2):
        warnings = " ".join(ingest_lines(memory, *older).warnings)
        assert "left out 3 by or about someone who was forgotten" in warnings
        assert texts(memory) == ["[forgotten] is away in June.", "Hello.", "June is here."]
    assert found_in(memory.store.folder, [b"zoe", b"varga", b"gnus", b"gout"]) == []
    assert memory.remember("I am back.", speaker="Zoë Varga", wait=False).speaker == "Zoë Varga"
    ingest_lines(memory, *older)
    assert "I keep gnus." not in texts(memory)


def test_an_older_log_may_speak_of_a_namesake_who_was_not_forgotten(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(50, "Ilse", "Hi."), said(51, "Guest", "Hello."))
    (namesake,) = memory.forget(memory.rename("Guest", "Ilse").id).maybe_them
    assert namesake.name == "Ilse"
    ingest_lines(memory, said(0, "Ilse", "Early."))
    assert texts(memory) == ["Early.", "Hi."]


def test_an_imported_tombstone_is_judged_by_the_model_too(open_memory, robomem, tmp_path):
    ours, theirs = open_memory("a"), open_memory("b")
    ingest_lines(ours, said(0, "June", "Hi."))
    ingest_lines(theirs, said(1, "June", "Hi."), said(2, "Bo", "June leaves in June."))
    ours.forget("June")
    (tmp_path / "export.jsonl").write_text(robomem("export", memory="a").out)
    theirs.import_(tmp_path / "export.jsonl")
    assert texts(theirs) == ["[forgotten] leaves in June."]


def test_the_command_shows_the_plan_and_asks(open_memory, robomem, monkeypatch):
    memory = open_memory()
    ingest_lines(memory, said(0, "Ilse", "Gnus moo."), said(86_400, "Bo", "Bye, Ilse."))
    before = records(memory)
    for target in (["Ilse"], ["--until", "2026-03-02"]):
        (plan,) = robomem("forget", *target, "--dry-run", "--yes").lines
        assert plan["dry_run"] and "Gnus moo." in [each["text"] for each in plan["erased_records"]]
    assert "Bye, [forgotten]." in robomem("forget", "Ilse", status=2).err

    def typing(reply):
        monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(reply))
        keyboard.isatty = lambda: True

    typing("\n")
    assert "nothing was erased" in robomem("forget", "Ilse", status=2).err
    assert records(memory) == before
    typing("y\n")
    assert "Gnus moo." in robomem("forget", "Ilse").err
    assert texts(memory) == ["Bye, [forgotten]."]
