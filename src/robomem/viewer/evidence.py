"""Serves pictures and voice clips by the id of their record. No request names a path."""

from io import BytesIO
from typing import Annotated

from msgspec import Meta
from PIL import Image
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from robomem.app.browsing import Browsing, File
from robomem.records.errors import StoreFailure
from robomem.viewer.messages import RequestParameters, query_of

#: The margin shown around a bounding box, as a fraction of the box's size.
_MARGIN = 0.12


class _EvidenceQuery(RequestParameters, frozen=True):
    id: str
    #: The thumbnail's longest side, in pixels. Without it, the original file is served.
    size: Annotated[int, Meta(ge=16, le=1024)] | None = None


def routes(browsing: Browsing) -> list[Route]:
    def evidence(request: Request) -> Response:
        wanted = query_of(request, _EvidenceQuery)
        file = browsing.file(wanted.id)
        if file.is_sound:
            return Response(file.data, media_type="audio/wav")
        data = _thumbnail(file, wanted.size) if wanted.size else file.data
        return Response(data, media_type="image/jpeg")

    return [Route("/api/evidence", evidence)]


def _thumbnail(file: File, size: int) -> bytes:
    try:
        image: Image.Image = Image.open(BytesIO(file.data), formats=["JPEG"])
        if file.box:
            image = _cropped(image, *file.box)
        image.thumbnail((size, size))
        image.save(small := BytesIO(), "JPEG", quality=85)
    except (OSError, Image.DecompressionBombError) as error:
        raise StoreFailure("that picture is damaged; `robomem check` says more") from error
    return small.getvalue()


def _cropped(
    image: Image.Image, left: float, top: float, right: float, bottom: float
) -> Image.Image:
    across, down = _MARGIN * (right - left), _MARGIN * (bottom - top)
    shares = (left - across, top - down, right + across, bottom + down)
    x0, y0, x1, y1 = (
        round(min(max(share, 0.0), 1.0) * side)
        for share, side in zip(shares, image.size * 2, strict=True)
    )
    return image.crop((x0, y0, x1, y1)) if x0 < x1 and y0 < y1 else image
