"""Takes a planner's reports on a search."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from robomem.app.parts.reading import Reading
from robomem.app.time_arguments import When, instant
from robomem.app.write_path import WritePath
from robomem.memory.naming import named_in
from robomem.memory.objects.relations import FURNITURE
from robomem.memory.places.regions import RegionIndex
from robomem.privacy.erasure.forgotten_names import names_the_forgotten
from robomem.recall.landmarks import of_entity
from robomem.recall.navigation.search_target import MAX_REPORTS, Sought
from robomem.recall.validation import checked_text
from robomem.records.errors import BadInput
from robomem.records.geometry import MAX_COORDINATE_M, Pose, Position, Viewpoint
from robomem.records.ids import make_id
from robomem.records.search_reports import SearchReport
from robomem.store import privacy_rules, private_stays
from robomem.store.scope import Scope

if TYPE_CHECKING:
    from robomem.recall.snapshot import Snapshot

#: A find is on a piece of furniture if it is this near its edge.
_ON_FURNITURE_M = 0.4


class Searching:
    """Stores search reports, also while another process ingests."""

    def __init__(self, write_path: WritePath, reading: Reading):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone
        self._reading = reading

    def report(
        self, what: str, pose: Pose, found: bool, position: Position | None, at: When
    ) -> SearchReport:
        self._write_path.require_writable()
        store, what = self._store, checked_text(what, "name")
        _check_report(pose, found, position)
        recall = self._reading.recall()
        when = instant(at, self._zone) or recall.snapshot.now
        for point in (pose.position, position):
            privacy_rules.refuse_if_private(store, when, position=point)
        private_stays.refuse_if_inside(store, when, is_now=not at)
        sought = recall.sought(what)
        on, place_id = (
            self._spot(recall.snapshot, sought, pose, position) if found else (None, None)
        )
        record = SearchReport(
            id=make_id("searchreport", store.robot, when, what, pose.xyz, pose.xyzw, found),
            time=when,
            end=when,
            origin=store.robot,
            viewpoint=Viewpoint(robot=pose),
            place_id=place_id,
            sought=what,
            label=sought.label,
            found=found,
            entity_id=sought.entity_id,
            on=on,
            named_ids=named_in(store.entity_index, what),
        )
        with store.transaction():
            if store.is_barred(record) or (
                sought.entity_id is None and names_the_forgotten(store, what)
            ):
                raise BadInput("that search draws on something that was erased")
            store.put(record)
            # A deletion would keep an interrupted ingest from being undone.
            if not store.journal.can_undo():
                self._drop_old_reports()
        return record

    def _spot(
        self, snapshot: Snapshot, sought: Sought, pose: Pose, position: Position | None
    ) -> tuple[str | None, str | None]:
        """Return the label of the furniture on which a thing was found, and the place's id."""
        place_id = RegionIndex(self._store).place_containing(position or pose.position)
        if position is None:
            return None, place_id
        gaps = [
            (math.dist(extent.centre.xyz[:2], position.xyz[:2]) - extent.radius_m, entity.label)
            for entity in snapshot.entity_index.entities("object")
            if entity.label in FURNITURE and entity.id != sought.entity_id
            if (extent := of_entity(snapshot, entity.id).extent)
            and extent.centre.distance_m(position) is not None
        ]
        gap_m, label = min(gaps, default=(math.inf, None))
        return label if gap_m <= _ON_FURNITURE_M else None, place_id

    def _drop_old_reports(self) -> None:
        """Keep the number of reports bounded. Misses go first, since they soon mean nothing."""
        store = self._store
        if (excess := store.count(Scope([SearchReport])) - MAX_REPORTS) > 0:
            own = [each for each in store.select(SearchReport) if each.origin == store.robot]
            older = sorted(own[: len(own) // 2], key=lambda each: each.found)
            store.delete(*(each.id for each in older[: excess + MAX_REPORTS // 10]))


def _check_report(pose: object, found: object, position: object) -> None:
    if not isinstance(found, bool):
        raise BadInput(f"found must be true or false, not {found!r}")
    if not (isinstance(pose, Pose) and _is_finite(pose.position)):
        raise BadInput("the pose needs a frame and finite coordinates, in metres")
    if not abs(math.hypot(*pose.xyzw) - 1) < 0.01:
        raise BadInput(f"the pose's orientation must be a unit quaternion, not {pose.xyzw}")
    if position is not None and not (isinstance(position, Position) and _is_finite(position)):
        raise BadInput("the position needs a frame and finite coordinates, in metres")
    if position is not None and not found:
        raise BadInput("a position goes only with a thing that was found")


def _is_finite(position: Position) -> bool:
    return bool(position.frame) and all(abs(each) < MAX_COORDINATE_M for each in position.xyz)
