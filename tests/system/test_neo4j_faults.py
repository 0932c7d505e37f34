"""A robot whose Neo4j is down, slow, frozen, restarted, or refuses it.

This module runs after the others that use Neo4j, as a restarted server is slow for a while.
"""

import pytest

from robomem.app.parts import fleet as fleet_link
from robomem.records.errors import StoreFailure
from tests.support.fleets import MORNING, noted, observe, said, seen, wait_until, write_log
from tests.support.neo4j_server import Neo4jServer

pytestmark = pytest.mark.system


@pytest.mark.parametrize("fault", ["down", "frozen", "frozen in mid-write", "slow", "password"])
def test_the_robot_goes_on_and_catches_up(fleet, tmp_path, monkeypatch, caplog, fault):
    password = "wrong" if fault == "password" else fleet.graph.password
    a = fleet.robot("a", neo4j_password=password, fleet_deadline_s=0.1)
    link = fleet.links[a]
    if fault == "frozen in mid-write":
        link.watch = lambda packet: b"boiler" in packet and link.freeze()
    elif fault == "slow":
        link.delay_s = 0.3
    elif fault != "password":
        link.cut() if fault == "down" else link.freeze()
    monkeypatch.setattr(fleet_link, "START_TIMEOUT_S", 0.2)
    monkeypatch.setattr(fleet_link, "END_TIMEOUT_S", 2.0 if "mid" in fault else 0.2)

    assert a.ingest(write_log(tmp_path / "morning.jsonl", *MORNING), wait=False).notes == 1
    assert "changes wait for `robomem sync`" in caplog.text
    answer = a.where("blue mug")
    assert (answer.place, answer.local_only) == ("kitchen", True)

    link.cut()
    link.mend()
    again = fleet.robot("a")
    again.sync()
    fleet.assert_converged(again)


def test_a_link_that_freezes_in_mid_question_leaves_a_local_answer(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, seen(5, "blue mug", "hall"))
    fleet.settle(a, b)
    hasty = fleet.robot("b", fleet_deadline_s=1.0)
    link = fleet.links[hasty]
    link.watch = lambda packet: b"sighting" in packet and link.freeze()
    answer = hasty.where("blue mug")
    assert (answer.place, answer.local_only) == ("hall", True)


def test_a_disk_too_full_for_the_fleets_names_leaves_a_local_answer(fleet, monkeypatch):
    def refuse(*_):
        raise StoreFailure("the disk is full")

    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, seen(5, "blue mug", "hall"))
    a.sync()
    with monkeypatch.context() as patched:
        patched.setattr(b.store, "put", refuse)
        answer = b.where("blue mug")
    assert (answer.place, answer.local_only) == ("hall", True)
    assert b.where("blue mug").place == "kitchen"


def test_a_live_robot_outlasts_a_server_killed_in_mid_write(fleet):
    if not isinstance(fleet.graph, Neo4jServer):
        pytest.skip("only a server that the tests started may be killed")
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(b, said(0, "Cleo", "Good day."))
    b.sync()
    link, killed = fleet.links[a], []

    def kill(packet):
        """The batch's nodes are written by now, and not committed."""
        if b"PART_OF" in packet and not killed:
            fleet.graph.stop()
            killed.append(True)

    link.watch = kill
    with a.live.recorder():
        observe(a, *MORNING)
        wait_until(lambda: killed)
        observe(a, noted(60, "Written during the outage."))
        assert a.where("blue mug").local_only
        fleet.graph.start()
    a.sync()
    fleet.settle(a, b)
    fleet.assert_converged(a, b)
    assert "during the outage" in fleet.text()
