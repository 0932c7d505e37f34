"""Each front end's cases, for a copy of a memory. The ROS ones are in `over_ros.py`."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlencode, urlsplit

from benchmarks import egolife
from benchmarks.interfaces import cases
from benchmarks.interfaces.timing import Case
from robomem import Memory
from robomem.cli.main import build_parser
from tests.support.browser import viewing

_ROBOMEM = str(Path(sys.executable).with_name("robomem"))


def _outcome(result):
    if isinstance(result, list):
        return f"{len(result)} found"
    return getattr(result, "status", "")


@contextmanager
def python(folder, scratch):
    """Calls an open `Memory`. A command runs in this process, on that same memory."""
    with egolife.opened(folder) as memory:
        parser = build_parser()

        def read(each, number):
            keywords = {argument.parameter: v for argument, v in each.values(number).items()}
            return _outcome(getattr(memory, each.operator.method)(**keywords))

        def command(words):
            shared = {
                "memory": folder,
                "json": True,
                "model_set": None,
                "set_before": [],
                "set": [],
            }
            arguments = parser.parse_args(words, Namespace(**shared))
            with (
                patch.object(Memory, "open", return_value=memory),
                patch.object(memory, "close"),
                Path(os.devnull).open("w") as nowhere,
                redirect_stdout(nowhere),
            ):
                return f"exit {status}" if (status := arguments.run(arguments)) else ""

        yield [
            *(Case(each.row, lambda n, each=each: read(each, n)) for each in cases.reads()),
            Case("ask", lambda n: _outcome(memory.ask(cases.question(n)))),
            *_commands(memory, scratch, command),
        ]


def _commands(memory, scratch, run):
    for row, words, is_repeatable in cases.commands(cases.prepare(memory, scratch)):
        yield Case(row, lambda _, words=words: run(words), is_repeatable)


@contextmanager
def cli(folder, scratch):
    """Starts a process for every call, so each pays for its imports and its models."""

    def run(words):
        command = [_ROBOMEM, *words, "--memory", folder]
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
        return ""

    def read(each, number):
        words = [each.operator.method.replace("_", "-")]
        for argument, value in each.values(number).items():
            is_first = argument is each.operator.arguments[0] and not argument.flag
            flag = argument.flag or f"--{argument.name.replace('_', '-')}"
            words += [value] if is_first else [flag, value]
        return run(words)

    with egolife.opened(folder) as memory:
        commands = list(_commands(memory, scratch, run))
    yield [
        *(Case(each.row, lambda n, each=each: read(each, n)) for each in cases.reads()),
        Case("ask", lambda n: run(["ask", cases.question(n)])),
        *commands,
    ]


@contextmanager
def mcp(folder, _):
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters

    words = ["mcp", "--memory", str(folder)]
    server = StdioServerParameters(command=_ROBOMEM, args=words, env=dict(os.environ))
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))

        def call(tool, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            if result.is_error:
                raise RuntimeError(result.content[0].text)
            return result.structured_content.get("status", "")

        def read(each, number):
            return call(each.operator.name, **{a.name: v for a, v in each.values(number).items()})

        yield [
            *(Case(each.row, lambda n, each=each: read(each, n)) for each in cases.reads()),
            Case("ask", lambda n: call("ask", question=cases.question(n))),
            Case("remember", lambda _: call("remember", text=cases.SENTENCE), False),
        ]


@contextmanager
def viewer(folder, scratch):
    """Calls the routes behind its pages. `viewer_load.py` times the pages in a browser."""
    from robomem.app.browsing import Browsing
    from robomem.viewer import reads

    with egolife.opened(folder) as memory:
        paths = [route.path for route in reads.routes(Browsing(memory))]
        person, thing, other = (memory.show(n).id for n in (cases.PERSON, cases.THING, "kettle"))
        given = cases.prepare(memory, scratch)
    queries = {
        **{f"/api/{name}": {"id": person} for name in ("profile", "graph", "candidates")},
        **{f"/api/{name}": {"words": "screwdriver"} for name in ("search", "pictures-like")},
        "/api/namesakes": {"kind": "person", "name": cases.PERSON},
        "/api/coverage": {"map_id": "default"},
        "/api/fact": {"id": given["fact"]},
        "/api/question": {"id": given["answer"]},
    }
    # One connection serves every request, as in a browser.
    with viewing(folder) as url, closing(HTTPConnection(urlsplit(url).netloc)) as connection:

        def fetch(path, body=None):
            headers = {"Content-Type": "application/json", "Origin": url.rstrip("/")}
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            last = reply.read().splitlines()[-1]
            if reply.status != 200 or last.startswith(b'{"error"'):
                raise RuntimeError(last.decode())
            return ""

        def page(path):
            return fetch(f"{path}?{urlencode(queries.get(path, {}))}")

        changes = {
            "rename": {"id": other, "name": "teapot"},
            "merge": {"id": thing, "other": other},
            "split": {"id": thing},
            "keep-apart": {"id": thing, "other": other},
            "pin": {"id": thing},
            "unpin": {"id": thing},
        }
        yield [
            *(
                Case(path, lambda _, path=path: page(path))
                for path in paths
                if path not in cases.NOT_TIMED
            ),
            Case("ask", lambda n: fetch("/api/ask", {"text": cases.question(n)})),
            *(Case(n, lambda _, n=n: fetch(f"/api/{n}", changes[n]), False) for n in changes),
        ]
