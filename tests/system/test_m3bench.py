"""The M3-Bench runner, on the demo's recording, with a scripted policy and judge."""

import json
import shutil
from datetime import timedelta

import pytest

from benchmarks import m3bench
from robomem.app.settings import Settings
from robomem.demo.setup import stage_recording
from tests.support.scripted_server import READY, ScriptedServer, calls, says

QUESTION = {"question": "What is David allergic to?", "answer": "peanuts", "type": ["Person"]}


def reply(request):
    """Answers with the first record that it is shown of an allergy."""
    last = request["messages"][-1]
    if "tools" in request and len(request["tools"]) == 1:
        return READY
    if "tools" in request:
        for record in json.loads(last["content"]).get("records", []):
            if "allergic" in record["text"]:
                return calls(
                    "answer", status="answered", answer=record["text"], evidence=[record["ref"]]
                )
        return calls("answer", status="unknown")
    if request["messages"][0]["content"] == m3bench.JUDGE:
        marked = json.loads(last["content"])
        return says({"right": marked["reference"] in marked["given"]})
    return says({"facts": []} if "response_format" in request else "A photograph.")


@pytest.mark.system
@pytest.mark.models
def test_answers_are_judged_and_see_no_later_clip(tmp_path, monkeypatch, capsys):
    shutil.copyfile(stage_recording(Settings()), tmp_path / "room_01.mp4")
    questions = [
        QUESTION,
        QUESTION | {"before_clip": 9},
        QUESTION | {"before_clip": 0},
        QUESTION | {"answer": "cats"},
    ]
    videos = {
        name: {"video_path": f"data/videos/{name}.mp4", "qa_list": questions}
        for name in ("room_01", "room_02")
    }
    annotations, results = tmp_path / "robot.json", tmp_path / "results.jsonl"
    annotations.write_text(json.dumps(videos))
    # The whole recording is about one real clip long, and David speaks in its second half.
    monkeypatch.setattr(m3bench, "CLIP", timedelta(seconds=10))
    with ScriptedServer(reply) as server:
        monkeypatch.setenv("ROBOMEM_LLM_URL", server.url)
        monkeypatch.setenv("ROBOMEM_LLM_MODEL", "scripted")
        assert m3bench.main([str(annotations), str(tmp_path), "--results", str(results)]) == 0
    rows = list(map(json.loads, results.read_text().splitlines()))
    assert [row["right"] for row in rows] == [True, True, False, False]
    assert [row["given"]["status"] for row in rows[2:]] == ["unknown", "answered"]
    printed = capsys.readouterr().out
    assert "50.0 %" in printed
    assert "left out: 1" in printed


def test_before_clip_counts_whole_clips_from_zero():
    question = m3bench.Question("Why?", "Because.", before_clip=13)
    assert (m3bench.asked_at(question) - m3bench.START).total_seconds() == pytest.approx(7 * 60)


def test_there_is_no_score_without_an_endpoint(tmp_path, capsys):
    assert m3bench.main([str(tmp_path / "robot.json"), str(tmp_path)]) == 2
    assert "ROBOMEM_LLM_URL" in capsys.readouterr().err
