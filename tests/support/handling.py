"""Made-up percepts of people who move a mug about in front of a steady camera."""

import cv2
import numpy as np

from robomem.memory.naming import give_name
from robomem.records.percepts import SeenObject
from tests.support.memories import at
from tests.support.percepts import LENS, face, looks, thing, view

LEFT, RIGHT = (-0.6, 0.1, 2.0), (0.6, 0.1, 2.0)
_TRACKS = {"ana": 20, "bo": 30, "stranger": 40}
_DESK = thing("desk", 2, "desk", xyxy=(180, 125, 310, 220), colour="brown")
_WALL = np.random.default_rng(0).integers(60, 200, (12, 16, 3), dtype=np.uint8)


def scene(start, end, mug=None, range_m=2.2, **people):
    """Views of the mug at a point, and each person at an x in metres. A stranger has no face."""
    rgb = cv2.resize(_WALL, (320, 240), interpolation=cv2.INTER_NEAREST)
    things = [_DESK, *([thing("mug", 1, camera_xyz=mug)] if mug else [])]
    for left, top, right, bottom in (map(round, each.xyxy) for each in things[1:]):
        rgb[top:bottom, left:right] = (255, 0, 0)
    lefts = {who: LENS.cx + LENS.fx * x / 2 - 40 for who, x in people.items()}
    things += [
        SeenObject(
            track=_TRACKS[who],
            label="person",
            score=0.9,
            xyxy=(left, 10, left + 80, 230),
            camera_xyz=(people[who], 0, range_m),
        )
        for who, left in lefts.items()
    ]
    known = {who: left for who, left in lefts.items() if who != "stranger"}
    return [
        view(
            t,
            things,
            [face(who, t, _TRACKS[who] + 1, left + 10) for who, left in known.items()],
            rgb=rgb,
            depth_m=5.0,
        )
        for t in looks(start, end)
    ]


def name_people(store, *names):
    """Name the people in the order in which they were first seen, and return their ids."""
    people = [person.id for person in store.entity_index.entities("person")]
    for person_id, name in zip(people, names, strict=True):
        give_name(store, person_id, name, "user", at())
    return people


def carried_to_the_desk(name):
    steps = [
        scene(5 + n, 6 + n, (x, 0.0, 2.0), **{name: x}) for n, x in enumerate((-0.3, 0.0, 0.3))
    ]
    return [
        scene(0, 3, LEFT),
        scene(3, 5, LEFT, **{name: -0.6}),
        *steps,
        scene(8, 10, RIGHT, **{name: 0.6}),
        scene(10, 20, RIGHT),
    ]


TAKEN_BY_ANA = [
    scene(0, 3, LEFT, bo=0.7),
    scene(3, 6, LEFT, ana=-0.6, bo=0.7),
    scene(6, 10, bo=0.7),
]
