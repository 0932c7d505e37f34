"""Scores the on-board policy on question sets, and prints what each of its parts adds.

A scenario is a folder with `observations.jsonl` and `questions.jsonl`. By default those in
`$ROBOMEM_DATA/scenarios`, `benchmarks/questions` and `benchmarks/held_out` are scored. The exit
status is 1 if a target is missed.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robomem import Answer, Memory, Settings
from robomem.reasoning.loop import reason
from robomem.reasoning.onboard.policy import OnboardPolicy

ROOT = Path(__file__).resolve().parent.parent
MOST_WORDS = 30
#: Written without sight of the code. Reading their failures would spoil that, so none is listed.
HELD_OUT = ROOT / "benchmarks" / "held_out"
#: These meet every target. Any other needs only `LEAST_RIGHT_ELSEWHERE`.
REFERENCE = ("household", "office")
LEAST_RIGHT, LEAST_RIGHT_ELSEWHERE, LEAST_CITING, LEAST_UNANSWERABLE = 0.8, 0.6, 0.9, 7 / 8
HEDGE = re.compile(r"\b(maybe|perhaps|possibly|either|not sure)\b", re.IGNORECASE)

Question = dict[str, Any]
Ask = Callable[[Question], Answer]


@dataclass(frozen=True)
class Result:
    question: Question
    answer: Answer
    wall_s: float
    cpu_s: float

    @property
    def right(self) -> bool:
        return is_right(self.question, self.answer)

    @property
    def cites(self) -> bool:
        return any(hit.source_id in self.question["evidence"] for hit in self.answer.evidence)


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


def run(ask: Ask, questions: list[Question]) -> list[Result]:
    results = []
    for question in questions:
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        answer = ask(question)
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        results.append(Result(question, answer, wall_s, cpu_s))
    return results


def share(results: list[Result]) -> str:
    return f"{sum(result.right for result in results)}/{len(results)}"


def median_ms(results: list[Result]) -> str:
    wall_ms = 1000 * statistics.median(result.wall_s for result in results)
    cpu_ms = 1000 * statistics.median(result.cpu_s for result in results)
    return f"{wall_ms:.0f} ms ({cpu_ms:.0f} ms of CPU)"


def report(name: str, results: list[Result], show_wrong: bool) -> None:
    right = [result for result in results if result.right]
    answered = [result for result in right if not result.question.get("unanswerable")]
    by_kind = defaultdict(list)
    for result in results:
        by_kind[result.question["kind"]].append(result)
    wrong = sum(not r.right and r.answer.status != "unknown" for r in results)
    unknown = len(results) - len(right) - wrong
    print(f"{name}: {share(results)} right, {wrong} wrong, {unknown} needlessly unknown")
    print("  " + ", ".join(f"{kind} {share(found)}" for kind, found in sorted(by_kind.items())))
    print(f"  citing listed evidence: {sum(r.cites for r in answered)}/{len(answered)}")
    print(f"  median time: {median_ms(results)}")
    if where := [r for r in results if r.question["kind"] == "where_now"]:
        print(f"  median for where-is: {median_ms(where)}")
    for result in results:
        if show_wrong and not result.right:
            print(f"  wrong: {result.question['question']} -> {result.answer.answer}")


def missed_targets(name: str, results: list[Result]) -> list[str]:
    shares = {"right": ([result.right for result in results], LEAST_RIGHT_ELSEWHERE)}
    if name in REFERENCE:
        answered = [r for r in results if r.right and not r.question.get("unanswerable")]
        shares["right"] = shares["right"][0], LEAST_RIGHT
        shares["citing"] = [result.cites for result in answered], LEAST_CITING
        for kind in sorted({result.question["kind"] for result in results}):
            least = LEAST_UNANSWERABLE if kind == "unanswerable" else 0.5
            shares[kind] = [r.right for r in results if r.question["kind"] == kind], least
    return [
        f"{name}: {what} is below {least:.0%}"
        for what, (marks, least) in shares.items()
        if sum(marks) < least * len(marks)
    ]


def variants(memory: Memory) -> Iterator[tuple[str, Ask]]:
    """The same loop, each time with one part taken away."""

    def asking(rounds: int = memory.settings.rounds, **switches: bool) -> Ask:
        policy = OnboardPolicy(memory.models.get, **switches)
        return lambda q: reason(
            q["question"],
            memory.reading.recall(q.get("at")),
            [policy],
            asker=q.get("asker"),
            rounds=rounds,
        )

    yield "without entity linking", asking(links_entities=False)
    yield "with one round", asking(rounds=1)


def score(folder: Path, show_wrong: bool, ablate: bool) -> list[str]:
    """Prints the figures, and returns the targets that are missed."""
    lines = (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line) for line in lines if line.strip()]
    settings = Settings(time_zone="UTC", models=os.environ.get("ROBOMEM_MODELS"), deadline_s=300)
    with tempfile.TemporaryDirectory() as place, Memory.open(place, settings) as memory:

        def ask(question: Question) -> Answer:
            return memory.ask(
                question["question"], at=question.get("at"), asker=question.get("asker")
            )

        memory.ingest(folder / "observations.jsonl", wait=False)
        memory.warm_up()
        ablations = {}
        if ablate:  # The fact jobs have not run yet. A policy of its own keeps the caches cold.
            policy = OnboardPolicy(memory.models.get)
            ablations["without facts"] = run(
                lambda q: reason(
                    q["question"],
                    memory.reading.recall(q.get("at")),
                    [policy],
                    asker=q.get("asker"),
                ),
                questions,
            )
        memory.learn()
        scored = run(ask, questions)
        report(folder.name, scored, show_wrong and folder.resolve().parent != HELD_OUT)
        if ablate:
            ablations.update((name, run(asking, questions)) for name, asking in variants(memory))
        for name, results in ablations.items():
            print(f"  {name}: {share(results)}")
    return missed_targets(folder.name, scored)


def main() -> None:
    data = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--wrong", action="store_true", help="list the wrong answers")
    parser.add_argument("--ablate", action="store_true", help="also score with each part removed")
    arguments = parser.parse_args()
    parents = data / "scenarios", ROOT / "benchmarks" / "questions", HELD_OUT
    missed = []
    for folder in arguments.folders or [each for p in parents for each in sorted(p.glob("*/"))]:
        missed += score(folder, arguments.wrong, arguments.ablate)
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()
