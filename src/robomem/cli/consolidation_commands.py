"""Commands for consolidation, pins, unusual events, and feedback on answers."""

import argparse
import logging
from typing import TYPE_CHECKING

from robomem.cli.common import (
    Commands,
    add_at,
    add_command,
    add_window,
    open_memory,
    print_json,
    print_table,
    report,
    show_time,
    window_from,
)
from robomem.records.errors import GraphUnavailable

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.records.summaries import Pin

log = logging.getLogger(__name__)

_TARGET = "an entity's name or id, or the id of a fact, observation, episode or keyframe"
_VERDICTS = {"held": True, "failed": False}


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "consolidate", _consolidate, "summarise, draw habits and keep to the disk budget"
    )
    parser.add_argument("--budget-mb", type=float, metavar="MB", help="in place of disk_budget_mb")

    parser = add_command(commands, "pin", _pin, "keep something whatever the disk budget")
    parser.add_argument("target", nargs="+", metavar="NAME_OR_ID", help=_TARGET)
    parser = add_command(commands, "unpin", _unpin, "take a pin away")
    parser.add_argument("target", nargs="+", metavar="NAME_OR_ID", help=_TARGET)
    add_command(commands, "pins", _pins, "list what is pinned")

    parser = add_command(commands, "unusual", _unusual, "list unusual events, with their reasons")
    add_at(parser)
    add_window(parser)

    parser = add_command(commands, "outcome", _outcome, "report whether an answer held")
    parser.add_argument("answer_id", metavar="ANSWER_ID", help="from `ask` or `where`")
    parser.add_argument("verdict", type=str.lower, choices=_VERDICTS)
    parser.add_argument("--place", help="where the thing was found: a place, or a candidate")
    parser.add_argument("--on", metavar="SUPPORT", help="what it was found on")
    parser.add_argument(
        "--position", nargs=3, type=float, metavar=("X", "Y", "Z"), help="the same, in the map"
    )
    parser.add_argument(
        "--searched", action="append", metavar="PLACE", help="also empty; may be repeated"
    )
    parser.add_argument("--reason", metavar="TEXT", help="kept with the trace")
    parser.add_argument("--at", metavar="TIME", help="when it was tried; now, by default")

    parser = add_command(
        commands, "traces", _traces, "print questions, steps, answers and outcomes as JSON Lines"
    )
    parser.add_argument("--with-outcome", action="store_true", help="only those reported on")
    add_window(parser)


def _consolidate(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        done = memory.consolidate(arguments.budget_mb)
        if memory.settings.neo4j_uri:
            try:
                memory.sync()
            except GraphUnavailable as error:
                log.warning(
                    "%d changes wait for `robomem sync`: %s", len(memory.store.outbox), error
                )
    if not done.within_budget:
        log.warning("the memory is still over its budget; all that is left must stay")
    if arguments.json:
        print_json(done)
        return
    print(f"Summaries written: {done.summaries}. New habits: {done.habits}. Merged: {done.merged}.")
    if done.dropped:
        print(f"Dropped: {', '.join(f'{kind} {count}' for kind, count in done.dropped.items())}.")
    budget = f", budget {done.budget_bytes / 1e6:.2f} MB" if done.budget_bytes else ""
    print(f"Size: {done.bytes_before / 1e6:.2f} MB, now {done.bytes_after / 1e6:.2f} MB{budget}.")


def _pinned(memory: "Memory", pin: "Pin") -> str:
    from robomem.recall.snapshot import Snapshot

    snapshot = Snapshot(memory.store, memory.settings.zone)
    if snapshot.entity_index.get(pin.target_id):
        return snapshot.display(pin.target_id)
    return next(
        (snapshot.hit(record).text for record in snapshot.get([pin.target_id])), pin.target_id
    )


def _pin(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        pin = memory.pin(" ".join(arguments.target))
        report(arguments, pin, f"Pinned: {_pinned(memory, pin)}")


def _unpin(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        pin = memory.unpin(" ".join(arguments.target))
        report(arguments, pin, f"No longer pinned: {_pinned(memory, pin)}")


def _pins(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        pins = memory.pins()
        if arguments.json:
            for pin in pins:
                print_json(pin)
        elif pins:
            print_table(("ID", "WHAT"), ((pin.target_id, _pinned(memory, pin)) for pin in pins))
        else:
            print("Nothing is pinned.")


def _unusual(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        events = memory.unusual(at=arguments.at, **window_from(arguments))
        zone = memory.settings.zone
    for event in events:
        report(arguments, event, f"{show_time(event.time, zone)}  {event.text}")
    if not (events or arguments.json):
        print("Nothing was unusual.")


def _outcome(arguments: argparse.Namespace) -> None:
    from robomem.records.geometry import Position

    with open_memory(arguments) as memory:
        xyz = arguments.position
        outcome = memory.outcome(
            arguments.answer_id,
            _VERDICTS[arguments.verdict],
            place=arguments.place,
            on=arguments.on,
            position=Position("map", memory.settings.map_id, *xyz) if xyz else None,
            searched=arguments.searched or (),
            reason=arguments.reason,
            at=arguments.at,
        )
    report(arguments, outcome, f"Noted that the answer {arguments.verdict}.")


def _traces(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        for line in memory.traces(with_outcome=arguments.with_outcome, **window_from(arguments)):
            print_json(line)
