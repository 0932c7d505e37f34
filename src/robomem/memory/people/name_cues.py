"""Finds people's names in a transcript, and whether each is the speaker's own or another's.

Speech recognisers capitalise names, so "I'm Ana" contains a name and "I'm tired" does not.
"""

import calendar
import re
from dataclasses import dataclass
from typing import Literal

from robomem.memory.naming import parts_of_speech

_TITLE = r"(?:Mr|Mrs|Ms|Miss|Dr|Doctor|Nurse|Professor)\.? "
_WORD = r"[^\W\d_a-z][\w-]*(?:'[^\W\d_a-z][\w-]*)?"
_NAME = rf"(?P<name>(?:{_TITLE})?{_WORD}(?: {_WORD}){{0,2}})(?!'?\w)"
_CLAUSE_START = r"(?:^|[.!?,;]\s*)(?i:(?:and|so|oh|well|hi|hey|hello|yes|yeah) )*"
_CLAUSE_END = r"\s*(?:[.!?,;]|$)"

_GREETING = (
    "hi|hey|hello|morning|afternoon|evening|night|thanks|thank you|bye|goodbye|sorry"
    "|welcome(?: back| home)?|meet you|see you"
)
_REQUEST = "can|could|would|will|do|did|have|are|please|what|where|when|how|why|come|look"
_TO_SOMEONE = "you|your|please|that's right|well done"
_WHO_CALLS = "(?:you can|just|please|they|people|everyone) "
_RELATION = r" (?:my|our)(?: [a-z]+){1,2},?"

Use = Literal["own", "presented", "addressed"]


@dataclass(frozen=True)
class _CuePattern:
    use: Use
    pattern: str
    #: True if the pattern can only be introducing a name, so that its match may replace a known
    #: name.
    is_firm: bool = False
    #: True if the pattern also matches other phrases ("Sign here"), so that dictionary words must
    #: be rejected as names.
    is_loose: bool = False


_CUE_PATTERNS = [
    _CuePattern(
        "own", rf"(?i:(?:my|the) name(?: is|'s)|I(?: am|'m) called|I go by),? {_NAME}", True
    ),
    _CuePattern("own", rf"{_CLAUSE_START}(?i:(?:{_WHO_CALLS})?calls? me) {_NAME}", True),
    _CuePattern("own", rf"(?i:\b(?:I am|I'm|it's me)),? {_NAME}"),
    _CuePattern(
        "own", rf"(?i:\bI(?: am|'m) (?:your|the|a))(?: [a-z]+){{1,3}}, {_NAME}{_CLAUSE_END}"
    ),
    _CuePattern("own", rf"(?i:\b(?:hi|hey|hello),? it's) {_NAME}", is_loose=True),
    _CuePattern("own", rf"{_CLAUSE_START}{_NAME} (?:here|speaking)\s*(?:[.!,;]|$)", is_loose=True),
    _CuePattern("presented", rf"{_CLAUSE_START}(?i:this is) {_NAME}", is_loose=True),
    _CuePattern("presented", rf"{_CLAUSE_START}(?i:this is){_RELATION} {_NAME}"),
    _CuePattern("presented", rf"{_CLAUSE_START}(?i:meet|say hello to)(?:{_RELATION})? {_NAME}"),
    _CuePattern("addressed", rf"(?i:\b(?:{_GREETING})),? {_NAME}{_CLAUSE_END}"),
    _CuePattern("addressed", rf"(?i:\b(?:{_TO_SOMEONE})\b)[^.!?,]{{0,200}}, {_NAME}\s*(?:[.!?]|$)"),
    _CuePattern("addressed", rf"(?:^|[.!?]\s+){_NAME}, (?=(?:{_REQUEST})\b)"),
]
#: Matches the start of reported or hypothetical speech, in which names are ignored.
_REPORTED = re.compile(
    r"(?:\b(?:sa(?:y|ys|id)|t(?:ell|ells|old)|ask(?:s|ed)|th(?:ink|inks|ought)|repl(?:y|ies|ied)"
    r"|answer(?:s|ed)|cried|wrote|pretend\w*|if|whether)\b(?! hello)|[\"\u201c])[^.!?]*$",
    re.IGNORECASE,
)
_SPELLED_OUT = re.compile(r"my name(?: is|'s) (?P<name>[a-z]+)\s*(?:[.!,]|$)", re.IGNORECASE)

#: Words that are often capitalised but are not names.
_NOT_NAMES = {
    *(word.lower() for word in [*calendar.day_name, *calendar.month_name]),
    *"""
    i i'm ok okay oh ah um uh hmm hey hi hello yes yeah no not so well now then and but or also
    please thanks sorry right fine good great sure here there it he she we they you the a an my
    everyone everybody someone somebody anyone nobody nothing something everything all
    guys folks sir madam mum mom dad god
    come stay wait sit stop look listen over in up down put get still just again back first next
    today tomorrow tonight yesterday anyway besides however otherwise meanwhile christmas
    african american arab asian australian austrian belgian brazilian british canadian chilean
    chinese colombian cuban czech danish dutch egyptian english european filipino finnish french
    german greek hungarian indian indonesian iranian irish israeli italian jamaican japanese
    kenyan korean lebanese malaysian mexican moroccan nigerian norwegian pakistani persian
    polish portuguese romanian russian scottish spanish swedish swiss taiwanese thai turkish
    ukrainian vietnamese welsh buddhist catholic hindu jewish muslim protestant sikh
    """.split(),  # noqa: SIM905
} - {"", "april", "may", "june"}


@dataclass(frozen=True)
class NameCue:
    name: str
    use: Use
    is_firm: bool = False


def name_cues(text: str) -> list[NameCue]:
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    cues: dict[str, NameCue] = {}
    for form in _CUE_PATTERNS:
        for match in re.finditer(form.pattern, text):
            start, end = match.span("name")
            questioned = form.use != "addressed" and text[end:].startswith("?")
            name = _as_name(match["name"], opens_sentence=start == 0)
            if name is None or questioned or _REPORTED.search(text[:start]):
                continue
            if not (form.is_loose and all(map(parts_of_speech, name.split()))):
                cues.setdefault(name, NameCue(name, form.use, form.is_firm))
    # After "my name is", even a word without its capital is a name.
    spelled = _SPELLED_OUT.search(text)
    if not cues and spelled and not _REPORTED.search(text[: spelled.start()]):
        name = _as_name(spelled["name"].capitalize(), opens_sentence=True)
        return [NameCue(name, "own")] if name else []
    return list(cues.values())


def _as_name(phrase: str, opens_sentence: bool) -> str | None:
    words = []
    for word in phrase.split():
        shouted = word.isupper() and len(word) > 2
        if word.lower() in _NOT_NAMES or not word[0].isupper() or shouted:
            break
        words.append(word)
    if not words or re.fullmatch(_TITLE, " ".join(words) + " ") or len(words[0]) < 2:
        return None
    # Reject an opening adverb or adjective, as in "Honestly, do you...". Nouns and verbs pass, as
    # many names are also those.
    if opens_sentence and {"ADV", "ADJ"} & parts_of_speech(words[0]):
        return None
    return " ".join(words)
