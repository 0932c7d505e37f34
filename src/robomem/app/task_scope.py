"""The `with` block of `Memory.task`, which starts a task, keeps it alive and finishes it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from robomem.app.parts.tasks import INNERMOST_BLOCK, Plan, Report, Tasks, Withheld, is_recorded
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.geometry import Position
from robomem.records.tasks import checked_answer_ids

log = logging.getLogger(__name__)

#: The block gives a sign of life this often, so a killed process shows within a few beats.
_BEAT_S, _MISSED_BEATS = 30.0, 3
_MAX_REASON_CHARACTERS = 200


class OpenTask:
    """A task whose `with` block is running. It succeeds unless the block raises or says otherwise.

    Attributes:
        id: The task's id. None if it is not being recorded, as during a pause.
        place, on, position: Set these to say where it ended, or where its thing was put.
    """

    def __init__(self) -> None:
        self.id: str | None = None
        self.place: str | None = None
        self.on: str | None = None
        self.position: Position | None = None
        self._outcome = "success"
        self._reason: str | None = None
        self._answer_ids: list[str] = []

    def rely_on(self, answer_id: str | None) -> None:
        """Note an answer that the task acts on. An answer that was not kept has no id."""
        self._answer_ids += checked_answer_ids([answer_id] if answer_id else [])

    def fail(self, reason: str | BaseException | None = None) -> None:
        """Let the task end as a failure. The reason is text, or the exception that was caught."""
        self._outcome, self._reason = "failure", _reason(reason)

    def cancel(self, reason: str | BaseException | None = None) -> None:
        """Let the task end as cancelled."""
        self._outcome, self._reason = "cancelled", _reason(reason)

    def _report(self) -> Report:
        where = self.place, self.on, self.position
        return Report(self._outcome, self._reason, *where, tuple(self._answer_ids))


@contextmanager
def task_scope(tasks: Tasks, plan: Plan) -> Iterator[OpenTask]:
    """Run a block as a task. The robot's work goes on even if the task cannot be recorded."""
    task, ended = OpenTask(), threading.Event()
    begun = tasks.add(plan._replace(timeout_s=_BEAT_S * _MISSED_BEATS), Report(), must_go_on=True)
    task_id = begun.id
    task.id = task_id if is_recorded(begun) else None

    def beat() -> None:
        while not ended.wait(_BEAT_S):
            with _tolerating(BadInput, StoreFailure):
                tasks.update(task_id, Report(answers=tuple(task._answer_ids)))

    heart = threading.Thread(target=beat, name="robomem task", daemon=True)
    heart.start()
    token = INNERMOST_BLOCK.set((tasks, task_id))
    try:
        yield task
    except Exception as error:
        task.fail(task._reason or error)
        raise
    except BaseException as error:  # Ctrl-C, an exit, or a cancelled coroutine.
        task.cancel(task._reason or error)
        raise
    finally:
        INNERMOST_BLOCK.reset(token)
        ended.set()
        heart.join()
        with _tolerating(Withheld, StoreFailure):
            tasks.update(task_id, task._report())


def _reason(given: object) -> str | None:
    """Return one short printable line, so that no reason can keep the task from being finished."""
    text = "" if given is None else str(given)
    printable = "".join(each if each.isprintable() else " " for each in text)
    fallback = type(given).__name__ if isinstance(given, BaseException) else None
    return " ".join(printable.split())[:_MAX_REASON_CHARACTERS] or fallback


@contextmanager
def _tolerating(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        log.warning("a task is not recorded: %s", error)
