"""Scores `ask` on question sets: right, wrong and unknown answers, confidence, time and RAM.

A scenario is a folder with `observations.jsonl` and `questions.jsonl`. By default those in
`benchmarks/held_out` and `$ROBOMEM_DATA/scenarios` are scored, and then all the held-out ones
together. With `ROBOMEM_LLM_URL` set, it scores the endpoint policy.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from robomem import Answer, Memory, Settings
from robomem.app.models import library_for

ROOT = Path(__file__).resolve().parent.parent
MOST_WORDS = 30
SURE = 0.8
#: Written without sight of the code. Reading their failures would spoil that, so none is listed.
HELD_OUT = ROOT / "benchmarks" / "held_out"
#: Questions about the robot's own doings. They are scored only if their folders are named.
HELD_OUT_TASKS = ROOT / "benchmarks" / "held_out_tasks"
HEDGE = re.compile(r"\b(maybe|perhaps|possibly|either|not sure)\b", re.IGNORECASE)

Question = dict[str, Any]


@dataclass(frozen=True)
class Result:
    question: Question
    answer: Answer
    wall_s: float

    @property
    def right(self) -> bool:
        return is_right(self.question, self.answer)


def is_right(question: Question, answer: Answer) -> bool:
    if question.get("unanswerable"):
        return answer.status == "unknown"
    text = answer.answer
    if answer.status != "answered" or len(text.split()) > MOST_WORDS or HEDGE.search(text):
        return False
    if question["kind"] == "yes_no":
        text = text.split()[0]

    def holds(phrase: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE))

    required = question.get("require") or [question["accept"]]
    wanted = all(any(map(holds, phrases)) for phrases in required)
    return wanted and not any(map(holds, question.get("reject", ())))


def share(results: list[Result]) -> str:
    return f"{sum(result.right for result in results)}/{len(results)}"


def report(name: str, results: list[Result]) -> None:
    given = [result for result in results if result.answer.status != "unknown"]
    wrong = sum(not result.right for result in given)
    needless = sum(not result.right for result in results) - wrong
    by_kind, times_s = defaultdict(list), defaultdict(list)
    for result in results:
        by_kind[result.question["kind"]].append(result)
        is_where = result.question["kind"] == "where_now"
        times_s["where-is" if is_where else "the rest"].append(result.wall_s)
    citing = [
        any(hit.source_id in result.question["evidence"] for hit in result.answer.evidence)
        for result in given
        if result.right
    ]
    print(f"{name}: {share(results)} right, {wrong} wrong, {needless} needlessly unknown")
    print("  " + ", ".join(f"{kind} {share(found)}" for kind, found in sorted(by_kind.items())))
    print(f"  at {SURE} or more: {share([r for r in given if r.answer.confidence >= SURE])}")
    print(f"  right answers that cite listed evidence: {sum(citing)}/{len(citing)}")
    medians = (f"{what} {1000 * statistics.median(s):.0f} ms" for what, s in times_s.items())
    print(f"  median time: {', '.join(medians)}", flush=True)


def replay(memory: Memory, log: Path, with_facts: bool) -> None:
    """Ingest a log. A task relies on its `looked_up` questions, which are asked at its start."""
    lines = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines() if line]
    with tempfile.TemporaryDirectory() as folder:
        part = Path(folder) / log.name
        for index, line in enumerate(lines):
            if questions := line.pop("looked_up", None):
                part.write_text("".join(f"{json.dumps(each)}\n" for each in lines[:index]))
                memory.ingest(part, wait=with_facts)
                line["answers"] = [memory.ask(q, at=line["time"]).answer_id for q in questions]
        part.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
        memory.ingest(part, wait=with_facts)


def score(folder: Path, settings: Settings, library: Any, with_facts: bool) -> list[Result]:
    lines = (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    results = []
    with tempfile.TemporaryDirectory() as place, Memory.open(place, settings) as memory:
        memory.models.library = library  # One copy of each model serves all the memories.
        replay(memory, folder / "observations.jsonl", with_facts)
        memory.warm_up()
        for question in map(json.loads, filter(str.strip, lines)):
            started = time.perf_counter()
            asked = {key: question.get(key) for key in ("at", "asker")}
            answer = memory.ask(question["question"], **asked)
            results.append(Result(question, answer, time.perf_counter() - started))
    return results


def main() -> None:
    data = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--wrong", action="store_true", help="list the failures")
    parser.add_argument("--no-facts", action="store_true", help="answer without learning facts")
    parser.add_argument("--out", type=Path, help="write the held-out confidences, for a diagram")
    arguments = parser.parse_args()
    settings = Settings.from_environment(time_zone="UTC", deadline_s=600)
    library, held_out = library_for(settings), []
    parents = HELD_OUT, data / "scenarios"
    for folder in arguments.folders or [each for p in parents for each in sorted(p.glob("*/"))]:
        results = score(folder, settings, library, not arguments.no_facts)
        report(folder.name, results)
        if folder.resolve().parent in (HELD_OUT, HELD_OUT_TASKS):
            held_out += results
        elif arguments.wrong:
            for failed in (result for result in results if not result.right):
                answer = failed.answer
                print(f"  {failed.question['question']} -> {answer.answer} {answer.confidence}")
    if held_out:
        report("held out", held_out)
    if arguments.out:
        given = [result for result in held_out if result.answer.status == "answered"]
        arguments.out.write_text(json.dumps([(r.answer.confidence, r.right) for r in given]))
    print(f"resident: {psutil.Process().memory_info().rss / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
