"""`robomem mcp`."""

import argparse
import logging
import signal

from robomem.cli.common import Commands, add_command, printable, settings_from
from robomem.records.errors import BadInput

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = add_command(commands, "mcp", _mcp, "serve the memory to a language model, over MCP")
    parser.add_argument(
        "--read-only", action="store_true", help="offer no tool that writes, and keep no questions"
    )
    parser.add_argument(
        "--pictures", action="store_true", help="let the client see stored pictures, people's too"
    )
    parser.add_argument(
        "--allow-renaming",
        action="store_true",
        help="let the client name people and private places, and replace a user's names",
    )


def _mcp(arguments: argparse.Namespace) -> None:
    from msgspec.structs import replace

    from robomem.app.memory import Memory
    from robomem.mcp.server import serve
    from robomem.mcp.tool_types import Permissions

    if arguments.read_only and arguments.allow_renaming:
        raise BadInput("give --read-only or --allow-renaming, not both")
    # Let Ctrl-C kill the process, since the SDK's read of standard input cannot be interrupted. A
    # kill does not damage the store.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    settings = settings_from(arguments)
    if arguments.read_only:
        settings = replace(settings, keep_traces=False)
    with Memory.open(arguments.memory, settings, create=not arguments.read_only) as memory:
        log.info("serving %s over MCP, on standard input", printable(memory.store.folder))
        serve(
            memory, Permissions(arguments.read_only, arguments.pictures, arguments.allow_renaming)
        )
