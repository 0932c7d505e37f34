"""Finding and mending things in headless Chromium. Each test has its own memory, and no weights."""

import re

import pytest
from playwright.sync_api import expect

from robomem.records.entities import Link
from robomem.records.facts import Fact, Source
from robomem.records.observations import Utterance
from tests.support.browser import follow, press, region, watched_page
from tests.support.recalling import MINUTE

pytestmark = pytest.mark.system


def believe_of_nobody(flat, text):
    note = flat.store.get(flat.note(39 * MINUTE, text, "study"))
    fact = Fact(id="fact_of_nobody", time=note.time, text=text, kind="attribute")
    flat.indexer.save(fact.with_sources((Source(note.id, note.time),)))
    return fact.id


def test_a_search_finds_each_mention_and_leads_to_its_moment(page, url, flat):
    for second in range(30):
        flat.say(40 * MINUTE + second, "Dave", f"Remark {second}.", "hall")
    flat.note(41 * MINUTE, "The <b>mugs</b> need washing.", "hall")
    page.goto(url)
    follow(page, "Search")
    expect(page.get_by_label("Words to look for")).to_be_focused()
    page.keyboard.type("mug")
    expect(region(page, "Said")).to_contain_text("The red mug is Ana's.")
    expect(region(page, "Facts")).to_contain_text("Ana owns the red mug.")
    expect(region(page, "Pictures").locator(".thumb")).to_have_count(2)
    assert "mug" not in page.url + str(page.evaluate("() => history.state"))

    link = region(page, "Notes").get_by_title("Show this moment")
    expect(link).to_have_css("text-decoration-line", "underline")
    link.click()
    expect(page.locator(".marked")).to_contain_text("The <b>mugs</b> need washing.")
    expect(page.locator(".marked")).to_be_in_viewport(ratio=1)
    expect(page.locator(".marked")).to_be_focused()
    page.go_back()
    region(page, "Pictures").get_by_title("Show this moment").last.click()
    expect(page.locator(".film .marked")).to_have_attribute("aria-label", re.compile("kitchen"))
    page.go_back()
    page.get_by_label("Words to look for").fill("remark")
    press(region(page, "Said"), "Next")
    expect(region(page, "Said").locator("q").first).to_have_text("Remark 21.")


def test_a_sentence_is_mended_reassigned_and_erased(page, url, memory, flat):
    said = flat.say(40 * MINUTE, "Dave", "Water the fun.", "hall")
    page.goto(f"{url}#/timeline?mark={said}")
    line, dialog = page.locator(".marked"), page.get_by_role("dialog")
    press(line, "Mend this utterance")
    dialog.get_by_label("Words").fill("Water the fern.")
    press(dialog, "Someone else")
    dialog.get_by_text("Priya Nair").click()
    press(dialog, "Save")
    expect(line).to_contain_text("Priya Nair Water the fern.")
    assert memory.store.get(said).speaker_id == flat.id_of("Priya Nair")
    press(page, "Undo")
    expect(line).to_contain_text("Dave Water the fun.")

    press(line, "Mend this utterance")
    press(dialog, "Erase")
    expect(dialog).to_contain_text("Words that will be erased")
    press(dialog, "Erase for good")
    expect(page.get_by_role("status")).to_contain_text("Erased")
    expect(page.locator("h1")).to_have_text("Timeline")
    expect(page.locator("main")).not_to_contain_text("Water the")
    assert memory.store.is_erased(said)


def test_an_object_gets_another_class_or_is_none(page, url, memory, flat):
    page.goto(f"{url}#/profile?id={flat.id_of('fern')}")
    press(page, "Relabel")
    page.get_by_label("Class").fill("palm")
    press(page, "Save")
    expect(page.locator(".hero")).to_contain_text("Palm")
    press(page, "Relabel")
    press(page, "No object at all")
    expect(page.get_by_text("You said that this is no object")).to_be_visible()
    assert "fern" not in [entity.name for entity in memory.entities()]

    follow(page.locator("#side"), "Objects")
    follow(page, "Dismissed")
    expect(page.locator(".card strong")).to_have_text(["fern"])
    page.locator(".card").click()
    press(page, "Bring it back")
    expect(page.get_by_text("You said that this is no object")).to_have_count(0)
    assert memory.show("fern").label == "palm"


def test_a_fact_about_nobody_is_reached_and_retracted(page, url, memory, flat):
    fact_id = believe_of_nobody(flat, "The gate code is 4471.")
    page.goto(url)
    region(page, "Lately").get_by_role("link", name="Open this fact").first.click()
    expect(page.locator("details[open] .evidence")).to_contain_text("4471")
    follow(page, "All facts")
    follow(page, "About nobody")
    expect(page.locator(".facts summary p")).to_have_text(["The gate code is 4471."])
    press(page, "Retract this fact")
    expect(page.get_by_role("button", name="Reinstate")).to_be_visible()
    assert memory.store.get(fact_id).is_retracted


def test_a_double_click_makes_one_correction(page, url, memory, flat):
    david = flat.id_of("David")
    for name in ("Ana Costa", "Ana Silva", "Ana Lima"):
        flat.entity(0, "person", name=name)
    for name in ("Davy", "Dai", "Dafydd"):
        flat.merge(1, flat.entity(0, "person"), david)
        flat.name(2, david, name)
        flat.fact(3, david, f"answers to {name}")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))

    controls = {"unsure": ("Different", "The same")}
    controls[f"profile?id={david}"] = "Retract this fact", "Split", "Remove the name"
    for address, names in controls.items():
        page.goto(f"{url}#/{address}")
        for name in names:
            buttons = page.locator("main").get_by_role("button", name=name)
            buttons.first.hover()
            count, box = buttons.count(), buttons.first.bounding_box()
            sent.clear()
            buttons.first.click()
            # The second click comes once the list has moved up, as a slow hand's does.
            expect(buttons).not_to_have_count(count)
            page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            page.mouse.down(click_count=2)
            page.mouse.up(click_count=2)
            page.evaluate("() => fetch('api/state')")
            assert len(sent) == 1, name

    page.get_by_role("button", name="Rename").dblclick()
    expect(page.get_by_role("dialog")).to_have_count(1)


def test_a_double_tap_or_a_held_key_makes_one_correction(browser, url, memory, flat):
    with watched_page(browser, has_touch=True) as page:
        page.clock.install()
        page.goto(f"{url}#/profile?id={flat.id_of('Ana')}")
        pin = page.locator(".hero").get_by_role("button", name="Pin")
        box = pin.bounding_box()
        page.clock.pause_at(page.evaluate("() => Date.now()") / 1000 + 3600)
        for _ in range(2):
            page.touchscreen.tap(box["x"] + 20, box["y"] + 15)
            expect(pin).to_have_text("Pinned")
        page.evaluate("() => fetch('api/state')")
        assert len(memory.pins()) == 1

        pin.focus()
        for _ in range(2):
            page.keyboard.down("Enter")
            expect(pin).to_have_text("Pin")
        page.evaluate("() => fetch('api/state')")
        assert memory.pins() == []


def test_a_settled_pair_can_be_brought_back(page, url, memory):
    page.goto(f"{url}#/unsure")
    voice, face = (page.locator(".doubt", has_text=why) for why in ("voice spoke", "faces are"))
    for pair, verdict in ((voice, "Different"), (voice, "The same"), (face, "The same")):
        press(pair, verdict)
        expect(pair).to_have_count(0)
        press(page, "Undo")
        expect(page.get_by_role("status")).to_contain_text(re.compile("undone|no longer"))
        expect(pair).to_have_count(1)
    press(face, "Different")
    press(region(page, "Kept apart"), "Bring back")
    expect(face).to_have_count(1)
    assert not any(link.vetoed for link in memory.store.select(Link))


def test_the_merge_dialog_offers_everyone_with_the_likeliest_first(page, url, memory, flat):
    for number in range(20):
        flat.entity(0, "person", name=f"Guest {number}")
    page.goto(f"{url}#/profile?id={flat.id_of('Priya Nair')}")
    press(page, "Merge")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("24 to choose from")
    expect(dialog.locator(".option").first).to_contain_text(flat.lookalike[7:11])
    expect(dialog.locator(".option", has_text="Ana").locator("img")).to_be_visible()
    press(dialog, "Next")
    dialog.get_by_text("Guest 19").click()
    press(dialog, "Merge")
    expect(region(page, "Identity")).to_contain_text("Merged from")
    assert memory.show("Guest 19").name == "Priya Nair"


def test_someone_who_was_only_heard_or_spoken_of(page, url, flat):
    told = flat.say(40 * MINUTE, "Dave", "My aunt Olga keeps bees.", "hall")
    olga = flat.entity(40 * MINUTE, "person", name="Olga")
    flat.believe(told, "attribute", "<{}> keeps bees.", olga)
    flat.say(90 * MINUTE, "David", "Has Olga rung?", "kitchen")
    assert olga not in flat.store.get(told, Utterance).named_ids

    page.goto(f"{url}#/profile?id={flat.id_of('Dave')}")
    expect(page.locator(".hero")).to_contain_text("Last heard")
    page.goto(f"{url}#/profile?id={olga}")
    expect(page.locator(".hero")).to_contain_text("Last mentioned 2 Mar 2026, 09:30")
    follow(page.locator(".hero"), "Timeline")
    expect(page.locator(".episode")).to_contain_text(["Has Olga rung?", "Olga keeps bees"])


def test_a_name_that_is_taken_gets_a_warning_and_accents_do_not_matter(page, url, memory, flat):
    nunez = flat.entity(0, "person", name="Inés Núñez")
    page.goto(f"{url}#/people")
    page.get_by_label("Filter people").fill("nunez")
    expect(page.locator(".card strong")).to_have_text(["Inés Núñez"])

    follow(page, "Unsure")
    dialog = page.get_by_role("dialog")
    for stranger, choice in ((flat.lookalike, "Merge"), (flat.voice, "Keep both")):
        page.get_by_label(f"Name for person {stranger[7:11]}").fill("ines nunez")
        page.keyboard.press("Enter")
        expect(dialog).to_contain_text("That name is taken")
        assert memory.store.entity_index.name(stranger) is None
        press(dialog, choice)
        expect(page.get_by_label(f"Name for person {stranger[7:11]}")).to_have_count(0)
    assert memory.show(flat.lookalike).id == nunez and memory.show(flat.voice).name == "ines nunez"
