"""Finds a place's name in speech, or guesses it from the objects seen there."""

import re
from collections import Counter
from collections.abc import Callable, Collection

_PLACE_NOUNS = """
    aisle annex area atrium attic bakery balcony bar barn basement bay booth building cafe
    cafeteria canteen cellar clinic closet conservatory corner corridor courtyard deck den depot
    dock dormitory elevator entrance entryway exit floor foyer gallery garage garden gate
    greenhouse gym hall hallway hangar kitchen kitchenette lab laboratory landing larder laundry
    library lift lobby loft lounge nook nursery office pantry passage patio pharmacy porch
    reception restaurant shed shop stable staircase stairwell station storage store studio study
    suite terrace theatre toilet veranda ward warehouse wing workshop yard zone
""".split()  # noqa: SIM905
_NAME = r"(?P<article>(?:the|our|my|your) )?(?P<name>[\w'-]+(?: [\w'-]+){0,3}?)"
_END = r"(?:(?: right)? now| here)?(?:\s*(?:[.!,;]|$)| (?:where|and) )"
_START = r"(?:^|[.!,;]\s*)(?:(?:and|so|now|okay|ok|remember(?: that)?) )*"
_PRESENTED = re.compile(
    rf"{_START}(?:this is|here is|here's|(?:we|you)(?: are|'re)(?: now)? (?:in|at)"
    rf"|welcome to|this (?:room|place|area|spot) is) {_NAME}{_END}",
    re.IGNORECASE,
)
_NAMED_OUTRIGHT = re.compile(
    rf"{_START}(?:this (?:room|place|area|spot) is called "
    rf"|(?:we |let's )?call this (?:room|place|area|spot) ){_NAME}{_END}",
    re.IGNORECASE,
)
_NO_ROOMS = {"broom", "groom", "mushroom"}
_NOT_IN_A_NAME = {
    "not",
    "no",
    "for",
    "from",
    "to",
    "in",
    "of",
    "near",
    "wrong",
    "a",
    "the",
    "best",
    "favourite",
    "favorite",
}

#: For each type of room, the weight of evidence that each object class gives for it.
_FURNISHINGS: dict[str, dict[str, float]] = {
    "kitchen": {"refrigerator": 2, "oven": 2, "microwave": 2, "toaster": 2, "sink": 1, "bowl": 0.5},
    "bathroom": {"toilet": 3, "toothbrush": 1, "hair drier": 1, "sink": 1},
    "bedroom": {"bed": 3, "teddy bear": 0.5},
    "living room": {"couch": 2, "tv": 1, "remote": 1},
    "dining room": {"dining table": 1, "chair": 0.5, "wine glass": 0.5, "bowl": 0.5, "fork": 0.5},
    "office": {"keyboard": 1, "mouse": 1, "laptop": 1, "book": 0.5, "chair": 0.5},
}


def taught_name(text: str, is_known: Callable[[str], object] = lambda _: False) -> str | None:
    """Return the place name taught by a sentence such as "This is the kitchen", or None.

    Questions and sentences such as "This is the problem" teach none. A name for which `is_known` is
    true is accepted even if it has no place noun.
    """
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if match := _NAMED_OUTRIGHT.search(text):
        return match["name"]
    for match in _PRESENTED.finditer(text):
        if match["article"] and is_known(match["name"]):
            return match["name"]
        words = match["name"].lower().split()
        # The head noun is the last word, or the word before a final number or letter ("bay 4",
        # "ward B").
        head = (
            words[-2]
            if len(words) > 1 and (words[-1].isdigit() or len(words[-1]) == 1)
            else words[-1]
        )
        is_place = head in _PLACE_NOUNS or (head.endswith("room") and head not in _NO_ROOMS)
        is_surname = (
            len(words) == 2
            and not match["article"]
            and match["name"].istitle()
            and head == words[-1]
        )
        if is_place and words != ["zone"] and not is_surname and not _NOT_IN_A_NAME & set(words):
            return match["name"]
    return None


def likely_name(labels: Collection[str]) -> str | None:
    """Return the type of room that these object classes suggest, or None if none stands out."""
    scores = Counter(
        {
            room: sum(cues.get(label, 0) for label in set(labels))
            for room, cues in _FURNISHINGS.items()
        }
    )
    (room, best), (_, second) = scores.most_common(2)
    return room if best >= 2 and best > second else None
