"""`robomem forget`: shows what an erasure would do, asks, and carries it out."""

import argparse
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING

from robomem.cli.common import (
    open_memory,
    print_json,
    printable,
    report,
    show_time,
)
from robomem.records.answers import EntityRef
from robomem.records.errors import BadInput
from robomem.records.reports import AffectedRecord, ErasureSummary, ForgetSummary, SpanSummary

if TYPE_CHECKING:
    from robomem.app.memory import Memory

log = logging.getLogger(__name__)

_SENTENCE_ID = re.compile(r"(utterance|note|summary)_[0-9a-f]{20}")


def run_forget(arguments: argparse.Namespace) -> None:
    is_span = arguments.since is not None or arguments.until is not None
    if [arguments.entity is not None, is_span, arguments.finish].count(True) != 1:
        raise BadInput("give a name or an id, or else --since and --until, or else --finish")
    # Refuse a blank time, so that an unset shell variable cannot widen the span to erase.
    if "" in (arguments.since, arguments.until):
        raise BadInput("a time cannot be blank")
    if (arguments.also or arguments.keep) and (arguments.entity is None or _is_sentence(arguments)):
        raise BadInput("--also and --keep need a name or an id to forget")
    if arguments.finish and arguments.dry_run:
        raise BadInput("--finish erases no records, so it has no dry run")
    with open_memory(arguments) as memory:
        if arguments.finish:
            memory.store.purge()
            report(arguments, {"erased": {}}, "No erased bytes are left.")
            return
        summary, zone = _run(memory, arguments), memory.settings.zone
    if arguments.json:
        print_json(summary)
    else:
        _print(_preview(summary, zone) if summary.dry_run else _result(summary, zone))
    if isinstance(summary, ForgetSummary) and not summary.dry_run:
        for other in summary.maybe_them:
            log.warning("%s may be the same person; if so, forget them too", _entity(other))
        if summary.in_doubt:
            log.warning("kept %d that may mean them", len(summary.in_doubt))


def _is_sentence(arguments: argparse.Namespace) -> bool:
    return bool(_SENTENCE_ID.match(arguments.entity or ""))


def _run(memory: "Memory", arguments: argparse.Namespace) -> ErasureSummary:
    forget: Callable[..., ErasureSummary] = (
        partial(memory.forget_sentence, arguments.entity)
        if _is_sentence(arguments)
        else partial(memory.forget, arguments.entity, also=arguments.also, keep=arguments.keep)
    )
    dry_run = arguments.dry_run or not arguments.yes
    summary: ErasureSummary = (
        memory.forget_between(arguments.since, arguments.until, dry_run=dry_run)
        if arguments.entity is None
        else forget(dry_run=dry_run)
    )
    if arguments.dry_run or arguments.yes:
        return summary
    _confirm(summary, memory.settings.zone)
    if isinstance(summary, SpanSummary):
        return memory.forget_between(summary.since, summary.until)
    return forget(plan_id=summary.plan_id) if isinstance(summary, ForgetSummary) else forget()


def _confirm(summary: ErasureSummary, zone: tzinfo) -> None:
    """Show the preview and ask the user to confirm, on standard error to keep standard output
    clean.
    """
    print(*map(printable, _preview(summary, zone)), sep="\n", file=sys.stderr)
    if not sys.stdin.isatty():
        raise BadInput("forgetting cannot be undone; add --yes to go ahead")
    print("This cannot be undone. Erase it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadInput("nothing was erased")


def _print(lines: Iterator[str]) -> None:
    print(*map(printable, lines), sep="\n")


def _preview(summary: ErasureSummary, zone: tzinfo) -> Iterator[str]:
    yield from _totals("Would erase", summary, zone)
    facts = {fact.id for fact in summary.facts_about_others}
    words = [record for record in summary.erased_records if record.text and record.id not in facts]
    yield from _listed("Would be erased:", words, zone)
    yield from _listed("Facts about others that would be erased:", summary.facts_about_others, zone)
    yield from _listed("Would be kept, as changed here:", summary.scrubbed, zone)
    if isinstance(summary, ForgetSummary):
        yield from _listed("In doubt, and kept unless you add --also ID:", summary.in_doubt, zone)
        if summary.maybe_them:
            yield f"May be the same person, and kept: {_entities(summary.maybe_them)}"


def _result(summary: ErasureSummary, zone: tzinfo) -> Iterator[str]:
    """Yield the result's lines.

    They do not quote what was erased, since output often ends up in a log.
    """
    yield from _totals("Erased", summary, zone)
    if isinstance(summary, ForgetSummary):
        yield from _listed("In doubt, and kept:", summary.in_doubt, zone)


def _totals(verb: str, summary: ErasureSummary, zone: tzinfo) -> Iterator[str]:
    if isinstance(summary, ForgetSummary):
        yield f"{verb}: {_entity(summary.entity)}"
    elif isinstance(summary, SpanSummary):
        since, until = (show_time(time, zone) for time in (summary.since, summary.until))
        yield f"{verb}: {since or 'all'} to {until}"
    else:
        yield f"{verb}: one sentence"
    yield ", ".join(f"{kind} {count}" for kind, count in summary.erased.items()) or "no records"
    if summary.erased_entities:
        yield f"That includes: {_entities(summary.erased_entities)}"


def _listed(heading: str, records: Sequence[AffectedRecord], zone: tzinfo) -> Iterator[str]:
    if records:
        yield from ("", heading)
    for record in records:
        words = ": ".join(filter(None, (record.speaker, record.text)))
        yield f"  {show_time(record.time, zone)}  {record.id}  {words}"
        if record.reason:
            yield f"    Why: {record.reason}"


def _entities(entities: Sequence[EntityRef]) -> str:
    return ", ".join(map(_entity, entities))


def _entity(entity: EntityRef) -> str:
    return printable(f"{entity.name or 'unnamed ' + entity.kind} ({entity.id})")
