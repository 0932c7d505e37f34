"""The command that serves the viewer."""

import argparse
import os
import sys
from contextlib import suppress

from robomem.cli.common import Commands, add_command, open_memory, print_json

DEFAULT_PORT = 8411


def register(commands: Commands) -> None:
    parser = add_command(commands, "view", _view, "see and correct the memory in a browser")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help="default: %(default)s; 0 is any"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="default: this machine alone; any other address needs the token that is printed",
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name by which browsers reach this machine; may be repeated",
    )


def _view(arguments: argparse.Namespace) -> None:
    from robomem.viewer.access_control import TOKEN_VARIABLE, Access
    from robomem.viewer.server import Viewer

    access = Access.for_host(arguments.host, os.environ.get(TOKEN_VARIABLE), arguments.allow_host)
    with open_memory(arguments) as memory:
        viewer = Viewer(memory, arguments.host, arguments.port, access)
        if arguments.json:
            print_json({"url": viewer.url})
        else:
            print(f"The memory is at {viewer.url}  (Ctrl-C stops the viewer)")
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            viewer.run()
