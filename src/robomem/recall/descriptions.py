"""Takes a noun phrase apart: "the tall cup with flowers on the table"."""

import re
from dataclasses import dataclass

from robomem.language.prepositions import split_at_preposition

_ARTICLE = re.compile(r"^(the|an?|this|that|some|any|our) ", re.IGNORECASE)
#: "With birds on it" gives no location, and "that is on the shelf" only what follows the verb.
_FILLER = re.compile(r" (on|in) (it|them)\b| (that|which)('s| is| are)\b", re.IGNORECASE)
_POSTMODIFIER = re.compile(r" (with|without|made|about|from|for|that|which)\b.*", re.IGNORECASE)
#: A picture shows no owner and no history, and image-text models pass over a negation.
_INVISIBLE = re.compile(
    r"['\u2019]s? |\b(my|your|his|her|their|without|no|not|from|for|that|which)\b", re.IGNORECASE
)
_NEED = re.compile(r"(some|any)(thing|where)\b.|an? (place|thing) (to|for) ", re.IGNORECASE)


@dataclass(frozen=True)
class Description:
    #: The noun and the words before it, without an article: "tall cup".
    noun_phrase: str
    #: The words after it that are no location: "with flowers".
    postmodifier: str = ""
    relation: str | None = None
    landmark: str = ""

    @classmethod
    def parse(cls, text: str) -> "Description":
        rest, relation, landmark = _FILLER.sub("", " ".join(text.split())), None, ""
        if (parts := split_at_preposition(rest)) and parts[0]:
            rest, relation, landmark = parts
        rest = _ARTICLE.sub("", rest)
        match = _POSTMODIFIER.search(rest)
        cut = match.start() if match else len(rest)
        return cls(rest[:cut], rest[cut:].strip(), relation, landmark)

    @property
    def looks(self) -> str:
        """All of it but the location."""
        return f"{self.noun_phrase} {self.postmodifier}".strip()

    @property
    def is_visible(self) -> bool:
        return not _INVISIBLE.search(self.looks)


def is_need(text: str) -> bool:
    """Return whether the words give a purpose in place of a noun: "something to drink from"."""
    return bool(_NEED.match(text.strip()))
