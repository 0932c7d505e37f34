"""Runs the manual's examples. One that a `text` block follows must print just that."""

import os
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import av
import pytest
from skimage import data as photos

from robomem import Memory, Settings
from tests.support.guarded import ingest_lines, line, said
from tests.support.manual import ROOT, Block, blocks

#: Examples that need a server are run where there is one, from the page itself.
RUN_ELSEWHERE = {
    ("behaviour-trees.md", "python"): "tests/ros/live/check_example_planner.py",
    ("neo4j.md", "cypher"): "tests/graph/syncing.py",
    ("planners.md", "python"): "tests/ros/live/check_planners.py",
}
RELEASED = Path(__file__).with_name("released_examples.md")
NOT_PROGRAMS = ("", "sh", "text", "json", "yaml", "xml")
EXAMPLES = [
    pytest.param(block, after.code if after.language == "text" else None, id=block.page.name)
    for block, after in pairwise([*blocks(), *blocks(RELEASED), Block(ROOT, "", "")])
    if block.language not in NOT_PROGRAMS and (block.page.name, block.language) not in RUN_ELSEWHERE
]


def test_every_example_is_run_by_some_test():
    assert {example.values[0].language for example in EXAMPLES} == {"python"}
    for (page, language), test in RUN_ELSEWHERE.items():
        source = (ROOT / test).read_text(encoding="utf-8")
        assert page in source and f"```{language}" in source


def test_the_example_log_and_places_load(open_memory, tmp_path):
    examples = blocks(ROOT / "docs/reference/formats.md")
    (log,) = (b.code for b in examples if b.language == "json")
    (places,) = (b.code for b in examples if b.language == "yaml")
    (tmp_path / "log.jsonl").write_text(log)
    (tmp_path / "places.yaml").write_text(places)
    memory = open_memory()
    assert [place.name for place in memory.load_places(tmp_path / "places.yaml")] == [
        "kitchen",
        "dock",
    ]
    added = memory.ingest(tmp_path / "log.jsonl", wait=False)
    assert (added.utterances, added.sightings, added.absences, added.notes) == (1, 1, 1, 1)


@pytest.fixture(scope="module")
def household(tmp_path_factory):
    """A folder with the `my-memory` and `morning.mp4` that the examples speak of."""
    folder = tmp_path_factory.mktemp("household")
    with Memory.open(folder / "my-memory", Settings.from_environment(time_zone="UTC")) as memory:
        ingest_lines(
            memory,
            said(0, "Ana", "I drink green tea every morning.", place="kitchen"),
            line(60, "sighting", label="mug", place="kitchen", position=[1.2, 0.4, 0.9]),
            line(90, "sighting", name="keys", place="hall", on="shelf"),
        )
    with av.open(folder / "morning.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=2, width=600, height=400, bit_rate=2_000_000)
        for _ in range(4):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(photos.coffee(), format="rgb24")))
        video.mux(stream.encode())
    return folder


@pytest.mark.models
@pytest.mark.parametrize(("example", "expected"), EXAMPLES)
def test_an_example_runs(example, expected, household, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(household, tmp_path / "copy"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("ROBOMEM_CAPTIONS", "false")  # they take half a minute
    exec(compile(example.code, example.page.name, "exec"), {"__name__": "__main__"})
    printed = capfd.readouterr().out
    assert printed
    assert printed == (expected or printed)
