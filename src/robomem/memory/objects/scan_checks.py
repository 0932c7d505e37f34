"""The checks that a scan makes before it adds an object, or declares one gone."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from robomem.memory.galleries import Galleries
from robomem.memory.objects import association, tentative_tracks
from robomem.memory.objects.empty_spots import is_empty
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.relations import SURFACES
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.entities import LabelVote
from robomem.records.episodes import Evidence
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenObject
from robomem.records.scans import Scan
from robomem.store.store import Store

#: Agreement is sought in this many scans before and after, within this time.
_NEIGHBOURING_SCANS, _AGREEING_WINDOW = 10, timedelta(minutes=2)
_MIN_LONG_M = 0.75

#: The object that each track in a keyframe was found to show.
Shown = Mapping[int, KnownObject]


def is_part_of_known(
    find: SeenObject, context: ViewContext, objects: Sequence[KnownObject], shown: Shown
) -> bool:
    """Return whether a find that matched no object may still be a part of one."""
    identified = [seen for seen in context.view.objects if seen.track in shown]
    return (
        tentative_tracks.is_duplicate_box(find, identified)
        or tentative_tracks.is_pot(find, context)
        or tentative_tracks.is_mislabelled_part(find, context, objects)
        or any(_may_extend(k, find, context) for k in objects if k not in shown.values())
    )


def _may_extend(known: KnownObject, find: SeenObject, context: ViewContext) -> bool:
    """Return whether a find may be another part of something long, such as a counter."""
    is_alike = known.answers_to(find.label) or {known.label, find.label} <= SURFACES
    if known.gone or not is_alike or max(find.size_m or [0.0]) < _MIN_LONG_M:
        return False
    return tentative_tracks.may_be_far_end(known, find, context) or bool(
        tentative_tracks.is_cut_off(find, context) and association.is_at_spot(known, find, context)
    )


def agreeing_votes(
    store: Store, find: SeenObject, context: ViewContext, views: ViewComparer
) -> list[LabelVote]:
    """Return the tentative finds of the same label and position, from other viewpoints."""
    if (here := context.position(find.camera_xyz)) is None or find.camera_xyz is None:
        return []
    radius_m = association.same_spot_m(max(find.size_m or [0.0]), find.camera_xyz[2])
    time, limit, votes = context.time, _NEIGHBOURING_SCANS, []
    scans = store.select(
        Scan, since=time - _AGREEING_WINDOW, until=time, newest_first=True, limit=limit
    )
    scans += store.select(Scan, since=time, until=time + _AGREEING_WINDOW, limit=limit)
    for scan in {scan.id: scan for scan in scans}.values():
        alike = [
            (box.tentative, box.camera_xyz)
            for box in scan.boxes
            if box.tentative and box.camera_xyz and box.tentative.label == find.label
        ]
        keyframe = store.get(scan.keyframe_id, Evidence) if alike else None
        camera = keyframe.viewpoint.camera if keyframe else None
        if camera is None or views.is_same_view(context, scan.keyframe_id):
            continue
        for vote, camera_xyz in alike:
            apart_m = here.distance_m(camera.to_frame(camera_xyz))
            if apart_m is not None and apart_m <= radius_m:
                votes.append(vote)
                break
    return votes


def is_gone(
    store: Store, known: KnownObject, context: ViewContext, shown: Shown, views: ViewComparer
) -> bool:
    """Return whether an object that the scan did not find should have been in the picture."""
    for later in store.select(Sighting, about=[known.id], since=context.time, limit=1):
        spots = later.position, known.last.position
        apart_m = spots[0].distance_m(spots[1]) if spots[0] and spots[1] else None
        if (apart_m or 0.0) <= association.same_spot_m(known.extent_m, 0.0):
            return False
    is_nearby = any(
        known.answers_to(seen.label) and association.may_be_map_error(known, seen, context)
        for seen in context.view.objects
        if seen.track not in shown
    )
    return not is_nearby and bool(is_empty(context, known, views))


def resembles_known(
    find: SeenObject, context: ViewContext, objects: Iterable[KnownObject], galleries: Galleries
) -> bool:
    """Return whether an unclear find looks like a scanned object, which may have been moved.

    It then becomes a doubtful object, and is merged into the other if that is found gone.
    """
    if find.appearance is None or context.position(find.camera_xyz) is None:
        return False
    kin = [
        known.id
        for known in objects
        if known.needs_scans
        and known.answers_to(find.label)
        and not (known.dismissed or association.colours_clash(known.colour, find.colour))
    ]
    thresholds = galleries.thresholds(find.appearance.model)
    matches = galleries.match(find.appearance, kin) if kin else []
    return bool(matches) and matches[0].score >= thresholds.midpoint
