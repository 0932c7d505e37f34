"""A morning in a kitchen, with a record of every type."""

import numpy as np

from robomem.records.answers import Answer
from robomem.records.coverage import Coverage
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity, Link, Name, Region, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.geometry import Pose, Position, Viewpoint
from robomem.records.grid import Grid
from robomem.records.ids import make_id, tag
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Absence, Note, Sighting, Utterance, Visit
from robomem.records.outcomes import Outcome, Trace
from robomem.records.scans import Scan, ScannedBox
from robomem.records.search_reports import SearchReport
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Spot, Summary
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk
from tests.support.memories import at

ANA, VOICE, BEN = (make_id("person", key) for key in ("ana", "voice", "ben"))
MUG, KEYS = make_id("object", "mug"), make_id("object", "keys")
KITCHEN = make_id("place", "kitchen")


def household():
    """Ana is a face with a name and, linked to it, a voice that said two things."""
    view = Viewpoint(robot=Pose("map", "default", (0.0, 1.0, 0.0)))
    floor = Region("map", "default", ((0.0, 0.0), (3.0, 0.0), (3.0, 2.0)))
    names = {ANA: "Ana", BEN: "Ben", MUG: "blue mug", KITCHEN: "kitchen"}

    def seen(kind, record_id, start_s, end_s=None, **fields):
        times = {"time": at(start_s), "end": at(end_s or start_s)}
        return kind(id=record_id, place_id=KITCHEN, **times, **fields)

    def fact(record_id, time_s, drink, **fields):
        text = f"{tag(VOICE)} drinks {drink}."
        about = {"kind": "preference", "subject_id": VOICE, "teller_id": VOICE}
        return Fact(id=record_id, time=at(time_s), text=text, **about, **fields)

    return [
        *(
            Entity(id=person, time=at(), kind="person", label="person")
            for person in (ANA, VOICE, BEN)
        ),
        Entity(id=MUG, time=at(), kind="object", label="cup"),
        Entity(id=KEYS, time=at(), kind="object", label="keys", colour="red"),
        Entity(id=KITCHEN, time=at(), kind="place", label="place", region=floor),
        *(
            Name(id=f"name_{name}", time=at(), entity_id=entity_id, name=name, source="log")
            for entity_id, name in names.items()
        ),
        Link(id="link", time=at(30), entity_id=VOICE, into_id=ANA, reason="voice"),
        Vote(id="vote", time=at(30), voice_id=VOICE, face_id=ANA, weights={"u1": 1.0}),
        Sample(
            id="sample",
            time=at(),
            entity_id=VOICE,
            modality="voice",
            embedding=Embedding.from_values("CAM++", np.arange(8)),
            quality=0.9,
        ),
        seen(Utterance, "u1", 10, text="Coffee for me, please.", speaker_id=VOICE, source_id="7"),
        seen(Utterance, "u2", 20, text="Tea for me, please.", speaker_id=VOICE),
        seen(Note, "n1", 25, text="Ben waters the fern.", named_ids=(BEN,)),
        seen(Sighting, "s1", 1, 5, entity_id=MUG, on="table", near=("bowl",)),
        seen(
            Sighting,
            "s2",
            40,
            50,
            entity_id=MUG,
            on="counter",
            position=Position("map", "default", 1.2, 0.4, 0.9),
            viewpoint=view,
            keyframe_id="k1",
            moved_from="s1",
        ),
        seen(Absence, "a1", 55, entity_id=KEYS),
        seen(Visit, "v1", 0, 60),
        seen(
            Episode,
            "e1",
            0,
            60,
            entity_ids=(ANA, VOICE, BEN),
            observation_ids=("u1", "u2", "s2"),
            keyframe_ids=("k1",),
            description=f"{tag(BEN)} hands {tag(ANA)} the {tag(MUG)}.",
        ),
        Evidence(id="k1", time=at(40), kind="keyframe", episode_id="e1", entity_ids=(MUG,)),
        Scan(
            id="scan",
            time=at(40),
            keyframe_id="k1",
            camera="head",
            model="owlvit-base",
            boxes=(ScannedBox(box=(0, 0, 1, 1), vector=b"\x01", shift=0, scale=1, entity_id=MUG),),
        ),
        fact("f1", 10, "coffee", observation_ids=("u1",), superseded_by="f2", valid_until=at(20)),
        fact("f2", 20, "tea", observation_ids=("u2",)),
        Summary(
            id="sum1",
            time=at(-86_400),
            end=at(-86_340),
            day=at(-86_400).date(),
            entity_id=MUG,
            text=f"{tag(MUG)} was in {tag(KITCHEN)}.",
            spots=(Spot(sort="seen", place_id=KITCHEN),),
            rows=((0, 0.0, 60.0, 4, True),),
        ),
        Pin(id="pin1", time=at(), target_id="s2"),
        Trust(id="trust1", time=at(), entity_id=BEN, trusted=True),
        Task(id="act1", time=at(56), action="fetch", succeeded=False, entity_id=KEYS),
        TrackChunk(
            id="track1",
            time=at(),
            end=at(10),
            frame="map",
            map_id="default",
            rows=((0, 0, 0, 0), (10_000, 300, 0, 90)),
        ),
        OccupancyMap.of(Grid(np.zeros((2, 3), np.int8), 0.5), "map1", at()),
        Coverage.of(
            np.array([[0, *[int(at().timestamp())] * 2]]), "coverage1", "map", "default", (KITCHEN,)
        ),
        SearchReport(id="search1", time=at(), end=at(), sought="mug", label="mug", found=False),
        Trace(
            id="t1",
            time=at(57),
            question="Where is the mug?",
            answer=Answer(status="answered", answer="On the counter."),
            entity_ids=(MUG,),
            evidence_ids=("s2",),
        ),
        Outcome(id="o1", time=at(58), answer_id="t1", held=True, entity_ids=(MUG,)),
        Recording(id="r1", time=at(), name="morning.mp4", digest="0" * 64, complete=True),
        Erasure(id="x1", time=at(), erased=("0" * 64,)),
    ]
