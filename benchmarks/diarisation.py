"""Diarisation error on the AMI excerpts: each in a new memory, overlap scored, no collar."""

from collections import defaultdict

import numpy as np
from pipeline import DATA, START_NS, Pipeline, remember
from scipy.optimize import linear_sum_assignment

from robomem.records.observations import Utterance
from robomem.records.times import NS_PER_S, to_ns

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
    pipeline = Pipeline(__doc__, ("voice_activity", "speech", "voices"))
    total = np.zeros(4)
    for path in sorted((DATA / "ami_diarization").glob("*.flac")):
        lines = [line.split() for line in path.with_suffix(".rttm").read_text().splitlines()]
        truth = activity((f[7], float(f[3]), float(f[3]) + float(f[4])) for f in lines)
        with pipeline.memory() as memory:
            remember(memory, pipeline.perceive_file(path))
            total += errors(truth, activity(heard_turns(memory)))
    missed, false, confused = total[:3] / total[3]
    print(
        f"diarisation error {missed + false + confused:.1%}: "
        f"missed {missed:.1%}, false {false:.1%}, confused {confused:.1%}"
    )


if __name__ == "__main__":
    main()
