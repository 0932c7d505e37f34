"""What a policy can read once a fact is retracted."""

from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.memory.facts import notation
from robomem.memory.facts.retraction import reinstate, retract
from robomem.reasoning.loop import reason
from robomem.reasoning.policy import Call
from robomem.recall.redaction import Redactor
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.summaries import Summary
from tests.reasoning.test_loop import Scripted
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR
from tests.support.scripted_facts import learner_for
from tests.support.upkeep import NO_ROOM_MB, finish_jobs, memory, world  # noqa: F401

# ruff: noqa: F811


def believe(world, said_id, text, kind="attribute", context=()):
    """Store a fact that was read from `said_id`. Its subject is the first word of `text`."""
    said, (name, _, rest) = world.store.get(said_id), text.partition(" ")
    subject_id = world.id_of(name)
    fact = Fact(
        id=make_id("fact", said_id, text),
        time=said.time,
        text=f"{tag(subject_id)} {rest}",
        kind=kind,
        subject_id=subject_id,
    )
    source = Source(said_id, said.time, getattr(said, "speaker_id", None), context_ids=context)
    world.indexer.save(fact.with_sources((source,)))
    return fact.id


def read(world, *calls, seconds=None):
    """Return the texts that the loop's tools show to a policy."""
    policy = Scripted(*calls)
    reason("What is so?", world.recall(seconds), [policy], rounds=len(calls))
    return {hit.id: hit.text for hit in policy.shown}


def search(text, *types):
    return Call("search", {"text": text, "types": list(types) or None, "rerank": False})


@pytest.mark.parametrize(
    ("words", "wrong", "standing", "left"),
    [
        ("Pia, the welder, mended the gate.", "Pia is a welder.", [], "Pia mended the gate."),
        ("A welder named Pia mends the gate.", "Pia is a welder.", [], "Pia mends the gate."),
        ("Pia is a welder and mended the gate.", "Pia is a welder.", [], "Pia mended the gate."),
        ("My cousin Pia is moving house.", "Pia is Ana's cousin.", [], "Pia is moving house."),
        ("I'm a vet and I live in Cork.", "Ana is a vet.", [], "I live in Cork."),
        ("I live in Cork, but I'm a vet.", "Ana is a vet.", [], "I live in Cork."),
        ("It's late. I like teal best now!", "Ana likes teal best now.", [], "It's late."),
        ("Who bought figs? I loathe them.", "Ana loathes figs.", [], "Who bought figs?"),
        ("I'm a vet. Yes, a vet.", "Ana is a vet.", [], "Yes."),
        ("I'm a vet.", "Ana is a vet.", [], "[…]"),
        ("Pia likes tea and I like tea.", "Ana likes tea.", ["Pia likes tea."], "Pia likes tea."),
        ("I love jazz and I love opera.", "Ana loves jazz.", [], "I love opera."),
        (
            "I love jazz and opera.",
            "Ana loves jazz.",
            ["Ana loves opera."],
            "I love […] and opera.",
        ),
        ("Pia the welder mended it fast.", "Pia works as a welder.", [], "Pia […] mended it fast."),
        ("Meet Rex. He's my pug.", "Ana has a pug, Rex.", [], "Meet Rex."),
        (
            "I reset the gate code. It's 8812 now.",
            "Ana has 8812 as the gate code now.",
            ["Ana reset the gate code."],
            "I reset the gate code.",
        ),
        ("I don't eat fish, okay? It's late.", "Ana does not eat fish.", [], "Okay? It's late."),
        ("I adore figs. The van is here.", "Ana is fond of figs.", [], "The van is here."),
    ],
)
def test_only_the_retracted_claim_is_cut_from_its_words(world, words, wrong, standing, left):
    world.see(0, "Pia")
    said = world.say(HOUR, "Ana", words)
    kept = [believe(world, said, text) for text in standing]
    retract(world.store, believe(world, said, wrong))
    shown = read(world, search(words, "utterance", "fact"))
    assert shown == {said: left, **dict(zip(kept, standing, strict=True))}


@pytest.mark.parametrize(
    ("words", "wrong", "left"),
    [
        ("I hate leeks. The van is not here.", "Ana | not likes | leeks", "The van is not here."),
        (
            "I hate leeks and the van is not here.",
            "Ana | not likes | leeks",
            "The van is not here.",
        ),
        ("I adore Liszt. It looks like snow.", "Ana | likes | Liszt", "It looks like snow."),
        ("I'm based in Cork. The show is live.", "Ana | lives_in | Cork", "The show is live."),
        ("I don't like leeks. It's late.", "Ana | not likes | leeks", "It's late."),
        ("Same. It looks like snow.", "Ana | likes | leeks", "It looks like snow."),
        ("Well. I like it too.", "Ana | likes | leeks", "Well."),
        ("Not me, can't bear it. It's late.", "Ana | not likes | leeks", "It's late."),
        ("My niece Pia mended the gate.", "Ana | related_to niece | Pia", "Pia mended the gate."),
        ("My pug Rex chewed the mat.", "Ana | has_pet pug | Rex", "Rex chewed the mat."),
        ("My aunt adores golf and sent figs.", "Ana's aunt | likes | golf", "My aunt sent figs."),
    ],
)
def test_a_typed_fact_is_cut_by_its_value_and_leaves_whom_it_is_about(world, words, wrong, left):
    world.say(0, "Bo", "Leeks!")
    said = world.say(5, "Ana", words)
    extractor = SimpleNamespace(extract=lambda stretches: [[notation.parse(wrong)]])
    (fact,) = learner_for(world, extractor).learn([said])
    retract(world.store, fact.id)
    assert read(world, search(words, "utterance"))[said] == left


def test_a_reply_that_agrees_is_cut_but_not_what_it_agrees_with(world):
    first, reply = world.say(0, "Ana", "I love jazz."), world.say(5, "Bo", "Same. The van is here.")
    retract(world.store, believe(world, reply, "Bo loves jazz.", context=(first,)))
    assert read(world, search("jazz van")) == {first: "I love jazz.", reply: "The van is here."}


def test_a_standing_fact_does_not_state_the_claim_in_passing(world):
    world.see(0, "Pia")
    said = world.note(HOUR, "Pia, the welder, is coming on Friday.")
    plan = believe(world, said, "Pia is coming on Friday, the welder.", "plan")
    retract(world.store, believe(world, said, "Pia is a welder.", "role"))
    assert read(world, search("Pia", "fact")) == {plan: "Pia is coming on Friday."}


@pytest.mark.parametrize("seconds", [None, DAY], ids=["now", "as of a time before the retraction"])
def test_no_tool_shows_it_until_it_is_reinstated(world, seconds):
    fact_id = believe(world, world.say(0, "Ana", "I'm a vet.", "hall"), "Ana is a vet.")
    calls = [search("vet"), *(Call(name, {"entity": "Ana"}) for name in ("profile", "history"))]
    calls += [Call(name, {"entity": "Ana"}) for name in ("last", "where")]
    retract(world.store, fact_id)
    assert list(read(world, *calls, seconds=seconds).values()) == ["[…]"]
    assert world.recall(seconds).search("vet", types="utterance")[0].text == "I'm a vet."
    reinstate(world.store, fact_id)
    assert set(read(world, *calls, seconds=seconds).values()) == {"I'm a vet.", "Ana is a vet."}


@pytest.mark.parametrize(
    ("speaker", "budget_mb"),
    [(None, None), (None, NO_ROOM_MB), ("Bo", NO_ROOM_MB)],
    ids=["a note that is kept", "a note that is dropped", "speech that is dropped"],
)
def test_a_summary_does_not_repeat_it(memory, world, speaker, budget_mb):
    text = "Ana, a vet, lives in Cork."
    for name in ("Ana", "Bo"):
        world.see(-HOUR, name)
    tell = partial(world.say, speaker=speaker) if speaker else world.note
    said = [tell(day * DAY, text=text) for day in (0, 1)]
    world.note(0, "The vet has retired.")
    world.say(30 * DAY, "Cy", "Hello.")
    fact = world.store.get(believe(world, said[0], "Ana is a vet."))
    again = Source(said[1], at(DAY), fact.teller_id)
    world.store.put(fact.with_sources((*fact.sources, again)))
    finish_jobs(world.store)
    memory.consolidate(budget_mb)
    assert (world.store.get(said[0]) is None) == (budget_mb is not None)
    memory.retract(fact.id)
    (recall := world.recall()).withhold_retracted()
    words = {spot.text for summary in recall.snapshot.select(Summary) for spot in summary.spots}
    assert {"Ana lives in Cork.", "The vet has retired."} <= words and text not in words


def test_a_retracted_place_is_no_answer_as_of_any_time(world):
    world.see(0, "keys", "hall")
    told = believe(world, world.note(HOUR, "Keys: drawer."), "keys are in the drawer.", "location")
    assert "drawer" in world.recall(DAY).where("keys").answer
    retract(world.store, told)
    assert [world.recall(seconds).where("keys").place for seconds in (DAY, None)] == ["hall"] * 2


_WORDS = st.lists(
    st.sampled_from(
        ["I", "Pia", "can", "cans", "vet", "a", "and", ",", ".", "?", "don't", "'s", "茶"]
    ),
    max_size=12,
)


@given(_WORDS, _WORDS)
def test_no_text_keeps_all_the_words_of_a_claim_that_is_cut_from_it(said, claimed):
    redactor, wording = Redactor(lambda one, other: 0.0), " ".join(claimed)
    claim = redactor.claim(wording, ["Pia", "I"])
    left = redactor.without(" ".join(said), claim, [], wording, is_reply=False)
    for sentence in left.replace("?", ".").split("."):
        assert not (claim.words and claim.words <= redactor.claim(sentence, []).words)
