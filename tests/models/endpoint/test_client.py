import base64
import time

import pytest

from robomem.models.endpoint.client import ATTEMPTS, Endpoint
from robomem.models.endpoint.dialect import THINKING_TOKENS
from robomem.models.endpoint.transport import base_url
from robomem.records.chat import ContextOverflow, Deadline
from robomem.records.errors import BadInput, EndpointFailure
from tests.support.scripted_server import HANG, READY, Reply, ScriptedServer, fails, says


def endpoint(server, model="tiny", key=None, **options):
    return Endpoint(server.url, model, key, **{"backoff_s": 0.001} | options)


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_any_usual_spelling_of_the_address_works(path):
    assert base_url(f" http://localhost:8080{path}") == "http://localhost:8080/v1"


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://localhost", "http://", "http://localhost:x"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(BadInput, match="ROBOMEM_LLM_URL"):
        base_url(url)


@pytest.mark.parametrize(
    ("replies", "form"),
    [
        ([READY], "tool calls"),
        ([fails(503, "loading"), READY], "tool calls"),
        ([fails(400, "no tools"), says({"tool": "ready"})], "JSON schema"),
        ([says("Sure!"), says('```json\n{"tool": "ready", "arguments": {}}\n```')], "JSON schema"),
    ],
)
def test_the_check_finds_the_form_that_works(replies, form):
    with ScriptedServer(*replies) as server:
        assert endpoint(server).check() == form
        assert ("tools" in server.requests[-1]) == (form == "tool calls")


FAULTS = [
    (fails(429), "limiting our rate"),
    (fails(500, "on fire"), "on fire"),
    (Reply(b"<html>"), "not of the OpenAI protocol"),
    (Reply({"choices": []}), "not of the OpenAI protocol"),
    (says("<think>hm"), "malformed"),
]


@pytest.mark.parametrize(("fault", "cause"), FAULTS)
def test_retries_outlast_a_passing_fault_but_are_bounded(fault, cause):
    with ScriptedServer(fault, says("A cat."), fault) as server:
        client = endpoint(server)
        assert client.look([], "What?") == "A cat."
        with pytest.raises(EndpointFailure, match=cause):
            client.look([], "What?")
        assert len(server.requests) == 2 + ATTEMPTS


def test_a_silent_server_times_out_and_is_then_left_to_rest():
    with ScriptedServer(HANG) as server:
        client = endpoint(server, timeout_s=0.05, cooldown_s=60)
        for _ in range(2):
            with pytest.raises(EndpointFailure, match="timed out"):
                client.look([], "What?")
        assert len(server.requests) <= ATTEMPTS


def test_a_server_that_comes_back_is_used_again():
    with ScriptedServer(*[fails(503)] * ATTEMPTS, READY) as server:
        client = endpoint(server, cooldown_s=0)
        with pytest.raises(EndpointFailure):
            client.check()
        assert client.check() == "tool calls"


def test_a_server_that_has_stopped_cannot_be_reached():
    with ScriptedServer(READY) as server:
        client = endpoint(server)
    with pytest.raises(EndpointFailure, match="cannot be reached"):
        client.check()


def test_retry_after_is_heeded_unless_it_outlasts_our_patience():
    with ScriptedServer(
        fails(429, Retry_After=0.1), says("Yes."), fails(429, Retry_After=99)
    ) as server:
        client, started = endpoint(server), time.monotonic()
        client.look([], "What?")
        assert time.monotonic() - started >= 0.1
        with pytest.raises(EndpointFailure):
            client.look([], "What?", deadline=Deadline(30))
        assert len(server.requests) == 3


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_refusal_is_not_retried_and_never_shows_the_key(status):
    with ScriptedServer(fails(status, "bad key sesame")) as server:
        with pytest.raises(EndpointFailure, match=str(status)) as failure:
            endpoint(server, key="sesame").look([], "What?")
        assert "sesame" not in str(failure.value)
        assert [headers["Authorization"] for headers in server.headers] == ["Bearer sesame"]


def test_nothing_goes_elsewhere_and_no_other_credential_is_sent(monkeypatch):
    with (
        ScriptedServer(says("Elsewhere.")) as other,
        ScriptedServer(fails(307, Location=f"{other.url}/chat/completions")) as server,
    ):
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "private")
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(EndpointFailure, match="307"):
            endpoint(server).look([], "What?")
        assert other.requests == []
        assert "private" not in str(server.headers[0])


def test_images_travel_as_data_addresses():
    with ScriptedServer(says("Two.")) as server:
        endpoint(server).look([b"one", b"two"], "How many?", max_tokens=9)
        (request,) = server.requests
    *images, text = request["messages"][0]["content"]
    assert [base64.b64decode(i["image_url"]["url"].split(",")[1]) for i in images] == [
        b"one",
        b"two",
    ]
    assert (text["text"], request["max_tokens"]) == ("How many?", 9)


def test_a_model_that_refuses_sampling_settings_is_asked_without_them():
    with ScriptedServer(fails(400, "Use 'max_completion_tokens' instead."), says("Hi.")) as server:
        assert endpoint(server).look([], "What?") == "Hi."
        assert server.requests[1].keys() == {"model", "messages", "max_completion_tokens"}


def test_a_servers_only_model_needs_no_name():
    with ScriptedServer(Reply({"data": [{"id": "solo"}]}), READY) as server:
        endpoint(server, None).check()
        assert server.requests[1]["model"] == "solo"
    with (
        ScriptedServer(Reply({"data": [{"id": "a"}, {"id": "b"}]})) as server,
        pytest.raises(EndpointFailure, match=r"ROBOMEM_LLM_MODEL.*a, b"),
    ):
        endpoint(server, None).check()


OVERFLOWS = [
    "'max_tokens' or 'max_completion_tokens' is too large: 1024. This model's maximum context "
    "length is 4096 tokens and your request has 3300 input tokens (1024 > 4096 - 3300).",
    "This model's maximum context length is 4096 tokens. However, you requested 5060 tokens",
    "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
]


@pytest.mark.parametrize("error", OVERFLOWS)
def test_an_overflow_lowers_the_limit_of_that_request_alone(error):
    with ScriptedServer(fails(400, error), says("Hi.")) as server:
        client = endpoint(server)
        for _ in range(2):
            client.look([], "What?", 1024)
    assert [request["max_tokens"] for request in server.requests] == [1024, 512, 1024]
    assert server.requests[0] == server.requests[2]


@pytest.mark.parametrize("status", [400, 500])
def test_a_prompt_that_is_too_long_is_not_sent_again(status):
    with ScriptedServer(fails(status, OVERFLOWS[0])) as server, pytest.raises(ContextOverflow):
        endpoint(server).look([], "What?")
    assert len(server.requests) == 1


def test_a_change_of_parameters_that_did_not_help_is_forgotten():
    refusal = fails(400, "bad image, with max_completion_tokens=None")
    with ScriptedServer(refusal, refusal, says("Hi.")) as server:
        client = endpoint(server)
        with pytest.raises(EndpointFailure, match="bad image"):
            client.look([], "What?")
        client.look([], "What?")
    assert server.requests[0] == server.requests[2]


@pytest.mark.parametrize(
    "thoughts",
    [
        "<think>A {dog}?</think>",
        "A {dog}?\nNo.\n</think>\n\n",
        "<thinking>Hm.</thinking>",
        "[THINK]Hm.[/THINK]",
        "Hm.</seed:think>",
    ],
)
def test_thoughts_are_not_text(thoughts):
    with ScriptedServer(says(f"{thoughts}A cat.")) as server:
        assert endpoint(server).look([], "What?") == "A cat."


def cut_off(**message):
    return Reply({"choices": [{"message": message, "finish_reason": "length"}]})


@pytest.mark.parametrize(
    "thinking",
    [cut_off(reasoning="Hm"), cut_off(reasoning_content="Hm"), cut_off(content="<think>Hm")],
)
@pytest.mark.parametrize("effort", ["heeded", "ignored", "refused"])
def test_thinking_is_turned_off_or_else_given_room(thinking, effort):
    def serve(request):
        is_off = request.get("reasoning_effort") == "none"
        if is_off and effort == "refused":
            return fails(400, "invalid think value: none")
        is_done = (is_off and effort == "heeded") or request["max_tokens"] > 1000
        return says("A cat.") if is_done else thinking

    with ScriptedServer(serve) as server:
        client = endpoint(server)
        assert client.look([], "What?") == "A cat."
        sent = len(server.requests)
        client.look([], "What?")
    (again,) = server.requests[sent:]
    assert again["max_tokens"] == 64 + THINKING_TOKENS * (effort != "heeded")


def test_a_caption_that_is_merely_cut_off_is_kept():
    with ScriptedServer(cut_off(content="<think>\n</think>A cat on a")) as server:
        assert endpoint(server).look([], "What?") == "A cat on a"
    assert len(server.requests) == 1


def test_a_model_that_takes_tools_only_without_reasoning_gets_them():
    def serve(request):
        if "max_tokens" in request:
            return fails(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if request.get("reasoning_effort") != "none":
            return fails(
                400,
                "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            )
        return READY

    with ScriptedServer(serve) as server:
        assert endpoint(server).check() == "tool calls"


@pytest.mark.parametrize("name", ["temperature", "parallel_tool_calls", "tool_choice"])
def test_a_refused_parameter_is_left_out_and_nothing_else_changes(name):
    with ScriptedServer(fails(400, f"Unsupported parameter: '{name}'"), READY) as server:
        assert endpoint(server).check() == "tool calls"
    first, second = server.requests
    assert second == {key: value for key, value in first.items() if key != name}


def test_the_root_of_a_schema_is_an_object():
    with ScriptedServer(fails(400), says({"call": {"tool": "ready", "arguments": {}}})) as server:
        endpoint(server).check()
    schema = server.requests[-1]["response_format"]["json_schema"]["schema"]
    assert schema["type"] == "object"
    assert "anyOf" not in schema
