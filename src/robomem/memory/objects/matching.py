"""Compares a detection with the known objects, by their positions and galleries."""

from collections.abc import Sequence

from msgspec.structs import replace

from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.objects import association
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.tentative_tracks import adjusted_score
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import fraction_inside
from robomem.records.percepts import SeenObject
from robomem.store.store import Store


class ObjectMatcher:
    def __init__(self, store: Store, galleries: Galleries, views: ViewComparer):
        self._store = store
        self._galleries = galleries
        self._views = views

    def scores(
        self,
        context: ViewContext,
        seen: SeenObject,
        embedded: SeenObject,
        candidates: Sequence[KnownObject],
    ) -> dict[KnownObject, float]:
        """Return `association.fit` for each candidate. `embedded` has the detection's looks."""
        appearance, entity_index = embedded.appearance, self._store.entity_index
        assert appearance is not None
        thresholds = self._galleries.thresholds(appearance.model)
        candidates = [k for k in candidates if not association.is_too_far(k, seen, context)]
        owners = [member for known in candidates for member in entity_index.members(known.id)]
        similarity = {
            entity_index.canonical(e): s for e, s in self._galleries.match(appearance, owners)
        }
        seen = replace(seen, colour=embedded.colour)
        return {
            known: association.fit(
                known,
                seen,
                similarity.get(entity_index.canonical(known.id), thresholds.different),
                context,
                thresholds,
                self._views,
            )
            for known in candidates
        }

    def add_to_gallery(self, context: ViewContext, known: KnownObject, seen: SeenObject) -> None:
        if seen.appearance is not None:
            quality = adjusted_score(seen, context)
            gallery_sample = GallerySample(
                "appearance", seen.appearance, quality, context.time, seen.crop_jpeg
            )
            self._galleries.add_if_useful(known.id, gallery_sample)

    def is_elsewhere(self, context: ViewContext, seen: SeenObject, known: KnownObject) -> bool:
        """Return whether the object has moved, if the detection shows it."""
        last = known.last
        distance_m = association.distance_m(known, seen, context)
        if distance_m is not None:
            radius_m = association.spot_radius_m(known, seen) + known.position_error_m
            return distance_m > radius_m and not association.fills_same_space(known, seen, context)
        if last.box is not None and self._views.is_same_view(context, last.keyframe_id):
            return fraction_inside(context.normalised(seen.xyxy), last.box) == 0
        return known.gone and last.place_id != context.place_id
