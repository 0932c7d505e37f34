"""What a user can change from the page."""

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
from robomem.viewer.messages import Strict, body_of, reply

Id = Annotated[str, Meta(min_length=1, max_length=200)]


class _One(Strict, frozen=True):
    id: Id


class _Naming(_One, frozen=True):
    name: str


class _Two(_One, frozen=True):
    other: Id


class _Choosing(_One, frozen=True):
    also: tuple[Id, ...] = ()


class _Forgetting(_Choosing, frozen=True):
    confirmed: bool = False
    plan_id: Id | None = None


def routes(memory: Memory) -> list[Route]:
    def preview(asked: _Choosing) -> ForgetSummary:
        plan = memory.forget(asked.id, dry_run=True, also=asked.also)
        with_words = tuple(record for record in plan.erased_records if record.text)
        return replace(plan, erased_records=with_words, unlinked_ids=())

    def forget(asked: _Forgetting) -> object:
        if not asked.confirmed:
            raise BadInput('forgetting cannot be undone, so it needs "confirmed": true')
        done = memory.forget(asked.id, also=asked.also, plan_id=asked.plan_id)
        return {"entity": done.entity, "erased": done.erased, "maybe_them": done.maybe_them}

    return [
        _route("rename", _Naming, lambda asked: memory.rename(asked.id, asked.name)),
        _route("unname", _Naming, lambda asked: memory.unname(asked.id, asked.name)),
        _route("merge", _Two, lambda asked: memory.merge(asked.id, asked.other)),
        _route("split", _One, lambda asked: memory.split(asked.id)),
        _route("keep-apart", _Two, lambda asked: memory.keep_apart(asked.id, asked.other)),
        _route("retract", _One, lambda asked: memory.retract(asked.id)),
        _route("reinstate", _One, lambda asked: memory.reinstate(asked.id)),
        _route("pin", _One, lambda asked: memory.pin(asked.id)),
        _route("unpin", _One, lambda asked: memory.unpin(asked.id)),
        _route("forget-preview", _Choosing, preview),
        _route("forget", _Forgetting, forget),
    ]


def _route(name: str, shape: type[Strict], change: Callable[[Any], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        return reply(await run_in_threadpool(change, await body_of(request, shape)))

    return Route(f"/api/{name}", endpoint, methods=["POST"])
