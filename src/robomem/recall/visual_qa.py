"""Visual question answering and text search over the stored keyframes."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec.structs import replace

from robomem.recall import wording
from robomem.recall.frame_search import FrameMatch, FrameSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Hit
from robomem.records.episodes import Episode
from robomem.records.perception_models import ImageTextEmbedder, VisionLanguageModel

#: A picture matches a text from this probability up. It is above 0.5 because the best of many
#: pictures is used, and at 0.5 a cat passes for a dog.
MIN_MATCH_PROBABILITY = 0.7
#: The confidence is low because small vision-language models seldom admit that they cannot tell.
_LOOK_CONFIDENCE = 0.5
_LOOK_PROMPT = (
    "{question}\nAnswer in one short sentence, from the picture alone. "
    'If the picture does not show the answer, say "unknown".'
)
_ABSTENTION = re.compile(
    r"\b(unknown|not (visible|shown|possible)|can(not|'t) (tell|see|be)|does(n't| not) show)\b",
    re.IGNORECASE,
)


class VisualQa:
    def __init__(self, snapshot: Snapshot, image_text: Callable[[], ImageTextEmbedder]):
        self._snapshot = snapshot
        self._frames = FrameSearch(snapshot.store, image_text)

    def find(
        self,
        text: str,
        k: int,
        entity_ids: Sequence[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[FrameMatch]:
        since, at = self._snapshot.start(since), self._snapshot.cutoff(until)
        matches = self._frames.find(text, at=at, since=since, k=k, entity_ids=entity_ids)
        return [match for match in matches if self._snapshot.visible([match.evidence])]

    def hit(self, match: FrameMatch) -> Hit:
        return replace(self._snapshot.hit(match.evidence, match.probability), type="keyframe")

    def look(
        self,
        question: str,
        matches: Sequence[FrameMatch],
        load_model: Callable[[], VisionLanguageModel],
    ) -> Answer:
        files = self._snapshot.store.files
        readable = [(match, jpeg) for match in matches if (jpeg := files.read(match.evidence))]
        if not readable:
            return Answer(status="unknown", answer="I have no picture of that.")
        reply = load_model().look(
            [jpeg for _, jpeg in readable], _LOOK_PROMPT.format(question=question)
        )
        text = re.split(r"(?<=[a-z0-9][.!?])\s+(?=[A-Z])", " ".join(reply.split()))[0]
        evidence = tuple(self.hit(match) for match, _ in readable)
        # The reply may quote a secret from the picture, so filter it as if it described an episode.
        taken = evidence[0].time
        described = Episode(id="", time=taken, end=taken, description=text)
        if not text or _ABSTENTION.search(text) or not self._snapshot.visible([described]):
            text = "My pictures do not show that."
            return Answer(status="unknown", answer=text, evidence=evidence)
        return Answer(
            status="answered",
            answer=wording.sentence(text),
            value=text.rstrip("."),
            confidence=_LOOK_CONFIDENCE,
            evidence=evidence,
            time=evidence[0].time,
            place=evidence[0].place,
        )
