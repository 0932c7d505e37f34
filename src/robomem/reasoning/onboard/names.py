"""Finds who a name means, even as a speech recogniser spells it."""

import re
import unicodedata

from robomem.recall.operators import Recall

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
    """What "Ana" and "Anna", or "Jon" and "John", share."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    key = "".join(letter for letter in letters if not unicodedata.combining(letter))
    for spelling, sound in _SAME_SOUND:
        key = re.sub(spelling, sound, key)
    return key


def people_called(name: str, recall: Recall) -> list[str]:
    """Those who bear the name; failing that, the one person whose name sounds the same."""
    if bearers := recall.resolve(name, "person"):
        return bearers
    snapshot, key = recall.snapshot, sound_key(name)
    alike = [
        person.id
        for person in snapshot.entity_index.entities("person", snapshot.at)
        if any(
            key in map(sound_key, (known.name, known.name.split()[0]))
            for known in snapshot.entity_index.names(person.id, snapshot.at)
        )
    ]
    return alike if len(alike) == 1 else []
