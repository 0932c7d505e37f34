import json

import pytest

from robomem.memory.facts.endpoint_extractor import EndpointExtractor
from robomem.models.endpoint import Endpoint
from robomem.records.errors import EndpointFailure
from robomem.records.statements import Statement
from robomem.records.text_models import Line
from tests.support.scripted_server import ScriptedServer, says

STRETCH = [Line("Ana", "I leave for Porto on Friday."), Line("Ben", "Me too.")]
FACT = {"subject": "Ben", "predicate": "plans_to", "value": "leave\nfor Porto", "when": "on Friday"}


def extract(*replies):
    with ScriptedServer(*map(says, replies)) as server:
        (found,) = EndpointExtractor(Endpoint(server.url, "tiny")).extract([STRETCH])
        return found, server.requests


def test_statements_are_tidied_and_the_talk_travels_as_data():
    found, (request,) = extract({"facts": [FACT, FACT | {"qualifier": "trip"}]})
    assert found == [Statement("Ben", "plans_to", "leave for Porto", when="on Friday")]
    system, user = (message["content"] for message in request["messages"])
    assert json.loads(user)["earlier"] == [{"speaker": "Ana", "text": STRETCH[0].text}]
    assert "I leave" not in system


@pytest.mark.parametrize("change", [{"value": ""}, {"value": "buy a yacht"}, {"predicate": "says"}])
def test_a_malformed_or_invented_fact_is_dropped(change):
    assert extract({"facts": [FACT | change]})[0] == []


def test_a_reply_outside_the_schema_is_asked_for_again():
    bad = {"facts": [FACT | {"polarity": "gossip"}]}
    assert extract(bad, {"facts": []})[0] == []
    with pytest.raises(EndpointFailure, match="gossip"):
        extract(bad)
