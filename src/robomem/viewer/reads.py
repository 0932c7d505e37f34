"""What each page fetches."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from robomem.app.browsing import Browsing
from robomem.records.entities import Kind
from robomem.viewer.messages import Strict, query_of, reply

Text = Annotated[str, Meta(max_length=200)]
PageNumber = Annotated[int, Meta(ge=1, le=10**6)]


class _Cards(Strict, frozen=True):
    kind: Kind | None = None
    words: Text = ""
    page: PageNumber = 1
    size: Annotated[int, Meta(ge=1, le=100)] = 30


class _Entity(Strict, frozen=True):
    id: Text


class _Profile(_Entity, frozen=True):
    facts: PageNumber = 1
    former: PageNumber = 1


class _Timeline(Strict, frozen=True):
    about: Text | None = None
    until: Text | None = None
    skip: Annotated[int, Meta(ge=0, le=10**6)] = 0


class _Map(Strict, frozen=True):
    at: Text | None = None
    words: Text = ""


class _Unsure(Strict, frozen=True):
    pairs: PageNumber = 1
    strangers: PageNumber = 1


def routes(browsing: Browsing) -> list[Route]:
    return [
        _route("state", Strict, lambda _: browsing.state()),
        _route("overview", Strict, lambda _: browsing.overview()),
        _route("cards", _Cards, lambda q: browsing.cards(q.kind, q.words, q.page, q.size)),
        _route("profile", _Profile, lambda q: browsing.profile_page(q.id, q.facts, q.former)),
        _route("graph", _Entity, lambda q: browsing.neighbourhood(q.id)),
        _route("timeline", _Timeline, lambda q: browsing.timeline_page(q.about, q.until, q.skip)),
        _route("map", _Map, lambda q: browsing.floor(q.at, q.words)),
        _route("unsure", _Unsure, lambda q: browsing.unsure(q.pairs, q.strangers)),
    ]


def _route(name: str, shape: type[Strict], read: Callable[[Any], object]) -> Route:
    def endpoint(request: Request) -> Response:  # not async, so Starlette gives it a thread
        return reply(read(query_of(request, shape)))

    return Route(f"/api/{name}", endpoint)
