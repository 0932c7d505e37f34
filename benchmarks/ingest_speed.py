"""`robomem ingest --no-wait` against the length of a recording with people and speech.

The reel joins the talking clips of the evaluation data, at 640x480 and 30 frames a second, so
nearly every second has a face and a voice. Run it alone.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from fractions import Fraction
from itertools import cycle
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from pipeline import DATA, Pipeline

from robomem.records.sensor_data import SAMPLE_RATE_HZ, Frame, Sound
from robomem.records.times import NS_PER_S
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions

SIZE, RATE_HZ, LENGTH_S = (640, 480), 30, 125


def clip_parts(path):
    signals = list(open_source(path, SourceOptions(frame_rate_hz=RATE_HZ)).signals(0))
    frames = [signal for signal in signals if isinstance(signal, Frame)]
    sound = np.concatenate([signal.samples for signal in signals if isinstance(signal, Sound)])
    stamps_ns = [frame.stamp_ns for frame in frames]
    count = len(sound) * RATE_HZ // SAMPLE_RATE_HZ
    shown = np.searchsorted(stamps_ns, np.arange(count) * NS_PER_S / RATE_HZ, side="right") - 1
    pictures = (ImageOps.pad(Image.fromarray(frames[max(0, i)].rgb), SIZE) for i in shown)
    return pictures, sound[: count * SAMPLE_RATE_HZ // RATE_HZ]


def write_reel(path):
    clips = [
        *sorted(DATA.glob("UNSTATED_speech_video/*.mp4")),
        *sorted(DATA.glob("*grid*/*.mp[g4]")),
    ]
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", RATE_HZ, {"preset": "ultrafast"})
        video.width, video.height = SIZE
        audio = container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono")
        frame_count = sample_count = 0
        for clip in cycle(clips):
            pictures, samples = clip_parts(clip)
            for picture in pictures:
                frame = av.VideoFrame.from_image(picture)
                frame.pts, frame.time_base = frame_count, Fraction(1, RATE_HZ)
                container.mux(video.encode(frame))
                frame_count += 1
            sound = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
            sound.sample_rate, sound.pts = SAMPLE_RATE_HZ, sample_count
            container.mux(audio.encode(sound))
            sample_count += len(samples)
            if frame_count >= LENGTH_S * RATE_HZ:
                break
        container.mux([*video.encode(), *audio.encode()])


def main():
    settings = Pipeline(__doc__, ("objects", "faces", "appearance", "speech", "voices")).settings
    environment = os.environ | {
        "ROBOMEM_MODELS": settings.models,
        "ROBOMEM_MODEL_SET": settings.model_set,
        "ROBOMEM_FALL_BACK": "false",
    }
    with tempfile.TemporaryDirectory() as folder:

        def robomem(*arguments):
            command = [sys.executable, "-m", "robomem", *arguments, "--json", "--memory", folder]
            return subprocess.run(
                command, env=environment, stdout=subprocess.PIPE, check=True
            ).stdout

        reel = Path(folder) / "reel.mp4"
        write_reel(reel)
        summary = json.loads(robomem("ingest", reel, "--no-wait"))
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        before = robomem("export")
        robomem("ingest", reel, "--no-wait")
        print(
            f"{summary['duration_s']:.0f} s with {summary['people']} people and "
            f"{summary['utterances']} utterances took {summary['elapsed_s']:.0f} s (target: less), "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU and {usage.ru_maxrss / 1e6:.2f} GB "
            f"(target 3); a second ingest changed nothing: {robomem('export') == before}"
        )


if __name__ == "__main__":
    main()
