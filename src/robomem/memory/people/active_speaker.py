"""Active speaker detection: correlates each face's mouth opening with the loudness of speech."""

from collections.abc import Sequence

import numpy as np

from robomem.memory.people.faces import FaceTrack
from robomem.records.percepts import LOUDNESS_STEP_NS, SeenFace, SpeechPercept
from robomem.records.times import NS_PER_S

_HISTORY_NS = 60 * NS_PER_S
#: Mouth samples this long before and after speech are included, to check that the lips rest in
#: silence.
_MARGIN_NS = 300_000_000
#: The audio-video offsets that are tried. Lips move slightly before their sound, and each extra
#: offset raises the chance of a false match.
_LAGS_NS = (-60_000_000, -20_000_000, 20_000_000)
_MIN_SAMPLES = 6
#: Lips count as still if the standard deviation of the mouth opening, in face heights, is below
#: this.
_STILL_STD = 0.004
#: The Fisher z-scores of the lip and sound correlation that map to evidence weights of 0 and 1.
_NEUTRAL_Z, _CONFIDENT_Z = 1.3, 3.0
_MAX_WEIGHT = 2.0


class LipHistory:
    """Buffers recent mouth openings, since a transcript arrives seconds after the lips moved."""

    def __init__(self) -> None:
        self._tracks: dict[FaceTrack, None] = {}

    def add(self, track: FaceTrack, face: SeenFace, stamp_ns: int) -> None:
        self._tracks[track] = None
        track.mouth += face.mouth
        for known in list(self._tracks):
            known.mouth = [s for s in known.mouth if abs(stamp_ns - s[0]) <= _HISTORY_NS]
            if not known.mouth:
                del self._tracks[known]

    def evidence(self, speech: SpeechPercept) -> dict[str, float]:
        """Return, for each known face in view, the weight of evidence that it was the speaker."""
        mouths: dict[str, list[tuple[int, float]]] = {}
        for track in self._tracks:
            if track.entity_id is not None:
                mouths.setdefault(track.entity_id, []).extend(track.mouth)
        weights = {e: speaking_weight(sorted(mouth), speech) for e, mouth in mouths.items()}
        return {entity_id: weight for entity_id, weight in weights.items() if weight is not None}


def speaking_weight(mouth: Sequence[tuple[int, float]], speech: SpeechPercept) -> float | None:
    """Return the weight of evidence that this mouth spoke, or None if it was barely seen.

    The weight is positive if the lips follow the sound, and negative if they are still or do not.
    """
    near = [s for s in mouth if speech.stamp_ns - _MARGIN_NS <= s[0] <= speech.end_ns + _MARGIN_NS]
    offsets_ns = np.array([stamp_ns - speech.stamp_ns for stamp_ns, _ in near])
    openings = np.array([opening for _, opening in near])
    during = (offsets_ns >= 0) & (offsets_ns <= speech.end_ns - speech.stamp_ns)
    if during.sum() < _MIN_SAMPLES or not speech.loudness:
        return None
    if openings[during].std() < _STILL_STD:
        return -min(1.0, int(during.sum()) / 12)
    loudness = np.sqrt(np.convolve(speech.loudness, [0.25, 0.5, 0.25])[1:-1])
    steps_ns = (np.arange(len(loudness)) + 0.5) * LOUDNESS_STEP_NS
    correlation = max(
        _correlation(openings, np.interp(offsets_ns - lag_ns, steps_ns, loudness, 0, 0))
        for lag_ns in _LAGS_NS
    )
    z = np.arctanh(min(correlation, 0.99)) * np.sqrt(len(openings) - 3)
    return float(np.clip((z - _NEUTRAL_Z) / (_CONFIDENT_Z - _NEUTRAL_Z), -1.0, _MAX_WEIGHT))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-12))
