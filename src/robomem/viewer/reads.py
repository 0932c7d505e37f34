"""The read-only API routes, from which each page loads its data."""

from collections.abc import Callable
from typing import Annotated, Any, get_args

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from robomem.app.browsing import Browsing
from robomem.recall.browsing.facts import FactChoice
from robomem.recall.browsing.questions import QuestionChoice
from robomem.recall.browsing.word_search import Group
from robomem.records.entities import Kind
from robomem.records.tasks import TaskOutcome
from robomem.viewer.messages import RequestParameters, query_of, reply

Text = Annotated[str, Meta(max_length=200)]
PageNumber = Annotated[int, Meta(ge=1, le=10**6)]


class _IdQuery(RequestParameters, frozen=True):
    id: Text


class _PageQuery(RequestParameters, frozen=True):
    page: PageNumber = 1


class _WordsQuery(RequestParameters, frozen=True):
    words: Text = ""


class _ListQuery(_PageQuery, frozen=True):
    words: Text = ""
    size: Annotated[int, Meta(ge=1, le=100)] = 30


class _CardsQuery(_ListQuery, frozen=True):
    kind: Kind | None = None


class _NamesakesQuery(RequestParameters, frozen=True):
    kind: Kind
    name: Text = ""


class _CandidatesQuery(_IdQuery, frozen=True):
    words: Text = ""
    page: PageNumber = 1


class _ProfileQuery(_IdQuery, frozen=True):
    facts: PageNumber = 1
    former: PageNumber = 1
    contents: PageNumber = 1


class _UnsureQuery(RequestParameters, frozen=True):
    pairs: PageNumber = 1
    strangers: PageNumber = 1
    apart: PageNumber = 1


class _SearchQuery(_WordsQuery, frozen=True):
    """It has a page number for each group of results."""

    entities: PageNumber = 1
    said: PageNumber = 1
    notes: PageNumber = 1
    facts: PageNumber = 1
    pictures: PageNumber = 1
    seen: PageNumber = 1
    other: PageNumber = 1


class _FactsQuery(_PageQuery, frozen=True):
    show: FactChoice = "all"
    words: Text = ""


class _TimelineQuery(RequestParameters, frozen=True):
    about: Text | None = None
    until: Text | None = None
    skip: Annotated[int, Meta(ge=0, le=10**6)] = 0
    mark: Text | None = None


class _MapQuery(_WordsQuery, frozen=True):
    at: Text | None = None


class _CoverageQuery(RequestParameters, frozen=True):
    map_id: Text
    at: Text | None = None


class _QuestionsQuery(_PageQuery, frozen=True):
    show: QuestionChoice = "all"


class _TasksQuery(_PageQuery, frozen=True):
    about: Text | None = None
    show: TaskOutcome | None = None


def routes(browsing: Browsing) -> list[Route]:
    def search(query: _SearchQuery) -> object:
        return browsing.search(
            query.words, {name: getattr(query, name) for name in get_args(Group)}
        )

    reads: dict[str, tuple[type[RequestParameters], Callable[[Any], object]]] = {
        "state": (RequestParameters, lambda _: browsing.state()),
        "overview": (RequestParameters, lambda _: browsing.overview()),
        "cards": (_CardsQuery, lambda q: browsing.cards(q.kind, q.words, q.page, q.size)),
        "dismissed": (_ListQuery, lambda q: browsing.dismissed(q.words, q.page, q.size)),
        "namesakes": (_NamesakesQuery, lambda q: browsing.namesakes(q.kind, q.name)),
        "candidates": (_CandidatesQuery, lambda q: browsing.candidates(q.id, q.words, q.page)),
        "profile": (
            _ProfileQuery,
            lambda q: browsing.profile_page(q.id, q.facts, q.former, q.contents),
        ),
        "graph": (_IdQuery, lambda q: browsing.neighbourhood(q.id)),
        "unsure": (_UnsureQuery, lambda q: browsing.unsure(q.pairs, q.strangers, q.apart)),
        "search": (_SearchQuery, search),
        "pictures-like": (_WordsQuery, lambda q: browsing.pictures_like(q.words)),
        "keyframes": (_PageQuery, lambda q: browsing.keyframes(q.page)),
        "keyframe": (_IdQuery, lambda q: browsing.keyframe(q.id)),
        "facts": (_FactsQuery, lambda q: browsing.facts(q.show, q.words, q.page)),
        "fact": (_IdQuery, lambda q: browsing.fact(q.id)),
        "timeline": (
            _TimelineQuery,
            lambda q: browsing.timeline_page(q.about, q.until, q.skip, q.mark),
        ),
        "map": (_MapQuery, lambda q: browsing.floor(q.at, q.words)),
        "stops": (RequestParameters, lambda _: browsing.time_stops()),
        "track": (RequestParameters, lambda _: browsing.whole_track()),
        "coverage": (_CoverageQuery, lambda q: browsing.coverage(q.map_id, q.at)),
        "questions": (_QuestionsQuery, lambda q: browsing.questions(q.show, q.page)),
        "question": (_IdQuery, lambda q: browsing.question(q.id)),
        "tasks": (_TasksQuery, lambda q: browsing.tasks(q.about, q.show, q.page)),
    }
    return [_route(name, *read) for name, read in reads.items()]


def _route(name: str, shape: type[RequestParameters], read: Callable[[Any], object]) -> Route:
    # The endpoint is not async, so that Starlette runs it in a thread.
    def endpoint(request: Request) -> Response:
        return reply(read(query_of(request, shape)))

    return Route(f"/api/{name}", endpoint)
