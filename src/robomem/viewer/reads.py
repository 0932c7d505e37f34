"""The read-only API routes, from which each page loads its data."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from robomem.app.browsing import Browsing
from robomem.records.entities import Kind
from robomem.viewer.messages import RequestParameters, query_of, reply

Text = Annotated[str, Meta(max_length=200)]
PageNumber = Annotated[int, Meta(ge=1, le=10**6)]


class _CardsQuery(RequestParameters, frozen=True):
    kind: Kind | None = None
    words: Text = ""
    page: PageNumber = 1
    size: Annotated[int, Meta(ge=1, le=100)] = 30


class _EntityQuery(RequestParameters, frozen=True):
    id: Text


class _ProfileQuery(_EntityQuery, frozen=True):
    facts: PageNumber = 1
    former: PageNumber = 1


class _TimelineQuery(RequestParameters, frozen=True):
    about: Text | None = None
    until: Text | None = None
    skip: Annotated[int, Meta(ge=0, le=10**6)] = 0


class _MapQuery(RequestParameters, frozen=True):
    at: Text | None = None
    words: Text = ""


class _UnsureQuery(RequestParameters, frozen=True):
    pairs: PageNumber = 1
    strangers: PageNumber = 1


def routes(browsing: Browsing) -> list[Route]:
    return [
        _route("state", RequestParameters, lambda _: browsing.state()),
        _route("overview", RequestParameters, lambda _: browsing.overview()),
        _route("cards", _CardsQuery, lambda q: browsing.cards(q.kind, q.words, q.page, q.size)),
        _route("profile", _ProfileQuery, lambda q: browsing.profile_page(q.id, q.facts, q.former)),
        _route("graph", _EntityQuery, lambda q: browsing.neighbourhood(q.id)),
        _route(
            "timeline", _TimelineQuery, lambda q: browsing.timeline_page(q.about, q.until, q.skip)
        ),
        _route("map", _MapQuery, lambda q: browsing.floor(q.at, q.words)),
        _route("unsure", _UnsureQuery, lambda q: browsing.unsure(q.pairs, q.strangers)),
    ]


def _route(name: str, shape: type[RequestParameters], read: Callable[[Any], object]) -> Route:
    # The endpoint is not async, so that Starlette runs it in a thread.
    def endpoint(request: Request) -> Response:
        return reply(read(query_of(request, shape)))

    return Route(f"/api/{name}", endpoint)
