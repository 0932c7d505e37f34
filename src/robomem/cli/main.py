"""The entry point: parses the command line and turns errors into one message."""

import argparse
import difflib
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from robomem import __version__
from robomem.cli import (
    consolidation_commands,
    correction_commands,
    data_commands,
    doctor_command,
    household_commands,
    live_command,
    map_commands,
    mcp_command,
    protection_commands,
    recall_commands,
    search_commands,
    setup_commands,
    task_commands,
    view_command,
)
from robomem.cli.common import add_shared_options, printable
from robomem.records.errors import BadInput, RobomemError

_SECTIONS = {
    "set up": (setup_commands, doctor_command),
    "bring in and take out": (live_command, data_commands),
    "ask": (recall_commands, search_commands, mcp_command),
    "teach and correct": (view_command, correction_commands, map_commands),
    "keep up": (
        task_commands,
        consolidation_commands,
    ),
    "protect": (protection_commands, household_commands),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message} (see `{self.prog} --help`)")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        """Suggest the closest name for a mistyped command, where argparse would list them all."""
        if action.metavar == "COMMAND" and value not in (names := action.choices or ()):
            close = difflib.get_close_matches(value, names, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            self.error(f"there is no command {value!r}{hint}")
        super()._check_value(action, value)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="robomem",
        usage="robomem COMMAND [options]",
        epilog="`robomem COMMAND --help` explains each.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"robomem {__version__}")
    add_shared_options(parser, set_list="set_before")
    commands = parser.add_subparsers(
        prog="robomem", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    lines = ["Long-term memory for robots."]
    for title, modules in _SECTIONS.items():
        earlier = len(commands.choices)
        for module in modules:
            module.register(commands)
        added = list(commands.choices.items())[earlier:]
        lines += ["", f"{title}:", *(f"  {name:15}{each.description}" for name, each in added)]
    parser.description = "\n".join(lines)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("robomem: %(message)s"))
    log = logging.getLogger("robomem")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    defaults = argparse.Namespace(memory=None, json=False, model_set=None, set_before=[], set=[])
    try:
        words = sys.argv[1:] if argv is None else argv
        arguments = build_parser().parse_args(words or ["--help"], defaults)
        # Names may hold characters that the locale cannot encode.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8" if arguments.json else None, errors="replace")
        status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except RobomemError as error:
        log.error("%s", printable(error))
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        log.error("interrupted; what was stored so far is kept")
        return 130
    except BrokenPipeError:  # as in `robomem export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
