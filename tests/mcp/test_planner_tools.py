"""The SDK's client against the tools for acting, in this process and with stand-in models."""

import asyncio
import base64
import math
import queue

import numpy as np
import pytest
from mcp import MCPError

from robomem.app.waiting import SightingWatch
from robomem.records.entities import Name
from robomem.records.episodes import Evidence
from robomem.records.images import encode_jpeg
from robomem.records.outcomes import Outcome
from robomem.records.tasks import Task
from tests.mcp.test_tools import call, talk
from tests.support.memories import at
from tests.support.recalling import World
from tests.support.searching import furnish, sight

JPEG = encode_jpeg(np.zeros((8, 8, 3), np.uint8))


@pytest.fixture
def memory(open_memory, no_learning):
    return open_memory()


@pytest.fixture
def world(memory):
    furnish(world := World(memory.store))
    return world


def test_a_fetch_is_planned_and_reported(memory, world):
    goal, plan = call(
        memory,
        ("approach", {"entity": "desk", "stand_off_m": 1.2, "start": "2,2"}),
        ("where_to_look", {"entity": "ball", "start": "2,2"}),
    )
    assert math.dist(goal["approach_pose"]["xyz"][:2], (5.7, 0.5)) == pytest.approx(1.2, abs=0.1)
    first = {key: plan["approach_pose"][key] for key in ("xyz", "xyzw")}
    task, _, replanned, outcome = call(
        memory,
        ("start_task", {"action": "fetch", "entity": "cup", "answers": [goal["answer_id"]]}),
        ("report_search", {"entity": "ball", "found": False, **first}),
        ("where_to_look", {"entity": "ball", "start": "2,2"}),
        ("outcome", {"answer_id": goal["answer_id"], "held": True}),
    )
    assert replanned["approach_pose"] != plan["approach_pose"]
    assert memory.store.get(outcome["id"], Outcome).held
    call(memory, ("finish_task", {"task_id": task["id"], "outcome": "failure", "reason": "lost"}))
    done = memory.store.get(task["id"], Task)
    assert (done.outcome, done.reason, done.answer_ids) == ("failed", "lost", (goal["answer_id"],))


def test_pictures_are_given_only_on_request_and_sound_never(memory, world):
    ids = {}
    for kind in ("keyframe", "voice"):
        ids[kind] = world.put(Evidence, 7, kind=kind)
        path = memory.store.files.path(memory.store.get(ids[kind]))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(JPEG)
    box = (0.1, 0.2, 0.3, 0.4)
    sight(world, 7, "vase", (6, 0.5, 0.8), (6, 2), keyframe_id=ids["keyframe"], box=box)
    asked = {"id": memory.where("vase").evidence[0].id}

    async def by_default(client):
        with pytest.raises(MCPError, match="no tool 'picture'"):
            await client.call_tool("picture", asked)

    talk(memory, by_default)
    shown = talk(memory, lambda client: client.call_tool("picture", asked), True, pictures=True)
    image = shown.content[1]
    assert (base64.b64decode(image.data), image.mime_type) == (JPEG, "image/jpeg")
    assert tuple(shown.structured_content["box"]) == box
    refused = call(memory, *(("picture", {"id": i}) for i in (ids["voice"], "../x")), pictures=True)
    assert all("no picture" in each for each in refused)


def test_only_harmless_names_are_taken_by_default(memory, world):
    cup, desk = (memory.where(thing).entities[0].id for thing in ("cup", "desk"))
    stranger = world.entity(0, "person")
    nursery = world.entity(0, "place", name="nursery", private=True)
    named, *refused = call(
        memory,
        *(
            ("name", {"entity": entity, "name": name})
            for entity, name in (
                (cup, "tea cup"),
                (cup, "Bo's cup"),
                (desk, "tea cup"),
                (stranger, "Ana"),
                (nursery, "store"),
            )
        ),
    )
    assert named["name"] == "tea cup" and all("--allow-renaming" in each for each in refused)
    assert [each.name for each in memory.store.select(Name) if each.source == "user"] == ["tea cup"]
    (person,) = call(memory, ("name", {"entity": stranger, "name": "Ana"}), renaming=True)
    assert person["name"] == "Ana"


def test_a_wait_holds_up_no_other_call_and_ends_with_the_sighting(memory, world, monkeypatch):
    began, begin = queue.Queue(), SightingWatch.__init__
    monkeypatch.setattr(SightingWatch, "__init__", lambda *given: begin(*given) or began.put(1))

    async def dialogue(client):
        waiting = asyncio.create_task(
            client.call_tool("wait_for", {"entity": "ball", "timeout_s": 99})
        )
        await asyncio.to_thread(began.get, timeout=60)
        assert not (await client.call_tool("where", {"entity": "desk"})).is_error
        sight(world, 700, "ball", (6, 3, 0.1), (6, 2))
        return (await waiting).structured_content

    found = talk(memory, dialogue)
    assert (found["time"], found["approach_pose"]["frame"]) == (at(700).isoformat(), "map")
    late, too_long = call(
        memory, *(("wait_for", {"entity": "ball", "timeout_s": s}) for s in (0, 601))
    )
    assert late["status"] == "unknown" and "timeout_s" in too_long
