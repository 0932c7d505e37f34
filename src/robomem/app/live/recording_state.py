"""What the memory node reads from the store to date simulations and to report its state."""

from typing import NamedTuple

from robomem.app.background.jobs import QUICK_KINDS
from robomem.app.memory import Memory
from robomem.memory import job_kinds
from robomem.records.times import to_ns
from robomem.store.current_time import simulation_start
from robomem.store.privacy_rules import paused_since


class RecordingState(NamedTuple):
    #: The background jobs that are waiting, without the slow kinds such as captions.
    pending_jobs: int
    #: The keyframes that wait for the open-vocabulary detector.
    pending_scans: int
    #: Those of them that show something new, and so are scanned first.
    pending_new_views: int
    #: The doubtful utterances that wait for a second hearing.
    pending_hearings: int
    #: The keyframes that this process has dropped because the disk was nearly full.
    dropped_keyframes: int
    paused: bool


def recording_state(memory: Memory) -> RecordingState:
    """Return the state of recording. This is quick enough to call after every percept."""
    return RecordingState(
        pending_jobs=memory.write_path.jobs.pending(QUICK_KINDS),
        pending_scans=memory.write_path.jobs.pending([job_kinds.SCAN]),
        pending_new_views=memory.write_path.jobs.pending([job_kinds.SCAN_NEW_VIEW]),
        pending_hearings=memory.write_path.jobs.pending([job_kinds.SECOND_HEARING]),
        dropped_keyframes=memory.write_path.disk_guard.dropped_keyframes,
        paused=paused_since(memory.store) is not None,
    )


def simulation_resume_ns(memory: Memory) -> int:
    """Return the earliest calendar time for a new simulation run, or 0 if the memory is empty."""
    latest = simulation_start(memory.store)
    return to_ns(latest) if latest else 0
