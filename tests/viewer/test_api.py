import json
from io import BytesIO

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from robomem.records.answers import Answer, Step
from robomem.records.errors import ModelUnavailable
from tests.support.memories import at
from tests.support.recalling import MINUTE

READS = ("state", "overview", "cards", "timeline", "map", "unsure")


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
    assert pages["map"]["first"] is None and pages["timeline"]["scenes"] == []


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
    assert then["track"] == now["track"][:4]
    assert (then["first"], then["last"], then["areas"]) == (now["first"], now["last"], now["areas"])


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
    for name, values, words in [
        ("cards", {"kind": "animal"}, "kind"),
        ("cards", {"page": 0}, "page"),
        ("cards", {"size": 10**6}, "size"),
        ("cards", {"colour": "red"}, "colour"),
        ("profile", {}, "id"),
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
    for name, field in fields.items():
        assert client.get(f"/api/{name}", params={field: text}).status_code in (200, 400, 404)
