"""The job that hears a doubtful utterance again, and mends its words, names and facts."""

from collections.abc import Iterable

from msgspec.structs import replace

from robomem.app.models import Models
from robomem.app.settings import Settings, listed
from robomem.memory.indexing import Indexer
from robomem.memory.mending import revise
from robomem.perception.hearing.clips import decode_wav
from robomem.perception.hearing.languages import RECENT_UTTERANCES
from robomem.perception.hearing.second_hearing import Context, SecondHearing
from robomem.perception.hearing.transcription import Wording
from robomem.records.entities import Name
from robomem.records.facts import Fact
from robomem.records.observations import Utterance
from robomem.records.speech_models import ENGLISH
from robomem.store.store import Store

_MAX_NAMES = 200
#: From this length, an utterance's first hearing is evidence of its own language.
_MIN_TELLING_CHARACTERS = 20


class SecondHearingJob:
    def __init__(self, store: Store, settings: Settings, models: Models, indexer: Indexer):
        self._store = store
        self._settings = settings
        self._models = models
        self._indexer = indexer

    def _hearing(self) -> SecondHearing:
        return SecondHearing(
            self._models.get("voice_activity"),
            self._models.get("second_hearing"),
            listed(self._settings.language),
        )

    def run(self, utterance_id: str) -> None:
        """Hear the utterance's waiting sound, if it still has any, and then delete that."""
        if self._settings.second_hearing and (waiting := self._waiting(utterance_id)):
            said, wav = waiting
            first = Wording(said.text, said.original, said.language)
            second = self._hearing().hear(decode_wav(wav), first, self._context(said))
            if second != first:
                self._indexer.prepare([replace(said, **second._asdict())])
                with self._store.transaction():
                    # While the model ran, a user may have mended the words, or erased something.
                    if waiting := self._waiting(utterance_id):
                        revise(self._store, self._indexer, replace(waiting[0], **second._asdict()))
        self._store.waiting_sound.discard(utterance_id)

    def _waiting(self, utterance_id: str) -> tuple[Utterance, bytes] | None:
        said = self._store.get(utterance_id, Utterance)
        wav = self._store.waiting_sound.read(utterance_id)
        if not (said and wav) or said.mended:
            return None
        # New words would bring a retracted claim back as another fact.
        facts = self._store.select(Fact, about=[said.id])
        return None if any(fact.is_retracted for fact in facts) else (said, wav)

    def _context(self, said: Utterance) -> Context:
        store = self._store
        # Any doubt gives English, and a word or two can pass for any language.
        is_telling = said.language != ENGLISH and len(said.spoken) >= _MIN_TELLING_CHARACTERS

        def languages(speaker: list[str] | None) -> list[str]:
            recent = store.select(
                Utterance,
                about=speaker,
                until=said.time,
                newest_first=True,
                limit=RECENT_UTTERANCES,
            )
            return [
                other.language
                for other in recent
                if other.language
                and (other.id != said.id or is_telling)
                and (speaker is None or other.speaker_id in speaker)
            ]

        speaker = store.entity_index.members(said.speaker_id) if said.speaker_id else None
        hints = dict.fromkeys([*listed(self._settings.vocabulary), *self._known_names(said)])
        return Context(list(hints), languages(None), languages(speaker) if speaker else ())

    def _known_names(self, said: Utterance) -> Iterable[str]:
        """Return the latest proper names, but none that the doubtful words themselves gave."""
        names = [
            name.name
            for name in self._store.select(Name, newest_first=True)
            if name.source != "guessed"
            and name.observation_id != said.id
            and not name.name.islower()
        ]
        return names[:_MAX_NAMES]
