"""Runs one file through the same perception and memory classes as the ROS nodes."""

import dataclasses
import json
import time
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.app.ingestion import redating
from robomem.app.ingestion.bag_maps import store_bag_map
from robomem.app.ingestion.bag_parts import note_parts, without_known_parts
from robomem.app.ingestion.log_lines import LogLines
from robomem.app.ingestion.pipelines import Perceiver, PipelineFactory
from robomem.app.ingestion.recorder import Recorder
from robomem.app.progress import progress_bar
from robomem.app.write_path import WritePath
from robomem.privacy.erasure.older_logs import OlderLogFilter
from robomem.records.episodes import Episode, Recording
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Note, Sighting, Utterance
from robomem.records.percepts import Percept
from robomem.records.reports import IngestSummary
from robomem.records.sensor_data import RobotPose
from robomem.records.times import NS_PER_S, from_ns, now, to_ns
from robomem.sources.media_source import MediaSource
from robomem.sources.observation_log import ObservationLog
from robomem.store.current_time import future_cutoff
from robomem.store.scope import Scope
from robomem.store.store import Store

_LOG_BATCH_LINES = 256
#: The approximate disk space of one log line, with its vector and index entries.
_LINE_BYTES = 4000


def ingest_source(
    write_path: WritePath,
    source: MediaSource | ObservationLog,
    path: str,
    start: datetime | None,
    progress: bool,
) -> IngestSummary:
    """Store a log or a recording, and return counts and warnings.

    The caller must hold the ingest lock.
    """
    store = write_path.store
    write_path.refuse_if_paused()
    before, sequence = _count_records(store), store.sequence
    dropped_before = write_path.disk_guard.dropped_keyframes
    started_s, loading_s = time.monotonic(), write_path.models.loading_s
    moved_from, sightings = None, store.arrivals(Sighting)
    if isinstance(source, ObservationLog):
        source, notes = _without_future_ends(store, source)
        older = OlderLogFilter(store, source.lines, lambda: write_path.models.get("masked_lm"))
        written, withheld = _write_log(write_path, source, older, progress)
        already_ingested = not (written or withheld or older.left_out)
        times = [line.time for line in source.lines]
        start, duration_s = min(times), (max(times) - min(times)).total_seconds()
        warnings = [
            *source.warnings,
            *notes,
            *_log_clock_warnings(store, source),
            *older.warnings(),
        ]
    else:
        source, holder, skipped = without_known_parts(store, source, start)
        misdated, notes = _misdated_copy(store, source, start)
        recording = holder or misdated or _recording(store, source, start)
        notes += skipped
        already_ingested, withheld = recording.complete and not misdated, 0
        if recording.complete:
            # Delete unused files: a kill just after the last commit may have left replaced crops on
            # disk.
            store.files.sweep()
        else:
            # Before the journal begins, so that a retry does not roll the rooms back.
            notes += store_bag_map(store, source, recording)
            _roll_back_interrupted(store, recording)
            before, sightings = _count_records(store), store.arrivals(Sighting)
            withheld, unplaced = _write_media(write_path, source, recording, progress)
            if unplaced:
                notes = [*notes, f"stored {unplaced} with no pose to check against private places"]
        if misdated and start:
            recording = store.get(recording.id, Recording) or recording
            redating.move_recording(store, recording, start, write_path.settings.zone)
            moved_from = recording.time
            recording = store.get(recording.id, Recording) or recording
        notes += _recording_clock_warnings(store, source, recording)
        start, duration_s, warnings = recording.time, source.duration_s, [*source.warnings, *notes]
    if withheld:
        warnings = [
            *warnings,
            f"left out {withheld} from a private place, a pause or an erased time",
        ]
    if dropped := write_path.disk_guard.dropped_keyframes - dropped_before:
        warnings = [*warnings, f"dropped {dropped} keyframes in all, as the disk is nearly full"]
    after = before if sequence == store.sequence else _count_records(store)
    return IngestSummary(
        path=_valid_text(path),
        start=start,
        duration_s=round(duration_s, 3),
        already_ingested=already_ingested,
        elapsed_s=round(time.monotonic() - started_s - write_path.models.loading_s + loading_s, 3),
        warnings=tuple(warnings),
        moved_from=moved_from,
        sightings_with_position=sum(seen.position is not None for seen in sightings.poll()),
        inputs=() if isinstance(source, ObservationLog) else tuple(source.inputs),
        **{name: max(0, after[name] - before[name]) for name in after},
    )


def _count_records(store: Store) -> dict[str, int]:
    kinds = [entity.kind for entity in store.entity_index.entities()]
    types = (Utterance, Sighting, Absence, Note, Episode)
    return {
        "people": kinds.count("person"),
        "objects": kinds.count("object"),
        "places": kinds.count("place"),
        **{f"{each.type_name()}s": store.count(Scope([each])) for each in types},
    }


def _write_log(
    write_path: WritePath, log: ObservationLog, older: OlderLogFilter, progress: bool
) -> tuple[int, int]:
    """Write a log, and return the numbers of lines written and withheld for privacy."""
    writer, written = LogLines(write_path.store, write_path.indexer, log.lines, older), 0
    lines = sorted(log.lines, key=lambda line: line.time)
    with progress_bar(progress, _valid_text(log.name), len(lines), "lines") as bar:
        for first in range(0, len(lines), _LOG_BATCH_LINES):
            batch = lines[first : first + _LOG_BATCH_LINES]
            write_path.refuse_if_paused()
            write_path.disk_guard.require_room(len(batch) * _LINE_BYTES)
            written += writer.write(batch)
            bar.update(len(batch))
    return written, writer.withheld


def _stamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def _without_future_ends(store: Store, log: ObservationLog) -> tuple[ObservationLog, list[str]]:
    """Drop an `end` that lies in the future from each line that starts in the past.

    Such a line would otherwise count as having happened "just now".
    """
    limit = future_cutoff(store)
    wrong = {n for n, line in enumerate(log.lines) if line.end and line.time <= limit < line.end}
    lines = [replace(line, end=None) if n in wrong else line for n, line in enumerate(log.lines)]
    warning = f'left out an "end" that lies in the future, in {len(wrong):,} of the lines'
    return dataclasses.replace(log, lines=lines), [warning] if wrong else []


def _log_clock_warnings(store: Store, log: ObservationLog) -> list[str]:
    limit = future_cutoff(store)
    ahead = [end for line in log.lines if (end := line.end or line.time) > limit]
    if not ahead:
        return []
    lines = "1 line is" if len(ahead) == 1 else f"{len(ahead):,} lines are"
    return [
        f"{lines} dated in the future, up to {_stamp(max(ahead))}, and left out of answers until"
        " then; check the clock and the time zone"
    ]


def _recording_clock_warnings(store: Store, source: MediaSource, recording: Recording) -> list[str]:
    remedy = "to move it, ingest it again with --start TIME"
    if recording.time > future_cutoff(store):
        return [
            f"starts in the future, at {_stamp(recording.time)}, and is left out of answers until"
            f" then; {remedy}"
        ]
    if _is_undated(store, source, recording):
        return [
            f"has no date, so it starts when it was ingested, {_stamp(recording.time)}; {remedy}"
        ]
    return []


def _is_undated(store: Store, source: MediaSource, recording: Recording) -> bool:
    return source.own_start_ns is None and redating.was_undated(store, recording)


def _misdated_copy(
    store: Store, source: MediaSource, start: datetime | None
) -> tuple[Recording | None, list[str]]:
    """Return the stored copy of this recording to redate to `start`, if any, and warnings.

    A copy keeps its time if the user gave it a start in the past, or if it cannot be redated. A
    warning then says so.
    """
    copies = store.select(Recording, about=[source.digest])
    if start is None or any(copy.time == start for copy in copies):
        return None, []
    own_start = None if source.own_start_ns is None else from_ns(source.own_start_ns)
    for copy in copies:
        is_correctable = (
            copy.time == own_start
            or copy.time > future_cutoff(store)
            or _is_undated(store, source, copy)
        )
        if is_correctable and copy.origin == store.robot:
            cause = redating.why_not_redatable(store, copy)
            return (None, [_copy_stays(copy, cause)]) if cause else (copy, [])
    own = [copy for copy in copies if copy.origin == store.robot]
    return None, [_copy_stays(copy, "its start was given too") for copy in own[-1:]]


def _copy_stays(copy: Recording, cause: str) -> str:
    span = f"{_stamp(copy.time)} to {_stamp(copy.last_time)}"
    return f"its earlier copy, from {span}, stays, as {cause}"


def _recording(store: Store, source: MediaSource, start: datetime | None) -> Recording:
    """Return the stored recording, or a new one.

    The same content with another start time counts as a different recording.
    """
    copies = store.select(Recording, about=[source.digest])
    if known := [copy for copy in copies if start in (None, copy.time)]:
        return known[0]
    own_ns = source.own_start_ns
    is_undated = start is None and own_ns is None
    start = start or (_first_free_time(store) if own_ns is None else from_ns(own_ns))
    start = from_ns(to_ns(start))
    recording_id = make_id("recording", source.digest, to_ns(start))
    # Find an unused id, since a redated copy keeps the id that it got from its first start time.
    while any(copy.id == recording_id for copy in copies):
        recording_id = make_id("recording", recording_id)
    recording = Recording(
        id=recording_id,
        time=start,
        end=start + timedelta(seconds=source.duration_s),
        name=_valid_text(source.name),
        digest=source.digest,
    )
    redating.note_dating(store, recording, is_undated=is_undated)
    return recording


def _first_free_time(store: Store) -> datetime:
    """Return now, or the end of an earlier recording that was ingested faster than real time."""
    start = now()
    while playing := store.select(Recording, since=start, until=start):
        start = max(recording.last_time for recording in playing) + timedelta(microseconds=1)
    return start


def _valid_text(file_name: str) -> str:
    """Return a file name as valid text, replacing any bytes that are not UTF-8."""
    return file_name.encode(errors="surrogateescape").decode(errors="replace")


def _roll_back_interrupted(store: Store, recording: Recording) -> None:
    """Roll back an interrupted ingest, so that the retry stores what an unbroken one would.

    If anything else has been written since, it may depend on the partial ingest. In that case
    nothing is rolled back, and the retry skips the percepts that are already stored.
    """
    with store.transaction():
        if (changes := store.journal.changes(recording.id)) is not None:
            added, earlier = changes
            store.delete(*added)
            store.put(*earlier)
            store.set_meta(_progress_key(recording.id), "{}")
        # The recording is stored first, so that a retry has the same start time and ids.
        store.put(recording)
        if json.loads(store.meta(_progress_key(recording.id)) or "{}"):
            store.journal.end()
        else:
            store.journal.begin(recording.id)


def _progress_key(recording_id: str) -> str:
    return f"written.{recording_id}"


def _write_media(
    write_path: WritePath, source: MediaSource, recording: Recording, progress: bool
) -> tuple[int, int]:
    """Perceive and store a recording. Return the counts of withheld and of poseless percepts."""
    start_ns = to_ns(recording.time)
    perceiver = Perceiver(PipelineFactory(write_path.settings, write_path.models))
    recorder = _ResumingRecorder(write_path, recording.id)
    with progress_bar(progress, _valid_text(source.name), max(source.duration_s, 1), "s") as bar:
        for signal in source.signals(start_ns):
            for item in perceiver.take(signal):
                recorder.add(item)
            done_s = min((signal.stamp_ns - start_ns) / NS_PER_S, source.duration_s)
            bar.update(max(0.0, done_s - bar.n))
        for speech in perceiver.finish():
            recorder.add(speech)
    note_parts(write_path.store, source, recording)
    recorder.complete(recording)
    return recorder.withheld, recorder.privacy_filter.unplaced


class _ResumingRecorder(Recorder):
    """Skips the percepts that an interrupted ingest of the same recording has already stored."""

    def __init__(self, write_path: WritePath, stream: str):
        super().__init__(write_path, stream, is_live=False)
        self._progress_key = _progress_key(stream)
        self._resumed: dict[str, int] = json.loads(
            write_path.store.meta(self._progress_key) or "{}"
        )
        self._written = dict(self._resumed)

    def add(self, item: Percept | RobotPose, made_ns: int | None = None) -> None:
        channel = f"{type(item).__name__} {getattr(item, 'camera', '')}"
        if channel in self._resumed and item.stamp_ns <= self._resumed[channel]:
            return
        self._written[channel] = item.stamp_ns
        self.require_room()
        with self._write_path.store.journal.step(self._stream):
            self._write_path.refuse_if_paused()
            super().add(item)
            self._write_path.store.set_meta(self._progress_key, json.dumps(self._written))

    def complete(self, recording: Recording) -> None:
        store = self._write_path.store
        with store.transaction():
            self.finish()
            store.put(replace(recording, complete=True))
            redating.note_ingested(store, recording)
            left_files = store.journal.has_entries()
            store.journal.end()
        # Crops that better ones replaced were kept for a rollback, and can now be deleted.
        if left_files:
            store.files.sweep()
