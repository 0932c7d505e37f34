"""Finds the things that fit a description, among the known objects and in past keyframes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from robomem.language.prepositions import PREPOSITIONS
from robomem.recall import wording
from robomem.recall.appearance_matching import AppearanceMatcher, View, views_of
from robomem.recall.box_answers import landmark_of_box
from robomem.recall.box_search import BoxHit, BoxSearch
from robomem.recall.descriptions import Description
from robomem.recall.entity_resolution import EntityResolver, word_stems
from robomem.recall.landmarks import Landmark, of_entity
from robomem.recall.snapshot import Snapshot
from robomem.recall.spatial_relations import RelationQuery, SpatialRelations
from robomem.records.object_terms import COLOURS, DEVICES, DISPLAYS

#: Each look at a thing costs a model run, so only so many of a class are looked at.
_MAX_LOOKED_AT = 8
#: A phrase has to beat the bare noun clearly, since a word such as "spare" wins by chance.
_MIN_LOOKS_PROBABILITY = 0.65
#: A description tells a thing from the rest of its class. So one that has this many times the
#: probability of any other needs less.
_CLEAR_LEAD, _MIN_LEADING_PROBABILITY = 3.0, 0.35
#: A detected "sewing machine" need not beat "machine", but a "green" cup must not be white.
_MIN_UNREFUTED_PROBABILITY = 0.2
#: The measured colour of a thing with a screen is mostly that of the picture shown. So another
#: colour that its photos do not refute is taken, with this probability.
_SCREEN_COLOUR_PROBABILITY = 0.6
#: Things that stand on something give the wall a share of about 0.02. One this high is weak
#: evidence, and is worth `_WALL_PROBABILITY`.
_MIN_WALL_SHARE, _WALL_PROBABILITY = 0.07, 0.7
#: A longer text is a sentence, and no name of a thing.
_MAX_WORDS = 12


@dataclass(frozen=True)
class DescriptionMatch:
    """An entity, or else a box in a keyframe that never became one."""

    entity_id: str | None = None
    box: BoxHit | None = None
    #: That it fits the description.
    probability: float = 1.0


@dataclass(frozen=True)
class Matches:
    #: The best first.
    found: Sequence[DescriptionMatch] = ()
    #: The things of the right class that were not shown to fit the rest of the description.
    others: Sequence[DescriptionMatch] = ()
    #: If only `others` were found, the words that they failed on.
    notice: str | None = None


class DescriptionMatcher:
    def __init__(
        self,
        snapshot: Snapshot,
        resolver: EntityResolver,
        relations: SpatialRelations,
        appearance: AppearanceMatcher,
        boxes: BoxSearch,
    ):
        self._snapshot = snapshot
        self._resolver = resolver
        self._relations = relations
        self._appearance = appearance
        self._boxes = boxes

    def match(
        self,
        text: str,
        *,
        in_keyframes: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Matches:
        """Return what fits every part of `text`. `since` and `until` bound the keyframes."""
        wanted = Description.parse(text)
        words = wanted.noun_phrase.split()
        if not words or len(text.split()) > _MAX_WORDS:
            return Matches()
        noun, ids = self._class_of(words)
        of_class = [DescriptionMatch(entity_id) for entity_id in ids]
        found = self._with_looks(of_class, wanted, noun, _MIN_LOOKS_PROBABILITY)
        if in_keyframes and not found and noun != wanted.noun_phrase:
            # "Coffee machine" is a thing of its own, and no sort of the known "machine".
            hits = self._boxes.find(wanted.noun_phrase, since=since, until=until)
            boxed = matches_of([hit for hit in hits if hit.entity_id not in ids])
            is_qualified = ids or wanted.postmodifier
            least = _MIN_LOOKS_PROBABILITY if is_qualified else _MIN_UNREFUTED_PROBABILITY
            bare = noun or (wanted.noun_phrase if wanted.postmodifier else words[-1])
            if self._resolver.is_class_name(wanted.noun_phrase):
                bare = wanted.noun_phrase
            found = self._with_looks(boxed, wanted, bare, least)
            of_class += boxed if wanted.postmodifier or not wanted.is_visible else []
        failed = f'fits "{wanted.looks}"'
        if found and wanted.relation:
            of_class, noun = found, wanted.looks
            found = self._in_relation(found, wanted.relation, wanted)
            failed = f'is "{PREPOSITIONS[wanted.relation][0]} {wanted.landmark}"'
        fitting = {(match.entity_id, match.box and match.box.box) for match in found}
        others = [m for m in of_class if (m.entity_id, m.box and m.box.box) not in fitting]
        if found or not others:
            return Matches(found, others)
        notice = f"I could not confirm that any {noun or wanted.noun_phrase} I know of {failed}."
        return Matches((), others, notice)

    def landmarks(self, text: str) -> list[Landmark]:
        """Return the entities that `text` names, or else a spot that is known by its words."""
        ids = self._resolver.resolve(text)
        return [of_entity(self._snapshot, i) for i in ids] or [Landmark(wording.the(text))]

    def _class_of(self, words: Sequence[str]) -> tuple[str, list[str]]:
        """Return the longest end of a noun phrase that names known objects, and their ids."""
        for start in range(len(words)):
            noun = " ".join(words[start:])
            if ids := self._resolver.resolve(noun, "object"):
                return noun, ids
        return "", []

    def _with_looks(
        self, matches: Sequence[DescriptionMatch], wanted: Description, noun: str, least: float
    ) -> list[DescriptionMatch]:
        if wanted.looks == noun:
            return list(matches)
        before = wanted.looks.removesuffix(noun).strip()
        if rooms := self._resolver.resolve(before, "place") if matches else ():  # "Hall table".
            return self._related(matches, "in", [of_entity(self._snapshot, i) for i in rooms])
        if not wanted.is_visible:
            return []
        scored = [
            (probability, match)
            for match in matches[:_MAX_LOOKED_AT]
            if (probability := self._appearance.has_looks(self._views(match), wanted.looks, noun))
        ]
        scored.sort(key=lambda pair: -pair[0])
        if least < _MIN_LOOKS_PROBABILITY:
            return [match for probability, match in scored if probability >= least]
        if before.replace("gray", "grey") in COLOURS and scored and self._has_screen(scored[0][1]):
            unrefuted = (pair for pair in scored if pair[0] >= _MIN_UNREFUTED_PROBABILITY)
            return [_weighed(match, max(p, _SCREEN_COLOUR_PROBABILITY)) for p, match in unrefuted]
        if len(scored) > 1 and scored[0][0] >= _CLEAR_LEAD * scored[1][0]:
            least = _MIN_LEADING_PROBABILITY
        return [_weighed(match, p) for p, match in scored if p >= least]

    def _has_screen(self, match: DescriptionMatch) -> bool:
        entity = self._snapshot.entity_index.get(match.entity_id or "")
        return entity is not None and entity.label in DISPLAYS | DEVICES

    def _in_relation(
        self, matches: Sequence[DescriptionMatch], relation: str, wanted: Description
    ) -> list[DescriptionMatch]:
        found = self._related(matches, relation, self.landmarks(wanted.landmark))
        if found or relation != "on" or word_stems(wanted.landmark) != ["wall"]:
            return found
        shares = [
            (self._appearance.is_on_wall(self._views(match), wanted.noun_phrase) or 0.0, match)
            for match in matches[:_MAX_LOOKED_AT]
            if not ((placement := self._landmark(match).placement) and placement.on)
        ]
        shares.sort(key=lambda pair: -pair[0])
        return [_weighed(m, _WALL_PROBABILITY) for s, m in shares if s >= _MIN_WALL_SHARE]

    def _related(
        self, matches: Sequence[DescriptionMatch], relation: str, landmarks: Sequence[Landmark]
    ) -> list[DescriptionMatch]:
        query = RelationQuery(relation)
        things = ((match, self._landmark(match)) for match in matches)
        return [
            match
            for match, thing in things
            if any(self._relations.holds(thing, query, e) for e in landmarks if e is not thing)
        ]

    def _landmark(self, match: DescriptionMatch) -> Landmark:
        if match.entity_id is not None:
            return of_entity(self._snapshot, match.entity_id)
        assert match.box is not None
        return landmark_of_box(self._snapshot, match.box)

    def _views(self, match: DescriptionMatch) -> list[View]:
        if match.box is not None:
            return [View(match.box.keyframe, match.box.box)]
        return views_of(self._snapshot, match.entity_id or "")


def matches_of(hits: Sequence[BoxHit]) -> list[DescriptionMatch]:
    return [DescriptionMatch(hit.entity_id, hit, hit.probability) for hit in hits]


def _weighed(match: DescriptionMatch, probability: float) -> DescriptionMatch:
    return replace(match, probability=match.probability * probability)
