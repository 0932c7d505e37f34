import pytest

from robomem.memory.facts.grammar import parse
from robomem.memory.facts.moods import binds
from robomem.memory.facts.scopes import scopes


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("Ana locks the door.", None),
        ("Ana manages to lock the door.", None),
        ("Ana does not knock, but locks the door.", None),
        ("Ana didn't lock the door.", "denied"),
        ("Ana forgets to lock the door.", "denied"),
        ("Ana no longer locks the door.", "denied"),
        ("Ana will lock the door.", "intended"),
        ("Ana is going to lock the door.", "intended"),
        ("Ana used to lock the door.", "former"),
    ],
)
def test_what_a_deed_falls_under(text, scope):
    words = parse(text, ["Ana"])
    under = zip(words, scopes(words), strict=True)
    assert [found for word, found in under if word.lower.startswith("lock")] == [scope]


@pytest.mark.parametrize(
    ("text", "is_rule"),
    [
        ("Guests are allowed upstairs.", True),
        ("Anyone can open the safe.", True),
        ("The door has to stay open.", True),
        ("Ana can swim.", False),
        ("The party is in May.", False),
    ],
)
def test_a_statement_may_be_a_rule(text, is_rule):
    assert binds(parse(text, ["Ana"])) == is_rule
