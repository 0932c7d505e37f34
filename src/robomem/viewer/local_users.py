"""Keeps this computer's other users out of a viewer that has no token.

They cannot open the memory's folder, but they can reach loopback.
"""

import ipaddress
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from robomem.viewer.access_control import TOKEN_VARIABLE

_ROOT_UID = 0


class OwnerOnly:
    """ASGI middleware that refuses other Linux users, by looking up the socket's owner in
    /proc/net.
    """

    def __init__(self, app: ASGIApp):
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The kernel takes milliseconds to list a table, so tcp6 is read only if tcp lacks the row.
        tables = sorted(Path("/proc/net").glob("tcp*"))
        rows = (row for table in tables for row in table.read_text().splitlines()[1:])
        uid = socket_owner(rows, scope["client"], scope["server"][1])
        # A client with no listed socket has disconnected, or runs on the host of this virtual
        # machine. It may only read.
        if uid in (os.getuid(), _ROOT_UID) or (uid is None and scope["method"] in ("GET", "HEAD")):
            await self._app(scope, receive, send)
        else:
            reason = f"only the user who started the viewer may do this; set {TOKEN_VARIABLE}"
            await JSONResponse({"error": f"{reason} to let others in"}, 403)(scope, receive, send)


def socket_owner(rows: Iterable[str], client: tuple[str, int], server_port: int) -> int | None:
    """Return the user id of the client's open socket, from the rows of /proc/net/tcp and tcp6."""
    wanted = ipaddress.ip_address(client[0]), client[1]
    for row in rows:
        _, local, remote, *_, uid, _, inode = row.split()[:10]
        if inode != "0" and _endpoint(remote)[1] == server_port and _endpoint(local) == wanted:
            return int(uid)
    return None


def _endpoint(text: str) -> tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]:
    """Parse an address and port from /proc/net, which prints 32-bit words in native byte order."""
    words, _, port = text.partition(":")
    packed = b"".join(
        int(words[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(words), 8)
    )
    address = ipaddress.ip_address(packed)
    return getattr(address, "ipv4_mapped", None) or address, int(port, 16)
