"""Made-up scans of keyframes, to drive the memory without any model."""

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.objects.scan_writer import ScanWriter
from robomem.memory.percept_writer import PerceptWriter
from robomem.records.boxes import scaled
from robomem.records.episodes import Evidence
from robomem.records.scans import Scan, ScannedBox
from tests.support.memories import at, indexer_for
from tests.support.percepts import galleries_for, thing


def scanning_writer(store, stream="test"):
    return PerceptWriter(
        store, indexer_for(store), galleries_for(store), stream, scan_keyframes=True
    )


def watch(store, *views):
    """Write views as one run of the robot, whose keyframes then wait for their scans."""
    writer = scanning_writer(store)
    for each in views:
        writer.write(each)
    writer.settle(None)


def find(what, label, probability=0.9, track=-1, size_m=None, **options):
    seen = thing(what, abs(track), label, **options)
    return replace(seen, track=track, score=probability, size_m=size_m or seen.size_m)


def scan(store, seconds, *finds):
    """Finish the scan of the keyframe that was stored at this time."""
    (waiting,) = store.select(Scan, since=at(seconds), until=at(seconds))
    boxes = [
        ScannedBox(
            box=scaled(each.xyxy, 1 / 320, 1 / 240),
            vector=b"\x01\x02",
            shift=0.0,
            scale=1.0,
            camera_xyz=each.camera_xyz,
        )
        for each in finds
    ]
    with store.transaction():
        keyframe = store.get(waiting.keyframe_id, Evidence)
        writer = ScanWriter(
            store, indexer_for(store), galleries_for(store), waiting, keyframe, finds
        )
        writer.write("toy", "look", boxes)
        for kind in (job_kinds.SCAN, job_kinds.SCAN_NEW_VIEW):
            store.jobs.finish(j for j in store.jobs.due(kind, -1) if j.record_id == waiting.id)
