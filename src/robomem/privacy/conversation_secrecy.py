"""Judges a turn within its conversation, since a secret is often spread over several turns."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from robomem.privacy.sensitivity import SensitivityJudge
from robomem.records.conversations import MAX_PAUSE
from robomem.records.embedding import Embedding
from robomem.records.observations import Note, Utterance
from robomem.records.summaries import Summary
from robomem.store.reader import StoreReader

Turn = Utterance | Note

#: How many turns on each side a secret can spread to.
_MAX_SPREAD_TURNS = 4
#: Turns this close together are one utterance that the transcriber cut at its pauses.
_SHORT_PAUSE = timedelta(seconds=15)
#: A cue such as "Keep this between us" does not refer to a turn across a pause longer than this, if
#: the turn on the cue's other side is much closer.
_LONG_PAUSE = timedelta(seconds=60)
#: The minimum cosine at which two turns are about the same topic.
_MIN_TOPIC_COSINE = 0.45


def speaker_of(turn: Turn) -> str | None:
    return turn.speaker_id if isinstance(turn, Utterance) else None


def turns_in(summary: Summary) -> list[Turn]:
    """Return the turns whose records were dropped, and whose words only the summary holds."""
    if not any(spot.text for spot in summary.spots):
        return []
    return [turn for turn in summary.stand_ins() if isinstance(turn, Turn) and turn.text]


class TurnSecrecy:
    """Judges which turns are secret. Use one instance for one question.

    `store` includes other robots' turns, and `local` does not. Turns after the question's `at` time
    are read too, so that a later "keep that to yourself" still applies.
    """

    def __init__(self, store: StoreReader, local: StoreReader, judge: SensitivityJudge):
        self._store = store
        self._local = local
        self._judge = judge
        self._text_model = local.meta("model.text") or ""
        self._hours: dict[tuple[str, datetime], list[Turn]] = {}
        self._summarised: dict[tuple[str, datetime], list[Turn]] = {}
        self._vectors: dict[str, Embedding | None] = {}

    def is_confided(self, turn: Turn) -> bool:
        """Return whether the turn was told in confidence."""
        return self._is_covered(turn, self._judge.is_confidential, is_confidence=True)

    def is_sensitive(self, turn: Turn) -> bool:
        """Return whether the turn is or continues talk of passwords, codes, health or money."""
        return self._is_covered(turn, self._judge.is_sensitive, is_confidence=False)

    def _is_covered(
        self, turn: Turn, is_cue: Callable[[str, Embedding | None], bool], is_confidence: bool
    ) -> bool:
        turns = self._conversation(turn)
        ids = [other.id for other in turns]
        # Treat a turn as secret if its neighbours cannot be read, as when the fleet's link drops.
        if turn.id not in ids:
            return True
        target = ids.index(turn.id)
        near = range(
            max(0, target - _MAX_SPREAD_TURNS), min(len(turns), target + _MAX_SPREAD_TURNS + 1)
        )
        self._fetch_vectors([ids[index] for index in near])
        return any(
            _is_unbroken(turns[min(index, target) : max(index, target) + 1])
            and is_cue(turns[index].text, self._vectors[ids[index]])
            and self._spreads(turns, index, target, is_confidence)
            for index in sorted(near, key=lambda index: abs(index - target))
        )

    def _spreads(self, turns: Sequence[Turn], start: int, target: int, is_confidence: bool) -> bool:
        """Return whether the secrecy of the cue turn at `start` extends to the turn at `target`."""
        if start == target:
            return True
        judge, cue, step = self._judge, turns[start], 1 if target > start else -1
        # "What's the code?" and "Keep this between us" hold no secret themselves, but make a
        # nearby turn secret.
        is_pointing = (step > 0 and _is_question(cue)) or (
            judge.is_dependent(cue.text) and not _points_the_other_way(turns, start, step)
        )
        topic = cue
        for index in range(start + step, target + step, step):
            turn, pause = turns[index], _pause(turns[index - step], turns[index])
            is_own = speaker_of(turn) == speaker_of(cue)
            if judge.is_dependent(turn.text):
                is_pointing &= index == start + step or pause <= _LONG_PAUSE
            elif is_pointing:
                # A listener may speak between a confidence and the request to keep it, so the cue
                # points on past another speaker's turn.
                is_pointing, topic = is_confidence and not is_own, turn
            elif not (
                (is_confidence and pause <= _SHORT_PAUSE and (is_own or _is_question(turn)))
                or judge.similarity(topic.text, turn.text) >= _MIN_TOPIC_COSINE
            ):
                return False
        return True

    def _conversation(self, turn: Turn) -> list[Turn]:
        """Return the turns that the same robot heard in the same place around that hour, oldest
        first.
        """
        hour = turn.time.replace(minute=0, second=0, microsecond=0)
        if (key := (turn.origin, hour)) not in self._hours:
            margin = _MAX_SPREAD_TURNS * MAX_PAUSE
            since, until = hour - margin, hour + timedelta(hours=1) + margin
            held = self._source(turn.origin).select(Utterance, Note, since=since, until=until)
            summarised = self._summarised_turns(turn.origin, hour.replace(hour=0))
            found = [*held, *(other for other in summarised if since <= other.time <= until)]
            self._hours[key] = sorted(
                (t for t in found if isinstance(t, Turn) and t.origin == turn.origin),
                key=lambda other: other.time,
            )
        canonical = self._local.entity_index.canonical
        return [
            other
            for other in self._hours[key]
            if not (turn.place_id and other.place_id)
            or canonical(turn.place_id) == canonical(other.place_id)
        ]

    def _summarised_turns(self, origin: str, day: datetime) -> list[Turn]:
        if (key := (origin, day)) not in self._summarised:
            margin = _MAX_SPREAD_TURNS * MAX_PAUSE
            since, until = day - margin, day + timedelta(days=1) + margin
            summaries = self._source(origin).select(Summary, since=since, until=until)
            self._summarised[key] = [turn for summary in summaries for turn in turns_in(summary)]
        return self._summarised[key]

    def _source(self, origin: str) -> StoreReader:
        return self._local if origin == self._local.robot else self._store

    def _fetch_vectors(self, turn_ids: Sequence[str]) -> None:
        if lacking := [turn_id for turn_id in turn_ids if turn_id not in self._vectors]:
            self._vectors.update(dict.fromkeys(lacking))
            self._vectors.update(self._local.vectors.get(lacking, self._text_model))


def _pause(one: Turn, other: Turn) -> timedelta:
    return max(one.time - other.end, other.time - one.end)


def _is_unbroken(turns: Sequence[Turn]) -> bool:
    return all(pause <= MAX_PAUSE for pause in map(_pause, turns, turns[1:]))


def _is_question(turn: Turn) -> bool:
    return turn.text.rstrip().endswith("?")


def _points_the_other_way(turns: Sequence[Turn], cue: int, step: int) -> bool:
    return (
        0 <= cue - step < len(turns)
        and _pause(turns[cue], turns[cue + step]) > _LONG_PAUSE
        and _pause(turns[cue], turns[cue - step]) <= _SHORT_PAUSE
    )
