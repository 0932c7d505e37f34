import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from robomem.graph import connection
from robomem.records.errors import BadInput, GraphUnavailable
from tests.graph.syncing import sync_to
from tests.support.households import household


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_changes_wait_while_the_server_is_away(store, caplog, monkeypatch, scheme, listens):
    monkeypatch.setattr(connection, "_CONNECT_TIMEOUT_S", 0.05)
    store.put(*household())
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        uri = f"{scheme}://127.0.0.1:{port.getsockname()[1]}"
        sync = sync_to(store, uri, "neo4j", "secret")
        with pytest.raises(GraphUnavailable, match=f"^Neo4j at {uri} cannot be reached: .+$"):
            sync.flush()
        sync.close()
    assert len(store.outbox) == len(household())
    assert not caplog.records


@pytest.mark.parametrize("uri", ["", "http://db:7474", "bolt://db:port", "bolt://neo4j:secret@db"])
def test_a_malformed_address_is_bad_input(store, uri):
    with pytest.raises(BadInput, match="NEO4J_URI") as refusal:
        sync_to(store, uri, "neo4j", "secret")
    assert "secret" not in str(refusal.value)


def test_the_http_port_is_named_as_the_mistake(store):
    def answer(server):
        client, _ = server.accept()
        with client:
            client.recv(100)
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(10)
        pool.submit(answer, server)
        sync = sync_to(store, f"127.0.0.1:{server.getsockname()[1]}", None, None)
        with pytest.raises(GraphUnavailable, match="give the Bolt port"):
            sync.flush()
        sync.close()
