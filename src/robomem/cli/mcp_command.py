"""`robomem mcp`."""

import argparse
import logging
import signal

from robomem.cli.common import Commands, add_command, printable, settings_from

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = add_command(commands, "mcp", _mcp, "serve the memory to a language model, over MCP")
    parser.add_argument(
        "--read-only", action="store_true", help="offer no `remember`, and keep no questions"
    )


def _mcp(arguments: argparse.Namespace) -> None:
    from msgspec.structs import replace

    from robomem.app.memory import Memory
    from robomem.mcp.server import serve

    # Let Ctrl-C kill the process, since the SDK's read of standard input cannot be interrupted. A
    # kill does not damage the store.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    settings = settings_from(arguments)
    if arguments.read_only:
        settings = replace(settings, keep_traces=False)
    with Memory.open(arguments.memory, settings, create=not arguments.read_only) as memory:
        log.info("serving %s over MCP, on standard input", printable(memory.store.folder))
        serve(memory, arguments.read_only)
