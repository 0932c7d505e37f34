"""The SDK's client, a real `robomem mcp` process and real models."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from robomem import Memory, Settings
from robomem.records.outcomes import Trace
from robomem.store.ingest_lock import ingest_lock
from tests.support.guarded import ingest_lines, line, said

pytestmark = [pytest.mark.system, pytest.mark.models]


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "memory", Settings.from_environment(time_zone="UTC")) as memory:
        ingest_lines(memory, said(0, "Ana", "I drink green tea every morning.", id="u1"))
        yield memory


def command(memory, *options):
    return [sys.executable, "-m", "robomem", "mcp", "--memory", str(memory.store.folder), *options]


def test_a_client_lists_the_tools_and_gets_cited_answers_while_another_process_ingests(memory):
    program, *arguments = command(memory, "--pictures")
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))

    async def dialogue():
        steps = []

        async def on_progress(progress, total, message):
            steps.append(message)

        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=on_progress)
                assert not result.is_error, result.content
                return result.structured_content

            listed = await client.list_tools()
            assert {"ask", "where", "remember", "picture"} <= {tool.name for tool in listed.tools}
            drink = await call("ask", question="What does Ana drink?")
            assert (drink["status"], "green tea" in drink["answer"]) == ("answered", True)
            assert "u1" in [hit["source_id"] for hit in drink["evidence"]]
            assert (await call("ask", question="Where is the kite?"))["status"] == "unknown"
            assert steps[0] == drink["steps"][0]["summary"]

            ingest_lines(memory, line(60, "sighting", name="kite", place="shed"))
            with ingest_lock(memory.store.folder, "another ingest"):
                assert (await call("where", entity="kite"))["place"] == "shed"
                note = await call("remember", text="The gate code is 4417.")
                code = await call("ask", question="What is the gate code?")
                assert note["id"] in [hit["id"] for hit in code["evidence"]]

            seen = await call("wait_for", entity="kite", since="2026-03-01T00:00")
            assert seen["place"] == "shed"
            assert "shed" in (await call("where_to_look", entity="kite"))["answer"]

            await call("remember", text="I put the kite in the attic.", speaker="Ana")
            assert "attic" in (await call("where", entity="kite"))["answer"]

    asyncio.run(dialogue())


def test_a_read_only_server_prints_only_the_protocol_keeps_nothing_and_ends_with_its_input(memory):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    question = {"name": "ask", "arguments": {"question": "When did you first see Ana?"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(memory, "--read-only"), **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["serverInfo"]["name"] == "robomem"
        send(method="notifications/initialized")
        answer = send(id=2, method="tools/call", params=question)["structuredContent"]
        rest, _ = server.communicate(timeout=120)
    assert (answer["status"], answer["answer_id"]) == ("answered", None)
    assert (server.returncode, rest) == (0, "")
    assert memory.store.select(Trace) == []


def test_ctrl_c_ends_a_server_that_waits_for_input(memory):
    with subprocess.Popen(command(memory), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == -signal.SIGINT
