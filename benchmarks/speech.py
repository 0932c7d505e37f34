"""Word error, utterances in non-speech, speaker turns and CPU cost, of the quick transcript.

Usage: python benchmarks/speech.py [--models default|permissive]
"""

import argparse
import csv
import os
import sys
import time
from collections import Counter
from pathlib import Path

from faster_whisper.audio import decode_audio
from transcripts import word_error

from robomem.models.library import MODEL_SETS, ModelLibrary
from robomem.models.thresholds import thresholds_for
from robomem.perception.hearing.pipeline import HearingPipeline
from robomem.records.sensor_data import Sound
from robomem.records.times import NS_PER_S

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))
MAX_WORD_ERROR = 0.11


class Ears:
    """Hears whole files, and adds up what that costs."""

    def __init__(self, model_set):
        folder = Path(os.environ.get("ROBOMEM_MODELS", ROOT / "build" / "test-models"))
        library = ModelLibrary(model_set, threads=1, device="cpu", folder=folder, fall_back=False)
        models = []
        for role in ("voice_activity", "speech", "voices", "speaker_activity"):
            name = library.choose(role)
            models.append(library.load(role, name))
            for file, digest in library.status(role, name).hashes.items():
                print(f"{name}/{file} {digest}")
        *required, speaker_activity = models
        thresholds = thresholds_for(library.name_for("voices"))
        self._listener = HearingPipeline(*required, thresholds, speaker_activity)
        self.cpu_s = self.sound_s = 0.0

    def hear(self, path):
        sound = Sound(0, decode_audio(str(path)))
        started = time.process_time()
        percepts = self._listener.hear(sound) + self._listener.flush()
        self.cpu_s += time.process_time() - started
        self.sound_s += sound.end_ns / NS_PER_S
        return percepts

    def take_cost(self):
        cost, self.cpu_s, self.sound_s = self.cpu_s / self.sound_s, 0.0, 0.0
        return f"{cost:.3f} CPU s a second"


def librispeech(ears, subset):
    with (DATA / "librispeech" / "transcripts.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if subset in row["subset"]]
    heard = [ears.hear(DATA / "librispeech" / row["file"]) for row in rows]
    error = word_error(
        [row["transcript"] for row in rows],
        [" ".join(percept.spoken for percept in percepts) for percepts in heard],
    )
    divided = sum(len(percepts) > 1 for percepts in heard)
    print(
        f"LibriSpeech {subset}: word error {error:.1%}; "
        f"{divided} of {len(rows)} clips come out in parts; {ears.take_cost()}"
    )
    return error


def count_heard(ears, label, paths):
    heard = [bool(ears.hear(path)) for path in paths]
    print(f"{label}: {sum(heard)} of {len(heard)} clips yield an utterance; {ears.take_cost()}")
    return heard


def turn_purity(ears, label, paths):
    """Of the labelled speech under the percepts, the share by each percept's main speaker."""
    main_s = total_s = 0.0
    for path in paths:
        lines = [line.split() for line in path.with_suffix(".rttm").read_text().splitlines()]
        turns = [(line[7], float(line[3]), float(line[3]) + float(line[4])) for line in lines]
        for percept in ears.hear(path):
            spoken_s = Counter()
            for speaker, start_s, end_s in turns:
                end_s = min(end_s, percept.end_ns / NS_PER_S)
                spoken_s[speaker] += max(end_s - max(start_s, percept.stamp_ns / NS_PER_S), 0)
            main_s += max(spoken_s.values())
            total_s += spoken_s.total()
    print(f"{label}: turn purity {main_s / total_s:.1%}; {ears.take_cost()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", choices=MODEL_SETS, default="default")
    ears = Ears(parser.parse_args().models)
    error = librispeech(ears, "test-other")
    librispeech(ears, "train-clean")
    noises = count_heard(ears, "Non-speech", sorted(DATA.glob("nonspeech/*/*.ogg")))
    talkers = count_heard(ears, "GRID", sorted(DATA.glob("UNSTATED_grid_av/*.mp*")))
    turn_purity(ears, "Phone call", [DATA / "UNSTATED_phone_call" / "sample.wav"])
    turn_purity(ears, "AMI", sorted(DATA.glob("ami_diarization/*.flac")))
    count_heard(ears, "Continuous speech", sorted(DATA.glob("UNSTATED_speech_video/*.mp4")))
    if error > MAX_WORD_ERROR or any(noises) or not all(talkers):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main()
