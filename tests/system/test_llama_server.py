"""The protocol, against a real server. Its model is too small to be judged on its answers."""

import io
import socket
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

from robomem.memory.facts import endpoint_extractor
from robomem.memory.facts.endpoint_extractor import EndpointExtractor
from robomem.models.endpoint import Endpoint
from robomem.reasoning.endpoint_policy import EndpointPolicy
from robomem.reasoning.loop import UNKNOWN, reason
from robomem.records.chat import Deadline
from robomem.records.errors import EndpointFailure
from robomem.records.text_models import Line
from tests.support.recalling import World

pytestmark = [pytest.mark.system, pytest.mark.models]

LLAMA = Path(__file__).resolve().parents[2] / "build" / "llama"
KEY = "test-key"
START_UP_S = 120


def serve(folder, *options):
    if not (LLAMA / "ready.json").exists():
        pytest.skip("no llama-server: run scripts/setup_llama_server.py, which needs micromamba")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [LLAMA / "env/bin/llama-server", "--model", LLAMA / "model.gguf", *options]
    command += ["--host", "127.0.0.1", "--port", port, "--api-key", KEY, "--no-warmup"]
    command += ["--threads", 1, "--ctx-size", 4096, "--parallel", 1]
    log_path = folder / "server.log"
    with log_path.open("w") as log:
        server = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + START_UP_S
        while "server is listening" not in log_path.read_text(errors="replace"):
            assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def plain_url(tmp_path_factory):
    """A server that sees images and has no tool calls."""
    options = ("--mmproj", LLAMA / "mmproj.gguf", "--no-jinja")
    yield from serve(tmp_path_factory.mktemp("llama"), *options)


@pytest.fixture(scope="module")
def tools_url(tmp_path_factory):
    options = ("--jinja", "--chat-template-file", Path(__file__).with_name("llama_tools.jinja"))
    yield from serve(tmp_path_factory.mktemp("llama"), *options)


def connect(url, key=KEY, max_tokens=128):
    # This model repeats a tool call until its tokens run out.
    return Endpoint(url, key=key, max_tokens=max_tokens, timeout_s=600)


class GivesUp:
    def pursue(self, inquiry):
        return UNKNOWN
        yield


@pytest.mark.parametrize(
    ("url", "form"), [("plain_url", "JSON schema"), ("tools_url", "tool calls")]
)
def test_the_loop_runs_in_the_form_that_the_server_has(request, store, url, form):
    endpoint = connect(request.getfixturevalue(url))
    assert endpoint.check(Deadline(600)) == form
    world = World(store)
    world.see(0, "mug", "kitchen", "counter")
    # Each further tool's description takes this server seconds to read.
    policies = [EndpointPolicy(endpoint, lambda _, answer, __: answer, ["entities", "profile"])]
    policies.append(GivesUp())
    answer = reason("Where is the mug?", world.recall(), policies, rounds=1, deadline_s=900)
    # So small a model may cite records that it invented, but its calls must be well formed.
    assert answer.notice is None or "must be refs" in answer.notice
    step = answer.steps[0]
    assert step.operator in ("entities", "profile")
    assert not step.summary.startswith("bad arguments")


def test_the_model_sees_the_image(plain_url):
    jpeg = io.BytesIO()
    Image.new("RGB", (64, 64), "red").save(jpeg, "JPEG")
    reply = connect(plain_url).look([jpeg.getvalue()], "What colour is this?", 12, Deadline(600))
    assert "red" in reply.lower()


def test_facts_come_in_the_schema(plain_url, monkeypatch):
    """So small a model invents words, so its facts are not held to the talk here."""
    extractor = EndpointExtractor(connect(plain_url, max_tokens=1024), Deadline(900))
    monkeypatch.setattr(endpoint_extractor, "lines_needed", lambda *_: 0)
    (statements,) = extractor.extract([[Line("Ana", "I drink tea every morning.")]])
    assert statements


def test_a_wrong_key_is_named(plain_url):
    with pytest.raises(EndpointFailure, match="ROBOMEM_LLM_KEY"):
        connect(plain_url, "wrong").check()
