"""Decides which person a name heard in conversation belongs to."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from robomem.memory.naming import give_name
from robomem.memory.people.name_cues import name_cues
from robomem.records.entities import NameSource
from robomem.records.observations import Utterance
from robomem.store.entity_index import name_key
from robomem.store.store import Store

_REPLY_TIMEOUT = timedelta(seconds=8)
_ABOUT_ANOTHER = re.compile(r"\b(?:he|she|his|her|him|my|our|meet|hello to)\b", re.IGNORECASE)
_OPENS_WITH_A_NAME = re.compile(r"(?!(?:Hi|Hey|Hello|Yes|Yeah|Oh|Well|Okay|So)\b)[A-Z]\w+, ")


@dataclass(frozen=True)
class _PendingName:
    """A name that was called out, and that will be given to the next other person who speaks."""

    name: str
    said: Utterance


class Introductions:
    def __init__(self, store: Store, robot_name: str):
        self._store = store
        self._robot_name = name_key(robot_name)
        self._pending: _PendingName | None = None

    def hear(
        self, utterance: Utterance, recent_speakers: Collection[str], in_view: Collection[str]
    ) -> None:
        """Assign the names in an utterance to people.

        `in_view` are the people who were seen not speaking during the utterance.
        """
        cues = [c for c in name_cues(utterance.text) if name_key(c.name) != self._robot_name]
        speaker = utterance.speaker_id
        self.learn_own_name(utterance)
        if self._pending and name_key(self._pending.name) in {name_key(c.name) for c in cues}:
            # The pending name was said again, so it probably belongs to a third person. Drop it.
            self._pending = None
            return
        self._assign_pending(utterance)
        addresses_someone = bool(_OPENS_WITH_A_NAME.match(utterance.text))
        for cue in cues:
            if cue.use == "own":
                continue
            onlookers = self._others(in_view, speaker)
            if (
                cue.use == "presented"
                and speaker is not None
                and self._store.entity_index.name(speaker) is None
                and not (addresses_someone or _ABOUT_ANOTHER.search(utterance.text) or onlookers)
            ):
                # Read "This is Diane" as a self-introduction, as on the telephone. An explicit one
                # later overrides it.
                self._name(speaker, cue.name, "addressed", utterance)
            elif not self._is_present(cue.name, [*recent_speakers, *in_view]):
                others = self._others(recent_speakers, speaker)
                if cue.use == "addressed" and len(others) == 1:
                    self._name_if_nameless(others[0], cue.name, utterance)
                elif cue.use == "presented" and len(onlookers) == 1 and speaker is not None:
                    self._name_if_nameless(onlookers[0], cue.name, utterance)
                else:
                    self._pending = _PendingName(cue.name, utterance)

    def learn_own_name(self, utterance: Utterance) -> None:
        """Learn a name that speakers give for themselves.

        Only an explicit form such as "my name is" replaces a name that they gave before.
        """
        speaker = utterance.speaker_id
        for cue in name_cues(utterance.text):
            if cue.use == "own" and speaker is not None:
                sources = {name.source for name in self._store.entity_index.names(speaker)}
                if cue.is_firm or "introduced" not in sources:
                    self._name(speaker, cue.name, "introduced", utterance)

    def _assign_pending(self, reply: Utterance) -> None:
        pending = self._pending
        if pending is None or reply.speaker_id is None:
            return
        if reply.time - pending.said.end > _REPLY_TIMEOUT or pending.said.speaker_id is None:
            self._pending = None
        elif self._others([reply.speaker_id], pending.said.speaker_id):
            self._pending = None
            self._name_if_nameless(reply.speaker_id, pending.name, pending.said)

    def _others(self, people: Collection[str], speaker: str | None) -> list[str]:
        entity_index = self._store.entity_index
        own = entity_index.canonical(speaker) if speaker else None
        return sorted({one for one in map(entity_index.canonical, people) if one != own})

    def _is_present(self, name: str, people: Collection[str]) -> bool:
        return bool(
            set(self._store.entity_index.named(name, "person")) & set(self._others(people, None))
        )

    def _name_if_nameless(self, entity_id: str, name: str, utterance: Utterance) -> None:
        if self._store.entity_index.name(entity_id) is None:
            self._name(entity_id, name, "addressed", utterance)

    def _name(self, entity_id: str, name: str, source: NameSource, utterance: Utterance) -> None:
        give_name(self._store, entity_id, name, source, utterance.time, utterance.id)
