"""What all commands share: options, opening the memory, and printing."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robomem.records.errors import BadInput

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.app.settings import Settings
    from robomem.records.answers import EntityRef

Run = Callable[[argparse.Namespace], int | None]
Commands = argparse._SubParsersAction


def add_shared_options(parser: argparse.ArgumentParser, set_list: str = "set") -> None:
    """Add the options that every command takes.

    They have no defaults here, because they may come before or after the command, and a default
    would overwrite the earlier value.
    """
    group = parser.add_argument_group(
        "options of every command", argument_default=argparse.SUPPRESS
    )
    group.add_argument("--memory", type=Path, metavar="DIR", help="the memory's folder")
    group.add_argument("--json", action="store_true", help="print JSON Lines and nothing else")
    group.add_argument(
        "--model-set", choices=("default", "permissive"), help="which weights to use"
    )
    group.add_argument(
        "--set",
        dest=set_list,
        action="append",
        metavar="NAME=VALUE",
        help="any other setting; may be repeated",
    )


def add_command(commands: Commands, name: str, run: Run, summary: str) -> argparse.ArgumentParser:
    parser = _add_parser(commands, name, summary)
    add_shared_options(parser)
    parser.set_defaults(run=run)
    return parser


def add_command_group(commands: Commands, name: str, summary: str) -> Commands:
    """Add a command that has subcommands, such as `robomem place add`."""
    return _add_parser(commands, name, summary).add_subparsers(metavar="ACTION", required=True)


def _add_parser(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    # Abbreviated flags are refused, since adding a similar flag later would break users' scripts.
    description = summary[0].upper() + summary[1:]
    return commands.add_parser(name, help=summary, description=description, allow_abbrev=False)


def add_at(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--at", metavar="TIME", help="use only what was known at that time")


def add_window(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", metavar="TIME", help='a time, or words such as "yesterday"')
    parser.add_argument("--until", metavar="TIME", help="the same, up to its end")
    parser.add_argument("--during", metavar="TIME", help="both at once")


def window_from(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.during and (arguments.since or arguments.until):
        raise BadInput("give --during, or --since and --until, not both")
    since, until = arguments.during or arguments.since, arguments.during or arguments.until
    return {"since": since, "until": until}


def settings_from(arguments: argparse.Namespace) -> "Settings":
    from robomem.app.settings import Settings

    overrides = {"model_set": arguments.model_set}
    for assignment in [*arguments.set_before, *arguments.set]:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise BadInput(f"--set takes NAME=VALUE, not {assignment!r}")
        overrides[name.strip().replace("-", "_")] = value
    return Settings.from_environment(**overrides)


def memory_folder(arguments: argparse.Namespace) -> Path:
    from robomem.app.settings import default_memory_folder

    return (arguments.memory or default_memory_folder()).expanduser()


def open_memory(arguments: argparse.Namespace, *, create: bool = False) -> "Memory":
    """Open the memory.

    Only commands that write pass `create`, so that a mistyped folder is noticed.
    """
    from robomem.app.memory import Memory

    return Memory.open(arguments.memory, settings_from(arguments), create=create)


def report(arguments: argparse.Namespace, value: object, message: str) -> None:
    """Print the value as JSON with `--json`, and otherwise print the message."""
    if arguments.json:
        print_json(value)
    else:
        print(printable(message))


def report_entities(
    arguments: argparse.Namespace, verb: str, entities: Iterable["EntityRef"]
) -> None:
    for entity in entities:
        report(
            arguments, entity, f"{verb}: {entity.name or 'unnamed ' + entity.kind} ({entity.id})"
        )


def print_json(value: Any) -> None:
    import msgspec

    from robomem.records.json_values import plain

    print(msgspec.json.encode(plain(value)).decode())


def printable(text: object) -> str:
    """Return the text on one line, with control characters replaced so that a terminal ignores
    them.
    """
    line = str(text)
    return line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line)


def show_time(time: datetime | None, zone: tzinfo) -> str:
    return "" if time is None else time.astimezone(zone).strftime("%Y-%m-%d %H:%M:%S")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(headings), *([printable("" if c is None else c) for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(c.ljust(width) for c, width in zip(row, widths, strict=True)).rstrip())
