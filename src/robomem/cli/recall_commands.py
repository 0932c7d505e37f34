"""The commands that read a memory: `ask`, and one for each read operator."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robomem.cli.common import (
    Commands,
    add_at,
    add_command,
    add_window,
    open_memory,
    print_json,
    settings_from,
    window_from,
)
from robomem.recall.operator_spec import Argument, Operator, full_description
from robomem.recall.operator_table import OPERATORS
from robomem.records.errors import BadInput, DeadlineExceeded

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.app.question_batch import BatchQuestion
    from robomem.cli.remote_memory import RemoteMemory

#: The operator whose text may also come from a file of questions.
_BATCHED = "search"


def register(commands: Commands) -> None:
    parser = add_command(commands, "ask", _ask, "answer a question, with the evidence")
    add_at(parser)
    _add_text_or_batch(parser, "the question")
    parser.add_argument(
        "--since",
        metavar="TIME",
        help='use nothing from before this time, or words such as "today"',
    )
    parser.add_argument(
        "--choice",
        action="append",
        dest="choices",
        metavar="TEXT",
        help="an answer to pick from; give from 2 to 16",
    )
    parser.add_argument(
        "--asker",
        metavar="NAME",
        help='who asks, and so who "I" is and which secrets are told; without it, all are told',
    )
    parser.add_argument("--steps", action="store_true", help="show how the answer was found")
    parser.add_argument("--ros", action="store_true", help="ask the running reasoner node")
    parser.add_argument("--namespace", help="with --ros, that of the node")
    for operator in OPERATORS.values():
        _add_operator(commands, operator)
    parser = add_command(commands, "where-like", _where_like, "where the thing in a photo is")
    add_at(parser)
    parser.add_argument("photo", type=Path, metavar="PHOTO", help="a picture of one thing")


def _add_operator(commands: Commands, operator: Operator) -> None:
    name, summary = operator.method.replace("_", "-"), operator.summary.removesuffix(".")
    parser = add_command(commands, name, partial(_read, operator), summary)
    add_at(parser)
    if operator.has_window:
        add_window(parser)
    for argument in operator.arguments:
        if argument.is_time:
            continue
        if not _is_positional(argument, operator):
            _add_option(parser, argument)
        elif operator.name == _BATCHED:
            _add_text_or_batch(parser, _help(argument))
        else:
            parser.add_argument(
                argument.name,
                nargs="+" if argument.is_required else "*",
                metavar=argument.metavar or argument.name.upper(),
                help=_help(argument),
            )


def _is_positional(argument: Argument, operator: Operator) -> bool:
    return argument is operator.arguments[0] and not (argument.flag or argument.is_time)


def _add_option(parser: argparse.ArgumentParser, argument: Argument) -> None:
    options: dict[str, Any] = {"metavar": argument.metavar, "help": _help(argument)}
    if argument.value_type is bool:
        options = {"action": argparse.BooleanOptionalAction, "help": _help(argument)}
    elif argument.value_type is list and argument.choices:
        # The operator splits the value at its commas.
        options["help"] += "; separate them by commas"
    elif argument.value_type is list:
        options["action"] = "append"
        options["help"] += "; may be repeated"
    elif argument.choices:
        options |= {"type": str.lower, "choices": argument.choices}
    else:
        options["type"] = argument.value_type
    flag = argument.flag or f"--{argument.name.replace('_', '-')}"
    parser.add_argument(flag, dest=argument.name, required=argument.is_required, **options)


def _help(argument: Argument) -> str:
    text = full_description(argument).replace("%", "%%")
    has_default = argument.default and not argument.is_required
    return text[0].lower() + text[1:] + (f" ({argument.default})" if has_default else "")


def _add_text_or_batch(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help=meaning)
    parser.add_argument(
        "--batch",
        type=Path,
        metavar="FILE",
        help="JSON Lines with id, question, [at], [since], and for ask [asker], [choices]",
    )


def _questions(
    memory: "Memory | RemoteMemory", arguments: argparse.Namespace
) -> list["BatchQuestion"]:
    from robomem.app.question_batch import BatchQuestion, read_questions

    if bool(arguments.text) == (arguments.batch is not None):
        raise BadInput("give either TEXT or --batch FILE")
    if arguments.text:
        return [BatchQuestion(None, " ".join(arguments.text))]
    return read_questions(arguments.batch, memory.settings.zone)


def _ask(arguments: argparse.Namespace) -> None:
    from robomem.cli.remote_memory import RemoteMemory

    if arguments.ros:
        with RemoteMemory(settings_from(arguments), arguments.namespace or "/") as remote:
            _answer(remote, arguments)
    elif arguments.namespace:
        raise BadInput("--namespace goes with --ros")
    else:
        with open_memory(arguments) as memory:
            _answer(memory, arguments)


def _answer(memory: "Memory | RemoteMemory", arguments: argparse.Namespace) -> None:
    from msgspec.structs import replace

    from robomem.app.time_arguments import question_start
    from robomem.cli import recall_output
    from robomem.recall.validation import checked_choices
    from robomem.records.answers import Answer

    questions, choices = _questions(memory, arguments), checked_choices(arguments.choices)
    # A line's time may clash with an option's. Find that out before any answer is printed.
    for each in questions:
        question_start(each.since or arguments.since, each.at or arguments.at, memory.settings.zone)
    for question in questions:
        try:
            answer = memory.ask(
                question.text,
                at=question.at or arguments.at,
                since=question.since or arguments.since,
                asker=question.asker or arguments.asker,
                choices=question.choices or choices,
            )
        except DeadlineExceeded as error:
            answer = Answer(
                status="unknown", answer="I ran out of time.", notice=f"There was {error}."
            )
        if arguments.json:
            print_json(replace(answer, id=question.id))
        else:
            recall_output.print_question(question, arguments.batch is not None)
            recall_output.print_answer(answer, memory.settings.zone, arguments.steps)


def _read(operator: Operator, arguments: argparse.Namespace) -> None:
    from robomem.cli import recall_output

    keywords = _keywords(operator, arguments)
    with open_memory(arguments) as memory:
        if operator.name == _BATCHED:
            _search(memory, arguments, keywords)
            return
        result = getattr(memory, operator.method)(**keywords)
        if arguments.json:
            for line in result if isinstance(result, list) else [result]:
                print_json(line)
        else:
            recall_output.PRINTERS[operator.returns](result, memory.settings.zone)


def _where_like(arguments: argparse.Namespace) -> None:
    from robomem.cli import recall_output

    with open_memory(arguments) as memory:
        answer = memory.where_like(arguments.photo, at=arguments.at)
        if arguments.json:
            print_json(answer)
        else:
            recall_output.print_answer(answer, memory.settings.zone)


def _keywords(operator: Operator, arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for the operator's `Memory` method."""
    keywords = {"at": arguments.at}
    for argument in operator.arguments:
        value = getattr(arguments, argument.name)
        if _is_positional(argument, operator):
            value = " ".join(value) or ("" if argument.is_required else None)
        if value is not None:
            keywords[argument.parameter] = value
    return keywords | (window_from(arguments) if operator.has_window else {})


def _search(memory: "Memory", arguments: argparse.Namespace, keywords: dict[str, Any]) -> None:
    from robomem.cli import recall_output

    for question in _questions(memory, arguments):
        asked: dict[str, Any] = {"text": question.text, "at": question.at or arguments.at}
        if question.since:
            asked["since"] = question.since
        hits = memory.search(**(keywords | asked))
        if arguments.json:
            print_json({"id": question.id, "hits": hits})
        else:
            recall_output.print_question(question, arguments.batch is not None)
            recall_output.print_hits(hits, memory.settings.zone)
