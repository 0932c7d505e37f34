"""The map, tasks and questions in Chromium. Each test has its own memory, and no weights."""

import math
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.browser import follow, press, region, serving
from tests.support.flats import WAY
from tests.support.memories import at
from tests.support.recalling import DAY, MINUTE

pytestmark = pytest.mark.system


def corners_of(page, place):
    """Returns the left, top, right and bottom of a place's outline, in the page's pixels."""
    outline = page.locator(".area", has=page.locator("title", has_text=place)).locator("polygon")
    xs, ys = zip(*outline.evaluate("p => [...p.points].map(({x, y}) => [x, y])"), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def test_back_returns_to_the_same_view_and_a_filter_says_what_it_hides(page, url):
    page.set_viewport_size({"width": 1280, "height": 600})
    page.goto(f"{url}#/map")
    page.get_by_label("Exact time").fill("2026-03-02T08:10")
    page.get_by_label("Filter people and objects").fill("mug")
    expect(region(page, "hall")).to_contain_text("Nothing here matches the filter")
    expect(page).to_have_url(re.compile(r"#/map\?at=2026-03-02T08%3A10$"))
    expect(page.locator(".track.whole")).to_be_attached()
    press(page, "Zoom in")
    mug = region(page, "kitchen").get_by_role("link", name="red mug")
    mug.hover()
    view = page.evaluate("() => scrollY"), corners_of(page, "kitchen")

    mug.click()
    expect(page.locator("h1")).to_have_text("red mug")
    page.go_back()
    expect(mug).to_be_visible()
    expect(page.get_by_label("Exact time")).to_have_value("2026-03-02T08:10")
    expect(page.get_by_label("Filter people and objects")).to_have_value("mug")
    assert (page.evaluate("() => scrollY"), corners_of(page, "kitchen")) == view


def test_the_slider_stops_where_things_happened(page, url, flat):
    flat.see(-300 * DAY, "lamp", "hall")
    flat.see(14 * DAY, "lamp", "study")
    page.goto(f"{url}#/map")
    for key, time in (("Home", "2025-05-06T08:00"), ("ArrowRight", "2026-03-02T08:00")):
        page.get_by_role("slider").press(key)
        expect(page.get_by_label("Exact time")).to_have_value(time)
    page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_label("Exact time")).to_have_value("2026-03-02T08:00:30")
    expect(region(page, "hall").locator(".chip")).to_have_text(["keys", "lamp"])


def test_a_place_and_the_map_list_the_same_people(page, url, flat):
    with flat.store.transaction():
        for number in range(130):
            flat.see(50 * MINUTE + number, f"box {number}", "study")
    page.goto(f"{url}#/map")
    on_the_map = region(page, "study").locator(".chip")
    expect(on_the_map).to_contain_text(["Ana", "Dave"])
    follow(region(page, "study"), "and 94 more")
    expect(region(page, "Last seen here").locator(".chip")).to_contain_text(["Dave", "Ana"])
    press(region(page, "Last seen here"), "Next")
    expect(region(page, "Last seen here").locator(".chip")).to_have_count(134 - 120)


def test_walls_rooms_coverage_and_the_whole_track(page, url, flat):
    def length_m(track):
        return page.locator(f".track.{track}").evaluate("path => path.getTotalLength()")

    flat.survey()
    with page.expect_response(re.compile("map-picture")) as picture:
        page.goto(f"{url}#/map")
    assert picture.value.ok
    expect(page.locator(".room", has_text="place ")).to_contain_text("0 % seen")
    expect(region(page, "kitchen")).to_contain_text(re.compile(r"[1-9]\d % seen"))
    driven_m = sum(math.dist(one[1:], other[1:]) for one, other in pairwise(WAY))
    assert length_m("whole") == pytest.approx(driven_m, abs=0.1) and length_m("recent") < 8

    page.get_by_role("slider").press("Home")
    expect(region(page, "kitchen")).to_contain_text(re.compile(r"\D0 % seen"))
    assert length_m("whole") == 0
    press(page, "Coverage")
    expect(page.locator(".coverage")).to_have_count(0)


def test_drawing_a_private_place_by_mouse_and_redrawing_it_by_keyboard(page, url, memory, flat):
    def outline():
        return memory.store.entity_index[flat.id_of("changing corner")].region.points_xy

    page.goto(f"{url}#/map")
    press(page, "Draw a place")
    expect(page.locator(".track.whole")).to_be_attached()
    left, top, right, bottom = corners_of(page, "hall")
    for x, y in ((left, bottom), (right, bottom), (right, top), (left, top)):
        page.get_by_label("Floor plan").click(position={"x": x, "y": y})
    press(page, "Undo corner")
    press(page, "Name it")
    page.get_by_role("textbox", name="Name").fill("changing corner")
    page.get_by_label("Private").check()
    press(page, "Save")
    expect(page.locator(".area.dashed")).to_contain_text("changing corner")
    assert outline() == tuple(pytest.approx(xy, abs=0.06) for xy in ((0, 0), (4.5, 0), (4.5, 3.5)))

    expect(page.get_by_role("slider")).to_be_visible()
    page.get_by_role("button", name="Draw a place").press("Enter")
    for key in ("Enter", "ArrowRight", "Enter", "ArrowUp", "Enter", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Name it").press("Enter")
    page.keyboard.type("Changing Corner\n")
    press(page, "Redraw")
    expect(page.get_by_role("slider")).to_be_visible()
    assert len(outline()) == 4 and len(memory.privacy().private_places) == 1

    follow(region(page, "changing corner"), "changing corner")
    press(page, "Private")
    expect(page.get_by_role("button", name="Private")).to_have_attribute("aria-pressed", "false")
    assert not memory.privacy().private_places


def test_a_task_leads_to_its_answer_whose_mark_reaches_the_traces(page, url, flat, robomem):
    flat.work()
    page.goto(f"{url}#/tasks")
    fetch = page.locator(".episode", has_text="bring Ana her mug")
    expect(page.locator(".episode")).to_have_count(2)
    expect(fetch.locator(".subtasks .badge")).to_have_text(["Succeeded", "Failed", "Succeeded"])
    follow(page, "Failed")
    expect(page.locator(".episode")).to_contain_text(["not on the windowsill", "It slipped"])
    page.go_back()

    follow(fetch, "Where is the red mug?")
    expect(page.locator(".evidence")).to_contain_text("on the desk in the study")
    press(page, "Wrong")
    expect(page.get_by_role("button", name="Wrong")).to_have_attribute("aria-pressed", "true")
    follow(page, "All questions")
    expect(page.locator(".exchange").first).to_contain_text("A planner found it wrong")
    press(page.locator(".exchange", has_text="red mug"), "Right")
    expect(page.get_by_role("status")).to_contain_text("Marked right")
    lines = robomem("traces", "--with-outcome").lines
    judged = {line["question"]: line["held"] for line in lines}
    assert judged == {"Where is the red mug?": True, "Where is the fern?": False}


def test_the_track_of_a_recorded_bag_is_drawn_where_the_robot_drove(page, memory, data):
    memory.ingest(data / "GPL_rosbags_tf/nav2_turtlebot.mcap", at())
    driven = memory.track(since=at(-1))
    with serving(memory) as url:
        page.goto(f"{url}#/map")
        track = page.locator(".track.whole")
        assert track.evaluate("p => p.getTotalLength()") == pytest.approx(driven.distance_m, 0.02)
        expect(track).to_be_in_viewport(ratio=1)
        page.get_by_label("Exact time").fill("2026-03-02T08:00:40")
        expect(page.locator(".robot title")).to_have_text("The robot at 08:00")
        then = memory.track(since=at(-1), until=at(40))
        assert 0 < track.evaluate("p => p.getTotalLength()") <= then.distance_m + 0.05
        assert then.distance_m < 0.8 * driven.distance_m
