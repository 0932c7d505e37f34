"""LoCoMo: the evidence recall@10 of `Memory.search`, and the word F1 of `Memory.ask`'s value.

Usage: python benchmarks/locomo.py [--answers N] [--no-search] [--rerank] [--no-facts]

Only each `conversation` is ingested, as an observation log with photo captions appended.
"""

import argparse
import json
import os
import random
import re
import statistics
import string
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from pathlib import Path

from robomem.app.memory import Memory
from robomem.app.models import library_for
from robomem.app.settings import Settings

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
#: Search's design and weights were chosen on these conversations, and on no others.
DEVELOPMENT = ("conv-26", "conv-42", "conv-47")
MIN_RECALL = 0.80
TURN_S = 20
SETTINGS = Settings(time_zone="UTC", device="cpu", fall_back=False, deadline_s=600)


def log_lines(conversation):
    """LoCoMo dates only its sessions, so turns are spaced evenly from each one's start."""
    for name, turns in conversation.items():
        if not re.fullmatch(r"session_\d+", name):
            continue
        start = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
        for index, turn in enumerate(turns):
            said = start.replace(tzinfo=timezone.utc) + timedelta(seconds=TURN_S * index)
            photo = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield {
                "id": turn["dia_id"],
                "time": said.isoformat(),
                "type": "utterance",
                "speaker": turn["speaker"],
                "text": turn["text"] + photo,
            }


def evidence_of(question):
    """A few entries hold two ids, or a stray colon."""
    pairs = re.findall(r"D:?(\d+):(\d+)", " ".join(question["evidence"]))
    return {f"D{int(session)}:{int(turn)}" for session, turn in pairs}


def answer_words(text):
    """Without case, punctuation or articles. Words are not stemmed."""
    text = str(text).lower().translate(str.maketrans("", "", string.punctuation))
    return [word for word in text.split() if word not in ("a", "an", "the", "and")]


def f1(answer, reference):
    given, wanted = Counter(answer_words(answer)), Counter(answer_words(reference))
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0


def remember(sample, folder, library, with_facts):
    memory = Memory.open(folder / sample["sample_id"], SETTINGS)
    memory.models.library = library  # One copy of each model serves all the memories.
    log = folder / f"{sample['sample_id']}.jsonl"
    log.write_text("".join(f"{json.dumps(line)}\n" for line in log_lines(sample["conversation"])))
    memory.ingest(log, wait=with_facts)
    return memory


def print_means(title, scores):
    """`scores` holds (conversation, category, score)."""
    groups = defaultdict(list)
    for _, category, score in sorted(scores, key=lambda row: row[1]):
        groups[f"{category} {CATEGORIES[category]}"].append(score)
    for name, _, score in scores:
        groups["development" if name in DEVELOPMENT else "held out"].append(score)
    groups["all"] = [score for *_, score in scores]
    print(title)
    for group, values in groups.items():
        print(f"  {group:16}{statistics.fmean(values):.3f}  ({len(values)} questions)")


def measure_search(memories, questions, rerank):
    scores, cpu_s = [], []
    for name, question in questions:
        if wanted := evidence_of(question):
            started = time.process_time()
            hits = memories[name].search(question["question"], 10, types="utterance", rerank=rerank)
            cpu_s.append(time.process_time() - started)
            found = wanted & {hit.source_id for hit in hits}
            scores.append((name, question["category"], len(found) / len(wanted)))
    print_means("Evidence recall@10", scores)
    print(f"  median CPU time {1000 * statistics.median(cpu_s):.0f} ms a search")
    return statistics.fmean(score for *_, score in scores)


def measure_answers(memories, questions, count):
    sample = random.Random(0).sample(questions, min(count, len(questions)))
    scores, unknown = [], 0
    for memory in memories.values():
        memory.warm_up()
    for name, question in sample:
        # Asked when the conversation ends, so that the score does not depend on today's date.
        at = max(
            person.last_seen for person in memories[name].entities("person") if person.last_seen
        )
        answer = memories[name].ask(question["question"], at=at)
        unknown += answer.status != "answered"
        score = f1(answer.value or "", question["answer"])
        scores.append((name, question["category"], score))
    print_means(
        f"Word F1 of value, on a seeded sample of {len(sample)} of {len(questions)}", scores
    )
    print(f"  {unknown} were not answered, and score 0")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--answers", type=int, default=100, help="how many questions to ask")
    parser.add_argument("--no-search", action="store_true", help="measure answers only")
    parser.add_argument("--rerank", action="store_true", help="search with the reranker")
    parser.add_argument("--no-facts", action="store_true", help="answer without learning facts")
    parser.add_argument("--memories", type=Path, help="keep the memories here for another run")
    arguments = parser.parse_args()

    samples = json.loads((DATA / "NONCOMMERCIAL_locomo" / "locomo.json").read_text())
    questions = [
        (sample["sample_id"], question)
        for sample in samples
        for question in sample["qa"]
        if question["category"] in CATEGORIES
    ]
    with ExitStack() as stack:
        folder = arguments.memories or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        library = library_for(SETTINGS)
        for role in ("text", "reranker"):
            print(role, library.status(role, library.choose(role)).hashes)
        with_facts = arguments.answers > 0 and not arguments.no_facts
        memories = {
            sample["sample_id"]: stack.enter_context(remember(sample, folder, library, with_facts))
            for sample in samples
        }
        missed = not arguments.no_search and (
            measure_search(memories, questions, arguments.rerank) < MIN_RECALL
        )
        if arguments.answers > 0:
            measure_answers(memories, questions, arguments.answers)
    sys.exit(f"recall is below the target of {MIN_RECALL}" if missed else 0)


if __name__ == "__main__":
    main()
