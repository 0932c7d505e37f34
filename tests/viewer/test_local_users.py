import socket
import sys

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from robomem.viewer import local_users
from robomem.viewer.local_users import OwnerOnly, socket_owner

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc/net")


def row(local, uid, inode=7):
    return f"0: {local} 0100007F:20DB 01 0:0 00:0 0 {uid} 0 {inode} 1 0 100 0 0 10 0"


def test_a_socket_is_known_by_its_address_and_port():
    mapped = "0000000000000000FFFF00000100007F"
    rows = [row("0200007F:C350", 1), row("0100007F:C350", 0, inode=0), row(f"{mapped}:C350", 2)]
    assert socket_owner(rows, ("127.0.0.1", 50_000), 8411) == 2
    assert socket_owner(rows, ("127.0.0.1", 50_000), 8412) is None


def test_the_owner_is_let_in_and_another_user_is_not(monkeypatch):
    def statuses():
        site = OwnerOnly(PlainTextResponse("Remembered."))
        client = TestClient(site, f"http://127.0.0.1:{port}", client=address)
        return client.get("/").status_code, client.post("/").status_code

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)) as connection:
            address = connection.getsockname()
            assert statuses() == (200, 200)
    assert statuses()[1] == 403
    monkeypatch.setattr(local_users, "socket_owner", lambda *_: 54_321)
    assert statuses() == (403, 403)
