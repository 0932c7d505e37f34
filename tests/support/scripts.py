"""Logs and recordings that are made up from a seed."""

from msgspec.structs import replace

from tests.support.memories import at
from tests.support.percepts import face, looks, speech, thing, view

_PEOPLE = ("Ana", "Bo", "Cy")
_PLACES = ("kitchen", "hall", "study")
_THINGS = (("mug", "blue mug"), ("mug", "red mug"), ("keys", "keys"), ("mug", None))
_WORDS = ("I like tea.", "I like coffee.", "I don't like tea.", "Bo is a nurse.", "Hello, Cy.")


class Reel:
    """A source whose signals are percepts already. It needs `Perceiver.take` to pass them on."""

    own_start_ns, duration_s, warnings, inputs = None, 60.0, (), ()

    def __init__(self, name, percepts, stop_after=None):
        self.name = self.digest = name
        self._percepts, self._stop_after = percepts, stop_after

    def signals(self, start_ns):
        yield from self._percepts[: self._stop_after]
        if self._stop_after is not None:
            raise KeyboardInterrupt


def household_log(rng, count):
    lines, seconds = [], 0
    for _ in range(count):
        seconds += rng.choice((2, 30, 700))
        label, name = rng.choice(_THINGS)
        said = {"type": "utterance", "speaker": rng.choice(_PEOPLE), "text": rng.choice(_WORDS)}
        line = rng.choice(
            [
                said,
                said,
                {"type": "note", "text": f"{rng.choice(_PEOPLE)} waters the fern."},
                {"type": "sighting", "label": label, "name": name, "on": "table"},
                {"type": "sighting", "name": rng.choice(_PEOPLE)},
                {"type": "absence", "label": label, "name": name},
            ]
        )
        lines.append({**line, "time": at(seconds).isoformat(), "place": rng.choice(_PLACES)})
    return lines


def visit(rng, start_s, length_s=12):
    """Two people talk by a cup, and the view changes. Later visits see the faces better."""
    half_s, percepts = start_s + length_s / 2, []
    for t in looks(start_s, start_s + length_s):
        quality = min(1.0, 0.55 + t % 1000 / 400 + rng.uniform(0, 0.1))
        faces = [
            face("ana", t, 2, quality=quality, cosine=0.98, talking=(start_s + 1, start_s + 4)),
            face("bo", t, 3, left=200, quality=quality, cosine=rng.uniform(0.85, 1)),
        ]
        seen = view(t, [thing("mug", 1)], faces[: 1 + (t > half_s)], scene=str(t > half_s))
        percepts.append(replace(seen, frame_jpeg=seen.frame_jpeg + b"%d" % t))
    for offset_s, who, text in ((1, "ana", "I'm Dina and I like tea."), (7, "bo", "I like jam.")):
        percepts.append(speech(who, start_s + offset_s, text, cosine=0.95))
    return sorted(percepts, key=lambda percept: getattr(percept, "end_ns", percept.stamp_ns))
