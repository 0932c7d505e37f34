"""The Python API. Its methods are named after the commands, and delegate to `app.parts`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from robomem.app.models import Models
from robomem.app.parts.corrections import Corrections
from robomem.app.parts.erasing import Erasing
from robomem.app.parts.feedback import Feedback
from robomem.app.parts.fleet import FleetLink
from robomem.app.parts.ingesting import Ingesting
from robomem.app.parts.live_recording import LiveRecording
from robomem.app.parts.places import Places
from robomem.app.parts.privacy_controls import PrivacyControls
from robomem.app.parts.reading import Reading
from robomem.app.parts.searching import Searching
from robomem.app.parts.tasks import Plan, Report, Tasks
from robomem.app.parts.transferring import Transferring
from robomem.app.parts.upkeep import Upkeep
from robomem.app.parts.waiting import Waiting
from robomem.app.settings import Settings, default_memory_folder
from robomem.app.task_scope import OpenTask, task_scope
from robomem.app.write_path import WritePath
from robomem.feedback.traces import Tracer
from robomem.recall.operator_table import ReadOperators
from robomem.records.tasks import DEFAULT_TIMEOUT_S
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.event_feed import EventFeed
    from robomem.app.time_arguments import When
    from robomem.memory.localisation.map_alignment import Alignment
    from robomem.recall.operator_spec import Operator
    from robomem.records import reports
    from robomem.records.answers import Answer, EntityRef, Hit, Step
    from robomem.records.events import Event
    from robomem.records.geometry import Pose, Position
    from robomem.records.grid import Grid
    from robomem.records.maps import MapSummary, Room
    from robomem.records.outcomes import Outcome
    from robomem.records.search_reports import SearchReport
    from robomem.records.secrecy import HouseholdMember
    from robomem.records.sharing import RestoreSummary, SyncSummary
    from robomem.records.summaries import Consolidation, Pin
    from robomem.records.tasks import Task
    from robomem.sources.options import SourceOptions

PathLike = str | os.PathLike[str]


class Memory(ReadOperators):
    """One robot's long-term memory, kept in a folder. It is safe to share between threads.

    Example:
        with Memory.open("my-memory") as memory:
            memory.ingest("morning.mp4")
            memory.remember("I am allergic to peanuts.", speaker="Bo")
            print(memory.ask("What am I allergic to?", asker="Bo").answer)
            print(memory.where("mug").position)

    These hold for all methods:

    - A time is a `datetime`, a `date` or text. One with no zone is in the memory's time zone.
    - `progress=True` draws a progress bar on standard error.
    - `BadInput` is raised for a malformed argument, and by a method that changes an entity if
      `name_or_id` matches none or several.
    - `StoreFailure` is raised if the memory's files cannot be read or written, and
      `ModelUnavailable` if a model that is needed can be neither found nor downloaded.
    """

    def __init__(self, store: Store, settings: Settings):
        self.store = store
        self._user_settings = settings
        self._tracer = Tracer(store)
        self._connections: list[Models | FleetLink] = []
        self._build_parts()
        self.models.warn_of_kept_models()

    def _build_parts(self) -> None:
        store, tracer = self.store, self._tracer
        settings = self.settings = _with_stored_defaults(self._user_settings, store)
        self.models = Models(settings, store)
        write_path = self.write_path = WritePath(store, settings, self.models)
        self.fleet = FleetLink(write_path)
        self.reading = Reading(store, settings, self.models, tracer, self.fleet.reader)
        self.ingesting = Ingesting(write_path, self.fleet)
        self.transferring = Transferring(write_path, self.ingesting)
        self.corrections = Corrections(write_path)
        self.places = Places(store, settings)
        self.feedback = Feedback(write_path, tracer)
        self.task_log = Tasks(write_path)
        self.searching = Searching(write_path, self.reading)
        self.waiting = Waiting(store, settings.zone, self.reading)
        self.privacy_controls = PrivacyControls(store, settings.zone)
        self.erasing = Erasing(write_path, self.fleet)
        self.upkeep = Upkeep(write_path, self.reading.sensitivity, self.erasing.expire_strangers)
        self.live = LiveRecording(write_path, self.ingesting, self.upkeep)
        # Parts that `restore` replaces stay open until `close`, as another thread may use them.
        self._connections += [self.models, self.fleet]

    @classmethod
    def open(
        cls, path: PathLike | None = None, settings: Settings | None = None, *, create: bool = True
    ) -> Memory:
        """Open a memory and return it. Any number of processes may open the same folder.

        Args:
            path: The memory's folder. By default, `ROBOMEM_MEMORY` or the user's data folder.
            settings: By default, `Settings.from_environment()`.
            create: Whether to start a new memory if the folder holds none.

        Raises:
            BadInput: There is no memory and `create` is false, or its format is too new.
        """
        settings = settings or Settings.from_environment()
        folder = default_memory_folder() if path is None else Path(path).expanduser()
        return cls(Store(folder, create=create, robot=settings.new_robot_name()), settings)

    def close(self) -> None:
        """Close the memory's files and connections. Leaving a `with` block does the same."""
        for connection in self._connections:
            connection.close()
        self._tracer.close()
        self.store.close()

    def __enter__(self) -> Memory:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm_up(self) -> None:
        """Check the endpoint and load the models of `ask`, so that the first answer is quick."""
        self.reading.warm_up()

    # Adding, exporting and sharing

    def ingest(
        self,
        path: PathLike | Sequence[PathLike],
        start: When = None,
        *,
        wait: bool = True,
        options: SourceOptions | None = None,
        progress: bool = False,
    ) -> reports.IngestSummary:
        """Remember a file, and return counts of what was added. A second ingest adds nothing.

        Args:
            path: A video, sound file, photo, ROS bag or observation log; or a split bag's files.
            start: When the recording began. By default, the time that the file states, or now.
            wait: If false, facts, image search and captions are left to `learn`.
            options: Topics and frames to read. By default, `source_options`.

        Raises:
            BadInput: The file cannot be read, or recording is paused.
            MemoryBusy: Another process is ingesting.
        """
        return self.ingesting.ingest(path, start, wait=wait, options=options, progress=progress)

    @property
    def source_options(self) -> SourceOptions:
        """The default `options` of `ingest`. Derive others with `dataclasses.replace`."""
        return self.ingesting.source_options

    def remember(
        self,
        text: str,
        *,
        at: When = None,
        speaker: str | None = None,
        place: str | None = None,
        wait: bool = True,
    ) -> Hit:
        """Store `text` as a note or an utterance, learn its facts, and return the record.

        Args:
            at: When it was said. By default, now.
            speaker: The name of who said it. Without one, the text is a note.
            place: The name of the place where it was said.
            wait: If false, or while another process ingests, a background job learns the facts.

        Raises:
            BadInput: Recording is paused, the place is private, or that time was erased.
        """
        return self.ingesting.remember(text, at=at, speaker=speaker, place=place, wait=wait)

    def learn(self, *, again: bool = False, progress: bool = False) -> int:
        """Run the waiting background jobs, and return how many there were.

        With `again`, facts are learnt afresh from all that was said and noted. Pinned and retracted
        facts stay. Raises `MemoryBusy` if another process is ingesting.
        """
        return self.ingesting.learn(again=again, progress=progress)

    def export(self, *, files: bool = True) -> Iterator[dict[str, Any]]:
        """Yield every record as a dictionary. With `files`, evidence holds its image or sound.

        If the memory is damaged, this yields what can be read and then raises `StoreFailure`.
        """
        return self.transferring.export(files=files)

    def import_(
        self, path: PathLike, *, partial: bool = False, progress: bool = False
    ) -> reports.ImportSummary:
        """Add the records of the export at `path`, and return how many were read and changed.

        Args:
            partial: Take the whole lines of a damaged file, instead of refusing it.

        Raises:
            BadInput: The file is cut short or has a bad line, or recording is paused.
            MemoryBusy: Another process is ingesting.
        """
        return self.transferring.import_(Path(path), partial=partial, progress=progress)

    def sync(self, *, everything: bool = False) -> SyncSummary:
        """Exchange changes with Neo4j, and return how many were sent and received.

        Args:
            everything: Send every record again, and not only the waiting changes.

        Raises:
            BadInput: No Neo4j is set.
            GraphUnavailable: Neo4j cannot be reached. The changes keep waiting.
        """
        return self.fleet.sync(everything=everything)

    def restore(self, robot: str | None = None, *, progress: bool = False) -> RestoreSummary:
        """Rebuild a memory from Neo4j, and return counts. Neo4j holds no images or voice clips.

        Args:
            robot: The robot whose memory this empty one becomes. By default, its own robot.

        Raises:
            BadInput: Neo4j has no such robot, this is another's memory, or recording is paused.
            GraphUnavailable: Neo4j cannot be reached. Running it again continues the restore.
            MemoryBusy: Another process is ingesting.
        """
        summary = self.transferring.restore(robot, progress=progress)
        # Rebuild the parts, since the restored robot may have another time zone or model set.
        self._build_parts()
        return summary

    # Reading. `ReadOperators` adds `search`, `where` and the other operators.

    def ask(
        self,
        text: str,
        *,
        at: When = None,
        since: When = None,
        asker: str | None = None,
        choices: Sequence[str] | None = None,
        deadline_s: float | None = None,
        on_step: Callable[[Step], None] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Answer:
        """Return the answer to the question `text`, with evidence, or the status "unknown".

        Args:
            at: Answer from what was known at this time. By default, now.
            since: Use nothing from before this time, or from before a period such as "today".
                Names stay known, and a fact counts if it was told or confirmed since.
            choices: From 2 to 16 different texts. The answer's `value` is then one of them.
            asker: The name or id of the person who asks. It says who "I" is and which secrets
                they may be told. Without it, the caller is taken for the robot, and sees all.
            deadline_s: Seconds allowed, model loading included. By default, the `deadline_s`
                setting, which excludes loading. At most half is spent waiting for the fleet.
            on_step: Called with each reasoning step.
            cancelled: Polled while reasoning. Return true to stop.

        Raises:
            BadInput: `since` is after `at`, or the choices are not as above.
            Cancelled: `cancelled` returned true.
            DeadlineExceeded: The time ran out before there was an answer.
        """
        return self.reading.ask(
            text,
            at=at,
            since=since,
            asker=asker,
            choices=choices,
            deadline_s=deadline_s,
            on_step=on_step,
            cancelled=cancelled,
        )

    def ask_where(self, name_or_id: str, *, at: When = None, asker: str | None = None) -> Answer:
        """Return the answer of `where`, using only what the person `asker` may be told."""
        if asker is None:
            return self.where(name_or_id, at=at)
        return self.reading.ask_where(name_or_id, asker, at)

    def where_like(self, photo: PathLike, *, at: When = None) -> Answer:
        """Return where a thing of the sort in a photo is, as `where` does for a name.

        Raises `BadInput` if the file is no photo.
        """
        return self.reading.where_like(photo, at)

    def unusual(self, *, at: When = None, since: When = None, until: When = None) -> list[Event]:
        """Return the unusual events from `since` to `until`, oldest first, as known at `at`.

        Raises `BadInput` if `since` is after `until`.
        """
        return self.reading.unusual(at=at, since=since, until=until)

    def events(self) -> EventFeed:
        """Return a feed of events. Each `poll` gives the new ones, from any process's records."""
        return self.reading.events()

    def wait_for(
        self,
        what: str,
        timeout_s: float | None = None,
        *,
        since: When = None,
        asker: str | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Answer:
        """Wait until any process stores a sighting of a thing or a person, or hears the person.

        Returns the answer of `where`, or the status "unknown" once the time has run out.

        Args:
            what: A name, an id, a label such as "mug" or "person", or a description.
            timeout_s: Seconds to wait. By default, there is no limit.
            since: Count sightings from this time on, even those that came before the call. By
                default, those from now on count, and so does what is in view now.
            asker: As for `ask`. A refusal is returned at once.
            cancelled: Polled while waiting. Return true to stop.

        Raises:
            BadInput: `what` is a place.
            Cancelled: `cancelled` returned true.
        """
        return self.waiting.wait_for(what, timeout_s, since=since, asker=asker, cancelled=cancelled)

    def _read(self, operator: Operator, at: When, arguments: dict[str, Any]) -> Any:
        return self.reading.run_operator(operator, at, arguments)[0]

    # Teaching and correcting

    def enroll(
        self,
        name: str,
        *paths: PathLike,
        new: bool = False,
        kind: str = "person",
        owner: str | None = None,
    ) -> EntityRef:
        """Teach the face and voice of a person, or the looks of an object. Return the entity.

        Args:
            paths: Photos, sound files or videos of that person alone, each at most 300 seconds.
                For an object, up to eight photos that have it as their main subject.
            new: Make a new entity, even if one with that name is known.
            kind: "person" or "object". An object is also looked for in what was seen before.
            owner: The name or id of the object's owner. A name such as "Ana's mug" says it too.

        Raises:
            BadInput: No file is given, or a person's has neither a single clear face nor speech.
        """
        return self.corrections.enroll(name, paths, new=new, kind=kind, owner=owner)

    def rename(self, name_or_id: str, name: str) -> EntityRef:
        """Give an entity the new `name`, and return it. Its old name stays as an alias."""
        return self.corrections.rename(name_or_id, name)

    def unname(self, name_or_id: str, name: str) -> EntityRef:
        """Take a wrong `name` or alias away from an entity, and return the entity."""
        return self.corrections.unname(name_or_id, name)

    def relabel(self, name_or_id: str, label: str | None) -> EntityRef:
        """Correct an object's class for good, and return the object.

        Args:
            name_or_id: The object's name or id, or its label if no other object has that.
            label: The right class. None says that it is no object at all, which hides it until it
                is given a label again, by its id.
        """
        return self.corrections.relabel(name_or_id, label)

    def mend(
        self,
        record_id: str,
        *,
        text: str | None = None,
        speaker: str | None = None,
        english: str | None = None,
    ) -> Hit:
        """Correct an utterance or a note, learn from it afresh, and return it.

        Args:
            text: What was really said.
            speaker: The name or id of the known person who really said it.
            english: Its meaning in English, which words in another language need.

        Raises:
            BadInput: This robot has no such record, or neither correction is given.
        """
        return self.corrections.mend(record_id, text, speaker, english)

    def merge(self, keep: str, other: str) -> EntityRef:
        """Merge two entities, each a name or an id, and return the result, with `keep`'s id."""
        return self.corrections.merge(keep, other)

    def split(self, name_or_id: str) -> tuple[EntityRef, EntityRef]:
        """Undo the merge that absorbed this id, or else the entity's latest merge.

        Returns the entity that stays and the one split off. Raises `BadInput` if none was merged.
        """
        return self.corrections.split(name_or_id)

    def keep_apart(self, one: str, other: str) -> tuple[EntityRef, EntityRef]:
        """Stop two entities, each a name or an id, from merging automatically. Return both."""
        return self.corrections.keep_apart(one, other)

    def retract(self, fact_id: str) -> Hit:
        """Mark a fact as wrong until it is told again or reinstated, and return it.

        Raises `BadInput` if no fact has that id.
        """
        return self.corrections.retract(fact_id)

    def reinstate(self, fact_id: str) -> Hit:
        """Undo `retract`, and return the fact. Raises `BadInput` if it is not retracted."""
        return self.corrections.reinstate(fact_id)

    def add_place(
        self,
        name: str,
        *,
        polygon: Sequence[Sequence[float]] | None = None,
        centre: Sequence[float] | None = None,
        radius_m: float | None = None,
        frame: str = "map",
        private: bool | None = None,
    ) -> EntityRef:
        """Name a region of the floor, or redraw the place of that name. Return the place.

        Args:
            polygon: The corners as (x, y), in metres. Give this, or `centre` and `radius_m`.
            centre: The (x, y) of a circle, in metres.
            frame: The tf frame of the coordinates.
            private: Whether to record nothing there. None leaves that unchanged.

        Raises:
            BadInput: The shape is missing or invalid.
        """
        return self.places.add(name, polygon, centre, radius_m, frame, private)

    def load_places(self, path: PathLike) -> list[EntityRef]:
        """Add and return all places of a YAML file, or raise `BadInput` and add none."""
        return self.places.load(Path(path))

    def load_map(self, source: PathLike | Grid, *, frame: str = "map") -> MapSummary:
        """Store the robot's map under the `map_id` setting, and make places of its rooms.

        It replaces the earlier map with that id. Rooms keep their ids and names.

        Args:
            source: The YAML file of a Nav2 map, which may have up to 25 million cells.
            frame: The tf frame of the map.

        Raises:
            BadInput: The file or its image cannot be read, or the map has no free cell.
        """
        return self.places.load_map(source, frame)

    def grid(self) -> Grid | None:
        """Return the stored map for the `map_id` setting, or None if there is none."""
        return self.places.grid()

    def rooms(self, *, at: When = None, since: When = None, until: When = None) -> list[Room]:
        """Return the places on the map, with their outlines, doorways and the share that was seen.

        Args:
            at: Use only the names and views from up to this time.
            since, until: Count only what the cameras saw in this window.
        """
        return self.places.rooms(at, since, until)

    def align_map(
        self,
        old: str | None = None,
        new: str | None = None,
        *,
        rebuilt: When = None,
        transform: Sequence[float] | None = None,
        frame: str = "map",
        dry_run: bool = False,
    ) -> Alignment:
        """Move stored positions into a rebuilt map, and return the transform and counts.

        Args:
            old, new: The ids of the two maps. Each defaults to the `map_id` setting.
            rebuilt: When the map changed. It is needed if both maps have the same id.
            transform: The old map's origin in the new map: x and y in metres, yaw in degrees.
                By default, it is estimated from objects that were seen in both maps.
            frame: The tf frame of both maps.
            dry_run: Only report what would move.

        Raises:
            BadInput: The maps cannot be told apart, or no transform can be estimated.
            MemoryBusy: Another process is ingesting.
        """
        return self.places.align_map(old, new, rebuilt, transform, frame, dry_run)

    def reindex(self, *, progress: bool = False) -> reports.ReindexSummary:
        """Embed the memory again with the models of the `model_set` setting.

        Returns the models, and the people who must be enrolled again. Raises `MemoryBusy` if
        another process is ingesting.
        """
        return self.ingesting.reindex(progress=progress)

    # Upkeep and feedback

    def consolidate(self, budget_mb: float | None = None) -> Consolidation:
        """Summarise, find routines, merge duplicates and evict detail. Return counts and sizes.

        Args:
            budget_mb: The size to stay within, in MB. By default, the `disk_budget_mb` setting.
        """
        return self.upkeep.consolidate(budget_mb)

    def pin(self, name_or_id: str) -> Pin:
        """Protect an entity's records, or one record, from eviction. Return the pin."""
        return self.upkeep.pin(name_or_id)

    def unpin(self, name_or_id: str) -> Pin:
        """Remove a pin and return it. Raises `BadInput` if there is none."""
        return self.upkeep.unpin(name_or_id)

    def pins(self) -> list[Pin]:
        """Return every pin. Its `target_id` is the entity or record that it protects."""
        return self.upkeep.pins()

    def outcome(
        self,
        answer_id: str,
        held: bool,
        *,
        place: str | None = None,
        on: str | None = None,
        position: Position | None = None,
        searched: Sequence[str] = (),
        reason: str | None = None,
        at: When = None,
    ) -> Outcome:
        """Report whether the answer with `answer_id` was right, and return the stored report.

        Args:
            held: True if the answer proved right.
            place, on, position: For a where-is answer, the place, the furniture and the
                position in metres where the thing was found.
            searched: Other places, or candidates' `where`, in which it was not.
            reason: Free text on why the answer failed.
            at: When the robot looked. By default, now.

        Raises:
            BadInput: No answer has that id, recording is paused, or the place is private.
        """
        return self.feedback.outcome(answer_id, held, place, on, position, searched, reason, at)

    def action(
        self,
        action: str,
        entity: str | None,
        outcome: str | bool,
        reason: str | None = None,
        *,
        place: str | None = None,
        at: When = None,
        started: When = None,
        on: str | None = None,
        position: Position | None = None,
        goal: str | None = None,
        asked_by: str | None = None,
        parent: str | None = None,
        involves: Sequence[str] = (),
        answers: Sequence[str] = (),
        effect: str | None = None,
    ) -> Task:
        """Store a task that has ended, and return it. Repeated results become facts.

        It is `start_task` and `finish_task` in one call, and they describe the other arguments.

        Args:
            action: What was tried, such as "grasp".
            entity: The name or id of what it was tried on, if anything.
            outcome: "success", "failure" or "cancelled", or a boolean.
            reason: Free text on why it went that way.
            place: The name of the place where it was tried.
            at: When it was tried, or when it ended. By default, now.
            started: When it began. Without this, it has no duration.

        Raises:
            BadInput: Recording is paused, the place is private, or that time was erased.
        """
        parent = parent or self.task_log.enclosing_id
        plan = Plan(
            action, entity, goal, asked_by, parent, place, involves, effect, started=started
        )
        return self.task_log.add(plan, Report(outcome, reason, None, on, position, answers, at))

    def start_task(
        self,
        action: str,
        entity: str | None = None,
        *,
        goal: str | None = None,
        asked_by: str | None = None,
        parent: str | None = None,
        place: str | None = None,
        involves: Sequence[str] = (),
        answers: Sequence[str] = (),
        effect: str | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        at: When = None,
    ) -> Task:
        """Store a task that begins, and return it. Pass its `id` to `finish_task`.

        Args:
            action: The planner's word for it, such as "fetch".
            entity: The name or id of what it acts on, if anything.
            goal: The goal in free words, such as "bring Ana her mug".
            asked_by: The name or id of the person who asked for it.
            parent: The id of the task that it is a step of. Inside `with memory.task(...)`, that
                task by default.
            place: The name of the place where it is to be done.
            involves: The names or ids of other things, people and places.
            answers: The `answer_id` of each answer that it relies on.
            effect: "pick" or "put" if success moves the entity, or "none". By default, pick,
                pick_up, grasp and grab pick it up, and place, put, put_down, put_away, drop,
                drop_off and deliver put it down.
            timeout_s: It reads as interrupted after this long with no sign of life, which is a
                step's start or end, or `finish_task` with "running". At most a day.
            at: When it began. By default, now.

        Raises:
            BadInput: Recording is paused, the place is private, or that time was erased.
        """
        parent = parent or self.task_log.enclosing_id
        plan = Plan(action, entity, goal, asked_by, parent, place, involves, effect, timeout_s)
        return self.task_log.add(plan, Report(answers=answers, at=at))

    def finish_task(
        self,
        task_id: str,
        outcome: str | bool,
        reason: str | None = None,
        *,
        place: str | None = None,
        on: str | None = None,
        position: Position | None = None,
        answers: Sequence[str] = (),
        at: When = None,
    ) -> Task:
        """End an open task, and return it. A pick or a put that succeeds moves its object.

        During a pause or in a private place, only the outcome is stored.

        Args:
            task_id: The id that `start_task` gave.
            outcome: "success", "failure" or "cancelled", or a boolean. "running" keeps it open.
            reason: Free text on why it went that way.
            place, on: The name of the place where it ended, and what the thing was put on.
            position: Where the thing was put. By default, where the robot stands.
            answers: The `answer_id` of further answers that it relied on.
            at: When it ended. By default, now.

        Raises:
            BadInput: No task has that id, or it has ended another way.
        """
        report = Report(outcome, reason, place, on, position, answers, at)
        return self.task_log.update(task_id, report)

    def task(
        self,
        action: str,
        entity: str | None = None,
        *,
        goal: str | None = None,
        asked_by: str | None = None,
        parent: str | None = None,
        place: str | None = None,
        involves: Sequence[str] = (),
        effect: str | None = None,
    ) -> AbstractContextManager[OpenTask]:
        """Record a `with` block as a task. The arguments are those of `start_task`.

        The task succeeds unless the block raises or calls `fail`. Tasks made inside the block are
        its steps. During a pause, in a private place or on a full disk, the block and its steps
        still run, with a warning.

        Example:
            with memory.task("fetch", "mug", asked_by="Ana") as task:
                task.rely_on(memory.where("mug").answer_id)
                memory.action("pick", "mug", "success")
        """
        parent = parent or self.task_log.enclosing_id
        plan = Plan(action, entity, goal, asked_by, parent, place, involves, effect)
        return task_scope(self.task_log, plan)

    def report_search(
        self,
        what: str,
        pose: Pose,
        found: bool,
        *,
        position: Position | None = None,
        at: When = None,
    ) -> SearchReport:
        """Store that the robot looked for a thing, and return the record.

        In `where_to_look`, a miss lowers what was in view. A find raises that kind of furniture and
        that room, for all things of its class.

        Args:
            what: The words that were given to `where_to_look`.
            pose: Where the robot stood, and which way it faced.
            position: Where the thing was, if it was found.
            at: When the robot looked. By default, now.

        Raises:
            BadInput: Recording is paused, the pose is in a private place, or that time was erased.
        """
        return self.searching.report(what, pose, found, position, at)

    def traces(
        self, *, since: When = None, until: When = None, with_outcome: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Yield each question from `since` to `until` with its steps and answer, ready for JSON.

        With `with_outcome`, yield only those whose outcome was reported.
        """
        return self.feedback.traces(since=since, until=until, with_outcome=with_outcome)

    # Privacy and safekeeping

    def forget(
        self,
        name_or_id: str,
        *,
        dry_run: bool = False,
        also: Collection[str] = (),
        keep: Collection[str] = (),
        plan_id: str | None = None,
    ) -> reports.ForgetSummary:
        """Erase a person or an object for good, and return what was erased.

        Their words, pictures and facts go from this memory, from Neo4j and from the other robots.

        Args:
            dry_run: Only report what would be erased.
            also: Ids of records that a dry run left in doubt, and that do mean the person.
            keep: Ids of records that hold the name, but do not mean the person.
            plan_id: The `plan_id` of the dry run that the user approved.

        Raises:
            BadInput: The effect on others has changed since the dry run that gave `plan_id`.
        """
        return self.erasing.forget(
            name_or_id, dry_run=dry_run, also=also, keep=keep, plan_id=plan_id
        )

    def forget_between(
        self, since: When = None, until: When = None, *, dry_run: bool = False
    ) -> reports.SpanSummary:
        """Erase a span of time for good: here, in Neo4j and on the other robots. Return counts.

        A day counts from its start as `since`, and up to its end as `until`. `dry_run` only
        reports what would be erased. Raises `BadInput` if neither time is given.
        """
        return self.erasing.forget_between(since, until, dry_run=dry_run)

    def forget_sentence(self, record_id: str, *, dry_run: bool = False) -> reports.ErasureSummary:
        """Erase one utterance or note for good, with all that was learnt from it. Return counts.

        `dry_run` only reports what would be erased. Raises `BadInput` if there is no such record.
        """
        return self.erasing.forget_sentence(record_id, dry_run=dry_run)

    def trust(self, name_or_id: str) -> EntityRef:
        """Let a person be told passwords, codes, and matters of health or money. Return them."""
        return self.privacy_controls.set_trusted(name_or_id, True)

    def distrust(self, name_or_id: str) -> EntityRef:
        """Treat a person as a visitor, even if they are enrolled or often met. Return them."""
        return self.privacy_controls.set_trusted(name_or_id, False)

    def household(self) -> list[HouseholdMember]:
        """Return everyone who is enrolled, trusted or met on several days, and not distrusted."""
        return self.privacy_controls.household()

    def pause(self) -> reports.Privacy:
        """Record nothing, in any process and across restarts, until `resume`. Return `privacy`."""
        return self.privacy_controls.set_paused(True)

    def resume(self) -> reports.Privacy:
        """Start recording again after `pause`, and return `privacy`."""
        return self.privacy_controls.set_paused(False)

    def privacy(self) -> reports.Privacy:
        """Return whether recording is paused, and the private places."""
        return self.privacy_controls.status()

    def set_private(self, name_or_id: str, private: bool = True) -> EntityRef:
        """Stop recording in a place, or with `private` false, record there again. Return it."""
        return self.places.set_private(name_or_id, private)

    def backup(self, path: PathLike) -> reports.BackupSummary:
        """Copy the memory, as it is at one instant, to the new folder `path`. Return counts.

        If the memory is damaged, this saves what can be read and then raises `StoreFailure`.
        """
        return self.transferring.backup(Path(path))

    def check(self) -> reports.CheckSummary:
        """Read the whole memory without changing it, and return counts and any damage."""
        return self.transferring.check()


def _with_stored_defaults(settings: Settings, store: Store) -> Settings:
    """Fill in an unset time zone or model set with the one that the memory was started with."""
    first_zone = store.meta("time_zone") or settings.time_zone or _local_zone()
    time_zone = store.setdefault_meta("time_zone", first_zone)
    model_set = store.setdefault_meta("model_set", settings.model_set or "default")
    return replace(
        settings,
        time_zone=settings.time_zone or time_zone,
        model_set=settings.model_set or model_set,
    )


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    # A container may have no time zone, or `TZ` may hold a POSIX rule instead of a zone's name.
    except (LookupError, OSError, ValueError):
        return "UTC"
