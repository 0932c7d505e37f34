"""Whether the memory node's RAM and CPU use stay flat over hours, measured in minutes.

The live benchmark's drive and talk are perceived once. Their percepts are then written again and
again, faster than real time, with upkeep and a few questions between rounds. The jobs that need
large models are left waiting, and ROS and the sensing nodes take no part.
"""

import json
import time
from pathlib import Path

import numpy as np
import psutil
from live_corridor import Corridor, speech
from pipeline import HOUR_NS, START_NS, Pipeline, argument_parser, later

from robomem.app.ingestion.recorder import Recorder
from robomem.models.heap import trim_heap
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S, from_ns

ROUND_S = 120
MOST_GROWTH_SHARE = 0.05
_SETTLED_SHARE = 1 / 3
_UPKEEP_STEPS = 20


def one_round(pipeline):
    samples = speech(ROUND_S)[0].astype(np.float32) / 32768
    sounds = (
        Sound(START_NS + second * NS_PER_S, part)
        for second, part in enumerate(samples.reshape(-1, SAMPLE_RATE_HZ))
    )
    views = pipeline.perceive("soak/views", Corridor(ROUND_S).frames(START_NS, 10, ROUND_S))
    percepts = views + pipeline.perceive("soak/speech", sounds)
    return sorted(percepts, key=lambda each: getattr(each, "end_ns", each.stamp_ns))


def soak(memory, percepts, hours):
    """Yields a sample after each round."""
    recorder, process = Recorder(memory.write_path, "soak"), psutil.Process()
    for offset_ns in range(0, round(hours * HOUR_NS), ROUND_S * NS_PER_S):
        began_s, end_ns = time.process_time(), offset_ns + ROUND_S * NS_PER_S
        for percept in later(percepts, offset_ns):
            recorder.add(percept)
        recorder.tick(START_NS + end_ns)
        cores, now = (time.process_time() - began_s) / ROUND_S, from_ns(START_NS + end_ns)
        for _ in range(_UPKEEP_STEPS):
            memory.upkeep.idle_step(now)
        things = memory.entities("object", at=now)
        memory.where(things[0].id, at=now)
        memory.search("what was said", at=now, rerank=False)
        trim_heap()
        # Pages of files are left out, since they come and go with the other processes.
        pages = process.memory_info()
        ram_mb = (pages.rss - pages.shared) / 1e6
        yield {"hours": end_ns / HOUR_NS, "ram_mb": ram_mb, "cores": cores, "objects": len(things)}
    recorder.finish()


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--hours", type=float, default=2.0)
    parser.add_argument("--out", type=Path, help="write the figures here, as JSON")
    arguments = parser.parse_args()
    if not arguments.hours >= 0.1:
        parser.error("--hours must be at least 0.1")
    pipeline = Pipeline(__doc__, (), arguments)
    percepts = one_round(pipeline)
    pipeline.models.release(pipeline.models.library.catalog.roles())
    with pipeline.memory() as memory:
        samples = list(soak(memory, percepts, arguments.hours))
    settled = samples[int(_SETTLED_SHARE * len(samples)) :]
    figures = {"samples": samples}
    for name, title in (("ram_mb", "RAM, MB"), ("cores", "Writing, cores"), ("objects", "Objects")):
        values = [sample[name] for sample in settled]
        slope = float(np.polyfit([sample["hours"] for sample in settled], values, 1)[0])
        figures[f"{name}_an_hour"] = slope
        print(f"{title:16}{values[-1]:8.3g} at the end, {slope:+.2g} an hour")
    growth = figures["ram_mb_an_hour"] * arguments.hours * (1 - _SETTLED_SHARE)
    figures["is_flat"] = growth <= MOST_GROWTH_SHARE * settled[0]["ram_mb"]
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text(json.dumps(figures, indent=1))
    if not figures["is_flat"]:
        raise SystemExit(f"RAM grows by over {MOST_GROWTH_SHARE:.0%}.")


if __name__ == "__main__":
    main()
