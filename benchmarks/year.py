"""A simulated year of a household: the disk budget, learning from outcomes, and the unusual.

python benchmarks/year.py [--seed N] [--days N] [--only budget|search|unusual] [--keep DIR] [-v]
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from year_household import ROOMS, Anomaly, Household, at

from robomem import Answer, Memory, Settings
from robomem.records.events import Event

SETTINGS = Settings(robot="year", time_zone="UTC")
LASTING_KINDS = ("lasting facts", "usual places", "notable events")
PASS_DAYS = 28


def weeks(memory: Memory, home: Household, folder: Path, learn: bool) -> Iterator[int]:
    """Ingest a week at a time, and after each yield how many days have passed."""
    for first in range(0, home.days, 7):
        since, until = at(first).isoformat(), at(first + 7).isoformat()
        log = folder / "week.jsonl"
        lines = (line for line in home.lines if since <= line["time"] < until)
        log.write_text("".join(json.dumps(line) + "\n" for line in lines))
        memory.ingest(log, wait=learn)
        yield min(first + 7, home.days)


def live_through(memory: Memory, home: Household, folder: Path, learn: bool) -> list[Event]:
    """Returns the unusual events that were raised meanwhile."""
    feed, events = memory.events(), []
    for _ in weeks(memory, home, folder, learn):
        events += (event for event in feed.poll() if event.kind.startswith("unusual"))
    return events


def tells_of(event: Event, anomaly: Anomaly) -> bool:
    subject = event.entity.name if event.entity else None
    is_same = (subject, event.place) == (anomaly.subject, anomaly.place)
    return is_same and anomaly.start <= event.time <= anomaly.end


def report_unusual(home: Household, events: list[Event], verbose: bool) -> None:
    missed = [a for a in home.anomalies if not any(tells_of(event, a) for event in events)]
    false = [e for e in events if not any(tells_of(e, anomaly) for anomaly in home.anomalies)]
    planted, caught = len(home.anomalies), len(home.anomalies) - len(missed)
    print(f"\nUnusual: caught {caught} of {planted} ({caught / max(planted, 1):.1%}; target 90%)")
    print(f"  false alarms: {len(false)}, or {7 * len(false) / home.days:.2f} a week (target 1)")
    misses = Counter(anomaly.kind for anomaly in missed)
    for kind, count in sorted(Counter(anomaly.kind for anomaly in home.anomalies).items()):
        print(f"  {kind}: {count - misses[kind]} of {count}")
    if verbose:
        print(*(f"  missed {anomaly}" for anomaly in missed), sep="\n")
        print(*(f"  false {event.time:%m-%d} {event.text}" for event in false), sep="\n")


def visits(order: list[str | None], room: str) -> float:
    """Rooms entered until the thing is found. After `order` come the rest, at random."""
    rooms = list(dict.fromkeys(filter(None, order)))
    if room in rooms:
        return rooms.index(room) + 1
    return len(rooms) + (len(ROOMS) - len(rooms) + 1) / 2


def by_probability(answer: Answer) -> list[str | None]:
    options = [(answer.confidence, answer.place)]
    options += [(candidate.probability or 0.0, candidate.place) for candidate in answer.candidates]
    return [place for _, place in sorted(options, key=lambda option: -option[0])]


def by_recency(answer: Answer) -> list[str | None]:
    latest_first = sorted(answer.candidates, key=lambda candidate: candidate.time, reverse=True)
    return [answer.place, *(candidate.place for candidate in latest_first)]


def report_search(memory: Memory, home: Household) -> None:
    counts: dict[str, list[float]] = defaultdict(list)
    for when, thing in home.searches:  # All are read as of their time, so none sees the future.
        answer, (room, _) = memory.reading.recall(when).where(thing.name), thing.spot(when)
        alone = visits([answer.place], room)
        if answer.gone:  # A planner would leave the room that was found empty until last.
            alone = len(ROOMS) if answer.evidence[0].place == room else len(ROOMS) / 2
        counts["last seen alone"].append(alone)
        counts["earlier spots, latest first"].append(visits(by_recency(answer), room))
        counts["probabilities, no feedback"].append(visits(by_probability(answer), room))
    for when, thing in home.searches:
        answer, (room, on) = memory.where(thing.name, at=when), thing.spot(when)
        counts["probabilities with feedback"].append(visits(by_probability(answer), room))
        assert answer.answer_id
        memory.outcome(
            answer.answer_id, answer.place == room, place=room, on=on or "drawer", at=when
        )
    print(f"\nRooms visited to find an object, mean of {len(home.searches)} searches:")
    for name, each in counts.items():
        error = statistics.stdev(each) / len(each) ** 0.5
        print(f"  {name}: {statistics.mean(each):.2f} ± {error:.2f}")


def score(memory: Memory, home: Household, verbose: bool) -> dict[str, list[bool]]:
    right: dict[str, list[bool]] = defaultdict(list)
    for question in home.questions:
        answer = memory.ask(question.text, at=at(home.days), deadline_s=600)
        text = answer.answer.lower()
        holds_all = all(word.lower() in text for word in question.expected)
        right[question.kind].append(answer.status == "answered" and holds_all)
        if verbose and not right[question.kind][-1]:
            print(f"  wrong: {question.text} {answer.answer} {question.expected}")
    return right


def folder_bytes(folder: Path) -> int:
    """Return the size of the memory's files, without the reserve, which holds no data."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "memory.reserve")
    return sum(path.stat().st_size for path in files)


def report_budget(whole: Memory, home: Household, folder: Path, verbose: bool) -> None:
    """A second memory lives through the year under the budget. No question protects a record."""
    whole.store.compact()
    whole_bytes = folder_bytes(whole.store.folder)
    sizes, dropped, taken_s = [], Counter[str](), 0.0
    with Memory.open(folder / "consolidated", SETTINGS) as small:
        for days in weeks(small, home, folder, learn=True):
            if days % PASS_DAYS == 0 or days == home.days:
                started_s = time.process_time()
                done = small.consolidate(budget_mb=whole_bytes / 5e6)
                taken_s += time.process_time() - started_s
                sizes.append(done.bytes_after)
                dropped.update(done.dropped, thinned=done.thinned)
        small.store.compact()
        small_bytes = folder_bytes(small.store.folder)
        print(
            f"\nBudget: {whole_bytes / 1e6:.1f} MB to {small_bytes / 1e6:.1f} MB"
            f" ({small_bytes / whole_bytes:.1%}; target 20%)"
            f"\n  at most {max(sizes) / whole_bytes:.1%} after each of {len(sizes)} passes,"
            f" which took {taken_s:.0f} s of CPU\n  dropped: {dict(dropped)}"
        )
        scores = before, after = [score(memory, home, verbose) for memory in (whole, small)]
    for kind in before:
        print(f"  {kind}: {sum(before[kind])} then {sum(after[kind])} of {len(before[kind])}")
    shares = [100 * statistics.mean(r for k in LASTING_KINDS for r in s[k]) for s in scores]
    print(
        f"  all but routines: {shares[0]:.1f}% then {shares[1]:.1f}%,"
        f" {shares[0] - shares[1]:.1f} points lost (target 2)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--days", type=int, default=364)
    parser.add_argument("--only", choices=("budget", "search", "unusual"))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the memories")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every mistake")
    arguments = parser.parse_args()
    home, only = Household(arguments.seed, arguments.days), arguments.only
    print(f"Seed {arguments.seed}, {home.days} days:", dict(Counter(x["type"] for x in home.lines)))
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(exist_ok=arguments.keep is None)
        with Memory.open(folder / "memory", SETTINGS) as memory:
            events = live_through(memory, home, folder, learn=only in (None, "budget"))
            if only in (None, "unusual"):
                report_unusual(home, events, arguments.verbose)
            if only in (None, "budget"):  # before the searches, whose traces would add to the size
                report_budget(memory, home, folder, arguments.verbose)
            if only in (None, "search"):
                report_search(memory, home)
    print(f"\n{time.process_time():.0f} s of CPU in all")


if __name__ == "__main__":
    main()
