"""Respells a name in a question as the memory has it, since recognisers vary in spelling."""

import re
import unicodedata

from robomem.recall.snapshot import Snapshot
from robomem.recall.surroundings import is_spoken_of

#: Spellings of one sound. Vowels stay apart, as they are all that parts Dan from Don.
_SAME_SOUND = (
    (r"ph", "f"),
    (r"ch(?=[lr])|ck|c(?=[aoulr]|$)", "k"),
    (r"z", "s"),
    (r"(?:ie|ey|ee)$|y", "i"),
    (r"(?<=[aeiout])h(?![aeiou].)", ""),
    (r"(?<=t)h", ""),
    (r"(.)\1+", r"\1"),
    (r"(?<=..[^aeiou])e$", ""),
)


def sound_key(name: str) -> str:
    """Return the key that "Ana" and "Anna", or "Jon" and "John", share."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    key = "".join(letter for letter in letters if not unicodedata.combining(letter))
    for spelling, sound in _SAME_SOUND:
        key = re.sub(spelling, sound, key)
    return key


def with_known_spellings(question: str, snapshot: Snapshot) -> str:
    """Replace each name that the memory never met with the one person's name that sounds alike."""
    index, at = snapshot.entity_index, snapshot.at

    def respelt(word: re.Match[str]) -> str:
        if not word[0].istitle() or index.named(word[0], at=at):
            return word[0]
        names = {person.id: index.name(person.id, at) for person in index.entities("person", at)}
        alike = [
            name
            for person_id, name in names.items()
            if name and sound_key(name.split()[0]) == sound_key(word[0])
            if not snapshot.is_withheld(person_id)
        ]
        if len(alike) != 1 or is_spoken_of(snapshot, word[0], None):
            return word[0]
        return alike[0]

    # The first word has a capital whatever it is.
    return re.sub(r"(?<= )\w{3,}", respelt, question)
