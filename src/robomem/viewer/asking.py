"""Streams the answer to a question as JSON Lines: each step, then the result or an error."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from robomem.app.browsing import Browsing
from robomem.app.time_arguments import question_start
from robomem.recall.validation import checked_choices, checked_text
from robomem.records.errors import RobomemError
from robomem.viewer.messages import RequestParameters, body_of

log = logging.getLogger(__name__)

UNEXPECTED = "something went wrong; the terminal that runs `robomem view` says more"


class _AskRequest(RequestParameters, frozen=True):
    text: str
    at: str | None = None
    since: str | None = None
    asker: str | None = None
    choices: tuple[str, ...] = ()


def routes(browsing: Browsing) -> list[Route]:
    async def ask(request: Request) -> Response:
        question = await body_of(request, _AskRequest)
        # Validate first: once streaming starts, the HTTP status cannot report an error.
        checked_text(question.text, "question")
        checked_choices(question.choices)
        question_start(question.since, question.at, browsing.memory.settings.zone)
        return StreamingResponse(_lines(browsing, question), media_type="application/jsonl")

    return [Route("/api/ask", ask, methods=["POST"])]


async def _lines(browsing: Browsing, question: _AskRequest) -> AsyncIterator[bytes]:
    loop, disconnected = asyncio.get_running_loop(), threading.Event()
    lines: asyncio.Queue[dict[str, object]] = asyncio.Queue()

    def send(**line: object) -> None:
        if not disconnected.is_set():
            loop.call_soon_threadsafe(lines.put_nowait, line)

    def answer() -> None:
        try:
            found = browsing.memory.ask(
                question.text,
                at=question.at,
                since=question.since,
                asker=question.asker or None,
                choices=question.choices,
                on_step=lambda step: send(step=step),
                cancelled=disconnected.is_set,
            )
            send(result=browsing.illustrated(found))
        except RobomemError as error:
            send(error=str(error))
        except Exception:
            log.exception("a question failed")
            send(error=UNEXPECTED)

    # The thread is a daemon, so that a model download does not block Ctrl-C.
    threading.Thread(target=answer, name="viewer-ask", daemon=True).start()
    try:
        while True:
            line = await lines.get()
            yield msgspec.json.encode(line) + b"\n"
            if "step" not in line:
                return
    finally:
        disconnected.set()
