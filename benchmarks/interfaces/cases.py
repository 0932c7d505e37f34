"""What is asked. The operator table and the command line's parser say what there is to ask."""

import argparse
import json
import shlex
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import egolife
from robomem.cli.main import build_parser
from robomem.recall.operator_spec import Operator
from robomem.recall.operator_table import OPERATORS
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.json_values import plain
from robomem.records.observations import Utterance

PERSON, THING = "Jake", "mug"
SENTENCE = "I keep my passport in the blue drawer."
#: `ingest` and `import` add this many lines with texts that are new to the memory.
ADDED_LINES = 1000
#: Values for the arguments that an operator needs, by their names. Each makes a row.
_SAMPLES = {"entity": (THING, PERSON), "what": ("mugs",), "place": ("kitchen",)}
_FREE_TEXTS = ("text", "question")

#: The commands that need arguments, and those that change the memory, in an order that works.
_REPEATABLE = """
    doctor store
    where-like {photo}
    map align --to other --transform 1 0 0 --dry-run
    forget {person} --dry-run
    wait-for mug --since 2024-01-01 --timeout-s 30
"""
_ONCE = """
    export
    backup {scratch}/backup
    check
    remember {sentence} --speaker Alice
    learn
    enroll Priya {portrait}
    rename marker pen
    unname pen marker
    relabel kettle teapot
    merge phone charger
    split phone
    keep-apart phone charger
    retract {fact}
    mend {utterance} --text 'We need a timer.'
    place add pantry --centre 30 30 --radius 1
    place private pantry
    place load {places}
    map load {map}
    report-search mug --pose 1 1 0
    start-task fetch laptop
    finish-task {task} --outcome success
    pin mug
    unpin mug
    outcome {answer} held
    action fetch mug --outcome success
    trust Alice
    distrust Alice
    pause
    resume
    reindex
    ingest {log} --no-wait
    import {export}
    forget umbrella --yes
    forget {person} --yes
    consolidate
"""
NOT_TIMED = {
    "demo": "plays a recording of its own",
    "live": "see benchmarks/live.py",
    "mcp": "serves the MCP rows",
    "view": "serves the viewer's rows",
    "sync": "see benchmarks/graph_writes.py",
    "restore": "see benchmarks/text_throughput.py",
    "/api/keyframe": "these memories have no pictures",
}


class Read(NamedTuple):
    row: str
    operator: Operator
    #: Takes the number of the run, and returns the value of each `Argument`.
    values: Callable[[int], dict]


@cache
def _questions():
    return [each["question"] for each in egolife.questions()]


def question(number):
    """A new one for each run, so that no cache has its answer."""
    return _questions()[number]


def reads():
    for operator in OPERATORS.values():
        command = operator.method.replace("_", "-")
        needed = [argument for argument in operator.arguments if argument.is_required]

        def values(number, variant, needed=needed):
            return {
                each: question(number) if each.name in _FREE_TEXTS else _sample(each, variant)
                for each in needed
            }

        if any(argument.name == "entity" for argument in needed):
            for variant, name in enumerate(_SAMPLES["entity"]):
                yield Read(f"{command} {name}", operator, lambda n, v=variant, f=values: f(n, v))
        else:
            yield Read(command, operator, lambda n, f=values: f(n, 0))


def _sample(argument, variant):
    if not (samples := _SAMPLES.get(argument.name) or argument.choices):
        raise LookupError(f"benchmarks/interfaces/cases.py has no sample {argument.name!r}")
    return samples[variant % len(samples)]


def _command_names(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from [f"{name} {each}" for each in _command_names(command)] or [name]


def commands(placeholders):
    """(row, words, is it repeatable) for each command that is neither `ask` nor an operator.

    One that is not listed above is run with no arguments.
    """
    names = list(_command_names(build_parser()))
    repeatable, once = (
        [*filter(None, map(str.strip, t.splitlines()))] for t in (_REPEATABLE, _ONCE)
    )
    lines = {
        line: max((name for name in names if f"{line} ".startswith(f"{name} ")), key=len)
        for line in (*repeatable, *once)
    }
    covered = {"ask", *NOT_TIMED, *lines.values()}
    covered.update(operator.method.replace("_", "-") for operator in OPERATORS.values())
    for line, name in ({name: name for name in names if name not in covered} | lines).items():
        words = [word.format_map(placeholders) for word in shlex.split(line)]
        yield line if name == "forget" else name, words, line not in once


def prepare(memory, scratch):
    """Gives the memory a fact and an answer, and returns the values of the placeholders."""
    said = next(u for u in memory.store.scan(Utterance) if u.speaker_id)
    text = f"{tag(said.speaker_id)} needs a stopwatch."
    fact = Fact(id=make_id("fact", said.id), time=said.time, text=text, kind="plan")
    memory.write_path.indexer.save(fact.with_sources((Source(said.id, said.time),)))
    places = scratch / "places.json"
    places.write_text(json.dumps({"places": [{"name": "porch", "centre": [40, 40], "radius": 1}]}))
    data = egolife.DATA.parent
    return {
        **{"scratch": scratch, "places": places, "fact": fact.id, "utterance": said.id},
        "sentence": SENTENCE,
        "person": memory.show("Tasha").id,
        "map": _map_of_four_rooms(scratch),
        "task": memory.start_task("tidy").id,
        "answer": memory.where(THING).answer_id,
        "log": _added_log(scratch, "Earlier"),
        "export": _added_export(),
        "portrait": min((data / "london_faces").rglob("neutral_front.jpg")),
        "photo": min((data / "coco_boxes").rglob("*.jpg")),
    }


def _map_of_four_rooms(folder):
    """Rooms of 5 by 5 m in a row, round the made-up sightings, with a door between each two."""
    free = np.zeros((102, 402), bool)
    free[1:-1, 1:-1] = True
    free[18:, 100:400:100] = False
    Image.fromarray(free.astype(np.uint8) * 254).save(folder / "map.png")
    limits = {"negate": False, "occupied_thresh": 0.65, "free_thresh": 0.2}
    fields = {"image": "map.png", "resolution": 0.05, "origin": [-1.5, -2, 0]} | limits
    (path := folder / "map.yaml").write_text(json.dumps(fields))
    return path


def _added_log(folder, prefix):
    lines = egolife.shifted(islice(egolife.lines(), 20_000, 20_000 + ADDED_LINES), egolife.COPIES)
    new = (line | {"text": f"{prefix}, {line['text']}"} for line in lines)
    return egolife.write_log(folder / f"{prefix}.jsonl", new)


def _added_export():
    if not (path := egolife.folder_of("export.jsonl")).exists():
        with TemporaryDirectory() as scratch, egolife.opened(Path(scratch, "memory")) as memory:
            memory.ingest(_added_log(Path(scratch), "Later"), wait=False)
            egolife.drop_fact_jobs(memory)
            egolife.write_log(path, map(plain, memory.export()))
    return path
