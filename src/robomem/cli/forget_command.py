"""The options of `robomem forget`."""

import argparse

from robomem.cli.common import (
    Commands,
    add_command,
)


def register(commands: Commands) -> None:
    summary = "erase a person, an object, a sentence or a span of time for good"
    parser = add_command(commands, "forget", _forget, summary)
    parser.add_argument("entity", nargs="?", metavar="NAME_OR_ID", help="or a sentence's id")
    parser.add_argument("--since", metavar="TIME", help="without it, from the beginning")
    parser.add_argument("--until", metavar="TIME", help="without it, up to now")
    parser.add_argument("--dry-run", action="store_true", help="only show what it would do")
    for flag, meaning in (
        ("--also", "a record in doubt that does mean them"),
        ("--keep", "a record that holds the name but does not mean them"),
    ):
        parser.add_argument(
            flag, action="append", default=[], metavar="ID", help=f"{meaning}; may be repeated"
        )
    parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")
    parser.add_argument("--finish", action="store_true", help="complete one that was cut short")


def _forget(arguments: argparse.Namespace) -> None:
    from robomem.cli.forget_dialog import run_forget

    run_forget(arguments)
