import json
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from robomem.app.models import Models
from robomem.memory.naming import give_name, new_entity
from robomem.records.answers import Answer, Step
from robomem.records.embedding import Embedding
from robomem.records.errors import ModelUnavailable
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Sighting
from robomem.records.outcomes import Outcome
from robomem.records.scans import Scan, ScannedBox, scan_id
from robomem.records.times import now
from tests.support.memories import BagOfWords, at
from tests.support.recalling import MINUTE

READS = ("state", "overview", "cards", "timeline", "map", "unsure", "facts", "dismissed")
READS += ("stops", "track", "keyframes", "questions", "tasks")


def get(client, name, status=200, **values):
    response = client.get(f"/api/{name}", params=values)
    assert response.status_code == status, response.text
    return response.json()


def post(client, name, status=200, /, **body):
    response = client.post(f"/api/{name}", json=body)
    assert response.status_code == status, response.text
    return response.json()


def titles(page):
    return [card["title"] for card in page["items"]]


def texts(page):
    return [fact["belief"]["text"] for fact in page["items"]]


def test_an_empty_memory_has_every_page(client):
    pages = {name: get(client, name) for name in READS}
    assert not any(pages["overview"]["counts"].values())
    assert pages["cards"] == {"items": [], "number": 1, "pages": 1, "total": 0}
    assert pages["stops"] == pages["track"] == pages["timeline"]["scenes"] == []


@pytest.mark.parametrize("source", ["user", "guessed"])
def test_a_redraw_changes_the_chosen_namesake_alone(client, memory, source):
    older = memory.add_place("store", centre=(9, 9), radius_m=1, private=True).id
    store = memory.store
    chosen = new_entity(store, "place", "place", now(), "another store").id
    give_name(store, chosen, "store", source, now())
    before, corners = store.get(older), ((0, 0), (2, 0), (2, 2))
    post(client, "redraw-place", id=chosen, polygon=corners, frame="map", map_id="default")
    assert store.get(chosen).region.points_xy == corners
    assert store.get(older) == before
    assert len(store.entity_index.entities("place")) == 2


def test_cards_are_paged_filtered_and_pictured(client, flat):
    pages = [get(client, "cards", kind="object", size=3, page=page) for page in (1, 2, 3, 99)]
    assert [title for page in pages[:3] for title in titles(page)] == [
        *("fern", "kettle", "keys", "laptop", "Miso", "red mug", "umbrella")
    ]
    assert pages[3] == pages[2]
    assert (pages[0]["items"][0]["gone"], pages[0]["items"][0]["picture_id"]) == (True, None)

    (cat,) = get(client, "cards", words="CAT")["items"]
    assert (cat["title"], cat["where"]) == ("Miso", "on the sofa in the living room")
    whole, cut = (
        Image.open(BytesIO(client.get(f"/api/evidence?id={cat['picture_id']}{size}").content))
        for size in ("", "&size=100")
    )
    assert whole.width > whole.height and max(cut.size) == 100 and cut.width < 1.1 * cut.height


def test_a_profile_has_facts_with_their_history_and_evidence(client, flat):
    ana = get(client, "profile", id=flat.id_of("Ana"))
    (tea,) = (fact for fact in ana["facts"]["items"] if fact["belief"]["id"] == flat.tea)
    assert [source["subject"]["title"] for source in tea["sources"]] == ["Ana"]
    (former,) = ana["former_facts"]["items"]
    assert former["belief"]["superseded_by"]["text"] == "Ana drinks green tea."
    assert [stay["placement"]["place"] for stay in ana["whereabouts"]] == ["study", "kitchen"]
    assert [picture["type"] for picture in ana["pictures"]] == ["face", "keyframe", "keyframe"]
    clip = client.get("/api/evidence", params={"id": ana["clips"][0]["file_id"], "size": 64})
    assert clip.headers["content-type"] == "audio/wav" and clip.content.startswith(b"RIFF")


def test_the_map_shows_a_time_record_as_of(client, flat):
    def mug(floor):
        return [m["position"]["x"] for m in floor["markers"] if m["entity"]["title"] == "red mug"]

    early, then, now = (get(client, "map", at=t) for t in (at(MINUTE), at(10 * MINUTE), ""))
    assert (mug(early), mug(then), mug(now)) == ([], [2.8], [13.3])
    assert (then["here"]["title"], now["here"]["title"]) == ("kitchen", "living room")
    assert [floor["robot"]["position"]["x"] for floor in (early, then, now)] == [2.6, 4.0, 8.2]
    assert [a["regions"] for a in then["areas"]] == [a["regions"] for a in now["areas"]]


def test_the_graph_puts_facts_first_and_drops_retracted_ones(client, flat):
    def stated():
        ties = get(client, "graph", id=flat.id_of("Ana"))["ties"]
        return {tie["neighbour"]["title"]: tie["facts"] for tie in ties[:2] if tie["facts"]}

    assert stated() == {"red mug": ["Ana owns the red mug."], "Miso": ["Ana feeds Miso at seven."]}
    (feeds,) = get(client, "profile", id=flat.id_of("Miso"))["facts"]["items"]
    post(client, "retract", id=feeds["belief"]["id"])
    assert list(stated()) == ["red mug"]


def test_corrections_show_and_can_be_undone(client, flat):
    david, dave = flat.id_of("David"), flat.id_of("Dave")
    before = get(client, "profile", id=david)
    for name, body in (("merge", {"other": dave}), ("pin", {})):
        post(client, name, id=david, **body)
    post(client, "retract", id=flat.allergy)
    merged = get(client, "profile", id=dave)
    assert merged["card"]["id"] == david and merged["card"]["pinned"]
    assert [part["name"] for part in merged["parts"]] == ["Dave"]
    assert (
        texts(merged["facts"]) == [] and merged["former_facts"]["items"][0]["state"] == "retracted"
    )

    for name, record_id in (("split", dave), ("unpin", david), ("reinstate", flat.allergy)):
        post(client, name, id=record_id)
    assert get(client, "profile", id=david) == before


def test_unsure_pairs_leave_the_list_once_settled(client, flat):
    def pairs():
        found = get(client, "unsure")["pairs"]
        return [(pair["one"]["title"], pair["other"]["id"], pair["reason"]) for pair in found]

    assert pairs() == [("Ana", flat.voice, "lips"), ("Priya Nair", flat.lookalike, "face")]
    assert get(client, "unsure")["strangers"]["total"] == 2
    post(client, "merge", id=flat.id_of("Ana"), other=flat.voice)
    post(client, "keep-apart", id=flat.id_of("Priya Nair"), other=flat.lookalike)
    post(client, "rename", id=flat.lookalike, name="Noor")
    assert pairs() == [] and get(client, "unsure")["strangers"]["total"] == 0


def test_forgetting_needs_confirmation_and_leaves_nothing_to_fetch(client, flat):
    ana = flat.id_of("Ana")
    files = [picture["file_id"] for picture in get(client, "profile", id=ana)["pictures"]]
    assert "confirmed" in post(client, "forget", 400, id=ana)["error"]
    assert get(client, "state")["erasures"] == 0

    assert post(client, "forget", id=ana, confirmed=True)["erased"]["utterance"] == 3
    assert get(client, "state")["erasures"] == 1
    for record_id in (*files, flat.clip):
        get(client, "evidence", 404, id=record_id)
    assert "forgotten" in get(client, "profile", 404, id=ana)["error"]
    for name in READS:
        assert "Ana" not in json.dumps(get(client, name)), name


def test_search_needs_every_word_and_reads_none_as_syntax(client, flat):
    def said(words):
        return [item["text"] for item in get(client, "search", words=words)["said"]["items"]]

    both = ["I have given up coffee. I drink green tea now.", "I drink coffee every morning."]
    assert said("COFFEES") == said('"drink" (coffee*') == both
    assert (said("coffee tea"), said("coffee OR peanuts"), said("?!")) == (both[:1], [], [])


def test_a_mark_is_the_latest_outcome_and_changes_no_belief(client, flat, memory):
    def judged():
        return {line["id"]: line["held"] for line in memory.traces(with_outcome=True)}

    flat.work()
    before = get(client, "profile", id=flat.id_of("red mug"))
    for right in (True, False, True, False):
        for answer_id in (flat.found, flat.missed):
            post(client, "mark", id=answer_id, right=right)
        assert judged() == {flat.found: right, flat.missed: right}
    assert get(client, "profile", id=flat.id_of("red mug")) == before
    post(client, "mark", id=flat.found, right=None)
    listed = {show: get(client, "questions", show=show) for show in ("unjudged", "right", "wrong")}
    assert {show: [q["id"] for q in page["items"]] for show, page in listed.items()} == {
        "unjudged": [flat.found],
        "right": [],
        "wrong": [flat.missed],
    }
    memory.forget("fern")
    assert judged() == {} and memory.store.select(Outcome) == []


def test_a_box_round_a_detected_thing_names_it_but_leaves_a_named_one(client, flat, monkeypatch):
    def embed_images(crops):
        return [Embedding.from_values("dinov2-small", np.roll(np.eye(384)[9], crops[0].shape[0]))]

    models = {"text": BagOfWords(), "appearance": SimpleNamespace(embed_images=embed_images)}
    monkeypatch.setattr(Models, "get", lambda _, role: models[role])
    seen = flat.see(40 * MINUTE, "cup", "hall")
    flat.illustrate(seen, "coffee")
    cup, keyframe = flat.id_of("cup"), flat.store.get(seen).keyframe_id
    post(client, "unname", id=cup, name="cup")

    taught = post(client, "teach", id=keyframe, name="Trophy", box=[0.2, 0.1, 0.7, 0.8])
    profile = get(client, "profile", id=cup)
    assert (profile["card"]["id"], profile["card"]["label"]) == (taught["id"], "cup")
    assert len(flat.store.select(Sighting, since=at(40 * MINUTE))) == 1

    camera = Viewpoint(camera=Pose("map", "default", (1.0, 1.0, 0.0)))
    flat.store.put(replace(flat.store.get(keyframe), viewpoint=camera))
    box = ScannedBox(box=(0.2, 0.2, 0.7, 0.8), vector=b"1", shift=0, scale=1, camera_xyz=(1, 0, 2))
    scanned = {"keyframe_id": keyframe, "camera": "head", "boxes": (box,)}
    flat.store.put(Scan(id=scan_id(keyframe), time=at(40 * MINUTE), **scanned))
    other = post(client, "teach", id=keyframe, name="saucer", box=[0.2, 0.2, 0.7, 0.8])
    saucer = get(client, "profile", id=other["id"])
    assert (saucer["parts"], saucer["profile"]["position"]["x"]) == ([], 2)


def test_only_pictures_that_clearly_look_like_the_words_are_listed(client, flat, monkeypatch):
    looks = BagOfWords()
    looks.embed_queries, looks.match_probability = looks.embed_texts, float
    monkeypatch.setattr(Models, "get", lambda _, role: looks)
    assert get(client, "pictures-like", words="whiskers") == []
    flat.store.set_meta("model.image_text", looks.name)
    cat, cup = (each["id"] for each in get(client, "keyframes")["keyframes"][2:4])
    vectors = looks.embed_texts(["whiskers", "steam"])
    flat.store.vectors.set_many(dict(zip((cat, cup), vectors, strict=True)))
    assert [each["id"] for each in get(client, "pictures-like", words="whiskers")] == [cat]


def test_the_map_picture_has_its_first_row_at_the_top(client, flat, memory):
    flat.survey()
    (walls,) = get(client, "map")["walls"]
    picture = Image.open(BytesIO(client.get("/api/map-picture?map_id=default").content))
    alpha, (x0, y0, _) = picture.convert("RGBA").getchannel("A"), walls["origin_xy_yaw"]
    counter, floor, outside = (
        alpha.getpixel((int((x - x0) / 0.05), int((y0 + walls["height_m"] - y) / 0.05)))
        for x, y in ((3, 6.5), (3, 0.5), (13, 0.5))
    )
    assert counter > outside > floor == 0


def test_a_damaged_or_missing_picture_is_explained(client, flat, memory):
    path = memory.store.files.path(memory.store.get(flat.face))
    path.write_bytes(path.read_bytes()[:700])
    assert "robomem check" in get(client, "evidence", 503, id=flat.face, size=64)["error"]
    path.unlink()
    get(client, "evidence", 404, id=flat.face)


def test_steps_come_before_the_answer_or_the_failure(client, flat, memory, monkeypatch):
    def ask(text, *, at, since, asker, choices, on_step, cancelled):
        on_step(Step("where", {"entity": text}, "Found."))
        if asker:
            raise ModelUnavailable("there are no weights")
        return Answer(
            status="answered",
            answer="There.",
            value=f"{choices} {since}",
            evidence=memory.where(text).evidence,
        )

    def lines(**body):
        return list(map(json.loads, client.post("/api/ask", json=body).text.splitlines()))

    monkeypatch.setattr(memory, "ask", ask)
    step, last = lines(text="red mug")
    assert step["step"]["operator"] == "where"
    assert last["result"]["evidence"][-1]["file_id"].startswith("keyframe_")
    _, picked = lines(text="red mug", choices=["a", "b"], since="today")
    assert picked["result"]["answer"]["value"] == "('a', 'b') today"
    assert lines(text="red mug", asker="Ana") == [step, {"error": "there are no weights"}]


def test_bad_input_is_named(client, flat):
    ana, kitchen = flat.id_of("Ana"), flat.id_of("kitchen")
    outline = {"polygon": [[0, 0], [1, 0], [1, 1]], "frame": "map", "map_id": "default"}
    nook = {**outline, "name": "nook"}
    for name, values, words in [
        ("cards", {"kind": "animal"}, "kind"),
        ("cards", {"page": 0}, "page"),
        ("cards", {"size": 10**6}, "size"),
        ("cards", {"colour": "red"}, "colour"),
        ("profile", {}, "id"),
        ("search", {"words": " "}, "blank"),
        ("tasks", {"show": "bored"}, "show"),
        ("timeline", {"until": "the day of the fair"}, "fair"),
        ("map", {"at": "2026-13-45"}, "2026-13-45"),
        ("evidence", {"id": flat.face, "size": 10**5}, "size"),
    ]:
        assert words in get(client, name, 400, **values)["error"]
    for name, body, words in [
        ("rename", {"id": ana, "name": " "}, "blank"),
        ("rename", {"id": ana, "name": 7}, "name"),
        ("unname", {"id": ana, "name": "David"}, "no name"),
        ("merge", {"id": ana, "other": kitchen}, "different kinds"),
        ("keep-apart", {"id": ana, "other": ana}, "one entity"),
        ("split", {"id": ana}, "not merged"),
        ("retract", {"id": ana}, "no fact"),
        ("reinstate", {"id": flat.tea}, "not retracted"),
        ("forget", {"id": kitchen, "confirmed": True}, "is a place"),
        ("reopen", {"id": ana, "other": flat.lookalike}, "not kept apart"),
        ("relabel", {"id": ana, "label": "cup"}, "only an object"),
        ("mend", {"id": ana, "text": "Hello."}, "no utterance"),
        ("erase", {"id": ana}, "confirmed"),
        ("mark", {"id": ana, "right": True}, "no longer kept"),
        ("private", {"id": ana, "private": True}, "not a place"),
        ("teach", {"id": flat.face, "name": "hat", "box": [0, 0, 1, 1]}, "no keyframe"),
        ("teach", {"id": flat.face, "name": "hat", "box": [0.5, 0, 0.2, 1]}, "fractions"),
        ("teach", {"id": flat.face, "name": "hat", "box": [0, 0, 0.001, 1]}, "too small"),
        ("draw-place", {**nook, "polygon": [[0, 0], [1, 1], [2, 2]]}, "enclose an area"),
        ("redraw-place", {**outline, "id": ana}, "not a place"),
        ("ask", {"text": ""}, "blank"),
        ("ask", {"text": "Who?", "at": "soon"}, "soon"),
        ("ask", {"text": "Who?", "choices": ["Ana"]}, "2 to 16"),
        ("ask", {"text": "Who?", "at": "2026-03-02", "since": "2026-03-03"}, "is after at"),
    ]:
        assert words in post(client, name, 400, **body)["error"]
    post(client, "rename", 413, id=ana, name="x" * 10**5)


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"id": "\xff"}', b'{"id": "\\ud800"}'])
def test_a_body_that_is_no_request_is_refused(client, body):
    response = client.post("/api/pin", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 400 and "not valid" in response.json()["error"]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(max_size=12) | st.sampled_from(["0001-01-01", "9999-12-31", "1e400", "\0"]))
def test_no_text_in_an_address_is_a_server_error(client, text):
    fields = {"cards": "words", "map": "at", "timeline": "until", "graph": "id", "evidence": "id"}
    fields |= {"search": "words", "facts": "words", "coverage": "map_id", "map-picture": "map_id"}
    for name, field in fields.items():
        assert client.get(f"/api/{name}", params={field: text}).status_code in (200, 400, 404)
