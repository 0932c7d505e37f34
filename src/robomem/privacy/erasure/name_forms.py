"""Splits text into comparable words, and lists the forms in which a name is written."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

#: Scripts that do not put a space after a name: Thai, Lao, Burmese, Khmer, hiragana, Han, Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u3096\u3400-\u9fff\uac00-\ud7a3"
    "\uf900-\ufaff\U00020000-\U000323af"
)
_KATAKANA = "\u30a1-\u30fa\u30fc\uff66-\uff9f"
#: Accents and vowel points, which writers often leave out.
_ACCENTS = "\u0300-\u036f\u05b0-\u05bc\u064b-\u065f"
#: Python's `\w` does not match the vowel signs of Indic scripts.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(
    rf"[{_UNSPACED}]|[{_KATAKANA}]+|(?:[^\W_{_UNSPACED}{_KATAKANA}]|[{_ACCENTS}{_INDIC}])+"
)
_LATIN_LETTER = re.compile(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})\b")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_HAN_OR_HANGUL_NAME = re.compile("[\u3400-\u9fff\uac00-\ud7a3]{2,4}")
_HAN_THEN_KANA_NAME = re.compile(f"([\u3400-\u9fff]+)([\u3041-\u3096{_KATAKANA}]+)")

TITLES = frozenset({"mr", "mrs", "ms", "miss", "mx", "dr", "doctor", "prof", "professor", "sir"})

Key = tuple[str, ...]
#: A "fragment" is part of a name that is written without spaces, so where it ends is a guess.
Role = Literal["full", "first", "last", "fragment"]


class TextToken(NamedTuple):
    #: The word without case or accents.
    key: str
    start: int
    end: int


class NameForm(NamedTuple):
    key: Key
    role: Role


def words_in(text: str) -> list[TextToken]:
    """Split the text into words. In a script without spaces, each character counts as a word."""
    return [TextToken(_normalised(match[0]), *match.span()) for match in _WORD.finditer(text)]


def key_of(text: str) -> Key:
    return tuple(word.key for word in words_in(text))


def without_title(key: Key) -> Key:
    return without_title(key[1:]) if len(key) > 1 and key[0] in TITLES else key


def is_unspaced(text: str) -> bool:
    return re.match(f"[{_UNSPACED}]", text) is not None


def forms_of(name: str) -> set[NameForm]:
    """Return the whole name and its parts.

    "Dr Lena Müller" also gives "Lena", "Muller" and "Mueller".
    """
    name = unicodedata.normalize("NFC", name)
    run_together = re.sub(r"(?<=\w)['\u2019-](?=\w)", "", name)  # "O'Brien" is also "OBrien".
    return _forms(name) | _forms(name.translate(_UMLAUTS)) | _forms(run_together)


def _forms(name: str) -> set[NameForm]:
    forms = {NameForm(key_of(name), "full")}
    parts = re.split(r"[\s・·]+", name.strip())
    while len(parts) > 1 and " ".join(key_of(parts[0])) in TITLES:
        parts.pop(0)
    if len(parts) > 1:
        forms.add(NameForm(key_of(" ".join(parts)), "full"))
    elif _HAN_OR_HANGUL_NAME.fullmatch(name):
        middle = len(name) // 2
        forms |= {NameForm(key_of(part), "fragment") for part in (name[:middle], name[middle:])}
    elif match := _HAN_THEN_KANA_NAME.fullmatch(name):
        forms |= {NameForm(key_of(part), "fragment") for part in match.groups()}
    for index, part in enumerate(parts):
        is_particle = part.islower() and not name.islower()  # the "van" of "Ana van Dijk"
        if is_particle and 0 < index < len(parts) - 1:
            forms.add(NameForm(key_of(" ".join(parts[index:])), "last"))
        if part != name and not is_particle and sum(map(str.isalpha, part)) > 1:
            forms.add(NameForm(key_of(part), "last" if index == len(parts) - 1 else "first"))
    return {form for form in forms if form.key}


@lru_cache(maxsize=50_000)
def _normalised(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = re.sub(f"[{_ACCENTS}]", "", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", "".join(map(_base_letter, bare)))


def _base_letter(character: str) -> str:
    """Return the base of a letter that Unicode does not decompose, such as "ł" or "ø", from its
    name.
    """
    match = _LATIN_LETTER.match(unicodedata.name(character, ""))
    return match[1].lower() if match else character
