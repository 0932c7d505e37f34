"""Diarisation error and word error on the AMI excerpts, each in a new memory.

Overlap is scored, with no collar. The reference has all speakers' words, in order of their starts.
"""

import csv
from collections import defaultdict

import numpy as np
from pipeline import DATA, START_NS, Pipeline
from scipy.optimize import linear_sum_assignment
from transcripts import ROLES, heard_twice, word_error

from robomem.records.observations import Utterance
from robomem.records.times import NS_PER_S, to_ns

AMI = DATA / "ami_diarization"
#: The excerpts on which the settings were chosen.
TUNED_ON = {"trn00", "trn01", "trn03", "trn07", "trn08"}
STEP_S = 0.01
STEPS = 3100


def activity(turns):
    """Shape (speakers, STEPS), from (speaker, start_s, end_s)."""
    rows = defaultdict(lambda: np.zeros(STEPS, dtype=int))
    for speaker, start_s, end_s in turns:
        rows[speaker][round(start_s / STEP_S) : round(end_s / STEP_S)] = 1
    return np.array(list(rows.values())).reshape(-1, STEPS)


def errors(truth, guess):
    """Missed, false and confused speech, and all true speech, in steps."""
    spoken, claimed, shared = truth.sum(0), guess.sum(0), truth @ guess.T
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    both = np.minimum(spoken, claimed).sum()
    return np.array([spoken.sum() - both, claimed.sum() - both, both - right, spoken.sum()])


def heard_turns(memory):
    for said in memory.store.scan(Utterance):
        speaker = (
            memory.store.entity_index.canonical(said.speaker_id) if said.speaker_id else said.id
        )
        yield speaker, *((to_ns(time) - START_NS) / NS_PER_S for time in (said.time, said.end))


def main():
    pipeline = Pipeline(__doc__, ROLES)
    with (AMI / "words.tsv").open() as file:
        words = sorted(csv.DictReader(file, delimiter="\t"), key=lambda word: float(word["start"]))
    results = {}
    for path in sorted(AMI.glob("*.flac")):
        lines = [line.split() for line in path.with_suffix(".rttm").read_text().splitlines()]
        truth = activity((f[7], float(f[3]), float(f[3]) + float(f[4])) for f in lines)
        reference = " ".join(word["word"] for word in words if word["clip"] == path.stem)
        with pipeline.memory() as memory:
            (quick,), (second,) = heard_twice(memory, [pipeline.perceive_file(path)])
            steps = errors(truth, activity(heard_turns(memory)))
        overlapped = np.maximum(truth.sum(0) - 1, 0).sum()
        results[path.stem] = np.append(steps, overlapped), reference, quick, second
    for title, clips in (("all", results), ("not tuned on", results.keys() - TUNED_ON)):
        steps, references, quick, second = zip(*(results[clip] for clip in clips), strict=True)
        missed, false, confused, _, overlapped = sum(steps) / sum(steps)[3]
        print(
            f"{title}, {len(clips)} excerpts: diarisation error {missed + false + confused:.1%}"
            f" (missed {missed:.1%}, false {false:.1%}, confused {confused:.1%};"
            f" {overlapped:.1%} of the speech lies under another voice);"
            f" word error {word_error(references, quick):.1%},"
            f" and {word_error(references, second):.1%} after the second hearing"
        )


if __name__ == "__main__":
    main()
