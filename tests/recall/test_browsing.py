import random
from datetime import timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.memory import corrections
from robomem.recall.browsing import floor_plan as floors
from robomem.recall.browsing import track_lines
from robomem.recall.browsing.cards import cards
from robomem.recall.browsing.filters import filter_by
from robomem.recall.browsing.occupants import occupants
from robomem.recall.browsing.time_stops import MAX_STOPS, time_stops
from robomem.recall.browsing.timeline import EPISODES_PER_PAGE, Cursor, timeline_page
from robomem.recall.placements import present_placement
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import Leg
from robomem.records.episodes import Episode
from robomem.records.observations import Note
from robomem.records.tracks import TrackPoint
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


@pytest.mark.parametrize("instants", [5, 1000])
def test_a_timeline_pages_through_presence_and_mentions_alike(world, instants):
    rng, store, wanted = random.Random(instants), world.store, set()
    bo = world.entity(0, "person", name="Bo")
    for n in range(70):
        start, how = 100 * rng.randrange(instants), rng.choice(["present", "named", "neither"])
        span = {"time": at(start + 40), "end": at(start + 41)}
        store.put(Note(id=f"n{n}", text="Hm.", named_ids=(bo,) * (how == "named"), **span))
        holds = {"observation_ids": (f"n{n}",), "entity_ids": (bo,) * (how == "present")}
        store.put(Episode(id=f"e{n}", time=at(start), end=at(start + 50), **holds))
        wanted |= set() if how == "neither" else {f"e{n}"}

    def walk(page, way):
        yield [scene.id for scene in page.scenes], page
        if cursor := getattr(page, way):
            yield from walk(timeline_page(now(store), bo, cursor), way)

    ids, pages = zip(*walk(timeline_page(now(store), bo, Cursor()), "older"), strict=True)
    assert sorted(i for page in ids for i in page) == sorted(wanted)
    assert [page for page, _ in walk(pages[-1], "newer")] == list(ids[::-1])


def test_a_link_reaches_any_line_of_a_long_episode_and_a_record_outside_all(store):
    notes = [Note(id=f"n{n}", time=at(n), end=at(n), text="Hm.") for n in range(451)]
    held = tuple(note.id for note in notes[:450])
    store.put(*notes, Episode(id="long", time=at(), end=at(449), observation_ids=held))
    inside, outside = (timeline_page(now(store), None, Cursor(), notes[n]) for n in (250, 450))
    (scene,) = inside.scenes
    assert (scene.earlier_id, scene.lines[50].id, scene.later_id) == ("n199", "n250", "n400")
    assert (inside.loose, outside.loose.id, len(outside.scenes)) == (None, "n450", 1)


@given(st.lists(st.tuples(st.integers(0, 10**8), st.integers(1, 3000)), min_size=1, max_size=8))
def test_the_slider_stops_only_at_records_and_in_every_busy_period(bursts):
    times_s = [start + 7 * n for start, count in bursts for n in range(count)]
    stops_s = [stop.timestamp() for stop in time_stops([each * 10**6 for each in times_s])]
    assert stops_s == sorted(set(stops_s) & set(times_s)) and len(stops_s) <= MAX_STOPS
    assert (stops_s[0], stops_s[-1]) == (min(times_s), max(times_s))
    assert all(any(0 <= stop - start < 3600 for stop in stops_s) for start, _ in bursts)


def test_a_long_track_loses_its_repeats_but_keeps_its_corners(monkeypatch):
    monkeypatch.setattr(track_lines, "MAX_SEGMENTS", 20)
    corners = [(0, 0), (4, 0), (4, 3), (0, 3)] * 50 + [(-2, 3)]
    points = [TrackPoint(at(n), x + 0.0001 * n, y) for n, (x, y) in enumerate(corners)]
    (lines,) = track_lines.track_lines([Leg("map", "default", 0, points, [])])
    assert [row[2:4] for row in lines.segments] == [[4, 0], [4, 3], [0, 3], [0, 0], [-2, 3]]


def test_the_quick_way_to_an_occupant_agrees_with_its_placement(world):
    rng = random.Random(3)
    for second in range(150):
        name, place = rng.choice(["Ana", "Bo", "mug", "hat", "key"]), rng.choice(["hall", "den"])
        if rng.random() < 0.3:
            world.say(second, name, "Hm.", place) if name.istitle() else world.miss(
                second, name, place
            )
        else:
            world.see(second, name, place, rng.choice([None, "shelf"]))
    for second in range(20, 150, 9):
        then = Snapshot(world.store, timezone.utc, at(second))
        for each in occupants(then, then.entity_index.entities(at=then.at)):
            present = present_placement(then, each.entity.id)
            assert (then.place_name(each.place_id), each.gone) == (
                present.place,
                present.state == "gone",
            )


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("nunez", "Núñez"), ("Núñ", "NUNEZ"), ("soren lodz", "Søren Łódź"), ("ЕЛКА", "ёлка")],
)
def test_a_filter_ignores_case_and_accents(typed, stored):
    assert filter_by(typed)(stored) and not filter_by(f"{typed} x")(stored)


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
        world.see(second, name, "hall", position=point(second, 0))
    crowded, sought = (floors.floor(now(world.store), words) for words in ("", "key"))
    assert ([m.entity.title for m in crowded.markers], crowded.left_out) == (["mug", "lamp"], 1)
    assert [m.entity.title for m in sought.markers] == ["keys"]
    assert [len(plan.areas[0].contents.listed) for plan in (crowded, sought)] == [3, 1]


def test_the_map_tells_rooms_of_one_name_apart(world):
    world.see(0, "mug", "hall")
    world.see(1, "lamp", "study")
    hall, study = world.id_of("hall"), world.id_of("study")
    for room in (hall, study):
        corrections.rename(world.store, room, "bedroom")
    world.fact(2, world.id_of("lamp"), "is old")
    areas = floors.floor(now(world.store), "").areas
    found = {each.entity.title: a.place.id for a in areas for each in a.contents.listed}
    assert found == {"mug": hall, "lamp": study}


def test_a_logged_place_is_drawn_around_what_was_seen_there_in_each_map(world):
    for second, position in enumerate((point(1, 1), point(3, 2), point(50, 50, map_id="new"))):
        world.see(second, "mug", "hall", position=position)
    (hall,) = floors.floor(now(world.store), "").areas
    corners = {region.map_id: region.points_xy[1] for region in hall.regions}
    assert hall.guessed and corners == {"default": (3.8, 2.8), "new": (50.8, 50.8)}
