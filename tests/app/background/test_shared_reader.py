import os
import sys
from contextlib import nullcontext

import pytest

from robomem.app.shared_reader import SharedReader, reader_address, serving_reader
from robomem.records.text_models import ScoredReply

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="abstract sockets are Linux's")


class Echo:
    def __init__(self, name):
        self.name, self.prompts = name, []

    def complete(self, prompts):
        self.prompts += prompts
        if "fail" in prompts and self.name == "served":
            raise RuntimeError("out of memory")
        return [ScoredReply(f"{self.name} {prompt}", 0.5) for prompt in prompts]

    def replies(self, prompts, most, check):
        return [[reply] * most for reply in self.complete(prompts)]


def texts(folder, *prompts):
    reader = SharedReader(reader_address(folder), lambda: Echo("own"), lambda _: None)
    return [reply.text for reply in reader.complete(prompts)]


def serving(folder, reader=None):
    return serving_reader(reader_address(folder), lambda: reader or Echo("served"), nullcontext)


def test_a_reader_is_shared_while_it_is_served_and_only_for_its_memory(tmp_path):
    assert texts(tmp_path, "a") == ["own a"]
    with serving(tmp_path), serving(tmp_path, Echo("second")):
        assert texts(tmp_path, "a", "Łucja", "\ud800") == ["served a", "served Łucja", "served ?"]
        assert texts(tmp_path / "other", "a") == ["own a"]
    assert texts(tmp_path, "a") == ["own a"]


def test_alternatives_are_served_and_their_time_is_reported(tmp_path):
    spent_s = []
    with serving(tmp_path):
        reader = SharedReader(reader_address(tmp_path), pytest.fail, spent_s.append)
        assert reader.replies(["a"], 2, lambda: None) == [[ScoredReply("served a", 0.5)] * 2]
    assert len(spent_s) == 1


def test_a_failure_in_the_server_loses_no_prompt(tmp_path, caplog):
    with serving(tmp_path):
        assert texts(tmp_path, "a", "b", "fail") == ["served a", "served b", "own fail"]
        assert texts(tmp_path, "c") == ["served c"]
    assert "out of memory" in caplog.text


def test_no_prompt_goes_to_another_user(tmp_path, monkeypatch):
    served, someone_else = Echo("served"), os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: someone_else)
    with serving(tmp_path, served):
        assert texts(tmp_path, "the code is 4711") == ["own the code is 4711"]
    assert served.prompts == []
