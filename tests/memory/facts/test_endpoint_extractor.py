import json
from datetime import date

import pytest

from robomem.memory.facts.endpoint_extractor import EndpointExtractor
from robomem.models.endpoint import Endpoint
from robomem.records.errors import EndpointFailure
from robomem.records.text_models import Claim, Line, Turn
from tests.support.memories import START
from tests.support.scripted_server import ScriptedServer, says

TURN = Turn("Me too.", START, "Ben", earlier=(Line("Ana", "I leave on Friday."),))
FACT = {"text": "Ben leaves\non 6 March.", "kind": "plan", "subject": "Ben", "day": "2026-03-06"}


def extract(*replies):
    with ScriptedServer(*map(says, replies)) as server:
        return EndpointExtractor(Endpoint(server.url, "tiny")).extract(TURN), server.requests


def test_claims_are_tidied_and_the_turn_travels_as_data():
    claims, (request,) = extract(
        {"facts": [FACT | {"earlier_used": 5}] * 2 + [FACT | {"text": ""}]}
    )
    assert claims == [Claim("Ben leaves on 6 March.", "plan", "Ben", False, date(2026, 3, 6), 1)]
    system, user = (message["content"] for message in request["messages"])
    assert json.loads(user)["earlier"] == [{"speaker": "Ana", "text": "I leave on Friday."}]
    assert "I leave" not in system


def test_a_reply_outside_the_schema_is_asked_for_again():
    bad = {"facts": [FACT | {"kind": "gossip"}]}
    assert extract(bad, {"facts": []})[0] == []
    with pytest.raises(EndpointFailure, match="gossip"):
        extract(bad)
