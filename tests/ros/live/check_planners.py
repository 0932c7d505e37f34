"""The real reasoner node and client over DDS, on a small memory with stand-in models."""

import json
import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from msgspec.structs import replace
from robomem_msgs.msg import Audio, Error, Window
from sensor_msgs.msg import CompressedImage, Image

from robomem.app.ingestion import gallery_samples
from robomem.app.memory import Memory
from robomem.app.models import Models
from robomem.app.parts.reading import Reading
from robomem.cli.main import main
from robomem.memory.galleries import GallerySample
from robomem.reasoning.policy import Call
from robomem.recall.operators import Recall
from robomem.records.embedding import Embedding
from robomem.records.errors import ModelUnavailable
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Sighting
from robomem.ros.client import Client, NoReply, Refused
from robomem.ros.conversions.answers import calendar_message, located_message, read_detailed_answer
from robomem.ros.nodes.reasoner import ReasonerNode
from tests.support.memories import BagOfWords, NothingIsSecret, at
from tests.support.recalling import DAY, World, point
from tests.support.ros_live import ros_context, spinning

PATIENCE_S = 120
MANUAL = Path(__file__).resolve().parents[3] / "docs/planners.md"


class WhereIs:
    """A policy that locates the question's last word, or the asker for "I". "stall" hangs."""

    def __init__(self):
        self.gave_up = threading.Event()

    def warm_up(self):
        pass

    def pursue(self, inquiry):
        word = inquiry.question.rstrip("?").split()[-1]
        try:
            while word == "stall" and not self.gave_up.wait(0.02):
                inquiry.check()
        finally:
            self.gave_up.set()
        return (yield Call("where", {"entity": inquiry.asker if word == "I" else word})).answer


def stand_in(_, role):
    if role not in ("text", "reranker"):
        raise ModelUnavailable(f"no {role} model")
    return BagOfWords() if role == "text" else None


@contextmanager
def reasoner(folder, namespace, *parameters):
    options = [word for each in (f"memory:={folder}", *parameters) for word in ("-p", each)]
    with ros_context("-r", f"__ns:={namespace}", *options), spinning(ReasonerNode()) as node:
        node.start()
        try:
            with Client(namespace, PATIENCE_S, PATIENCE_S) as client:
                client.time_zone()
                yield node, client
        finally:
            node.stop()
            node._worker.join()


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBOMEM_TIME_ZONE", "Asia/Tokyo")
        with Memory.open(tmp_path_factory.mktemp("memory")) as memory:
            patch.delenv("ROBOMEM_TIME_ZONE")
            patch.setattr(Models, "get", stand_in)
            patch.setattr("robomem.models.sensitivity.SensitivityClassifier", NothingIsSecret)
            patch.setattr(Reading, "_onboard", WhereIs())
            fill(World(memory.store))
            yield memory


def fill(world):
    with world.store.transaction():
        world.say(0, "Ana", "Tea for me.", "kitchen", id="u1", until=2)
        world.say(4, "Ben", "Coffee, please.", "kitchen")
        world.see(60, "blue mug", "kitchen", "counter", position=point(1, 2))
        world.see(DAY, "blue mug", "study", "desk", position=point(5, 2))
        world.see(DAY, "lamp", "study", position=point(9, 2))
        ana = world.id_of("Ana")
        world.supersede(world.fact(5, ana, "drinks milk"), world.fact(9, ana, "drinks cocoa"))


@pytest.fixture(scope="class")
def served(memory):
    parameters = ("max_calls:=2", "deadline_s:=999", "allow_erasing:=true")
    with reasoner(memory.store.folder, "/", *parameters) as (node, client):
        yield SimpleNamespace(node=node, client=client)


class TestOneReasoner:
    @pytest.fixture
    def client(self, served):
        return served.client

    @pytest.mark.parametrize(
        ("operator", "entity", "fields"),
        [
            ("where", "lamp", {}),
            ("where", "mug", {"usually": True}),
            ("where", "unicorn", {}),
            ("together", "Ana", {}),
            ("first", "mug", {"place": "study"}),
            ("last", "mug", {"place": "kitchen"}),
            ("how_long", "Ana", {}),
            ("count", "mug", {"unit": "days"}),
        ],
    )
    def test_an_operator_answers_as_in_python(self, client, memory, operator, entity, fields):
        window = Window(as_of=calendar_message(at(2 * DAY)))
        response = client.read(operator, entity=entity, window=window, **fields)
        assert client.query(operator, entity, window=window, **fields) == response.answer
        answer = read_detailed_answer(response)
        expected = getattr(memory, operator)(entity, at=at(2 * DAY), **fields)
        assert bool(answer.answer_id) == bool(expected.answer_id)
        assert answer == replace(expected, answer_id=answer.answer_id)

    def test_windows_and_origins(self, client):
        assert client.query("last", "mug", window=Window(during="2026-03-02")).place == "kitchen"
        assert client.query("first", "mug", window=Window(since=stamp(99))).place == "study"
        assert client.find("mug", as_of=at(99)).place == "kitchen"
        nearest = client.query("nearest", to_position=located_message(point(10, 2, map_id="")))
        assert nearest.entities[0].name == "lamp"
        assert client.query("nearest", to_entity="lamp").entities[0].name == "blue mug"

    def test_spatial_relations_and_distances(self, client, memory):
        spot = located_message(point(10, 2, map_id=""))
        near = client.around(position=spot, radius_m=2.5)
        assert [each.name for each in near.entities] == ["lamp"]
        assert near.candidates[0].entity_id == near.entities[0].id
        assert client.around("desk", "on").entities[0].name == "blue mug"
        measured = client.read("measure", entity="lamp", to_entity="mug")
        assert measured.value == memory.measure("lamp", to="mug").value is not None
        with pytest.raises(Refused, match="no relation 'inside out'"):
            client.around("lamp", "inside out")

    def test_search_entities_profile_and_history(self, client):
        (hit,) = client.search("tea", k=1, types=["utterance"])
        assert (hit.source_id, hit.speaker, hit.text) == ("u1", "Ana", "Tea for me.")
        assert not client.search("tea", entities=["Ben"], types=["sighting"])
        lamp = next(each for each in client.entities("object") if each.name == "lamp")
        assert (lamp.position.pose.pose.position.x, lamp.last_seen) == (9, stamp(DAY))
        ana = client.profile("Ana")
        assert [fact.text for fact in ana.facts] == ["Ana drinks cocoa."]
        assert ana.former_facts[0].superseded_by.id == ana.facts[0].id
        history = client.history("mug")
        assert history.entity.label == "mug"
        assert [(p.state, p.on) for p in history.placements] == [
            ("seen", "counter"),
            ("moved", "desk"),
        ]

    def test_bad_requests_have_a_code_and_a_cause(self, client):
        nowhere = located_message(point(math.nan, 0))
        both = Window(during="today", since=stamp(0))
        for call, cause in [
            (lambda: client.query("where"), "blank"),
            (lambda: client.query("where", "mug", unit="days"), "takes no unit"),
            (lambda: client.query("count", "mug", unit="litres"), "litres"),
            (lambda: client.query("look", "mug"), "blank"),
            (lambda: client.query("where", "mug", window=both), "not both"),
            (lambda: client.query("nearest", window=Window(during="today")), "only as_of"),
            (lambda: client.query("nearest", to_position=nowhere), "finite"),
            (lambda: client.search("tea", k=0), "whole number"),
            (lambda: client.entities("ghost"), "ghost"),
            (lambda: client.profile("unicorn"), "unicorn"),
            (lambda: client.remember(" "), "blank"),
            (lambda: client.name("unicorn", "Sparkle"), "unicorn"),
            (lambda: client.forget("", confirm=True), "nobody"),
            (lambda: client.enroll("Cy"), "needs images"),
            (lambda: client.enroll("Cy", entity_id=str(MANUAL)), "no person has the id"),
            (lambda: client.enroll("Cy", images=[picture()] * 21), "up to 20"),
            (lambda: client.enroll("Cy", compressed_images=[CompressedImage(data=b"no")]), "image"),
            (lambda: client.enroll("Cy", audio=[sound(), Audio()]), "differ in format"),
            (lambda: client.ask(""), "either"),
        ]:
            assert re.search(cause, refusal(call, Error.BAD_REQUEST))

    def test_look_passes_its_fields_on_and_a_missing_model_has_its_code(self, client, monkeypatch):
        def look(_, question, entity, since, until, frames):
            raise ModelUnavailable(f"{question} {entity} {frames}")

        monkeypatch.setattr(Recall, "look", look)
        call = partial(client.query, "look", "mug", question="Full?", frames=2)
        assert refusal(call, Error.MODEL_UNAVAILABLE) == "Full? mug 2"

    def test_what_is_remembered_can_be_named_and_is_erased_only_when_confirmed(self, client):
        record = client.remember("My locker is 12.", speaker="Dee", time=stamp(7))
        assert (record.type, record.time) == ("utterance", stamp(7))
        dee = client.name("Dee", "Deirdre")
        assert "Deirdre" in refusal(
            lambda: client.forget("Dee", confirm=False), Error.NOT_CONFIRMED
        )
        plan = client.preview_forget("Dee")
        assert plan.entity.id == dee.id
        assert "My locker is 12." in [each.text for each in plan.erased_records]
        span = client.preview_forget(since=at(7), until=at(7))
        assert record.id in [each.id for each in span.erased_records]
        assert "must be given" in refusal(client.preview_forget, Error.BAD_REQUEST)
        assert client.search("locker", k=1)[0].id == record.id
        assert client.forget(dee.id, confirm=True)["utterance"] == 1
        assert record.id not in [hit.id for hit in client.search("locker")]

    def test_a_stranger_is_named_or_joined_to_the_person_of_that_name(self, client, memory):
        first, second, third = (World(memory.store).entity(0, "person") for _ in range(3))
        assert client.enroll("Eve", entity_id=first).name == "Eve"
        assert client.enroll("Eve", entity_id=second).id == first
        assert client.enroll("Eve", entity_id=third, new_person=True).id == third
        refusal(lambda: client.enroll("Ben", entity_id=first), Error.BAD_REQUEST)

    def test_pictures_and_sound_reach_the_models(self, client, monkeypatch):
        seen = {}

        def only_face(_, rgb, time):
            seen["rgb"] = rgb
            return GallerySample(
                "face", Embedding.from_values("buffalo", np.ones(4)), 1.0, time
            ), ""

        monkeypatch.setattr(Models, "get", lambda *_: None)
        monkeypatch.setattr(gallery_samples, "_only_face", only_face)
        monkeypatch.setattr(
            gallery_samples, "embed_recording", lambda s, *_: seen.update(sound=s) or []
        )
        monkeypatch.setattr("robomem.memory.people.enrolment._recognised", lambda *_: [])
        monkeypatch.setattr(
            "robomem.memory.galleries.Galleries.add_if_useful", lambda *_, **__: None
        )
        assert client.enroll("Fay", images=[picture()]).name == "Fay"
        assert seen["rgb"][0, 0].tolist() == [3, 2, 1]
        silent = refusal(lambda: client.enroll("Fay", audio=[sound()] * 2), Error.BAD_REQUEST)
        assert silent == "audio: holds no speech"
        assert len(seen["sound"]) == pytest.approx(16_000, abs=50)
        assert np.median(seen["sound"]) == pytest.approx(0.25, abs=0.01)

    def test_slow_calls_hold_up_nothing_and_are_bounded(self, client, monkeypatch):
        begun, release = threading.Semaphore(0), threading.Event()

        def stall(*_, **__):
            begun.release()
            return release.wait() and []

        def call():
            with Client("/", PATIENCE_S, PATIENCE_S) as other:
                return other.entities()

        monkeypatch.setattr(Memory, "entities", stall)
        with ThreadPoolExecutor() as threads:
            try:
                calls = [threads.submit(call) for _ in range(2)]
                assert all(begun.acquire(timeout=PATIENCE_S) for _ in calls)
                assert client.find("lamp").place == "study"
                refusal(lambda: client.search("tea"), Error.BUSY)
            finally:
                release.set()
            assert [each.result() for each in calls] == [[], []]

    def test_another_writers_records_become_events(self, client, memory):
        world = World(memory.store)
        cup = world.entity(0, "cup")
        moved = world.put(
            Sighting, DAY, end=at(DAY), entity_id=cup, moved_from="a", position=point(4, 4)
        )
        gone = world.miss(DAY + 5, "lamp", "study")
        events = {}
        while gone not in events:
            event = client.next_event(PATIENCE_S)
            events[event.record_id] = event
        assert (events[gone].kind, events[gone].entity.name) == ("object_gone", "lamp")
        assert (events[moved].kind, events[moved].position.valid) == ("object_moved", True)
        assert client.next_event(0) is None

    @pytest.mark.parametrize(
        "arguments",
        [
            ["Where is the mug?", "--steps"],
            ["Where is the mug?", "--json"],
            ["Where am I", "--asker", "Ana", "--json"],
            ["Where is the unicorn?"],
            ["Where is the mug?", "--since", "2026-03-02 17:10", "--json"],
            ["Where is the mug?", "--since", "2026-03-03"],
            ["Where is the mug?", "--choice", "kitchen", "--choice", "study", "--json"],
            ["Please stall", "--set", "deadline_s=0.05"],
            [" "],
        ],
    )
    def test_ask_prints_the_same_over_ros(self, served, memory, capsys, monkeypatch, arguments):
        def run(*more):
            monkeypatch.setattr(Reading, "_onboard", WhereIs())
            status = main(["ask", *arguments, "--at", "2026-03-02 17:30", *more])
            out, err = capsys.readouterr()
            # Each call has its own answer id, and `on` is the one field that differs over ROS.
            return status, re.sub(r'"(answer_id|on)":("[^"]*"|null)', "", out), err

        assert run("--ros") == run("--memory", str(memory.store.folder))

    def test_ask_and_read_give_values_and_positions(self, client):
        result = client.answer("Where is the lamp?", as_of=at(DAY + 3))
        assert (result.value, result.positions[0].pose.pose.position.x) == ("in the study", 9)
        assert client.answer("Where is the lamp?", since=at(DAY + 1), as_of=at(DAY + 3)).value == ""
        found = client.read("search", text="lamp", k=1, types=["sighting"])
        assert [each.pose.pose.position.x for each in found.positions] == [9]
        for bad in (
            partial(client.answer, "Why?", since=at(DAY), as_of=at(0)),
            partial(client.read, "profile", entity="Ana"),
        ):
            with pytest.raises(Refused) as refusal:
                bad()
            assert refusal.value.code == Error.BAD_REQUEST

    def test_the_client_gives_up_and_takes_its_goal_back(self, served, monkeypatch):
        with Client("/nobody", connect_s=0.1) as lonely, pytest.raises(NoReply, match="/nobody"):
            lonely.search("tea")
        monkeypatch.setattr(Reading, "_onboard", policy := WhereIs())
        monkeypatch.setattr(served.client, "_reply_s", 3)
        with pytest.raises(NoReply):
            served.client.ask("Please stall")
        assert policy.gave_up.wait(PATIENCE_S)

    def test_the_manuals_example(self, served, memory, capsys):
        world = World(memory.store)
        base = Viewpoint(robot=Pose("map", "default", (5.0, 0.5, 0.0)))
        mug = world.id_of("blue mug")
        world.put(
            Sighting, DAY + 9, end=at(DAY + 9), entity_id=mug, position=point(5, 2), viewpoint=base
        )
        (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        exec(example, {})
        out = capsys.readouterr().out
        assert "Stand at 5.0, 0.5" in out
        assert "Tea for me." in out

    def test_doctor_names_missing_nodes_and_passes_on_their_warnings(self, served, capsys):
        node = served.node
        silent = DiagnosticStatus(
            name="robomem: /vision: /image", level=DiagnosticStatus.WARN, message="/image is silent"
        )
        foreign = DiagnosticStatus(name="robomem: /other/vision", level=DiagnosticStatus.ERROR)
        node.create_publisher(Image, "/camera/colour", 1)
        publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        node.every(0.1, lambda: publisher.publish(DiagnosticArray(status=[silent, foreign])))
        for listen_s in (1.5, 10, 60):  # longer only where the machine is loaded
            status = main(["doctor", "ros", "--json", "--listen", str(listen_s)])
            found = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
            if len(found) > 4 and "/camera/colour" in (found[-1]["mend"] or ""):
                break
        states = {each["subject"]: each["state"] for each in found[:4]}
        assert (status, states["memory"], states["reasoner"]) == (1, "broken", "ok")
        assert found[-1]["text"] == "/image: is silent"
        assert "/camera/colour" in found[-1]["mend"]
        assert not any("other" in each["subject"] for each in found)


def test_a_namespaced_reasoner_that_allows_no_changes_and_is_deactivated(memory):
    with reasoner(memory.store.folder, "/robot1", "allow_changes:=false") as (node, client):
        refusal(lambda: client.forget("Ana", confirm=True), Error.NOT_ALLOWED)
        assert client.profile("Ana").entity.name == "Ana"
        node.trigger_deactivate()
        refusal(lambda: client.profile("Ana"), Error.INACTIVE)
        refusal(lambda: client.find("mug"), Error.INACTIVE)


def test_by_default_nothing_is_erased_over_ros(memory):
    with reasoner(memory.store.folder, "/robot2") as (_, client):
        sequence = memory.store.sequence
        for erase in (
            partial(client.forget, "Ana", confirm=True),
            partial(client.forget_between, at(0), confirm=True),
            partial(client.preview_forget, "Ana"),
        ):
            assert "allow_erasing" in refusal(erase, Error.NOT_ALLOWED)
        assert memory.store.sequence == sequence
        assert client.remember("The lift is slow.").type == "note"


def refusal(call, code):
    with pytest.raises(Refused) as caught:
        call()
    assert caught.value.code == code, caught.value
    return str(caught.value)


def stamp(seconds):
    return calendar_message(at(seconds))


def picture():
    return Image(height=8, width=8, encoding="bgr8", step=24, data=bytes([1, 2, 3] * 64))


def sound():
    samples = np.full((24_000, 2), 8192, "<i2")
    return Audio(sample_rate=48_000, channels=2, encoding="s16le", data=samples.tobytes())
