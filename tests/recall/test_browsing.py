import random
from datetime import timezone

import pytest

from robomem.memory import corrections
from robomem.recall.browsing import floor_plan as floors
from robomem.recall.browsing.cards import cards
from robomem.recall.browsing.timeline import EPISODES_PER_PAGE, Cursor, timeline_page
from robomem.recall.snapshot import Snapshot
from robomem.records.episodes import Episode
from tests.support.memories import at
from tests.support.recalling import point


def now(store):
    return Snapshot(store, timezone.utc)


@pytest.mark.parametrize(("count", "instants"), [(24, 1000), (50, 1000), (50, 9), (40, 1)])
def test_pages_hold_each_episode_once_in_both_directions(store, count, instants):
    rng = random.Random(count + instants)
    starts = [rng.randrange(instants) for _ in range(count)]
    store.put(*(Episode(id=f"e{n}", time=at(s), end=at(s + 50)) for n, s in enumerate(starts)))

    def walk(cursor, way):
        while cursor is not None:
            page = timeline_page(now(store), None, cursor)
            yield cursor, [scene.id for scene in page.scenes]
            cursor = getattr(page, way)

    cursors, pages = zip(*walk(Cursor(), "older"), strict=True)
    assert [i for page in pages for i in page] == [
        episode.id for episode in store.select(Episode, newest_first=True)
    ]
    assert all(len(page) == EPISODES_PER_PAGE for page in pages[:-1])
    assert [page for _, page in walk(cursors[-1], "newer")] == list(pages[::-1])

    store.put(Episode(id="new", time=at(5000), end=at(5001)))
    assert next(walk(cursors[1], "older"))[1] == pages[1]


def test_cards_count_as_people_do_and_are_found_by_former_names(world):
    world.entity(0, "cup", colour="red")
    for name in ("shelf 10", "Shelf 9", "zither"):
        world.name(1, world.entity(0, "thing", name=f"old {name}"), name)
    found = [
        cards(now(world.store), "object", words, 1, 9).items for words in ("", "OLD zi", "red")
    ]
    assert [[card.title for card in page] for page in found] == [
        ["Shelf 9", "shelf 10", "zither", "red cup"],
        ["zither"],
        ["red cup"],
    ]


def test_a_crowded_map_shows_the_latest_and_finds_the_rest(world, monkeypatch):
    monkeypatch.setattr(floors, "MAX_MARKERS", 2)
    for second, name in enumerate(("mug", "keys", "lamp", "mug")):
        world.see(second, name, "hall")
    crowded, sought = (floors.floor(now(world.store), words) for words in ("", "key"))
    assert ([m.entity.title for m in crowded.markers], crowded.left_out) == (["mug", "lamp"], 1)
    assert [(m.entity.title, m.place_id) for m in sought.markers] == [("keys", world.id_of("hall"))]


def test_the_map_tells_rooms_of_one_name_apart(world):
    world.see(0, "mug", "hall")
    world.see(1, "lamp", "study")
    hall, study = world.id_of("hall"), world.id_of("study")
    for room in (hall, study):
        corrections.rename(world.store, room, "bedroom")
    markers = floors.floor(now(world.store), "").markers
    assert {m.entity.title: m.place_id for m in markers} == {"mug": hall, "lamp": study}


def test_a_logged_place_is_drawn_around_what_was_seen_there_in_each_map(world):
    for second, position in enumerate((point(1, 1), point(3, 2), point(50, 50, map_id="new"))):
        world.see(second, "mug", "hall", position=position)
    (hall,) = floors.floor(now(world.store), "").areas
    corners = {region.map_id: region.points_xy[1] for region in hall.regions}
    assert hall.guessed and corners == {"default": (3.8, 2.8), "new": (50.8, 50.8)}
