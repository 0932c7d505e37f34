from robomem.memory.episodes.image_index import embed_images
from robomem.memory.galleries import GallerySample
from robomem.memory.naming import new_entity
from robomem.records.episodes import Evidence
from tests.support.percepts import JPEG, at, galleries_for, vector


class Pictures:
    name = "pictures"

    def embed_images(self, images):
        return [vector(self.name, "anything") for _ in images]


def test_a_thing_gets_vectors_for_its_first_crop_and_clearly_better_ones(store):
    galleries = galleries_for(store)
    offers = [("mug", 0.5), ("mug", 0.55), ("mug", 0.9), ("mug", 0.8), ("bowl", 0.4)]
    things = {name: new_entity(store, "object", name, at(0), name) for name in ("mug", "bowl")}
    for second, (name, quality) in enumerate(offers):
        look = vector("look", name, 0.7, second)
        galleries.add_if_useful(
            things[name].id, GallerySample("appearance", look, quality, at(second), JPEG)
        )
    crops = [crop.id for crop in store.select(Evidence)]
    embed_images(store, Pictures(), crops)
    embedded = store.vectors.get(crops, Pictures.name)
    assert [crop in embedded for crop in crops] == [True, False, True, False, True]
