import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.memory.facts.restating import Restater
from robomem.records.text_models import Line


def restate(*turns):
    """The last turn's statements. A turn is "Ana: words"."""
    restater = Restater(["Ana", "Bo", "Cy"], lambda noun: noun in ("boss", "sister", "guest"))
    return [restater.restate(Line(*turn.split(": ", 1))) for turn in turns][-1]


@pytest.mark.parametrize(
    ("turns", "texts"),
    [
        (["Ana: I drink my tea black."], ["Ana drinks Ana's tea black."]),
        (["Ana: I'm a vet and I live here."], ["Ana is a vet.", "Ana lives here."]),
        (["Ana: Bo and I like tea."], ["Bo and Ana like tea."]),
        (["Ana: You hate olives, Bo."], ["Bo hates olives."]),
        (["Bo: Hello.", "Ana: I made this for you."], ["Ana made this for you."]),
        (["Ana: Cy is coming.", "Bo: She loves jam."], ["Cy loves jam."]),
        (["Ana: I hate olives.", "Bo: Me too."], ["Bo hates olives."]),
        (["Ana: I don't ski.", "Bo: Neither do I."], ["Bo does not ski."]),
        (["Ana: Who bought olives?", "Bo: I love them."], ["Bo loves olives."]),
        (["Ana: I love coffee.", "Bo: Can't stand it."], ["Bo cannot stand coffee."]),
        (["Ana: Do you take milk?", "Bo: No."], ["Bo does not take milk."]),
        (["Ana: Who is Cy?", "Bo: My sister."], ["Cy is Bo's sister."]),
        (["Ana: Never eat fish, me."], ["Ana never eats fish."]),
        (["Ana: I hate jam. Give me honey.", "Bo: Same here."], ["Give Bo honey."]),
        (["Ana: No sugar for me, thanks."], ["No sugar for Ana."]),
        (["Ana: Please remember that I hate nuts."], ["Ana hates nuts."]),
        (["Ana: If a guest comes, greet them."], ["If a guest comes, greet them."]),
    ],
)
def test_each_sentence_stands_alone(turns, texts):
    assert [statement.text for statement in restate(*turns)] == texts


@pytest.mark.parametrize(
    ("text", "mood"),
    [
        ("Do you like tea?", "question"),
        ("If I had a dog I'd walk it.", "supposition"),
        ("I might take up golf.", "supposition"),
        ("Pip, never open the door, okay?", "request"),
        ("I never open the door.", "statement"),
    ],
)
def test_moods(text, mood):
    assert [statement.mood for statement in restate(f"Ana: {text}")] == [mood]


@pytest.mark.parametrize(
    ("text", "subject", "source"),
    [
        ("I like tea.", "Ana", "self"),
        ("Bo likes tea.", "Bo", "other"),
        ("Cy says Bo likes tea.", "Bo", "report"),
        ("My boss likes tea.", "Ana's boss", "other"),
        ("My lesson is on Monday.", "Ana", "self"),
        ("The code is 12.", None, "self"),
    ],
)
def test_whom_a_statement_is_about(text, subject, source):
    (statement,) = restate(f"Ana: {text}")
    assert (statement.subject, statement.source) == (subject, source)


def test_a_statement_knows_how_far_back_it_reaches():
    (statement,) = restate("Ana: I like jam.", "Cy: Me too.", "Bo: Same here.")
    assert (statement.text, statement.earlier_used) == ("Bo likes jam.", 2)


WORDS = "I you she it them my 's , . ? no yes me too is do not like and Ana tea remember that if"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), max_size=8), min_size=1, max_size=3))
def test_any_conversation_restates(turns):
    lines = [f"{'Ana' if index % 2 else 'Bo'}: {' '.join(t)}" for index, t in enumerate(turns)]
    assert all(0 <= statement.earlier_used < len(turns) for statement in restate(*lines))
