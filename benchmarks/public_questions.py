"""Scores `ask` on public question sets. `locomo.py` scores LoCoMo.

Usage: python -m benchmarks.public_questions friendsqa|realtalk|egolife|navqa [--sample N]

A question that is not answered scores 0. No facts are learnt.
"""

import argparse
import json
import lzma
import math
import random
import re
import statistics
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from functools import cache
from pathlib import Path

from benchmarks.locomo import DATA, SETTINGS, TURN_S, f1
from robomem import Memory
from robomem.app.models import library_for
from robomem.language.stems import content_stems

#: NaVQA's own tolerances.
NEAR_M, NEAR_MINUTES = 15.0, 0.5


@cache
def library():
    return library_for(SETTINGS)


@contextmanager
def remembering(lines):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.jsonl"
        log.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
        with Memory.open(Path(folder) / "memory", SETTINGS) as memory:
            memory.models.library = library()
            memory.ingest(log, wait=False)
            yield memory


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def sampled(items, count):
    return random.Random(0).sample(items, min(count, len(items)))


def turn(start, index, speaker, text):
    time = start + timedelta(seconds=TURN_S * index)
    said = {"type": "utterance", "speaker": speaker} if speaker else {"type": "note"}
    return {"time": time.isoformat(), "text": text} | said


def friendsqa(count):
    """One scene is one memory. The best of a question's answers counts."""
    data = json.loads((DATA / "UNSTATED_friendsqa" / "friendsqa_dev.json").read_text())["data"]
    scenes = [scene for episode in data for scene in episode["paragraphs"]]
    start, asked = datetime(2026, 3, 2, 9, tzinfo=timezone.utc), defaultdict(list)
    for index, question in sampled([(i, q) for i, s in enumerate(scenes) for q in s["qas"]], count):
        asked[index].append(question)
    for index, questions in asked.items():
        lines = [
            turn(start, n, said["speakers"][0].replace("#NOTE#", ""), said["utterance"])
            for n, said in enumerate(scenes[index]["utterances:"])
            if said["utterance"].strip()
        ]
        with remembering(lines) as memory:
            for question in questions:
                answer = memory.ask(question["question"], at=start + timedelta(hours=2))
                wanted = [each["answer_text"] for each in question["answers"]]
                yield question, wanted[0], answer, max(f1(answer.value or "", w) for w in wanted)


def realtalk(count):
    chats = [json.loads(p.read_text()) for p in sorted((DATA / "UNSTATED_realtalk").glob("*.json"))]
    chosen = sampled([(i, q) for i, chat in enumerate(chats) for q in chat["qa"]], count)
    for index, chat in enumerate(chats):
        lines = []
        for name in filter(re.compile(r"session_\d+").fullmatch, chat):
            start = datetime.strptime(chat[f"{name}_date_time"], "%d.%m.%Y, %H:%M:%S")
            spoken = enumerate(said for said in chat[name] if said["clean_text"].strip())
            lines += (turn(start, n, said["speaker"], said["clean_text"]) for n, said in spoken)
        with remembering(lines) as memory:
            for question in (question for i, question in chosen if i == index):
                answer = memory.ask(question["question"], at=max(line["time"] for line in lines))
                wanted = question["answer"]
                yield question, wanted, answer, f1(answer.value or "", wanted)


def egolife(count):
    folder = DATA / "UNSTATED_egolife"
    lines = json_lines(lzma.decompress((folder / "observations.jsonl.xz").read_bytes()).decode())
    with remembering(lines) as memory:
        for question in sampled(json_lines((folder / "questions.jsonl").read_text()), count):
            asked = {key: question[key] for key in ("at", "asker", "choices")}
            asked["choices"] = list(dict.fromkeys(asked["choices"]))  # A few offer one twice.
            answer = memory.ask(question["question"], **asked)
            yield question, question["answer"], answer, answer.value == question["answer"]


def navqa(count):
    folder = DATA / "NONCOMMERCIAL_navqa"
    with remembering(json_lines((folder / "seq0_observations.jsonl").read_text())) as memory:
        for question in sampled(json_lines((folder / "seq0_questions.jsonl").read_text()), count):
            answer = memory.ask(question["question"], at=question["at"], since=question["since"])
            yield question, question["answers"], answer, is_near_enough(question, answer)


def is_near_enough(question, answer):
    kind, wanted = question["type"], question["answers"]
    if answer.status != "answered":
        return False
    if kind == "position":
        spot = answer.position
        return bool(spot) and math.dist((spot.x, spot.y, spot.z), wanted[kind]) <= NEAR_M
    if kind == "time":
        ago = answer.time and datetime.fromisoformat(question["at"]) - answer.time
        return ago is not None and abs(ago.total_seconds() / 60 - wanted[kind]) <= NEAR_MINUTES
    if kind == "duration":
        return abs((answer.duration_s or math.inf) / 60 - wanted[kind]) <= NEAR_MINUTES
    said = content_stems(answer.value or "") - content_stems(question["question"])
    # NaVQA has a chat model judge its text answers, which are whole sentences. Here, an answer is
    # right if it adds something to the question, and the sentence has all that it adds.
    return bool(said) and any(said <= content_stems(text) for text in wanted["text"])


def main():
    sets = {each.__name__: each for each in (friendsqa, realtalk, egolife, navqa)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=sets)
    parser.add_argument("--sample", type=int, default=100, help="how many questions, seeded")
    parser.add_argument("--show", action="store_true", help="print every answer")
    arguments = parser.parse_args()
    scores, unknown = [], 0
    for question, wanted, answer, score in sets[arguments.name](arguments.sample):
        scores.append(score)
        unknown += answer.status != "answered"
        if arguments.show:
            print(f"{score:.1f} {question['question']} [{wanted}] -> {answer.answer}", flush=True)
    mean = statistics.fmean(scores)
    print(f"{arguments.name}: {mean:.3f} on {len(scores)} questions, {unknown} not answered")


if __name__ == "__main__":
    main()
