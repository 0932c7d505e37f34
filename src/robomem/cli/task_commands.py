"""The commands with which a planner records what the robot does."""

import argparse
from typing import TYPE_CHECKING, Any

from robomem.cli.common import Commands, add_command, open_memory, report

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.records.tasks import Task

_PLAN = ("goal", "asked_by", "parent", "involves", "effect")
_NOTED = {
    "succeeded": "Noted the success.",
    "failed": "Noted the failure.",
    "cancelled": "Noted that it was cancelled.",
    "running": "Noted that it is still running.",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "action", _action, "record a task that has ended")
    _add_plan(parser)
    _add_end(parser)
    _add_common(parser, "where it was tried", "when it was tried, or ended")
    parser.add_argument("--started", metavar="TIME", help="when it began")

    parser = add_command(commands, "start-task", _start, "start a task, and print its id")
    _add_plan(parser)
    _add_common(parser, "where it is to be done", "when it began")
    parser.add_argument(
        "--timeout-s",
        type=float,
        default=3600.0,
        metavar="SECONDS",
        help="with no sign of life for this long, it counts as interrupted; 3600 by default",
    )

    parser = add_command(commands, "finish-task", _finish, "finish a task, or keep it alive")
    parser.add_argument("task_id", metavar="TASK_ID", help="from `start-task`")
    _add_end(parser)
    _add_common(parser, "where it ended", "when it ended")


def _add_plan(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", metavar="ACTION", help='such as "fetch"')
    parser.add_argument("entity", nargs="*", metavar="NAME_OR_ID", help="what it acts on")
    parser.add_argument("--goal", metavar="TEXT", help='such as "bring Ana her mug"')
    parser.add_argument("--asked-by", metavar="PERSON", help="who asked for it")
    parser.add_argument("--parent", metavar="TASK_ID", help="the task that it is a step of")
    parser.add_argument(
        "--involves", action="append", metavar="NAME", help="another thing; may be repeated"
    )
    parser.add_argument(
        "--effect", metavar="pick|put|none", help="by default it follows from the action's name"
    )


def _add_end(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--outcome", required=True, metavar="success|failure|cancelled|running")
    parser.add_argument("--reason", metavar="TEXT", help='such as "too heavy"')
    parser.add_argument("--on", metavar="SUPPORT", help="what the thing was put on")
    parser.add_argument(
        "--position", nargs=3, type=float, metavar=("X", "Y", "Z"), help="the same, in the map"
    )


def _add_common(parser: argparse.ArgumentParser, place: str, time: str) -> None:
    parser.add_argument("--place", help=place)
    parser.add_argument(
        "--answer",
        dest="answers",
        action="append",
        metavar="ANSWER_ID",
        help="an answer that it relied on; may be repeated",
    )
    parser.add_argument("--at", metavar="TIME", help=f"{time}; now, by default")


def _keywords(memory: "Memory", arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    from robomem.records.geometry import Position

    keywords = {name: getattr(arguments, name) for name in (*names, "place", "answers", "at")}
    if keywords.get("position"):
        keywords["position"] = Position("map", memory.settings.map_id, *keywords["position"])
    return keywords


def _action(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        keywords = _keywords(memory, arguments, *_PLAN, "reason", "on", "position", "started")
        entity = " ".join(arguments.entity) or None
        task = memory.action(arguments.action, entity, arguments.outcome, **keywords)
        _report(arguments, task)


def _start(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        keywords = _keywords(memory, arguments, *_PLAN, "timeout_s")
        task = memory.start_task(arguments.action, " ".join(arguments.entity) or None, **keywords)
        report(arguments, task, task.id)


def _finish(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        keywords = _keywords(memory, arguments, "reason", "on", "position")
        _report(arguments, memory.finish_task(arguments.task_id, arguments.outcome, **keywords))


def _report(arguments: argparse.Namespace, task: "Task") -> None:
    report(arguments, task, _NOTED[task.outcome])
