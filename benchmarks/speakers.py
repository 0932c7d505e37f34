"""Who gets which voice: GRID, the two men, dubbed and silent faces, and the phone call."""

import random
from collections import defaultdict
from itertools import permutations

from msgspec.structs import replace
from pipeline import DATA, START_NS, Pipeline, hour_of, later, remember

from robomem.records.observations import Sighting, Utterance
from robomem.records.percepts import SpeechPercept, ViewPercept
from robomem.records.times import NS_PER_S, to_ns

SEEDS = range(5)


def people_by_hour(memory):
    """Who was seen, and who was heard, in each recording."""
    entity_index, seen, heard = memory.store.entity_index, defaultdict(set), defaultdict(set)
    for sighting in memory.store.scan(Sighting):
        if entity_index[sighting.entity_id].kind == "person":
            seen[hour_of(sighting)].add(entity_index.canonical(sighting.entity_id))
    for utterance in memory.store.scan(Utterance):
        if utterance.speaker_id:
            heard[hour_of(utterance)].add(entity_index.canonical(utterance.speaker_id))
    return seen, heard


def grid(pipeline, clips):
    for seed in SEEDS:
        order = random.Random(seed).sample(clips, len(clips))
        with pipeline.memory() as memory:
            for hour, (_, percepts) in enumerate(order):
                remember(memory, percepts, hour)
            people = {person.id: person for person in memory.entities("person")}
            seen, heard = people_by_hour(memory)
        talkers = {person: order[hour][0] for hour in seen for person in seen[hour]}
        linked = sorted(talkers[p.id] for p in people.values() if p.faces and p.voices)
        wrong = sum(talkers.get(p, order[h][0]) != order[h][0] for h in heard for p in heard[h])
        print(
            f"GRID order {seed}: {len(people)} people (target 9), voices linked for "
            f"{''.join(linked)} (target: A among them), {wrong} clips given to a wrong face"
        )


def dubbed(pipeline, clips):
    """The hardest bystander: one talker's moving lips under another's voice."""
    firsts = list(dict(clips).values())
    for title, delay_s in (("at the same moment", 0), ("a second later", 1)):
        linked = 0
        for shown, spoken in permutations(firsts, 2):
            views = [p for p in shown if isinstance(p, ViewPercept)]
            speech = later((p for p in spoken if isinstance(p, SpeechPercept)), delay_s * NS_PER_S)
            with pipeline.memory() as memory:
                remember(memory, [*views, *speech])
                linked += any(p.faces and p.voices for p in memory.entities("person"))
        pairs = len(firsts) * (len(firsts) - 1)
        print(f"Another's voice {title} as the lips: linked in {linked} of {pairs}")


def two_men(pipeline):
    folder = DATA / "UNSTATED_speech_video"
    statement = pipeline.perceive_file(folder / "statement_2015_two_men.mp4")
    address = pipeline.perceive_file(folder / "address_2010_closeup.mp4")
    with pipeline.memory() as memory:
        remember(memory, statement)
        people = {person.id: person for person in memory.entities("person")}
        for sighting in memory.store.scan(Sighting):
            if (person := people.pop(sighting.entity_id, None)) and sighting.box:
                side = "silent man" if sighting.box[2] < 0.5 else "speaker"
                print(f"Two men: the {side} has {person.voices} voice samples")
        remember(memory, address, hour=1)
        seen, heard = people_by_hour(memory)
        print(
            f"With his other clip: {len(memory.entities('person'))} people (target 2); one person "
            f"is seen and heard in both: {heard[0] == heard[1] == seen[1] and seen[1] < seen[0]}"
        )

    narration = [p for p in address if isinstance(p, SpeechPercept)]
    silent = [
        replace(view, faces=tuple(f for f in view.faces if f.xyxy[2] < view.width / 2))
        for view in statement
        if isinstance(view, ViewPercept)
    ]
    with pipeline.memory() as memory:
        remember(memory, [*silent, *narration])
        linked = any(p.faces and p.voices for p in memory.entities("person"))
        print(f"The silent man alone, with a voice off camera: linked {linked}")


def phone_call(pipeline):
    folder = DATA / "UNSTATED_phone_call"
    turns = [line.split() for line in (folder / "sample.stm").read_text().splitlines()]
    with pipeline.memory() as memory:
        remember(memory, pipeline.perceive_file(folder / "sample.wav"))
        print("Phone call:", [person.name for person in memory.entities("person")])
        words = defaultdict(int)
        for said in memory.store.select(Utterance):
            start_s, end_s = ((to_ns(t) - START_NS) / NS_PER_S for t in (said.time, said.end))
            truth = max(turns, key=lambda t: min(end_s, float(t[4])) - max(start_s, float(t[3])))[2]
            name = said.speaker_id and memory.store.entity_index.name(said.speaker_id)
            verdict = "right" if name == truth else "wrong" if name else "nobody's"
            words[verdict] += len(said.text.split())
            print(f"  {truth:<7}heard as {name or '?':<7}{said.text}")
        print("  words:", dict(words))


def main():
    pipeline = Pipeline(__doc__, ("objects", "faces", "voices", "speech"))
    paths = sorted(p for p in (DATA / "UNSTATED_grid_av").iterdir() if p.suffix in (".mpg", ".mp4"))
    clips = [(path.name[0], pipeline.perceive_file(path)) for path in paths]
    grid(pipeline, clips)
    two_men(pipeline)
    phone_call(pipeline)
    dubbed(pipeline, clips)


if __name__ == "__main__":
    main()
