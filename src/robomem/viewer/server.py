"""Listens on an address and serves the site until it is told to stop."""

import errno
import ipaddress
import socket
import sys
from urllib.parse import quote

import uvicorn

from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.viewer.access_control import Access
from robomem.viewer.local_users import OwnerOnly
from robomem.viewer.site import build_site

_SHUTDOWN_TIMEOUT_S = 2


class Viewer:
    """The viewer's HTTP server.

    It binds on construction, so `url` works at once. Port 0 picks any free port.
    """

    def __init__(self, memory: Memory, host: str, port: int, access: Access):
        site = build_site(memory, access)
        config = uvicorn.Config(
            OwnerOnly(site) if access.token is None and sys.platform == "linux" else site,
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            access_log=False,  # URLs contain what a user searched for.
            log_level="warning",
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S,
        )
        self._server = uvicorn.Server(config)
        self._socket = _listen(host, port)
        self.url = _url(self._socket, access.token)

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        """Ask `run` to return. Call this from another thread."""
        self._server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise BadInput(f"a port is a number from 0 to 65535, not {port}")
    if not host.strip():
        raise BadInput("the host is blank; 0.0.0.0 stands for every address")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: the name cannot be encoded.
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise BadInput(f"port {port} is in use; choose another with --port") from None
        raise BadInput(f"cannot listen on {host}, port {port}: {error}") from None
    # Connections inherit TCP_NODELAY. Without it, each reply's body waits 40 ms behind its headers.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def _url(listening: socket.socket, token: str | None) -> str:
    """Return the page's URL. The token goes in the fragment, which a browser does not send."""
    host, port = listening.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    host = f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/" + (f"#token={quote(token, safe='')}" if token else "")
