"""Commands that protect data: `forget`, `pause`, `resume`, `privacy`, `backup` and `check`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from robomem.cli import forget_command
from robomem.cli.common import (
    Commands,
    add_command,
    memory_folder,
    open_memory,
    print_json,
    printable,
    report,
    show_time,
)

if TYPE_CHECKING:
    from robomem.app.memory import Memory


def register(commands: Commands) -> None:
    forget_command.register(commands)
    add_command(commands, "pause", _pause, "record nothing until `robomem resume`")
    add_command(commands, "resume", _resume, "record again")
    add_command(commands, "privacy", _privacy, "show whether it is paused, and the private places")
    parser = add_command(commands, "backup", _backup, "copy the memory, also while it records")
    parser.add_argument("folder", type=Path, metavar="NEW_FOLDER")
    add_command(commands, "check", _check, "read the whole memory and report any damage")


def _pause(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        memory.pause()
        _show_privacy(arguments, memory)


def _resume(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        memory.resume()
        _show_privacy(arguments, memory)


def _privacy(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        _show_privacy(arguments, memory)


def _show_privacy(arguments: argparse.Namespace, memory: "Memory") -> None:
    state = memory.privacy()
    if arguments.json:
        print_json(state)
        return
    since = show_time(state.paused_since, memory.settings.zone)
    print(f"Paused since {since}." if state.paused else "Not paused.")
    if names := ", ".join(place.name or place.id for place in state.private_places):
        print(f"Nothing is recorded in: {printable(names)}")


def _backup(arguments: argparse.Namespace) -> None:
    """Copy the files without opening a `Memory`, so that a damaged one can still be backed up."""
    from robomem.app.transfer.export_and_backup import back_up

    summary = back_up(memory_folder(arguments), arguments.folder.expanduser())
    copied = f"{summary.records} records and {summary.files} files"
    report(
        arguments,
        summary,
        f"Copied {copied} to {summary.path} ({summary.size_bytes / 1e6:.1f} MB).",
    )


def _check(arguments: argparse.Namespace) -> int:
    from robomem.app.doctor.integrity import check_folder

    summary = check_folder(arguments.memory)
    if arguments.json:
        print_json(summary)
        return 0 if summary.ok else 1
    for damage in summary.damage:
        print(printable(" ".join(filter(None, (f"{damage.kind}:", damage.record_id, damage.text)))))
    for note in summary.notes:
        print(f"note: {printable(note)}")
    verdict = "No damage" if summary.ok else f"Faults: {len(summary.damage)},"
    print(f"{verdict} in {summary.records} records and {summary.files} files.")
    return 0 if summary.ok else 1
