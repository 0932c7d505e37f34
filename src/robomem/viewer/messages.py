"""Parses and validates API requests, and encodes JSON replies."""

from typing import TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from robomem.records.errors import BadInput

T = TypeVar("T")

MAX_BODY_BYTES = 2**15


class RequestParameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base class of request parameters. Unknown fields are refused."""


def query_of(request: Request, shape: type[T]) -> T:
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"the address is not valid: {error}") from None


async def body_of(request: Request, shape: type[T]) -> T:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a request may have {MAX_BODY_BYTES} bytes")
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"the request is not valid: {error}") from None


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
