"""A user at the page, in headless Chromium, while another process ingests. Nothing is faked.

The tests share one memory, and each corrects entities of its own.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from robomem import Memory, Settings
from robomem.records.observations import Sighting
from tests.support.browser import follow, press, region, viewing
from tests.support.flats import Flat
from tests.support.memories import at
from tests.support.recalling import MINUTE

pytestmark = [pytest.mark.system, pytest.mark.models]

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    settings = Settings.from_environment(robot="flat-bot", time_zone="Europe/Lisbon")
    with Memory.open(tmp_path_factory.mktemp("viewer") / "memory", settings) as opened:
        yield opened


@pytest.fixture(scope="module")
def flat(memory):
    flat = Flat(memory.store)
    flat.indexer = memory.write_path.indexer
    return flat.furnish()


@pytest.fixture(scope="module")
def url(browser, memory, flat):
    command = [sys.executable, "-m", "tests.viewer.ingester", memory.store.folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[2]}
    with subprocess.Popen(command, **pipes) as ingester, viewing(memory.store.folder) as address:
        assert ingester.stdout.readline() == b"ingesting\n"
        yield address
        assert ingester.poll() is None, "the ingest did not survive the corrections"
    assert memory.check().damage == ()


def open_profile(page, url, entity_id):
    page.goto(f"{url}#/profile?id={entity_id}")


def expect_title(page, title):
    expect(page.locator("h1")).to_have_text(title)


def ask(page, question):
    """Returns the answer's panel, once it is complete."""
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")
    exchange = page.locator(".exchange").first
    expect(exchange.locator("h2")).to_have_text(question)
    expect(exchange.locator(".answer")).to_be_visible(timeout=PATIENCE_MS)
    return exchange


def test_browsing_from_a_card_to_its_evidence(page, url):
    page.goto(url)
    region(page, "People").get_by_role("link", name="Ana").click()
    expect_title(page, "Ana")
    page.wait_for_function("() => document.querySelector('.hero img').naturalWidth > 0")
    expect(region(page, "No longer believed")).to_contain_text("Ana drinks coffee.")
    region(page, "Facts").get_by_text("Ana drinks green tea.").click()
    expect(page.locator("details[open] q")).to_contain_text("I have given up coffee")
    region(page, "Voice").get_by_role("button").click()
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0")

    page.get_by_role("link", name="Graph").click()
    page.locator(".graph").get_by_role("link", name="red mug").click()
    expect_title(page, "Around red mug")
    page.locator(".node.centre").click()
    page.locator(".hero").get_by_role("link", name="Timeline").click()
    expect(page.locator(".episode")).to_have_count(2)
    expect(page.locator(".episode").last).to_contain_text("I drink coffee every morning.")
    page.locator(".film .thumb").first.click()
    page.wait_for_function("() => document.querySelector('dialog img').naturalWidth > 400")


def test_the_map_goes_back_in_time(page, url):
    page.goto(f"{url}#/map")
    expect(region(page, "study")).to_contain_text("red mug")
    dot = page.locator(".marker", has_text="red mug").locator("circle")
    later = dot.get_attribute("cx")
    page.get_by_label("Exact time").fill(f"{at(10 * MINUTE):%Y-%m-%dT%H:%M}")
    expect(region(page, "kitchen")).to_contain_text("red mug")
    assert float(dot.get_attribute("cx")) < float(later) - 300

    page.get_by_role("slider").press("Home")
    expect(page.locator(".marker")).to_have_count(0)
    press(page, "Play")
    expect(page.locator(".marker", has_text="keys")).to_be_visible()
    press(page, "Now")
    expect(dot).to_have_attribute("cx", later)
    dot.click()
    expect_title(page, "red mug")


def test_updates_leave_focus_typing_and_scroll_alone(page, url):
    page.set_viewport_size({"width": 390, "height": 500})
    page.goto(f"{url}#/objects")
    expect_title(page, "Objects")
    page.keyboard.press("f")
    page.keyboard.type("e")
    expect(page.locator(".head p")).to_contain_text("found")
    page.mouse.wheel(0, 120)
    page.wait_for_function("() => scrollY === 120")
    page.evaluate("() => { window.firstCard = document.querySelector('.card') }")

    expect(page.locator(".head p")).not_to_have_text(page.locator(".head p").inner_text())
    assert page.evaluate("() => [scrollY, firstCard.isConnected]") == [120, True]
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    page.keyboard.type("rn")
    expect(page.locator(".card strong")).to_have_text(["fern"])


def test_naming_by_keyboard_and_markup_stays_text(page, url, memory, flat):
    page.goto(url)
    expect_title(page, "Overview")
    page.keyboard.type("go")
    expect_title(page, "Objects")
    page.keyboard.type("f")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".card").first).to_be_focused()
    page.get_by_role("button", name="Skip to the page").press("Enter")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect_title(page, "kettle")
    page.get_by_role("button", name="Rename").press("Enter")
    page.keyboard.type(" \n")
    expect(page.get_by_role("alert")).to_have_text("A name cannot be blank.")
    page.get_by_role("textbox", name="Name").fill(f"kettle {MARKUP}")
    page.keyboard.press("Enter")
    expect_title(page, f"kettle {MARKUP}")
    expect(page.get_by_role("button", name="Rename")).to_be_focused()
    assert memory.show("kettle").name == f"kettle {MARKUP}"

    kettle = flat.id_of("kettle")
    for place in (f"graph?id={kettle}", f"timeline?about={kettle}", "map"):
        page.goto(f"{url}#/{place}")
        expect(page).to_have_title(re.compile(place[:3], re.IGNORECASE))
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main b, img[src=x]")).to_have_count(0)

    open_profile(page, url, kettle)
    page.get_by_role("button", name="Remove the name kettle <img").press("Enter")
    expect_title(page, "kettle")


def test_an_answer_shows_its_grounds_and_heeds_a_retraction(page, url, memory, flat):
    page.goto(f"{url}#/ask")
    page.get_by_role("button", name="Where did you last see").click()
    expect(page.locator(".badge")).to_have_text("Answered", timeout=PATIENCE_MS)
    where = ask(page, "Where is the red mug?")
    expect(where.locator(".answer")).to_contain_text("desk in the study")
    expect(where.locator(".steps")).to_contain_text("where")
    expect(where.locator(".evidence .thumb").first).to_be_visible()
    press(where, "Right")
    expect(where.get_by_role("button", name="Right")).to_have_attribute("aria-pressed", "true")
    (judged,) = memory.traces(with_outcome=True)
    assert (judged["question"], judged["held"]) == ("Where is the red mug?", True)

    question = "What is David allergic to?"
    expect(ask(page, question).locator(".answer")).to_contain_text("peanuts")
    open_profile(page, url, flat.id_of("David"))
    press(page, "Retract this fact")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    page.keyboard.press("z")
    expect(region(page, "Facts")).to_contain_text("peanuts")
    expect(page.get_by_role("status")).to_contain_text("counts again")
    press(page, "Retract this fact")
    expect(region(page, "No longer believed")).to_contain_text("Retracted")
    expect(ask(page, question).locator(".badge")).to_have_text("Not known")


def test_merging_splitting_pinning_and_settling(page, url, memory, flat):
    david, dave = flat.id_of("David"), flat.id_of("Dave")
    open_profile(page, url, david)
    press(page, "Merge")
    page.get_by_role("dialog").get_by_text("Dave", exact=True).click()
    press(page.get_by_role("dialog"), "Merge")
    expect(region(page, "Said lately")).to_contain_text("seen my keys?", timeout=PATIENCE_MS)
    assert memory.show("Dave").id == david
    press(page, "Split")
    expect(region(page, "Said lately")).not_to_contain_text("seen my keys?")
    assert memory.show("Dave").id == dave
    press(page, "Pin")
    expect(page.get_by_role("button", name="Pinned")).to_be_visible()
    assert [pin.target_id for pin in memory.pins()] == [david]

    page.get_by_role("link", name="Unsure").click()
    press(page.locator(".doubt", has_text="voice spoke"), "The same")
    expect(page.locator(".doubt", has_text="voice spoke")).to_have_count(0)
    page.get_by_placeholder("Name", exact=True).fill("Noor")
    press(page.locator(".doubt", has_text="faces are alike"), "Different")
    expect(region(page, "The same?")).to_have_count(0)
    press(page, "Save")
    expect(page.get_by_text("Nothing to settle")).to_be_visible()
    assert memory.show("Noor").id == flat.lookalike and memory.show("Ana").voices == 2


def test_forgetting_asks_first_and_clears_every_open_page(page, browser, url, memory, flat):
    flat.illustrate(flat.see(50 * MINUTE, "Tomas", "hall"), "astronaut")
    tomas = flat.id_of("Tomas")
    memory.remember("<b>Tomas</b> has the spare key.", wait=False)
    memory.remember("Thanks, Tomas.", speaker="Ana", wait=False)
    memory.remember("Tomas Brandt is ill.", speaker="Ana", wait=False)
    with browser.new_page() as other:
        other.goto(url)
        ask(other, "Where is Tomas?")
        other.get_by_label("Asked by").fill("Tomas")
        other.locator(".exchange").locator(".thumb").click()
        picture = other.locator("dialog img").get_attribute("src")

        open_profile(page, url, tomas)
        press(page, "Forget")
        page.keyboard.press("Enter")  # Cancel has the focus
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert memory.show("Tomas").id == tomas
        press(page, "Forget")
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("<b>Tomas</b> has the spare key.")
        expect(dialog).to_contain_text("Ana: Thanks, [forgotten].")
        dialog.get_by_label("Tomas Brandt is ill.").check()
        expect(dialog).to_contain_text("Ana: [forgotten] Brandt is ill.")
        press(page, "Forget for good")
        expect(page.get_by_role("status")).to_contain_text("Forgotten.")
        expect_title(page, "People")

        expect(other.locator("body")).not_to_contain_text("Tomas")
        expect(other.get_by_label("Asked by")).to_have_value("")
        cached = "url => fetch(url, {cache: 'force-cache'}).then(reply => reply.status)"
        assert other.evaluate(cached, picture) == 404
    page.go_back()
    expect(page.get_by_text("Not in the memory")).to_be_visible()
    assert "Tomas" not in page.content() and memory.store.get(tomas) is None


def test_teaching_an_object_by_a_box_on_a_keyframe(page, url, memory, flat):
    page.goto(f"{url}#/objects")
    follow(page, "Teach an object")
    page.get_by_role("link", name="keyframe in the living room").click()
    page.get_by_label("Name").fill("collar")
    press(page, "Teach")
    expect(page.get_by_role("status")).to_contain_text("Draw a box round the thing first.")

    page.wait_for_function("() => document.querySelector('.marking img').naturalWidth > 0")
    frame = page.locator(".marking").bounding_box()
    for across, down, then in ((0.5, 0.9, page.mouse.down), (0.2, 0.7, page.mouse.up)):
        page.mouse.move(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"])
        then()
    expect(page.get_by_label("Left")).to_have_value("20")
    page.get_by_label("Right").fill("60")
    press(page, "Teach")
    expect(page.locator("h1")).to_have_text("collar", timeout=PATIENCE_MS)
    taught = memory.show("collar")
    assert (taught.appearances, taught.place, taught.merges) == (1, "living room", ())
    (seen,) = memory.store.select(Sighting, about=[taught.id])
    assert seen.box == pytest.approx((0.2, 0.7, 0.6, 0.9), abs=0.01)


def test_a_token_an_empty_memory_and_a_lost_server(page, tmp_path):
    Memory.open(tmp_path / "empty").close()
    token = "an invented token, 100% secret"
    with viewing(tmp_path / "empty", env={**os.environ, "ROBOMEM_VIEW_TOKEN": token}) as url:
        page.goto(url.partition("#")[0])
        page.get_by_label("Token").fill("a wrong one")
        press(page, "Unlock")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.goto(url)
        expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
        assert "token" not in page.url
        empty = {"People": "No people yet", "Timeline": "No episodes", "Map": "Nothing to map"}
        for section, words in {**empty, "Answers": "Ask in plain words"}.items():
            page.get_by_role("link", name=section).click()
            expect(page.locator(".notice")).to_contain_text(words)
    expect(page.locator(".banner")).to_contain_text("does not answer")
