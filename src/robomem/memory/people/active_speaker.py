"""Whose mouth moves with the speech."""

from collections.abc import Sequence

import numpy as np

from robomem.memory.people.faces import FaceTrack
from robomem.records.percepts import LOUDNESS_STEP_NS, SeenFace, SpeechPercept
from robomem.records.times import NS_PER_S

_KEPT_NS = 60 * NS_PER_S
#: The quiet just before and after speech shows whether the lips rest with it.
_MARGIN_NS = 300_000_000
#: Lips lead their sound a little. Each further lag lets a stranger's voice fit by chance.
_LAGS_NS = (-60_000_000, -20_000_000, 20_000_000)
_FEWEST_SAMPLES = 6
#: The spread of the mouth's opening, in face heights, under which lips count as still.
_STILL_SPREAD = 0.004
#: Fisher's z of the correlation: where it says nothing either way, and where it weighs 1.
_EVEN_Z, _SURE_Z = 1.3, 3.0
_STRONGEST = 2.0


class LipHistory:
    """Speech is transcribed seconds after it was seen, so recent lips are kept."""

    def __init__(self) -> None:
        self._tracks: dict[FaceTrack, None] = {}

    def add(self, track: FaceTrack, face: SeenFace, stamp_ns: int) -> None:
        self._tracks[track] = None
        track.mouth += face.mouth
        for known in list(self._tracks):
            known.mouth = [s for s in known.mouth if abs(stamp_ns - s[0]) <= _KEPT_NS]
            if not known.mouth:
                del self._tracks[known]

    def evidence(self, speech: SpeechPercept) -> dict[str, float]:
        """For each known face in view during the speech, the weight of its being the speaker."""
        mouths: dict[str, list[tuple[int, float]]] = {}
        for track in self._tracks:
            if track.entity_id is not None:
                mouths.setdefault(track.entity_id, []).extend(track.mouth)
        weights = {e: speaking_weight(sorted(mouth), speech) for e, mouth in mouths.items()}
        return {entity_id: weight for entity_id, weight in weights.items() if weight is not None}


def speaking_weight(mouth: Sequence[tuple[int, float]], speech: SpeechPercept) -> float | None:
    """Positive when the lips follow the sound, negative when they rest; None if hardly seen."""
    near = [s for s in mouth if speech.stamp_ns - _MARGIN_NS <= s[0] <= speech.end_ns + _MARGIN_NS]
    offsets_ns = np.array([stamp_ns - speech.stamp_ns for stamp_ns, _ in near])
    openings = np.array([opening for _, opening in near])
    during = (offsets_ns >= 0) & (offsets_ns <= speech.end_ns - speech.stamp_ns)
    if during.sum() < _FEWEST_SAMPLES or not speech.loudness:
        return None
    if openings[during].std() < _STILL_SPREAD:
        return -min(1.0, int(during.sum()) / 12)
    loudness = np.sqrt(np.convolve(speech.loudness, [0.25, 0.5, 0.25])[1:-1])
    steps_ns = (np.arange(len(loudness)) + 0.5) * LOUDNESS_STEP_NS
    correlation = max(
        _correlation(openings, np.interp(offsets_ns - lag_ns, steps_ns, loudness, 0, 0))
        for lag_ns in _LAGS_NS
    )
    z = np.arctanh(min(correlation, 0.99)) * np.sqrt(len(openings) - 3)
    return float(np.clip((z - _EVEN_Z) / (_SURE_Z - _EVEN_Z), -1.0, _STRONGEST))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-12))
