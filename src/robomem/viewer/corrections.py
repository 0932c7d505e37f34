"""The API routes with which a user corrects the memory from the page."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.records.reports import ForgetSummary
from robomem.viewer.messages import RequestParameters, body_of, reply

Id = Annotated[str, Meta(min_length=1, max_length=200)]


class _IdRequest(RequestParameters, frozen=True):
    id: Id


class _NameRequest(_IdRequest, frozen=True):
    name: str


class _PairRequest(_IdRequest, frozen=True):
    other: Id


class _ForgetPreviewRequest(_IdRequest, frozen=True):
    also: tuple[Id, ...] = ()


class _ForgetRequest(_ForgetPreviewRequest, frozen=True):
    confirmed: bool = False
    plan_id: Id | None = None


def routes(memory: Memory) -> list[Route]:
    def preview(body: _ForgetPreviewRequest) -> ForgetSummary:
        plan = memory.forget(body.id, dry_run=True, also=body.also)
        with_words = tuple(record for record in plan.erased_records if record.text)
        return replace(plan, erased_records=with_words, unlinked_ids=())

    def forget(body: _ForgetRequest) -> object:
        if not body.confirmed:
            raise BadInput('forgetting cannot be undone, so it needs "confirmed": true')
        done = memory.forget(body.id, also=body.also, plan_id=body.plan_id)
        return {"entity": done.entity, "erased": done.erased, "maybe_them": done.maybe_them}

    return [
        _route("rename", _NameRequest, lambda body: memory.rename(body.id, body.name)),
        _route("unname", _NameRequest, lambda body: memory.unname(body.id, body.name)),
        _route("merge", _PairRequest, lambda body: memory.merge(body.id, body.other)),
        _route("split", _IdRequest, lambda body: memory.split(body.id)),
        _route("keep-apart", _PairRequest, lambda body: memory.keep_apart(body.id, body.other)),
        _route("retract", _IdRequest, lambda body: memory.retract(body.id)),
        _route("reinstate", _IdRequest, lambda body: memory.reinstate(body.id)),
        _route("pin", _IdRequest, lambda body: memory.pin(body.id)),
        _route("unpin", _IdRequest, lambda body: memory.unpin(body.id)),
        _route("forget-preview", _ForgetPreviewRequest, preview),
        _route("forget", _ForgetRequest, forget),
    ]


def _route(name: str, shape: type[RequestParameters], change: Callable[[Any], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        return reply(await run_in_threadpool(change, await body_of(request, shape)))

    return Route(f"/api/{name}", endpoint, methods=["POST"])
