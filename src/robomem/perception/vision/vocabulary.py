"""The list of things that the open-vocabulary detector looks for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    #: The label, and then other names for the same thing.
    names: tuple[str, ...]
    #: False for such things as a wall or a hand, which are listed only as rivals to the others.
    is_object: bool = True

    @property
    def label(self) -> str:
        return self.names[0]


def plain(phrase: str) -> str:
    return " ".join(phrase.casefold().split())


class Vocabulary:
    """Parses the format that `models/vocabulary.txt` describes."""

    def __init__(self, text: str):
        lines = [line.strip() for line in text.splitlines()]
        self.terms = [
            Term(tuple(map(plain, line.lstrip("-").split(","))), not line.startswith("-"))
            for line in lines
            if line and not line.startswith("#")
        ]
        self._by_name = {name: term for term in self.terms for name in term.names}

    def term(self, phrase: str) -> Term | None:
        """Return the term that a name or its plural belongs to."""
        name = plain(phrase)
        spellings = name, name.removesuffix("s"), name.removesuffix("es")
        return next(filter(None, map(self._by_name.get, spellings)), None)
