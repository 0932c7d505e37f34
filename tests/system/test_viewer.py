"""Corrections that are made in the viewer reach a real Neo4j, and through it another robot."""

import pytest
from starlette.testclient import TestClient

from robomem.viewer.access_control import Access
from robomem.viewer.site import build_site
from tests.support.flats import Flat

pytestmark = pytest.mark.system


def test_corrections_reach_neo4j_and_another_robot(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    flat = Flat(a.store).furnish().work()
    fleet.settle(a, b)
    sites = {m: TestClient(build_site(m, Access()), "http://localhost") for m in (a, b)}

    def correct(memory, action, status=200, **body):
        reply = sites[memory].post(f"/api/{action}", json=body)
        assert reply.status_code == status, reply.text
        return reply.json()

    ladder, keys = (a.search(word, 1, types="utterance")[0].id for word in ("ladder", "keys"))
    pair = {"id": flat.id_of("Priya Nair"), "other": flat.lookalike}
    nook = {"name": "nook", "polygon": [[20, 0], [22, 0], [22, 2]], "frame": "map"}
    correct(a, "mend", id=ladder, text="I will bring the lantern back.", speaker="David")
    correct(a, "erase", id=keys, confirmed=True)
    correct(a, "retract", id=flat.allergy)
    correct(a, "relabel", id=flat.id_of("fern"), label="palm")
    correct(a, "relabel", id=flat.id_of("umbrella"), label=None)
    correct(a, "draw-place", map_id="default", private=True, **nook)
    correct(a, "mark", id=flat.found, right=True)
    correct(a, "keep-apart", **pair)
    fleet.settle(a, b)

    fleet.assert_converged(a, b)
    assert "seen my keys" not in fleet.text() and "ladder back" not in fleet.text()
    (heard,) = b.search("lantern", 1, types="utterance")
    assert (heard.speaker, heard.text) == ("David", "I will bring the lantern back.")
    assert (b.show("David").facts, b.show("fern").label) == ((), "palm")
    assert "umbrella" not in [entity.name for entity in b.entities()]
    assert [place.name for place in b.privacy().private_places] == ["nook"]
    assert sites[b].get("/api/unsure").json()["apart"]["total"] == 1
    assert "robot a keeps them apart" in correct(b, "reopen", 400, **pair)["error"]

    correct(a, "reopen", **pair)
    correct(a, "mark", id=flat.found, right=None)
    correct(b, "rename", id=flat.lookalike, name="Noor")
    fleet.settle(a, b)
    fleet.assert_converged(a, b)
    assert sites[b].get("/api/unsure").json()["apart"]["total"] == 0
    assert a.show("Noor").id == flat.lookalike
