"""Word error and voice identity under reverberation and motor noise, both simulated.

The room is exponentially decaying noise, as strong as the direct sound, as for a speaker a couple
of metres away. The motor is a wavering 110 Hz hum with harmonics, a gear whine and fan noise.
"""

import csv
import zlib

import numpy as np
from faster_whisper.audio import decode_audio
from identity import score
from pipeline import DATA, START_NS, Pipeline
from scipy.signal import fftconvolve, lfilter
from transcripts import ROLES, heard_twice, word_error

from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound

#: Name to reverberation time in seconds, and speech over motor in decibels.
CONDITIONS = {
    "clean": (None, None),
    "room, RT60 0.5 s": (0.5, None),
    "motor, 10 dB": (None, 10),
    "room and motor": (0.5, 10),
}


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def in_room(samples, rt60_s, random):
    seconds = np.arange(int(rt60_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    tail = random.normal(size=len(seconds)) * 10 ** (-3 * seconds / rt60_s) * (seconds > 0.005)
    response = tail / np.linalg.norm(tail) + (seconds == 0)
    heard = fftconvolve(samples, response)
    return heard * rms(samples) / rms(heard)


def motor(length, random):
    seconds = np.arange(length) / SAMPLE_RATE_HZ
    phase = 2 * np.pi * np.cumsum(110 + 8 * np.sin(2 * np.pi * 0.4 * seconds)) / SAMPLE_RATE_HZ
    hum = sum(np.sin(n * phase) / n for n in range(1, 9)) + 0.3 * np.sin(17 * phase)
    fan = lfilter([1], [1, -0.9], random.normal(size=length))
    noise = hum / rms(hum) + fan / rms(fan)
    return noise / rms(noise)


def degraded(path, rt60_s, snr_db):
    random = np.random.default_rng(zlib.crc32(path.name.encode()))
    samples = decode_audio(str(path))
    if rt60_s:
        samples = in_room(samples, rt60_s, random)
    if snr_db:
        samples = samples + motor(len(samples), random) * rms(samples) * 10 ** (-snr_db / 20)
    yield Sound(START_NS, np.clip(samples, -1, 1).astype(np.float32))


def main():
    pipeline = Pipeline(__doc__, ROLES)
    with (DATA / "librispeech" / "transcripts.tsv").open() as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if r["subset"] == "test-other"]
    for name, condition in CONDITIONS.items():
        heard = [
            pipeline.perceive(
                f"{name}/{row['file']}", degraded(DATA / "librispeech" / row["file"], *condition)
            )
            for row in rows
        ]
        references = [row["transcript"] for row in rows]
        with pipeline.memory() as memory:
            quick, second = (word_error(references, words) for words in heard_twice(memory, heard))
        samples = [(row["speaker"], percepts) for row, percepts in zip(rows, heard, strict=True)]
        f1, precision, recall = score(pipeline, samples, seed=0)
        print(
            f"{name:<18} word error {quick:.1%}, and {second:.1%} after the second hearing; "
            f"voice F1 {f1:.3f} (precision {precision:.3f}, recall {recall:.3f})"
        )


if __name__ == "__main__":
    main()
