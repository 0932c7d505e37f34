"""Decides, record by record, whether a text names the people who are being forgotten."""

from collections.abc import Collection
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from robomem.privacy.erasure.name_forms import forms_of
from robomem.privacy.erasure.name_matching import MentionFinder, NameMention, scrubbed
from robomem.privacy.erasure.unlinked_duplicates import logged_elsewhere, spoken_of_as
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.base import Record
from robomem.records.entities import Name
from robomem.records.erasures import FORGOTTEN_PLACEHOLDER
from robomem.records.observations import Utterance
from robomem.records.summaries import Spot
from robomem.store.store import Store

Said = TypeVar("Said", Utterance, Spot)


class Choices(NamedTuple):
    """Ids of the records on which the user overrules the search."""

    #: Records in doubt that do mean the person.
    also: frozenset[str] = frozenset()
    #: Records that hold the name, but do not mean the person.
    keep: frozenset[str] = frozenset()


class Doubt(NamedTuple):
    record: Record
    text: str
    reason: str


class NameSearch:
    def __init__(self, store: Store, people: Collection[str], sense: WordSense, choices: Choices):
        names = list(store.scan(Name)) if people else []
        self.forms = {f for name in names if name.entity_id in people for f in forms_of(name.name)}
        #: Names of people who were only spoken of, and who may be these people.
        self.aliases = spoken_of_as(store, people, self.forms)
        same = {*people, *(alias.entity_id for alias in self.aliases)}
        same |= logged_elsewhere(store, people, names)
        others = (name for name in names if name.entity_id not in same)
        self._finder = MentionFinder(self.forms, others, sense)
        self._choices = choices
        #: Ids of the records that were found to name the people.
        self.naming: set[str] = set()
        self.doubts: list[Doubt] = []
        #: Ids of all records on which the user could overrule the search.
        self.judged: set[str] = set()

    def spellings_in(self, text: str) -> list[str]:
        return self._finder.spellings_in(text)

    def mentions_in(self, text: str) -> list[NameMention]:
        return self._finder.find(text)

    def scrub(self, record: Record, text: str) -> str:
        """Return one of the record's texts without the name, and note what is left in doubt."""
        found = self._finder.find(text)
        reason = next((mention.doubt for mention in found if mention.doubt), None)
        if found:
            self.judged.add(record.id)
        if record.id in self._choices.keep:
            return text
        result = scrubbed(
            text, (m for m in found if not m.doubt or record.id in self._choices.also)
        )
        if reason:
            self.doubt(record, result, reason)
        if result != text:
            self.naming.add(record.id)
        return result

    def scrub_speech(self, record: Record, said: Said) -> Said:
        """Return speech without the name, both in English and in the speaker's own words.

        The English decides whether a word means the person, as the models that judge this read only
        English. Own words in which the name cannot be located, as in another script, go whole.
        """
        english, original = said.text or "", said.original
        text = self.scrub(record, english)
        if original and text != english:
            original = scrubbed(original, self.mentions_in(original))
            is_left = any(
                word.casefold() in original.replace(FORGOTTEN_PLACEHOLDER, "").casefold()
                for word in self.spellings_in(english)
            )
            if is_left or original.count(FORGOTTEN_PLACEHOLDER) < text.count(FORGOTTEN_PLACEHOLDER):
                original = FORGOTTEN_PLACEHOLDER
        elif original and not self.spellings_in(english):
            # The translation lost the name or changed it, so it cannot be located there.
            original = self.scrub(record, original)
            if original != said.original:
                text = FORGOTTEN_PLACEHOLDER
            elif (
                not self.spellings_in(original)
                and self._finder.may_be_inflected_in(original)
                and self.doubt(record, original, "a word starts with their name")
            ):
                text = original = FORGOTTEN_PLACEHOLDER
        if (text, original) == (english, said.original):
            return said
        return replace(said, text=text, original=original)

    def doubt(self, record: Record, text: str, reason: str) -> bool:
        """Record a doubt and return False, or return True if the user said the record means the
        person.
        """
        self.judged.add(record.id)
        if record.id in self._choices.also:
            return True
        if record.id not in self._choices.keep:
            self.doubts.append(Doubt(record, text, reason))
        return False
