"""What is heard from multi-channel microphones while the robot itself talks, all simulated.

Each case has one person and one played voice: the robot first, the person first, or both at once.
"""

import csv
from collections import Counter, defaultdict

import numpy as np
from faster_whisper.audio import decode_audio
from pipeline import DATA, START_NS, Pipeline
from transcripts import ROLES, word_error

from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S
from tests.support.microphone_arrays import layouts, mix, placed

SECONDS, LONGEST_S = 13, 5.5
#: When the person starts, and when the playback does.
TIMINGS = ((7, 0.7), (0.7, 7), (1, 1))
TRANSCRIBED = (
    "processed, four microphones and playback",
    "four microphones and playback",
    "a microphone and playback",
)


def voices():
    """Return the words and sound of each test-other speaker's longest clip that fits."""
    best = {}
    with (DATA / "librispeech" / "transcripts.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["subset"] == "test-other":
                sound = decode_audio(str(DATA / "librispeech" / row["file"]))
                longest = len(best.get(row["speaker"], ("", ()))[1])
                if longest < len(sound) <= LONGEST_S * SAMPLE_RATE_HZ:
                    best[row["speaker"]] = row["transcript"], 0.05 * sound / sound.std()
    return list(best.values())


def main():
    pipeline, clips = Pipeline(__doc__, ROLES), voices()
    roles, words, leaks, references = Counter(), defaultdict(list), Counter(), []
    for number, (text, person) in enumerate(clips):
        for person_s, own_s in TIMINGS:
            references.append(text)
            own = placed(clips[number - 1][1], own_s, SECONDS)
            for name, (channels, playback) in layouts(
                placed(person, person_s, SECONDS), own
            ).items():
                mono, stream = mix(channels)
                found = [int(u.name) for u in stream.channel_uses() if "playback" in u.note]
                roles[found == playback] += 1
                if found != playback:
                    print(
                        f"{name}, clip {number}, person at {person_s} s: took {found} for playback"
                    )
                sounds = {"chosen": mono, "averaged": np.mean(channels, axis=0, dtype=np.float32)}
                for way, sound in sounds.items() if name in TRANSCRIBED else ():
                    key = f"{name}/{way}/{number}-{person_s}"
                    heard = pipeline.perceive(key, [Sound(START_NS, sound)])
                    words[name, way].append(" ".join(each.text for each in heard))
                    middles_s = [((s.stamp_ns + s.end_ns) / 2 - START_NS) / NS_PER_S for s in heard]
                    is_apart = person_s != own_s
                    leaks[name, way] += is_apart and any(
                        0 < s - own_s < LONGEST_S for s in middles_s
                    )
    print(f"playback channels are right in {roles[True]} of {roles.total()} recordings")
    for (name, way), heard in words.items():
        print(
            f"{name}, {way}: word error {word_error(references, heard):.0%}; the robot is heard in"
            f" {leaks[name, way]} of the {2 * len(clips)} cases in which it speaks alone"
        )


if __name__ == "__main__":
    main()
