"""Reduces a text to the stems of its content words, so that two wordings can be compared."""

import re
import unicodedata
from functools import lru_cache

#: "Up", "down", "off" and "out" are not listed, because they can name a state: "the lift is down".
#: Unlike a search's `STOP_WORDS`, these hold prepositions such as "under", and no word such as
#: "all" that can tell two facts apart.
_FUNCTION_WORDS = frozenset(
    """a an the this that these those some any i me my you your he him his she her it its we us our
    they them their there who whom whose which what and or but so if because than as about above
    across after against along among around at before behind below beneath beside between by during
    for from in inside into near of on onto over per since through to towards under until upon with
    am is are was were be been being do does did have has had having can could may might must shall
    should will would""".split()  # noqa: SIM905
)
_NEGATION = re.compile(r"\b(?:\w+n't|cannot|without)\b")
_CLITIC = re.compile(r"(?<=\w)'(?:s|m|re|ve|ll|d)\b")


def content_stems(text: str) -> frozenset[str]:
    """Return the stems of the words that carry meaning, with case and accents folded.

    "The café's printers haven't jammed" gives "cafe", "printer", "not" and "jam".
    """
    letters = unicodedata.normalize("NFKD", text.replace("\u2019", "'")).casefold()
    folded = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = re.findall(r"\w+", _CLITIC.sub("", _NEGATION.sub("not", folded)))
    return frozenset(_stem(word) for word in words if word not in _FUNCTION_WORDS)


def topic_stems(text: str) -> frozenset[str]:
    """Return `content_stems` without adverbs, such as "again", "too" and "not"."""
    return frozenset(stem for stem in content_stems(text) if lemmas(stem).keys() != {"ADV"})


@lru_cache(maxsize=20_000)
def lemmas(word: str) -> dict[str, str]:
    """Return a lower-case word's lemma by part of speech, such as {"VERB": "jam"} for "jammed"."""
    import lemminflect  # Loading it is slow, and most commands do not need it.

    return {part: found[0] for part, found in lemminflect.getAllLemmas(word).items()}


def _stem(word: str) -> str:
    if not lemmas(word):
        return re.sub(r"(?<=\w\w[^su])s$", "", word)
    # Both steps are needed for "paintings", "painting" and "painted" to share a stem.
    singular = lemmas(word).get("NOUN", word)
    return lemmas(singular).get("VERB", singular)
