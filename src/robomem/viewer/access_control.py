"""The viewer's access control, and the headers that stop a browser sharing or caching replies."""

import hashlib
import hmac
import ipaddress
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from robomem.records.errors import BadInput

TOKEN_VARIABLE = "ROBOMEM_VIEW_TOKEN"
MIN_TOKEN_LENGTH = 16
SESSION_PATH = "/api/session"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    token: str | None = None
    #: The allowed `Host` names, besides loopback and the address that the request arrived on.
    names: frozenset[str] = frozenset()

    @classmethod
    def for_host(cls, host: str, token: str | None = None, names: Iterable[str] = ()) -> "Access":
        """Return the access rules for a bind address.

        A token is generated if none is given and other machines can connect, through a non-loopback
        address or an allowed host name.
        """
        if token and (
            len(token) < MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable())
        ):
            raise BadInput(f"{TOKEN_VARIABLE} needs at least {MIN_TOKEN_LENGTH} ASCII characters")
        allowed = set(map(_allowed_name, names))
        if not is_loopback(host):
            own = socket.gethostname().lower()
            allowed |= {host.lower(), own, f"{own}.local"}
        if allowed and not token:
            token = secrets.token_urlsafe(24)
        return cls(token or None, frozenset(allowed))

    def is_token(self, given: str) -> bool:
        return self.token is None or _constant_time_equal(given, self.token)

    def admit(self, request: Request, response: Response) -> None:
        """Set the session cookie, which a browser needs since `<img>` and `<audio>` send no bearer
        token.
        """
        response.set_cookie(
            _cookie_name(request), self._session_cookie, httponly=True, samesite="strict"
        )

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return (
            self.token is None
            or (scheme.lower() == "bearer" and self.is_token(given))
            or _constant_time_equal(
                request.cookies.get(_cookie_name(request), ""), self._session_cookie
            )
        )

    @property
    def _session_cookie(self) -> str:
        return hashlib.sha256(f"session {self.token}".encode()).hexdigest()


class Guard:
    """ASGI middleware that checks each request's host, origin and token, and adds security headers.

    The static files hold no memory data, and need no token.
    """

    def __init__(self, app: ASGIApp, access: Access):
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http":
            refusal = self._refusal(Request(scope))
            app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
            await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        name, reached = _name_in(host), (request.scope.get("server") or [None])[0]
        if not (is_loopback(name) or name == reached or name in self._access.names):
            return 403, "the viewer does not go by that host name; start it with --allow-host NAME"
        is_read = request.method in ("GET", "HEAD")
        follows_link = is_read and path == "/" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        own_origins = (None, f"http://{host}", f"https://{host}")
        if headers.get("origin") not in own_origins or (is_foreign and not follows_link):
            return 403, "requests from other sites are refused"
        is_public = path in ("/", SESSION_PATH) or path.startswith("/static/")
        if not (is_public or self._access.admits(request)):
            return 401, "this needs the token that `robomem view` printed"
        # Changes must be sent as JSON, because another site cannot send that without a CORS
        # preflight, even in an old browser.
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if not is_read and media_type != "application/json":
            return 415, "the request must be application/json"
        return None


def _name_in(host: str) -> str:
    """Return the name in a `Host` header, or "" if the header is more than a name and a port."""
    try:
        parts = urlsplit(f"//{host}")
        parts.port  # noqa: B018 - raises if it is no number
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == host and "@" not in host else ""


def _allowed_name(given: str) -> str:
    bare = given.lower().strip("[]")
    if not (name := _name_in(given.lower()) or _name_in(f"[{bare}]")) or name != bare:
        raise BadInput(f"--allow-host takes a name or an address, with no port, and not {given!r}")
    return name


def _cookie_name(request: Request) -> str:
    """Return a cookie name for this host and port.

    Browsers share cookies between a host's ports, and each port may serve a different memory.
    """
    host = request.headers.get("host", "")
    return f"robomem-{hashlib.sha256(host.encode()).hexdigest()[:8]}"


def _constant_time_equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
