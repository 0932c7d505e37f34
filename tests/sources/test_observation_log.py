import json
import os
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.logs import LogLine
from robomem.sources.json_lines import read_json_lines
from robomem.sources.limits import MAX_LINE_CHARACTERS, MAX_LOG_BYTES
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions

TIME = datetime(2026, 3, 2, 8, 5, tzinfo=timezone.utc)
SAID = '{"id":"7","time":"2026-03-02T08:05Z","type":"utterance","speaker":"Zoé","text":"Tea."}'
SEEN = '{"time":"2026-03-02T08:05Z","type":"sighting","label":"mug","position":[1,2,0]}'
LOG = f"{SAID}\n{SEEN}\n"
EXPECTED = [
    LogLine(type="utterance", time=TIME, id="7", speaker="Zoé", text="Tea."),
    LogLine(type="sighting", time=TIME, label="mug", position=Position("map", "default", 1, 2, 0)),
]

VARIANTS = {
    "plain": LOG.encode(),
    "no last newline": LOG.strip().encode(),
    "crlf and blanks": LOG.replace("\n", "\r\n \r\n").encode(),
    "cr": LOG.replace("\n", "\r").encode(),
    **{name: LOG.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "joined files": f"\ufeff{SAID}\n\ufeff{SEEN}".encode(),
    "case": LOG.replace('"type":"sighting"', '" Type":"SIGHTING"').replace("mug", "Mug").encode(),
    "decomposed and padded": LOG.replace("Zoé", " Zoe\u0301\u00a0").encode(),
    "full width": LOG.replace("mug", "\uff4dug.").encode(),
    "coloured": LOG.replace("Tea.", r"\u001b[32mTea.\u001b[0m").encode(),
    "no position": LOG.replace('"text"', '"position":[NaN,NaN,NaN],"text"').encode(),
    "half a position": LOG.replace('"text"', '"position":[1,NaN,2],"text"').encode(),
    "no height": LOG.replace("[1,2,0]", "[1,2,NaN]").encode(),
    "numeric id": LOG.replace('"7"', "7").encode(),
    "other keys": LOG.replace('"type"', '"x":{"y":1},"place":null,"on":NaN,"type"').encode(),
    "named axes": LOG.replace("[1,2,0]", '{"X":"1","y":2}').encode(),
    "naive time": LOG.replace("T08:05Z", " 09:05").encode(),
    "ros stamp": LOG.replace('"2026-03-02T08:05Z"', '{"sec":1772438700,"nanosec":0}').encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_alike(tmp_path, variant):
    path = tmp_path / "log día 1.txt"
    path.write_bytes(VARIANTS[variant])
    log = open_source(path, SourceOptions(time_zone=ZoneInfo("Europe/Paris")))
    assert (log.name, log.lines) == ("log día 1.txt", EXPECTED)


def changed(**fields):
    return json.dumps(json.loads(SAID) | fields).encode()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (SAID[:-9].encode(), "cut short"),
        (SAID.replace('"', "'").encode(), "not valid JSON"),
        (b"1", "not a JSON object"),
        (b"[", "is a JSON array"),
        (b'{"a":' * 500_000 + b"1" + b"}" * 500_000, "nested too deeply"),
        (SAID.encode("latin-1"), "save the file as UTF-8"),
        (changed(text="\ud800"), "UTF-8"),
        (changed(type="smell"), "'smell' is unknown"),
        (changed(time=None), '"time" is missing'),
        (changed(time="01/02/2026"), "ambiguous"),
        (changed(end="2020-01-01"), "before"),
        (changed(text=" "), '"text" is missing'),
        (changed(text="a" * 20_001), "longer than 20,000"),
        (changed(speaker=["Ana"]), '"speaker" must be text'),
        (changed(type="absence"), 'needs a "name"'),
        (changed(position=[1, "inf", 2]), "three numbers"),
        (b"x" * (MAX_LINE_CHARACTERS + 1), "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_left_out_and_named_with_its_cause(tmp_path, line, cause):
    path = tmp_path / "log.jsonl"
    path.write_bytes(SAID.encode() + b"\n\n" + line + b"\n" + SEEN.encode() + b"\n{")
    log = open_source(path)
    assert log.lines == EXPECTED
    first, last = log.warnings
    assert first.startswith("left out line 3: ") and cause in first
    assert last.startswith("left out line 5: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_log_cut_anywhere_in_its_last_line_keeps_the_rest(tmp_path, encoding):
    path, content = tmp_path / "log.jsonl", f"{LOG}{SAID}".encode(encoding)
    for size in range(len(LOG.encode(encoding)) + 1, len(content)):
        path.write_bytes(content[:size])
        log = open_source(path)
        assert log.lines == EXPECTED
        assert [warning[:16] for warning in log.warnings] == ["left out line 3:"]


def test_zeros_at_the_start_spoil_only_the_first_line(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(bytes(512) + f"{SAID}\n{SAID}\n{SEEN}".encode())
    log = open_source(path)
    assert log.lines == EXPECTED and log.warnings[0].startswith("left out line 1: ")


def test_very_many_bad_lines_are_all_named(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text(f"{SEEN}\n{{}}\n" * 102)
    assert open_source(path).warnings[-1].endswith("lines: 202, 204")


def test_a_mostly_bad_file_is_refused(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text(f"{SEEN}\n{{}}\nnonsense\n")
    with pytest.raises(BadInput, match=r'log.jsonl: line 2: "type" .*2 of its 3 lines are bad'):
        open_source(path)


def chicago_log(tmp_path, *times, **more):
    """Summer time ended there on 2 November 2025, so 01:00 to 02:00 came twice."""
    path = tmp_path / "log.jsonl"
    lines = ({"type": "note", "text": "Tick.", "time": f"2025-11-02 {t}", **more} for t in times)
    path.write_text("\n".join(map(json.dumps, lines)))
    return open_source(path, SourceOptions(time_zone=ZoneInfo("America/Chicago"))).lines


@pytest.mark.parametrize(
    ("local", "utc"),
    [
        ("01:15 01:45 01:05 01:50 02:10", "06:15 06:45 07:05 07:50 08:10"),
        ("02:10 01:50 01:05 01:45 00:30", "08:10 07:50 07:05 06:45 05:30"),
        ("01:45 01:05", "06:45 07:05"),
        ("01:15:05 01:15:02 01:20", "06:15 06:15 06:20"),
        ("01:45-05:00 01:05-05:00", "06:45 06:05"),
    ],
)
def test_the_order_of_the_file_settles_the_hour_that_repeats(tmp_path, local, utc):
    assert [f"{line.time:%H:%M}" for line in chicago_log(tmp_path, *local.split())] == utc.split()


def test_a_line_may_end_after_the_clocks_went_back(tmp_path):
    [line] = chicago_log(tmp_path, "01:58", end="2025-11-02 01:03")
    assert (line.end - line.time).total_seconds() == 300


def test_an_oversized_log_is_refused_unread(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text(LOG)
    os.truncate(path, MAX_LOG_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 256 MiB"):
        open_source(path)


def test_the_line_reader_streams(tmp_path):
    path = tmp_path / "questions.jsonl"
    path.write_text('\n{"ID": 1}\nbroken')
    lines = read_json_lines(path)
    assert next(lines) == (2, {"ID": 1})
    with pytest.raises(BadInput, match="line 3"):
        next(lines)
