"""English words for days, months and small numbers."""

from collections.abc import Iterable

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
#: Holidays with a fixed month and day.
HOLIDAYS = {
    "christmas eve": (12, 24),
    "christmas day": (12, 25),
    "christmas": (12, 25),
    "boxing day": (12, 26),
    "new year's eve": (12, 31),
    "new year's day": (1, 1),
    "valentine's day": (2, 14),
    "halloween": (10, 31),
}

_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth""".split()  # noqa: SIM905
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
_VALUES = {
    **{word: value for words in (_CARDINALS, _ORDINALS) for value, word in enumerate(words, 1)},
    **_TENS,
    **{"a": 1, "an": 1, "twentieth": 20, "thirtieth": 30},
}


def any_of(words: Iterable[str]) -> str:
    """Return a regular expression for one of the words, the longest first."""
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


#: Regular expressions for what `number` and `month_number` read.
HOUR_WORD = any_of(_CARDINALS[:12])
CARDINAL = rf"(?:\d{{1,3}}|{any_of(_TENS)}(?:[- ]{any_of(_CARDINALS[:9])})?|{any_of(_CARDINALS)})"
DAY_OF_MONTH = (
    rf"(?:\d\d?(?:st|nd|rd|th)?(?![\d:])|(?:twenty|thirty)[- ]{any_of(_ORDINALS[:9])}"
    rf"|twentieth|thirtieth|{any_of(_ORDINALS)})"
)
MONTH = any_of({*MONTHS, *(month[:3] for month in MONTHS), "sept"})


def number(words: str) -> int:
    """Read "21", "21st", "twenty-one" or "twenty first"."""
    if words[0].isdigit():
        return int(words.rstrip("stndrh"))
    return sum(_VALUES[word] for word in words.replace("-", " ").split())


def month_number(name: str) -> int:
    """Read "3", "mar" or "march"."""
    return int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1
