"""Commands with which a user teaches and corrects the memory."""

import argparse
from pathlib import Path

from robomem.cli.common import (
    Commands,
    add_command,
    open_memory,
    print_json,
    report,
    report_entities,
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "enroll", _enroll, "teach a person, or an object")
    parser.add_argument("name", metavar="NAME", help="or the id of a known one")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PHOTO_OR_AUDIO")
    parser.add_argument("--new", action="store_true", help="not the known one of that name")
    parser.add_argument("--kind", choices=("person", "object"), default="person")
    parser.add_argument("--owner", metavar="NAME_OR_ID", help="the person who owns the object")

    parser = add_command(commands, "rename", _rename, "name a person, object or place")
    parser.add_argument("entity", metavar="NAME_OR_ID")
    parser.add_argument("name", metavar="NEW_NAME")

    parser = add_command(commands, "unname", _unname, "take back a wrong name")
    parser.add_argument("entity", metavar="NAME_OR_ID")
    parser.add_argument("name", metavar="WRONG_NAME")

    parser = add_command(commands, "relabel", _relabel, "correct an object's class, for good")
    parser.add_argument("entity", metavar="NAME_OR_ID")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("label", nargs="?", metavar="LABEL")
    what.add_argument("--no-object", action="store_true", help="nothing is there; hide it")

    parser = add_command(commands, "merge", _merge, "say that two entities are one")
    parser.add_argument("keep", metavar="KEEP", help="the one whose id stays")
    parser.add_argument("other", metavar="OTHER")

    parser = add_command(commands, "split", _split, "undo a merge")
    parser.add_argument(
        "entity", metavar="NAME_OR_ID", help="a merged id to set free; else the latest merge goes"
    )

    parser = add_command(commands, "keep-apart", _keep_apart, "say that two entities are two")
    parser.add_argument("entities", nargs=2, metavar="NAME_OR_ID")

    parser = add_command(commands, "retract", _retract, "say that a fact is wrong")
    parser.add_argument("fact_id", metavar="FACT_ID", help="from `show` or `history`")
    parser.add_argument("--undo", action="store_true", help="let it hold again")

    parser = add_command(commands, "mend", _mend, "correct a sentence's words or its speaker")
    parser.add_argument("record_id", metavar="RECORD_ID", help="from `search`")
    parser.add_argument("--text", metavar="TEXT", help="what was really said")
    parser.add_argument("--english", metavar="TEXT", help="its meaning, if in another language")
    parser.add_argument("--speaker", metavar="NAME_OR_ID", help="who really said it")

    parser = add_command(commands, "remember", _remember, "keep a note, or someone's words")
    parser.add_argument("text", nargs="+", metavar="TEXT")
    parser.add_argument("--at", metavar="TIME", help="when it happened; now, by default")
    parser.add_argument("--speaker", metavar="NAME", help="who said these words")
    parser.add_argument("--place", metavar="NAME", help="where it happened")
    parser.add_argument("--no-wait", action="store_true", help="leave facts to `robomem learn`")

    add_command(commands, "reindex", _reindex, "move the memory to the models of --model-set")


def _enroll(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        entity = memory.enroll(
            arguments.name,
            *arguments.paths,
            new=arguments.new,
            kind=arguments.kind,
            owner=arguments.owner,
        )
    report_entities(arguments, "Enrolled", [entity])


def _rename(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Renamed", [memory.rename(arguments.entity, arguments.name)])


def _unname(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Now", [memory.unname(arguments.entity, arguments.name)])


def _relabel(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        entity = memory.relabel(arguments.entity, arguments.label)
    verb = "No object" if arguments.no_object else f"Relabelled as {arguments.label}"
    report_entities(arguments, verb, [entity])


def _merge(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Merged", [memory.merge(arguments.keep, arguments.other)])


def _split(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Apart", memory.split(arguments.entity))


def _keep_apart(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Apart", memory.keep_apart(*arguments.entities))


def _retract(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        fact = (memory.reinstate if arguments.undo else memory.retract)(arguments.fact_id)
    report(arguments, fact, f"{'Holds again' if arguments.undo else 'Retracted'}: {fact.text}")


def _mend(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        hit = memory.mend(
            arguments.record_id,
            text=arguments.text,
            speaker=arguments.speaker,
            english=arguments.english,
        )
    report(arguments, hit, f"Now: {': '.join(filter(None, (hit.speaker, hit.text)))}")


def _remember(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        hit = memory.remember(
            " ".join(arguments.text),
            at=arguments.at,
            speaker=arguments.speaker,
            place=arguments.place,
            wait=not arguments.no_wait,
        )
    report(arguments, hit, f"Remembered as {hit.id}.")


def _reindex(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        summary = memory.reindex(progress=True)
    if arguments.json:
        print_json(summary)
        return
    print(f"Made {summary.samples} vectors anew. Models: {', '.join(summary.models.values())}.")
    report_entities(arguments, "Enroll again", summary.enroll_again)
