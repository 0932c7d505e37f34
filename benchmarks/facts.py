"""Measures fact learning: against a key, on commands, and on real talk with its cost.

Usage: python -m benchmarks.facts held_out|validation|huric|egolife|live

With `ROBOMEM_LLM_URL` set, the last three measure the endpoint's extractor.
"""

import argparse
import lzma
import random
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from benchmarks.locomo import DATA
from benchmarks.public_questions import json_lines, library, remembering, turn
from robomem.language.spoken_numbers import in_digits
from robomem.language.stems import content_stems
from robomem.memory.facts import notation
from robomem.memory.facts.extractor import OnboardExtractor
from robomem.records.entities import Entity
from robomem.records.facts import Fact
from training.facts.corpus import conversations, read_conversations
from training.facts.examples import labelled_stretches

HELD_OUT = Path(__file__).parent / "held_out_facts"
EGOLIFE_LINES, LIVE_LINES, SAMPLED_FACTS = 10_000, 2_000, 100
#: The facts of earlier lines were read while the extractor was made.
UNREAD_FROM = 30_000
#: A longer gap in a log is a break in the recording, and no time in which to learn.
MAX_GAP = timedelta(minutes=1)


def overlap(one, other):
    one, other = (content_stems(in_digits(words or "") or words or "") for words in (one, other))
    return 2 * len(one & other) >= max(min(len(one), len(other)), bool(one and other))


def matches(found, wanted):
    """The same subject, predicate and sign, and half the words of the qualifier and the value."""
    one, other = content_stems(found.subject), content_stems(wanted.subject)
    has_same_head = content_stems(found.subject.split()[-1]) == content_stems(
        wanted.subject.split()[-1]
    )
    return (
        has_same_head
        and (one <= other or other <= one)
        and found.predicate == wanted.predicate
        and (found.polarity == "positive") == (wanted.polarity == "positive")
        and overlap(found.qualifier, wanted.qualifier)
        and overlap(found.value, wanted.value)
    )


def score(labelled, show=False):
    """A fact that a conversation tells twice counts once."""
    extractor = OnboardExtractor(model)
    right = given = recalled = keyed = 0
    for conversation in labelled:
        stretches, keys = zip(*labelled_stretches([conversation]), strict=True)
        found = {statement for each in extractor.extract(stretches) for statement in each}
        wanted = {statement for each in keys for statement in each}
        wrong = [f for f in found if not any(matches(f, w) for w in wanted)]
        missed = [w for w in wanted if not any(matches(f, w) for f in found)]
        right, given = right + len(found) - len(wrong), given + len(found)
        recalled, keyed = recalled + len(wanted) - len(missed), keyed + len(wanted)
        for label, statements in (("wrong", wrong), ("missed", missed)) if show else ():
            for statement in statements:
                print(f"{label}: {notation.written(statement)}")
    print(f"precision {right / given:.2f} ({right}/{given}),", end=" ")
    print(f"recall {recalled / keyed:.2f} ({recalled}/{keyed})")


def model(role):
    return library().load(role, library().name_for(role))


def held_out():
    """Its mistakes are not listed, since reading them would spoil the set."""
    score([each for path in sorted(HELD_OUT.glob("*.txt")) for each in read_conversations(path)])


def validation():
    score(conversations()[1], show=True)


def huric():
    rows = (DATA / "huric" / "commands.tsv").read_text(encoding="utf-8").splitlines()
    start = datetime(2026, 3, 2, tzinfo=timezone.utc)
    lines = [
        turn(start + timedelta(hours=hour), 0, "Ana", row.split("\t")[2])
        for hour, row in enumerate(rows)
    ]
    with remembering(lines) as memory:
        memory.learn()
        facts = memory.store.select(Fact)
    count = sum(len(fact.sources) for fact in facts if fact.kind == "instruction")
    print(f"{count} standing instructions from {len(rows)} commands, and {len(facts)} facts in all")


def egolife_lines(count, start=0):
    packed = (DATA / "UNSTATED_egolife" / "observations.jsonl.xz").read_bytes()
    return json_lines(lzma.decompress(packed).decode())[start : start + count]


def egolife():
    """Prints a sample of the facts with their lines, for someone else to judge."""
    lines, started = egolife_lines(EGOLIFE_LINES, UNREAD_FROM), time.perf_counter()
    with remembering(lines) as memory:
        memory.learn()
        wall_s, store = time.perf_counter() - started, memory.store
        facts = store.select(Fact)
        numbers = {line["id"]: number for number, line in enumerate(lines)}
        for fact in random.Random(0).sample(facts, min(SAMPLED_FACTS, len(facts))):
            print(f"FACT: {store.entity_index.render(fact.text)}")
            number = numbers[store.get(fact.sources[0].observation_id).source_id]
            for line in lines[max(0, number - 5) : number + 1]:
                print(f"    {line.get('speaker', 'note')}: {line['text']}")
        things = sum(entity.kind == "object" for entity in store.select(Entity))
    print(f"{len(facts)} facts and {things} things from {len(lines)} lines in {wall_s:.0f} s")


def live():
    """Learns from one line at a time, as a robot does, and compares the CPU with the log's time."""
    lines = egolife_lines(LIVE_LINES)
    times = [datetime.fromisoformat(line["time"]) for line in lines]
    lasted = sum(map(lambda a, b: min(b - a, MAX_GAP), times, times[1:]), timedelta())
    with remembering(lines) as memory:
        jobs = memory.write_path.jobs
        jobs.warm_up()
        started = time.process_time()
        while jobs.run_some(["facts"], {}):
            pass
        cores = (time.process_time() - started) / lasted.total_seconds()
    print(f"{cores:.3f} cores, on {len(lines)} lines in {lasted}")


def main():
    parts = {each.__name__: each for each in (held_out, validation, huric, egolife, live)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
