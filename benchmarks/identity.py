"""Pairwise F1 of online identity, by face and by voice.

Each photo or utterance is a recording of its own, in shuffled order, into one memory. Undetected
and unsure samples are singletons. Every second identity is set aside for `fit_thresholds.py`.
"""

import random
from collections import Counter, defaultdict

from pipeline import DATA, Pipeline, hour_of, pairwise_f1, remember

from robomem.records.observations import Sighting, Utterance

SEEDS = (0, 1, 2)
ROLES = ("objects", "faces", "voices")


def identities(data_set, part):
    folders = sorted(folder for folder in (DATA / data_set).iterdir() if folder.is_dir())
    return {"fit": folders[::2], "scored": folders[1::2], "all": folders}[part]


def faces(pipeline, data_set, part, profiles=False):
    return [
        (person.name, pipeline.perceive_photo(path))
        for person in identities(data_set, part)
        for path in sorted(person.rglob("*.jpg"))
        if profiles or "profile" not in path.name
    ]


def voices(pipeline, part):
    return [
        (person.name, pipeline.perceive_file(path))
        for person in identities("librispeech", part)
        for path in sorted(person.glob("*.flac"))
    ]


def score(pipeline, samples, seed):
    samples = random.Random(seed).sample(samples, len(samples))
    with pipeline.memory() as memory:
        for hour, (_, percepts) in enumerate(samples):
            remember(memory, percepts, hour)
        entity_index = memory.store.entity_index
        seconds = defaultdict(Counter)
        for seen in memory.store.scan(Sighting, Utterance):
            entity_id = seen.speaker_id if isinstance(seen, Utterance) else seen.entity_id
            if entity_id and entity_index[entity_id].kind == "person":
                length_s = (seen.end - seen.time).total_seconds() + 0.1
                seconds[hour_of(seen)][entity_index.canonical(entity_id)] += length_s
    guesses = [max(seconds[h], key=seconds[h].get, default=None) for h in range(len(samples))]
    return pairwise_f1([truth for truth, _ in samples], guesses)


def report(pipeline, title, samples):
    scores = [score(pipeline, samples, seed) for seed in SEEDS]
    f1, precision, recall = (sum(column) / len(SEEDS) for column in zip(*scores, strict=True))
    print(
        f"{title:<52} F1 {f1:.3f} (worst order {min(scores)[0]:.3f}), "
        f"precision {precision:.3f}, recall {recall:.3f}, {len(samples)} samples"
    )


def main():
    pipeline = Pipeline(__doc__, ROLES)
    report(pipeline, "london_faces (target 0.98)", faces(pipeline, "london_faces", "scored"))
    with_profiles = faces(pipeline, "london_faces", "scored", profiles=True)
    report(pipeline, "london_faces with full profiles", with_profiles)
    report(pipeline, "ros4hri_faces (target 0.98)", faces(pipeline, "ros4hri_faces", "all"))
    report(pipeline, "librispeech (target 0.97)", voices(pipeline, "scored"))
    report(pipeline, "librispeech with the fitting speakers too", voices(pipeline, "all"))


if __name__ == "__main__":
    main()
