"""Puts the page, its API and the guard together as one ASGI application."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from robomem.app.browsing import Browsing, NotFound
from robomem.app.memory import Memory
from robomem.records.errors import BadInput, RobomemError
from robomem.viewer import asking, corrections, evidence, map_picture, reads
from robomem.viewer.access_control import SESSION_PATH, Access, Guard
from robomem.viewer.messages import RequestParameters, body_of, reply

STATIC = Path(__file__).with_name("static")
#: Not left to `mimetypes`, whose answer for scripts varies with the system.
_MEDIA_TYPES = {".js": "text/javascript", ".svg": "image/svg+xml"}
#: The style sheets, which are served as one file in this order, so that later rules win.
_SHEETS = ("base.css", "parts/*.css", "pages/*.css")


class _LoginRequest(RequestParameters, frozen=True):
    token: str


def build_site(memory: Memory, access: Access) -> ASGIApp:
    async def session(request: Request) -> Response:
        if not access.is_token((await body_of(request, _LoginRequest)).token):
            raise HTTPException(401, "that is not the token")
        access.admit(request, response := reply(None))
        return response

    browsing = Browsing(memory)
    routes = [*_page_routes(), Route(SESSION_PATH, session, methods=["POST"])]
    routes += corrections.routes(memory)
    for part in (reads, evidence, map_picture, asking):
        routes += part.routes(browsing)
    handlers = dict.fromkeys((HTTPException, RobomemError, Exception), _error_response)
    app = Starlette(routes=routes, exception_handlers=handlers)
    app.router.redirect_slashes = False
    return Guard(app, access)


def _page_routes() -> list[Route]:
    files = {
        path.relative_to(STATIC).as_posix(): (path.read_bytes(), _MEDIA_TYPES[path.suffix])
        for path in sorted(STATIC.rglob("*"))
        if path.suffix in _MEDIA_TYPES
    }
    sheets = (path for each in _SHEETS for path in sorted(STATIC.glob(each)))
    files["all.css"] = b"\n".join(path.read_bytes() for path in sheets), "text/css"
    # Preload every module, or the browser would find them one level of imports at a time.
    preloads = "".join(
        f'<link rel="modulepreload" href="static/{name}">' for name in files if name.endswith(".js")
    )
    html = (STATIC / "index.html").read_text("utf-8").replace("<!-- modules -->", preloads)

    async def index(_: Request) -> Response:
        return HTMLResponse(html)

    async def static(request: Request) -> Response:
        if (file := files.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        return Response(file[0], media_type=file[1])

    return [Route("/", index), Route("/static/{name:path}", static)]


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return reply({"error": error.detail}, error.status_code)
    if not isinstance(error, RobomemError):
        return reply({"error": asking.UNEXPECTED}, 500)
    status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, BadInput) else 503
    return reply({"error": str(error)}, status)
