"""Decides which language is spoken, from the sound and from what was spoken before."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from robomem.records.embedding import Embedding
from robomem.records.errors import BadInput
from robomem.records.speech_models import ENGLISH

#: The `language` setting that allows every language.
AUTO = "auto"

# Whisper takes a short or accented phrase for a rare language, so its probabilities are weighed.
# A language starts at 1 and gains these, the last two by its share of the recent speech. Together
# they stay below the odds that a few seconds of a new language reach, about 60 to 1.
_ENGLISH_WEIGHT, _SITE_WEIGHT, _SPEAKER_WEIGHT = 5.0, 10.0, 20.0
#: A detection at least this probable needs no second opinion.
_SURE_PROBABILITY = 0.8
#: How many utterances count as recent.
RECENT_UTTERANCES = 50


def allowed_languages(names: Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """Return the codes for names such as "de" and "pt-BR", or all of `known` for "auto"."""
    codes = [name.strip().lower().replace("_", "-").partition("-")[0] for name in names]
    if codes in ([], [AUTO]):
        return tuple(known)
    for name, code in zip(names, codes, strict=True):
        if code not in known:
            raise BadInput(
                f"the speech model knows no language {name!r};"
                f" use {AUTO!r} alone, or codes such as 'en' or 'en,de'"
            )
    return tuple(dict.fromkeys(codes))


def _likeliest(
    probabilities: Mapping[str, float], at_site: Sequence[str], by_speaker: Sequence[str]
) -> str:
    weights = {ENGLISH: _ENGLISH_WEIGHT}
    for used, weight in ((at_site, _SITE_WEIGHT), (by_speaker, _SPEAKER_WEIGHT)):
        for code, count in Counter(used).items():
            weights[code] = weights.get(code, 0.0) + weight * count / len(used)
    return max(probabilities, key=lambda code: probabilities[code] * (1 + weights.get(code, 0.0)))


class Detection(NamedTuple):
    language: str
    #: Whether the sound alone, or the setting, leaves little doubt.
    is_sure: bool


def detect(
    probabilities: Mapping[str, float],
    allowed: Iterable[str],
    at_site: Sequence[str],
    by_speaker: Sequence[str],
) -> Detection:
    """Choose among `allowed`. The last two arguments are the languages of recent utterances."""
    among = {code: probabilities[code] for code in allowed}
    language = _likeliest(among, at_site, by_speaker)
    return Detection(language, among[language] >= _SURE_PROBABILITY * sum(among.values()))


class LanguageHistory:
    """The languages of the latest utterances at one microphone, each with its voice."""

    def __init__(self, same_voice: float) -> None:
        self._same_voice = same_voice
        self._recent: deque[tuple[str, Embedding | None]] = deque(maxlen=RECENT_UTTERANCES)

    def add(self, language: str, voice: Embedding | None) -> None:
        self._recent.append((language, voice))

    def at_site(self) -> list[str]:
        return [language for language, _ in self._recent]

    def by_speaker(self, voice: Embedding) -> list[str]:
        return [
            language
            for language, heard in self._recent
            if heard is not None and heard.cosine(voice) >= self._same_voice
        ]
