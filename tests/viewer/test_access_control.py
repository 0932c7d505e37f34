import socket

import pytest

from robomem.records.errors import BadInput
from robomem.viewer.access_control import Access

TOKEN = "sixteen-characters"


def api_routes(client):
    """Return all of the site's routes, so that a new route is tested automatically."""
    for route in client.app._app.routes:
        if route.path.startswith("/api/") and route.path != "/api/session":
            yield min(route.methods), route.path


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_token(host):
    assert Access.for_host(host) == Access()
    assert Access.for_host(host, TOKEN).token == TOKEN


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "robot.test", "localhost.test"])
def test_any_other_address_gets_a_token(host):
    first, second = (Access.for_host(host, "").token for _ in range(2))
    assert len(first) >= 32 and first != second


def test_a_proxy_name_brings_a_token_and_a_weak_one_is_refused():
    assert Access.for_host("127.0.0.1", names=["robot.test"]).token
    with pytest.raises(BadInput, match="at least 16"):
        Access.for_host("0.0.0.0", "1234")


def test_an_allowed_host_that_no_request_could_match_is_refused():
    given = ["Robot.test", "192.0.2.7", "2001:db8::1", "[2001:db8::2]"]
    allowed = {"robot.test", "192.0.2.7", "2001:db8::1", "2001:db8::2"}
    assert Access.for_host("127.0.0.1", names=given).names == allowed
    for name in ("robot.test:8411", "http://robot.test", "robot.test/", "[2001:db8::1]:8411", ""):
        with pytest.raises(BadInput, match="no port"):
            Access.for_host("127.0.0.1", names=[name])


def test_nothing_remembered_is_served_without_the_token(connect):
    client = connect(Access(TOKEN))
    routes = list(api_routes(client))
    assert len(routes) > 15
    for method, path in routes:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
            assert client.request(method, path, json={}, headers=headers).status_code == 401, path
    assert client.get("/").status_code == client.get("/static/main.js").status_code == 200
    assert client.get("/api/state", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_the_token_buys_a_cookie_that_scripts_cannot_read(connect):
    client = connect(Access(TOKEN))
    for wrong in ("", "wrong", "é" * 18):
        refused = client.post("/api/session", json={"token": wrong})
        assert refused.status_code == 401 and "set-cookie" not in refused.headers
    cookie = client.post("/api/session", json={"token": TOKEN}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
    assert client.get("/api/state").status_code == 200

    restarted = connect(Access("another-long-token"), cookies=client.cookies)
    assert restarted.get("/api/state").status_code == 401


def test_only_its_own_host_names_are_answered(connect):
    local = connect(base_url="http://127.0.0.1:8411")
    for host in ("localhost:8411", "LOCALHOST", "127.0.0.1:9000", "[::1]:8411"):
        assert local.get("/", headers={"Host": host}).status_code == 200, host
    others = ("other.test", "localhost.other.test", "other.test@localhost", "localhost/x", "[", "")
    for host in (*others, "localhost:x", "127.0.0.1.other.test", "192.0.2.7", socket.gethostname()):
        if host != "localhost":
            assert local.get("/", headers={"Host": host}).status_code == 403, host

    wide = connect(Access.for_host("0.0.0.0", names=["Robot.test"]), "http://192.0.2.7:8411")
    for host, status in (("192.0.2.7:8411", 200), ("robot.test:8411", 200), ("other.test", 403)):
        assert wide.get("/", headers={"Host": host}).status_code == status, host


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_other_origins_are_refused(client, headers):
    for method, path in [*api_routes(client), ("OPTIONS", "/api/forget"), ("POST", "/api/session")]:
        response = client.request(method, path, json={}, headers=headers)
        assert response.status_code == 403, path
        assert "access-control-allow-origin" not in response.headers


def test_a_link_may_lead_to_the_page_but_a_form_changes_nothing(client):
    linked = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/", headers=linked).status_code == 200
    assert client.get("/", headers={**linked, "Sec-Fetch-Dest": "iframe"}).status_code == 403
    as_text = {"Content-Type": "text/plain"}
    assert client.post("/api/pin", content='{"id": "x"}', headers=as_text).status_code == 415
    assert client.get("/api/forget?id=x&confirmed=true").status_code == 405


def test_every_reply_forbids_keeping_and_foreign_code(connect, flat, monkeypatch):
    client = connect(raise_server_exceptions=False)
    monkeypatch.setattr("robomem.app.browsing.overview", lambda _: 1 / 0)
    paths = ("/", "/static/main.js", "/api/cards", f"/api/evidence?id={flat.face}", "/none")
    replies = [*map(client.get, (*paths, "/api/overview")), client.get("/", headers={"Host": "x"})]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 200, 404, 500, 403]
    assert "division" not in replies[5].text
    for reply in replies:
        assert reply.headers["cache-control"] == "no-store"
        assert reply.headers["x-content-type-options"] == "nosniff"
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy


def test_no_request_names_a_file(client, flat, memory):
    file = memory.store.files.path(memory.store.get(flat.face))
    for name in (file, file.relative_to(memory.store.folder), "../memory.sqlite", flat.tea):
        assert client.get("/api/evidence", params={"id": str(name)}).status_code == 404
    for name in ("%2e%2e/site.py", "..%2fsite.py", f"{file}", "pages"):
        assert client.get(f"/static/{name}").status_code == 404
    assert str(memory.store.folder) not in client.get(f"/api/profile?id={flat.id_of('Ana')}").text
