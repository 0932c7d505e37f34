"""The part of `Memory` by which a user teaches it and sets it right."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from robomem.app.guarding import Guarding
from robomem.app.time_arguments import When, instant
from robomem.memory import corrections, job_kinds
from robomem.memory.facts import retraction
from robomem.memory.indexing import Indexer
from robomem.memory.naming import checked_name
from robomem.recall.operators import checked_text
from robomem.records.answers import EntityRef, Hit
from robomem.records.errors import BadInput, MemoryBusy
from robomem.records.times import now
from robomem.store.present import ahead_after
from robomem.store.privacy_rules import refuse_if_private

if TYPE_CHECKING:
    from robomem.app.background.jobs import Jobs
    from robomem.memory.galleries import Galleries
    from robomem.memory.localisation.map_alignment import Alignment

log = logging.getLogger(__name__)


class Correcting(Guarding):
    """These work while another process ingests. Each returns the entities that it leaves."""

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.store, lambda: self.models.get("text"))

    @cached_property
    def galleries(self) -> Galleries:
        from robomem.memory.galleries import Galleries
        from robomem.models.thresholds import thresholds_for

        return Galleries(self.store, thresholds_for, keep_images=self.settings.keep_images)

    @cached_property
    def jobs(self) -> Jobs:
        from robomem.app.background.jobs import Jobs

        return Jobs(self.store, self.settings, self.models, self.indexer, lambda: self.endpoint)

    def enroll(self, name: str, *paths: str | os.PathLike[str], new: bool = False) -> EntityRef:
        """Teach a person's face and voice. With `new`, they are not the known one of that name."""
        from robomem.app.ingestion.gallery_samples import from_file
        from robomem.memory.people.enrolment import enrol

        checked_name(name)
        if not paths:
            raise BadInput("enrolment needs at least one photo or recording")
        gallery_samples = [s for path in paths for s in from_file(self.models, Path(path), now())]
        return self._ref(enrol(self.store, self.galleries, name, gallery_samples, new))

    def rename(self, name_or_id: str, name: str) -> EntityRef:
        entity_id = corrections.find_entity(self.store, name_or_id)
        corrections.rename(self.store, entity_id, name)
        return self._ref(entity_id)

    def unname(self, name_or_id: str, name: str) -> EntityRef:
        """Say that a name is not theirs. `rename` alone keeps it, as another way to ask."""
        entity_id = corrections.find_entity(self.store, name_or_id)
        corrections.unname(self.store, entity_id, name)
        return self._ref(entity_id)

    def merge(self, keep: str, other: str) -> EntityRef:
        """Say that two entities are one. The first keeps its id."""
        keep_id, other_id = (corrections.find_entity(self.store, each) for each in (keep, other))
        corrections.merge(self.store, keep_id, other_id)
        self.jobs.run_all([job_kinds.RECONSIDER])
        return self._ref(keep_id)

    def split(self, name_or_id: str) -> tuple[EntityRef, EntityRef]:
        """Undo the merge that took this id in, or else the entity's latest."""
        from robomem.consolidation.steps import redraw_after_split

        undone = corrections.split(self.store, corrections.find_entity(self.store, name_or_id))
        redraw_after_split(self.store, self.settings.zone, (undone.into_id, undone.entity_id))
        self.jobs.run_all([job_kinds.RECONSIDER])
        return self._ref(undone.into_id), self._ref(undone.entity_id)

    def keep_apart(self, one: str, other: str) -> tuple[EntityRef, EntityRef]:
        """Say that two entities are two, so that no evidence will merge them."""
        from robomem.memory.merge_candidates import keep_apart

        one_id, other_id = (corrections.find_entity(self.store, each) for each in (one, other))
        keep_apart(self.store, one_id, other_id)
        return self._ref(one_id), self._ref(other_id)

    def retract(self, fact_id: str) -> Hit:
        """Say that a fact is wrong. It holds again only if it is told again, or reinstated."""
        fact = retraction.retract(self.store, checked_text(fact_id, "fact id"))
        return self._local().hit(fact)

    def reinstate(self, fact_id: str) -> Hit:
        """Undo `retract`."""
        fact = retraction.reinstate(self.store, checked_text(fact_id, "fact id"))
        return self._local().hit(fact)

    def remember(
        self,
        text: str,
        *,
        at: When = None,
        speaker: str | None = None,
        place: str | None = None,
        wait: bool = True,
    ) -> Hit:
        """Keep a note, or with `speaker` their words, and learn their facts.

        Without `wait`, or while another process ingests, that is left to the background jobs.
        """
        from robomem.memory.log_writer import LogWriter, line_id
        from robomem.records.logs import LogLine

        self.refuse_if_paused()
        self.disk_guard.require_room()
        line = LogLine(
            type="utterance" if speaker else "note",
            time=instant(at, self.settings.zone) or now(),
            text=checked_text(text, "text"),
            speaker=checked_name(speaker) if speaker else None,
            place=checked_name(place) if place else None,
        )
        refuse_if_private(self.store, line.time, line.place)
        LogWriter(self.store, self.indexer).write([line])
        if (record := self.store.get(line_id(line))) is None:
            raise BadInput(
                "that time, or those very words at that time, were erased or consolidated"
            )
        if line.time > ahead_after(self.store):
            log.warning("that is dated in the future, and is left out of answers until then")
        if wait and not self._is_ingesting():
            self.jobs.run_some([job_kinds.FACTS])
        return self._local().hit(record)

    def add_place(
        self,
        name: str,
        *,
        polygon: Sequence[Sequence[float]] | None = None,
        centre: Sequence[float] | None = None,
        radius_m: float | None = None,
        frame: str = "map",
        private: bool | None = None,
    ) -> EntityRef:
        """Name a region of the floor, or redraw the one of that name.

        Nothing is recorded in a `private` one. None leaves that as it is.
        """
        from robomem.memory.places.user_places import define_place
        from robomem.sources.places_file import make_region

        region = make_region(polygon, centre, radius_m, frame, self.settings.map_id)
        return self._ref(define_place(self.store, name, region, private))

    def set_private(self, name_or_id: str, private: bool = True) -> EntityRef:
        """Record nothing more in a known place, or record there again."""
        from robomem.memory.places.user_places import mark_private

        place_id = corrections.find_entity(self.store, name_or_id)
        mark_private(self.store, place_id, private)
        return self._ref(place_id)

    def load_places(self, path: str | os.PathLike[str]) -> list[EntityRef]:
        """Add every place in a YAML file, or none if one is bad."""
        from robomem.memory.places.user_places import define_place
        from robomem.sources.places_file import read_places, read_privacy

        places, private = read_places(Path(path), self.settings.map_id), read_privacy(Path(path))
        with self.store.transaction():
            return [
                self._ref(define_place(self.store, name, region, private.get(name)))
                for name, region in places
            ]

    def align_map(
        self,
        old: str | None = None,
        new: str | None = None,
        *,
        rebuilt: When = None,
        transform: Sequence[float] | None = None,
        frame: str = "map",
        dry_run: bool = False,
    ) -> Alignment:
        """Carry positions from the map with the id `old` to `new`, while nothing ingests.

        `transform` is x, y and yaw in degrees of the old map's origin in the new one. Without it,
        objects seen in both maps give it. If both have one id, `rebuilt` says when it changed.
        """
        from robomem.app.maps import align_map
        from robomem.memory.localisation.map_alignment import MapRebuild

        old, new = (self.settings.map_id if name is None else name for name in (old, new))
        rebuild = MapRebuild((frame, old), (frame, new), instant(rebuilt, self.settings.zone))
        return align_map(self.store, rebuild, transform, dry_run)

    def _is_ingesting(self) -> bool:
        from robomem.store.ingest_lock import ingest_lock

        try:
            with ingest_lock(self.store.folder, "robomem remember"):
                return False
        except MemoryBusy:
            return True

    def _ref(self, entity_id: str) -> EntityRef:
        return self.store.entity_index.ref(entity_id)
