"""Serves an occupancy map as a picture: dark walls, faint unknown cells and a clear floor."""

from io import BytesIO

import numpy as np
from PIL import Image
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from robomem.app.browsing import Browsing
from robomem.records.grid import OCCUPIED, UNKNOWN
from robomem.viewer.messages import RequestParameters, query_of

_WALL_ALPHA, _UNKNOWN_ALPHA = 140, 14


class _PictureQuery(RequestParameters, frozen=True):
    map_id: str
    #: Not read. It gives a changed map another address, so that the page loads it again.
    fingerprint: str = ""


def routes(browsing: Browsing) -> list[Route]:
    def picture(request: Request) -> Response:
        # A grid's first row is at the bottom, and a picture's is at the top.
        cells = browsing.grid(query_of(request, _PictureQuery).map_id).cells[::-1]
        shades = (cells == OCCUPIED) * np.uint8(2) + (cells == UNKNOWN)
        image = Image.fromarray(shades)
        image.putpalette([0] * 9)
        alphas = bytes((0, _UNKNOWN_ALPHA, _WALL_ALPHA))
        image.save(file := BytesIO(), "PNG", transparency=alphas)
        return Response(file.getvalue(), media_type="image/png")

    return [Route("/api/map-picture", picture)]
