"""Stores every type of line of an observation log: observations, the robot's poses and tasks."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta

from msgspec.structs import replace

from robomem.feedback.outcomes import known_or_new
from robomem.feedback.tasks import close_withheld, end_hold, keep_alive, save_task
from robomem.memory.indexing import Indexer
from robomem.memory.log_writer import LogWriter
from robomem.memory.track_writer import TrackWriter
from robomem.records.ids import make_id
from robomem.records.kinds import Kind
from robomem.records.logs import LogLine
from robomem.records.tasks import MAX_TIMEOUT_S, Task
from robomem.records.times import to_ns
from robomem.records.tracks import TrackChunk, TrackPoint
from robomem.store.entity_index import name_key
from robomem.store.privacy_rules import read_rules
from robomem.store.private_stays import note_pose, was_inside
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: A log's id stands for the same task for this long after its last line. Logs reuse their ids.
_ID_LIFE = timedelta(seconds=MAX_TIMEOUT_S)


class LogLines:
    """Writes a log in batches, oldest line first. The arguments are those of `LogWriter`."""

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        lines: Sequence[LogLine],
        line_filter: Callable[[dict[str, LogLine]], dict[str, LogLine]],
    ):
        self._store = store
        self._indexer = indexer
        self._line_filter = line_filter
        self._observations = LogWriter(store, indexer, lines, line_filter)
        self._track = TrackWriter(store, "log", eager=False)
        self._last_pose: LogLine | None = None
        self._withheld = 0
        self._people = {name_key(line.speaker) for line in lines if line.speaker}
        tasks = sorted((line for line in lines if line.type == "task"), key=lambda line: line.time)
        self._first_lines = {line.id: line for line in reversed(tasks)}
        #: The ids of the stored tasks around the log's time, by their id in a log, oldest first.
        self._task_ids: dict[str | None, list[str]] = defaultdict(list)
        if tasks:
            for task in store.select(Task, since=tasks[0].time - _ID_LIFE, until=tasks[-1].time):
                if task.source_id and task.origin == store.robot:
                    self._task_ids[task.source_id].append(task.id)

    @property
    def withheld(self) -> int:
        """How many lines fell in a private place, a pause or an erased time."""
        return self._withheld + self._observations.withheld

    def write(self, lines: Sequence[LogLine]) -> int:
        """Store a batch, and return how many of its lines were new."""
        poses = [line for line in lines if line.type == "pose"]
        tasks = [line for line in lines if line.type == "task"]
        others = [line for line in lines if line.type not in ("pose", "task")]
        written = len(self._observations.write(others)) if others else 0
        if poses:
            with self._store.transaction():
                written += self._write_poses(poses)
        if tasks:
            self._indexer.prepare()
            # The filter may run a model, so it comes before the transaction.
            kept = self._line_filter({make_id("line", line): line for line in tasks})
            with self._store.transaction():
                is_excluded = self._exclusions()
                written += sum(self._write_task(line, is_excluded) for line in kept.values())
        return written

    def _exclusions(self) -> Callable[[LogLine], bool]:
        spans, rules = self._store.tombstones.spans(), read_rules(self._store)
        return lambda line: (
            rules.excludes_line(line)
            or any(map(rules.is_private_name, (line.name, *line.involves)))
            or any(span.overlaps(line.time, line.end or line.time) for span in spans)
        )

    def _write_poses(self, lines: Sequence[LogLine]) -> int:
        store, track, is_excluded, written = self._store, self._track, self._exclusions(), 0
        stored = store.select(TrackChunk, since=lines[0].time, until=lines[-1].time)
        covered = [(chunk.time, chunk.end) for chunk in stored if chunk.origin == store.robot]
        rules, spans = read_rules(store), store.tombstones.spans()
        for line in lines:
            assert line.position is not None
            point = TrackPoint(line.time, line.position.x, line.position.y, line.yaw)
            since, self._last_pose = (self._last_pose or line).time, line
            if rules.place_ids:
                is_inside = rules.is_inside(line.position) or rules.is_private_name(line.place)
                note_pose(store, is_inside, to_ns(line.time))
            if rules.is_paused(to_ns(since), to_ns(line.time)) or any(
                span.overlaps(since, line.time) for span in spans
            ):
                track.interrupt()
            if any(start <= line.time <= end for start, end in covered):
                track.continue_from(point, line.position)
            elif is_excluded(line):
                track.interrupt()
                self._withheld += 1
            else:
                written += track.add(point, line.position)
        track.flush()
        return written

    def _write_task(self, line: LogLine, is_excluded: Callable[[LogLine], bool]) -> bool:
        store, end = self._store, line.end or line.time
        task = store.get(_task_id(line), Task) or self._continued(line)
        if store.is_erased(_task_id(line)) or (
            task and (not task.is_open or (line.outcome == "running" and end <= task.last_time))
        ):
            return False
        if is_excluded(line) or was_inside(store, end, end):
            self._withheld += 1
            self._end_withheld(task, line)
            return False
        place_id = line.place and known_or_new(store, "place", line.place, line.time)
        if task is None:
            task = self._new_task(line, place_id)
            self._task_ids[line.id].append(task.id)
        else:
            task = replace(task, end=end, end_place_id=place_id)
        task = replace(
            task.with_outcome(line.outcome or "running"),
            reason=line.reason,
            on=line.on,
            position=line.position,
            answer_ids=tuple(dict.fromkeys((*task.answer_ids, *line.answers))),
        )
        keep_alive(store, task.parent_id, end)
        return save_task(store, self._indexer, task) is not None

    def _end_withheld(self, task: Task | None, line: LogLine) -> None:
        """Close the task or the hold that a withheld line ends."""
        store, outcome, end = self._store, line.outcome or "running", line.end or line.time
        if task and outcome != "running":
            close_withheld(store, self._indexer, task, outcome, end)
        elif line.name and outcome == "succeeded" and line.effect == "put":
            index = store.entity_index
            candidate_ids = index.named(line.name) or list(index.labelled(name_key(line.name)))
            end_hold(store, self._indexer, candidate_ids, end)

    def _new_task(self, line: LogLine, place_id: str | None) -> Task:
        return Task(
            id=_task_id(line),
            time=line.time,
            end=line.end or (line.time if line.outcome == "running" else None),
            source_id=line.id,
            action=line.action or "",
            succeeded=False,
            goal=line.text,
            entity_id=line.name and self._entity_id(line.name, line),
            asker_id=line.speaker and known_or_new(self._store, "person", line.speaker, line.time),
            parent_id=line.parent and self._parent_id(line.parent, line),
            place_id=place_id,
            involved_ids=tuple(dict.fromkeys(self._entity_id(n, line) for n in line.involves)),
            effect=line.effect,
        )

    def _continued(self, line: LogLine) -> Task | None:
        """Return the task that an earlier line with this id began, if this line is part of it."""
        task = self._latest_with_id(line.id, line) if line.id else None
        is_same = task and task.action == line.action
        return task if task and is_same and (task.is_open or line.time <= task.last_time) else None

    def _latest_with_id(self, source_id: str, line: LogLine) -> Task | None:
        tasks = self._store.get_many(self._task_ids.get(source_id, ()), Task)
        alive = (task for task in tasks if task.time <= line.time <= task.last_time + _ID_LIFE)
        return max(alive, key=lambda task: task.time, default=None)

    def _parent_id(self, parent: str, line: LogLine) -> str | None:
        if parent == line.id:
            return None
        later = self._first_lines.get(parent)
        task = self._latest_with_id(parent, line) or self._store.get(parent, Task)
        # A parent's line may come after its steps', as when it is logged at its end.
        if later and later.time >= line.time and not (task and task.is_open):
            return _task_id(later)
        if task is None and later is None:
            log.warning("the parent %r of a task is in neither the log nor the memory", parent)
        return task.id if task else None

    def _entity_id(self, name: str, line: LogLine) -> str:
        entity_index = self._store.entity_index
        if named := entity_index.named(name):
            return named[0]
        kind: Kind = "person" if name_key(name) in self._people else "object"
        # The camera's objects have a class and no name.
        seen = {entity_index.canonical(i) for i in entity_index.labelled(name_key(name))}
        if kind == "object" and len(seen) == 1:
            return seen.pop()
        return known_or_new(self._store, kind, name, line.time)


def _task_id(line: LogLine) -> str:
    """Return the id of the task that a line starts. It does not depend on how the task ends."""
    return make_id("action", "log", line.id, line.time, line.action, name_key(line.name or ""))
