"""An invented morning in a flat, as a robot with a camera and a map would remember it.

The pictures are the demo's, which ship with scikit-image. The vectors and the clips are made up.
"""

import math
import wave
from functools import cache
from io import BytesIO
from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from PIL import Image
from skimage import data as photos

from robomem.memory.corrections import rename
from robomem.memory.galleries import GallerySample, sample_from
from robomem.memory.places.coverage_recorder import CoverageRecorder
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.regions import RegionIndex
from robomem.memory.track_writer import TrackWriter
from robomem.records.answers import Step
from robomem.records.coverage import tile_at
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity, Region, Vote
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact, Source
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Sighting, Visit
from robomem.records.outcomes import Outcome, Trace
from robomem.records.tasks import Task
from robomem.records.tracks import TrackPoint
from tests.support.floor_plans import Plan
from tests.support.memories import at
from tests.support.recalling import MINUTE, World, point

ROOMS = {
    "kitchen": (0, 3.5, 4.5, 7),
    "living room": (4.5, 2, 11, 7),
    "hall": (0, 0, 4.5, 3.5),
    "study": (11, 2, 14.5, 7),
}
#: Minute, x and y.
WAY = [(0, 1, 1), (1, 2.6, 2.4), (2, 2.2, 4.6), (9, 3.2, 5), (12, 5.6, 4.8), (14, 7, 3.6)]
WAY += [(20, 9.4, 4), (24, 12.2, 4.2), (31, 12.4, 3.2), (34, 10, 3), (38, 8.2, 4.4)]
DOORWAYS = [(1.9, 3.3, 2.9, 3.7), (4.3, 4.4, 4.7, 5.4), (10.8, 3, 11.2, 4.3)]
FURNITURE = [(1.6, 6.2, 4.4, 6.9), (6.2, 5.7, 8.6, 6.6), (12.9, 4.4, 13.8, 6.2)]
MODELS = {"face": "buffalo-s", "voice": "campplus", "appearance": "dinov2-small"}
FACE = (0.27, 0.08, 0.6, 0.41)


@cache
def jpeg(photo, box=(0, 0, 1, 1)):
    image = Image.fromarray(getattr(photos, photo)())
    image = image.crop([share * side for share, side in zip(box, image.size * 2, strict=True)])
    image.save(file := BytesIO(), "JPEG")
    return file.getvalue()


def hum():
    with wave.open(file := BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes((2000 * np.sin(np.arange(80_000) / 12)).astype("<i2").tobytes())
    return file.getvalue()


class Flat(World):
    """Times are seconds, as in `World`. Ana has moved her mug, and changed what she drinks."""

    def furnish(self):
        with self.store.transaction():
            self._draw()
            self._live()
            self._drive()
            # Only now, since no logged line joins an episode that has keyframes.
            for episode in self.store.select(Episode):
                keyframes = self.store.select(Evidence, about=[episode.id])
                self.store.put(replace(episode, keyframe_ids=tuple(k.id for k in keyframes)))
        return self

    def survey(self):
        """Adds the walls, with a pantry that was never entered, and the floor that was seen."""
        for name in ROOMS:  # Only a place that a user drew stands in for the room beneath it.
            rename(self.store, self.id_of(name), name)
        boxes = (*ROOMS.values(), (4.5, 0, 8, 2))
        grid = Plan([[box] for box in boxes], [*DOORWAYS, (4.3, 0.5, 4.7, 1.5)], FURNITURE).grid()
        store_map(self.store, grid, at(0))
        coverage = CoverageRecorder(self.store, RegionIndex(self.store), "flat")
        around = np.mgrid[-8:9, -8:9].reshape(2, -1).T / 4
        with self.store.transaction():
            for minute, x, y in WAY:
                near = around[np.hypot(*around.T) < 2] + (x, y)
                in_sight = [xy for xy in near if grid.is_in_sight((x, y), xy)]
                coverage.add(grid, tile_at(in_sight), at(minute * MINUTE))
            coverage.flush()
        return self

    def work(self):
        """Adds a planner's two questions, and a fetch that relied on one of them."""
        mug, fern = self.id_of("red mug"), self.id_of("fern")
        self.found, self.missed = (
            self.ask(minute * MINUTE, name) for minute, name in ((29, "red mug"), (35, "fern"))
        )
        self.put(Outcome, 37 * MINUTE, answer_id=self.missed, held=False, reason="it had gone")

        def task(start, end, action, succeeded=True, **fields):
            times = {"seconds": start * MINUTE, "end": at(end * MINUTE)}
            return self.put(Task, **times, action=action, succeeded=succeeded, **fields)

        wish = {"goal": "bring Ana her mug", "asker_id": self.id_of("Ana")}
        fetch = task(29, 34, "fetch", entity_id=mug, answer_ids=(self.found,), **wish)
        task(29, 31, "navigate", parent_id=fetch, end_place_id=self.id_of("study"))
        task(31, 32, "pick_up", False, parent_id=fetch, entity_id=mug, reason="it slipped")
        task(32, 33, "pick_up", parent_id=fetch, entity_id=mug)
        task(35, 37, "water", False, entity_id=fern, reason="it was not on the windowsill")
        return self

    def ask(self, seconds, name):
        found = self.recall(seconds).where(name)
        answer = replace(found, steps=(Step("where", {"entity": name}, found.answer),))
        cited = tuple(hit.id for hit in answer.evidence)
        asked = {"question": f"Where is the {name}?", "answer": answer, "evidence_ids": cited}
        return self.put(Trace, seconds, "answer", entity_ids=(self.id_of(name),), **asked)

    def _draw(self):
        for name, (left, bottom, right, top) in ROOMS.items():
            corners = ((left, bottom), (right, bottom), (right, top), (left, top))
            self.entity(0, "place", name=name, region=Region("map", "default", corners))

    def _live(self):
        def see(minute, name, place, on, x, y, label=None):
            return self.see(minute * MINUTE, name, place, on, label, position=point(x, y, 0.8))

        def say(minute, speaker, text, place):
            return self.say(minute * MINUTE, speaker, text, place)

        see(0.5, "keys", "hall", "shelf", 0.6, 2.2)
        see(0.7, "umbrella", "hall", "stand", 3.2, 0.7)
        seen = see(2, "Ana", "kitchen", None, 1.2, 5.4)
        self.illustrate(seen, "astronaut", FACE)
        coffee = say(2.5, "Ana", "I drink coffee every morning.", "kitchen")
        self.illustrate(see(3, "red mug", "kitchen", "counter", 2.8, 6.4), "coffee")
        work = say(4, "Ana", "I work on the second floor of this building.", "kitchen")
        allergy = say(5, "David", "I am allergic to peanuts.", "kitchen")
        owns = say(6, "David", "The red mug is Ana's.", "kitchen")
        see(7, "kettle", "kitchen", "counter", 3.7, 5.8)
        self.illustrate(see(13, "Miso", "living room", "sofa", 7.4, 6, "cat"), "chelsea")
        see(14, "David", "living room", None, 6, 2.8)
        feeds = say(15, "David", "Ana feeds Miso at seven.", "living room")
        see(16, "fern", "living room", "windowsill", 10, 6.4, "plant")
        see(24, "laptop", "study", "desk", 13.2, 5.6)
        self.illustrate(see(25, "red mug", "study", "desk", 13.3, 4.7), "coffee")
        self.illustrate(see(26, "Ana", "study", None, 13.4, 3), "astronaut", FACE)
        tea = say(27, "Ana", "I have given up coffee. I drink green tea now.", "study")
        say(28, "Dave", "Has anyone seen my keys?", "study")
        say(36, "Priya Nair", "I will bring the ladder back on Friday.", "living room")
        self.miss(37 * MINUTE, "fern", "living room")

        ana, david, mug, miso = map(self.id_of, ("Ana", "David", "red mug", "Miso"))
        self.tea = self.believe(tea, "preference", "<{}> drinks green tea.", ana)
        self.supersede(self.believe(coffee, "preference", "<{}> drinks coffee.", ana), self.tea)
        self.believe(work, "role", "<{}> works on the second floor of this building.", ana)
        self.allergy = self.believe(allergy, "attribute", "<{}> is allergic to peanuts.", david)
        self.believe(owns, "ownership", "<{}> owns the <{}>.", ana, mug)
        self.believe(feeds, "habit", "<{}> feeds <{}> at seven.", ana, miso)

        self.face = self.sample(ana, "face", 0, jpeg("astronaut", FACE))
        self.clip = self.sample(ana, "voice", 0, hum())
        self.sample(mug, "appearance", 0, jpeg("coffee", (0.2, 0, 0.78, 0.8)))
        self.sample(david, "voice", 180, hum())
        self.sample(self.id_of("Priya Nair"), "face", 180)
        self.lookalike = self.entity(36 * MINUTE, "person")
        passing = {"end": at(36 * MINUTE), "place_id": self.id_of("hall")}
        self.put(Sighting, 36 * MINUTE, entity_id=self.lookalike, **passing)
        self.sample(self.lookalike, "face", 112)  # a cosine of 0.37 lies in the unsure band
        self.voice = self.put(Entity, 27 * MINUTE, "person", kind="person", label="voice")
        self.sample(self.voice, "voice", 90, hum())
        self.put(Vote, 27 * MINUTE, voice_id=self.voice, face_id=ana, weights={tea: 0.4})

    def _drive(self):
        for (_, x0, y0), (minute, x, y) in pairwise([(0, 0, 1), *WAY]):
            half = math.atan2(y - y0, x - x0) / 2
            pose = Pose("map", "default", (x, y, 0.0), (0.0, 0.0, math.sin(half), math.cos(half)))
            room = next(n for n, r in ROOMS.items() if r[0] <= x <= r[2] and r[1] <= y <= r[3])
            where = {"place_id": self.id_of(room), "viewpoint": Viewpoint(robot=pose)}
            self.put(Visit, minute * MINUTE, end=at(minute * MINUTE), **where)
        track, (minutes, xs, ys) = TrackWriter(self.store, "flat", eager=False), np.transpose(WAY)
        for minute in np.arange(0, minutes[-1] + 0.1, 0.5).tolist():
            x, y = (float(np.interp(minute, minutes, each)) for each in (xs, ys))
            track.add(TrackPoint(at(minute * MINUTE), x, y, 2.5), point(x, y))
        track.flush()

    def believe(self, said_id, kind, text, subject_id, *object_ids):
        said = self.store.get(said_id)
        source = Source(said.id, said.time, said.speaker_id, said.speaker_id != subject_id)
        fact = Fact(
            id=f"fact_{said_id.partition('_')[2]}",
            time=said.time,
            text=text.format(subject_id, *object_ids),
            kind=kind,
            subject_id=subject_id,
            object_ids=object_ids,
        )
        self.indexer.save(fact.with_sources((source,)))
        return fact.id

    def sample(self, entity_id, modality, degrees, data=None):
        """Galleries are as alike as the cosine of the angle between them. Returns the file's id."""
        # As long as the real appearance model's, with which a taught object is compared.
        vector = np.zeros(384)
        vector[:2] = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        embedding = Embedding.from_values(MODELS[modality], vector)
        time = self.store.entity_index[entity_id].time
        sample = sample_from(entity_id, GallerySample(modality, embedding, 0.9, time, data), False)
        self.store.put(sample)
        if data:
            kind = "crop" if modality == "appearance" else modality
            self._keep(data, id=sample.evidence_id, time=time, kind=kind, entity_ids=(entity_id,))
        return sample.evidence_id

    def illustrate(self, sighting_id, photo, box=(0.25, 0.05, 0.75, 0.8)):
        store, keyframe_id = self.store, f"keyframe_{sighting_id.partition('_')[2]}"
        seen = store.get(sighting_id, Sighting)
        (episode,) = (e for e in store.select(Episode) if seen.id in e.observation_ids)
        shown = {
            "episode_id": episode.id,
            "entity_ids": (seen.entity_id,),
            "place_id": seen.place_id,
        }
        self._keep(jpeg(photo), id=keyframe_id, time=seen.time, kind="keyframe", **shown)
        store.put(replace(seen, keyframe_id=keyframe_id, box=box))

    def _keep(self, data, **fields):
        evidence = Evidence(**fields)
        self.store.files.write(evidence, data)
        self.store.put(evidence)
