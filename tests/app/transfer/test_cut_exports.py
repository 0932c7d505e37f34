"""An export that lacks any part of itself is not taken for a whole one."""

import json
import random

import pytest

from robomem.records.errors import BadInput
from tests.support.guarded import ingest_lines, said


@pytest.fixture
def lines(open_memory, robomem):
    talk = (said(n, name, f"Crate {n} is here.") for n, name in enumerate(["Ilse", "Omar"] * 3))
    ingest_lines(open_memory("source"), *talk)
    return robomem("export", memory="source").out.splitlines(keepends=True)


def test_a_cut_anywhere_is_refused_and_adds_nothing(lines, open_memory, tmp_path):
    text, copy, path = "".join(lines), open_memory("copy"), tmp_path / "cut.jsonl"
    inner = range(1, len(lines))
    cuts = [
        *(lines[:n] for n in inner),
        *(lines[n:] for n in inner),
        *(lines[:n] + lines[n + 1 :] for n in inner),
        *(text[:n] for n in random.Random(0).sample(range(len(text) - 1), 30)),
        lines[1:-1],
        lines + lines[:-1],
    ]
    for cut in cuts:
        path.write_text("".join(cut))
        with pytest.raises(BadInput):
            copy.import_(path)
    assert copy.store.size() == 0
    path.write_text(text + text)
    assert copy.import_(path).changed == len(lines) - 2


def test_partial_takes_the_whole_records_of_a_cut_export(lines, robomem, tmp_path):
    last = max(n for n, line in enumerate(lines) if "Crate" in line)
    kept = [line for line in lines[:last] if '"kind":"person"' not in line]
    (tmp_path / "cut.jsonl").write_text("".join(kept) + lines[last][:50])
    assert "--partial" in robomem("import", tmp_path / "cut.jsonl", status=2).err
    assert "cut short" in robomem("import", tmp_path / "cut.jsonl", "--partial").err
    assert robomem("export").out.count("Crate") == 5
    assert {e["name"] for e in robomem("entities").lines} == {"Ilse", "Omar"}
    robomem("check")


def test_an_export_of_format_1_has_no_end_and_imports_with_a_warning(lines, robomem, tmp_path):
    header = json.dumps({**json.loads(lines[0]), "format": 1})
    (tmp_path / "old.jsonl").write_text("".join([header, "\n", *lines[1:-1]]))
    result = robomem("import", tmp_path / "old.jsonl")
    assert result.lines[0]["changed"] == len(lines) - 2
    assert "format 1" in result.err


def test_a_cut_export_of_format_1_is_refused_if_it_lacks_what_its_records_need(
    lines, open_memory, tmp_path
):
    old = [json.dumps({**json.loads(lines[0]), "format": 1}) + "\n", *lines[1:-1]]
    types = [json.loads(line)["type"] for line in old]
    last_episode = max(n for n, name in enumerate(types) if name == "episode")
    copy, path = open_memory("copy"), tmp_path / "old.jsonl"
    for kept in range(types.index("utterance") + 1, last_episode + 1):
        path.write_text("".join(old[:kept]))
        with pytest.raises(BadInput, match="cut short"):
            copy.import_(path)
    assert copy.store.size() == 0
    assert copy.import_(path, partial=True).changed == last_episode - 1
