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
from robomem.records.geometry import Xyxy
from robomem.records.reports import ErasureSummary
from robomem.viewer.messages import RequestParameters, body_of, reply

Id = Annotated[str, Meta(min_length=1, max_length=200)]


class _IdRequest(RequestParameters, frozen=True):
    id: Id


class _NameRequest(_IdRequest, frozen=True):
    name: str


class _PairRequest(_IdRequest, frozen=True):
    other: Id


class _LabelRequest(_IdRequest, frozen=True):
    #: None says that it is no object.
    label: str | None


class _MendRequest(_IdRequest, frozen=True):
    text: str | None = None
    english: str | None = None
    speaker: Id | None = None


class _TeachRequest(_NameRequest, frozen=True):
    """`id` is the keyframe's."""

    box: Xyxy
    new: bool = False


class _OutlineRequest(RequestParameters, frozen=True, kw_only=True):
    polygon: tuple[tuple[float, float], ...]
    frame: Id
    map_id: Id
    private: bool | None = None


class _PlaceRequest(_OutlineRequest, frozen=True):
    name: str


class _RedrawRequest(_OutlineRequest, frozen=True):
    id: Id


class _PrivateRequest(_IdRequest, frozen=True):
    private: bool


class _MarkRequest(_IdRequest, frozen=True):
    #: None removes the mark.
    right: bool | None


class _EraseRequest(_IdRequest, frozen=True):
    confirmed: bool = False


class _ForgetPreviewRequest(_IdRequest, frozen=True):
    also: tuple[Id, ...] = ()


class _ForgetRequest(_ForgetPreviewRequest, frozen=True):
    confirmed: bool = False
    plan_id: Id | None = None


def routes(memory: Memory) -> list[Route]:
    corrections = memory.corrections

    def preview(body: _ForgetPreviewRequest) -> object:
        return _in_words(memory.forget(body.id, dry_run=True, also=body.also))

    def forget(body: _ForgetRequest) -> object:
        _require(body.confirmed)
        done = memory.forget(body.id, also=body.also, plan_id=body.plan_id)
        return {"entity": done.entity, "erased": done.erased, "maybe_them": done.maybe_them}

    def erase_preview(body: _IdRequest) -> object:
        return _in_words(memory.forget_sentence(body.id, dry_run=True))

    def erase(body: _EraseRequest) -> object:
        _require(body.confirmed)
        return {"erased": memory.forget_sentence(body.id).erased}

    def mend(body: _MendRequest) -> object:
        return memory.mend(body.id, text=body.text, speaker=body.speaker, english=body.english)

    def teach(body: _TeachRequest) -> object:
        return corrections.enroll_box(body.name, body.id, body.box, new=body.new)

    def draw_place(body: _PlaceRequest) -> object:
        return memory.places.add(
            body.name, body.polygon, frame=body.frame, private=body.private, map_id=body.map_id
        )

    def redraw_place(body: _RedrawRequest) -> object:
        return memory.places.redraw(body.id, body.polygon, body.frame, body.map_id, body.private)

    return [
        _route("rename", _NameRequest, lambda body: memory.rename(body.id, body.name)),
        _route("unname", _NameRequest, lambda body: memory.unname(body.id, body.name)),
        _route("merge", _PairRequest, lambda body: memory.merge(body.id, body.other)),
        _route("split", _IdRequest, lambda body: memory.split(body.id)),
        _route("keep-apart", _PairRequest, lambda body: memory.keep_apart(body.id, body.other)),
        _route("unmerge", _IdRequest, lambda body: corrections.split(body.id, keep_apart=False)),
        _route("reopen", _PairRequest, lambda body: corrections.reopen(body.id, body.other)),
        _route("relabel", _LabelRequest, lambda body: memory.relabel(body.id, body.label)),
        _route("teach", _TeachRequest, teach),
        _route("draw-place", _PlaceRequest, draw_place),
        _route("redraw-place", _RedrawRequest, redraw_place),
        _route("private", _PrivateRequest, lambda body: memory.set_private(body.id, body.private)),
        _route("mark", _MarkRequest, lambda body: corrections.mark_answer(body.id, body.right)),
        _route("mend", _MendRequest, mend),
        _route("retract", _IdRequest, lambda body: memory.retract(body.id)),
        _route("reinstate", _IdRequest, lambda body: memory.reinstate(body.id)),
        _route("pin", _IdRequest, lambda body: memory.pin(body.id)),
        _route("unpin", _IdRequest, lambda body: memory.unpin(body.id)),
        _route("forget-preview", _ForgetPreviewRequest, preview),
        _route("forget", _ForgetRequest, forget),
        _route("erase-preview", _IdRequest, erase_preview),
        _route("erase", _EraseRequest, erase),
    ]


def _require(confirmed: bool) -> None:
    if not confirmed:
        raise BadInput('forgetting cannot be undone, so it needs "confirmed": true')


def _in_words(plan: ErasureSummary) -> ErasureSummary:
    """Return a plan without the records that a page has no words to show for."""
    with_words = tuple(record for record in plan.erased_records if record.text)
    return replace(plan, erased_records=with_words, unlinked_ids=())


def _route(name: str, shape: type[RequestParameters], change: Callable[[Any], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        return reply(await run_in_threadpool(change, await body_of(request, shape)))

    return Route(f"/api/{name}", endpoint, methods=["POST"])
