"""How a read operator is declared. The declarations themselves are in `operator_table`.

This module imports only the standard library, so that `robomem --help` stays quick.
"""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import wraps
from types import UnionType
from typing import Any, ForwardRef, Literal, TypeVar, Union, cast, get_args, get_origin

F = TypeVar("F", bound=Callable[..., Any])

#: The default of an argument that must be given.
REQUIRED = inspect.Parameter.empty

_DOCSTRING_WIDTH = 88
_RAISES = """\
Raises:
    BadInput: An argument is blank, too long or out of range, or a time cannot be read.
    ModelUnavailable: A model that the read needs cannot be loaded."""


@dataclass(frozen=True)
class Argument:
    """Describes one parameter of an operator. Put it in the parameter's `Annotated` type."""

    #: Shown by `help()`, by `robomem COMMAND --help` and in the MCP schema.
    description: str
    #: The argument's name in tool calls and in `Recall`, if it is not the Python parameter's.
    name: str = ""
    #: The only description that a reasoning model sees. Keep it short: it is in every prompt.
    hint: str = ""
    #: The allowed values of a text, or of each item of a list. A `Literal` type fills this in.
    choices: tuple[str, ...] = ()
    #: The largest value of a whole number. The smallest is 1.
    maximum: int | None = None
    #: The command-line flag. By default it is `--name`, and a first argument has none.
    flag: str = ""
    metavar: str | None = None
    #: The fields of the ROS request that carry the argument. By default it is the field with the
    #: argument's name.
    ros_fields: tuple[str, ...] = ()

    # `read_operator` fills in the fields below from the method's signature.
    parameter: str = ""
    #: One of `str`, `int`, `float`, `bool`, `datetime` and `list`, which is a list of texts.
    value_type: type = str
    default: Any = REQUIRED

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    @property
    def is_time(self) -> bool:
        return self.value_type is datetime


@dataclass(frozen=True)
class Operator:
    """What the front ends know of one read operator."""

    #: The name of the tool, of the ROS service, and of the `Recall` method that has the logic.
    name: str
    #: The name of the `Memory` method. With hyphens for underscores, it is also the command.
    method: str
    summary: str
    #: The arguments other than `at`, which every operator takes.
    arguments: tuple[Argument, ...]
    #: The name of the result's type, such as "Answer" or "list[Hit]".
    returns: str
    #: Whether the answer is kept, and gets an `answer_id` for reporting its outcome.
    traced: bool

    @property
    def has_window(self) -> bool:
        """Whether the operator takes `since` and `until`."""
        return any(argument.is_time for argument in self.arguments)


def read_operator(
    table: dict[str, Operator], summary: str, *, name: str = "", traced: bool = False
) -> Callable[[F], F]:
    """Add a method's declaration to `table`, and give the method a body and a full docstring.

    The body passes the operator, `at` and the other arguments to the object's `_read`.
    """

    def declare(method: F) -> F:
        signature = inspect.signature(method)
        own, *parameters = signature.parameters.values()
        arguments = [_argument(parameter) for parameter in parameters]
        operator = Operator(
            name=name or method.__name__,
            method=method.__name__,
            summary=summary,
            arguments=tuple(argument for argument in arguments if argument.name != "at"),
            returns=signature.return_annotation,
            traced=traced,
        )
        table[operator.name] = operator

        @wraps(method)
        def read(self: Any, *positional: Any, **keywords: Any) -> Any:
            method(self, *positional, **keywords)  # A wrong call raises Python's usual TypeError.
            bound = signature.bind(self, *positional, **keywords)
            bound.apply_defaults()
            values = {each.name: bound.arguments[each.parameter] for each in operator.arguments}
            return self._read(operator, bound.arguments["at"], values)

        read.__doc__ = _docstring(summary, inspect.getdoc(method) or "", arguments)
        shown = [each.replace(annotation=_type_name(_hint(each))) for each in parameters]
        cast(Any, read).__signature__ = signature.replace(parameters=[own, *shown])
        return cast(F, read)

    return declare


def _hint(parameter: inspect.Parameter) -> Any:
    return get_args(parameter.annotation)[0]


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _argument(parameter: inspect.Parameter) -> Argument:
    """Build a parameter's `Argument`. The CLI, ROS and tools take the first type of a union."""
    hint, described = get_args(parameter.annotation)
    value_type, choices = _alternatives(hint)[0], described.choices
    if get_origin(value_type) is Literal:
        value_type, choices = str, get_args(value_type)
    elif get_origin(value_type) is not None:
        value_type = list
    return replace(
        described,
        name=described.name or parameter.name,
        choices=choices,
        parameter=parameter.name,
        value_type=value_type,
        default=parameter.default,
    )


def _type_name(hint: Any) -> str:
    """Return a type as it is written in source, without module names."""
    if len(alternatives := _alternatives(hint)) > 1:
        return " | ".join(map(_type_name, alternatives))
    if isinstance(hint, ForwardRef):
        return hint.__forward_arg__
    if get_origin(hint) is Literal:
        return "str"
    if items := get_args(hint):
        return f"{hint.__name__}[{', '.join(map(_type_name, items))}]"
    return "None" if hint is type(None) else hint.__name__


def full_description(argument: Argument) -> str:
    """Return the argument's description, followed by its allowed values."""
    if argument.choices:
        return f"{argument.description}: {', '.join(argument.choices)}"
    if argument.maximum:
        return f"{argument.description}, from 1 to {argument.maximum}"
    return argument.description


def _docstring(summary: str, details: str, arguments: Sequence[Argument]) -> str:
    lines = (
        textwrap.fill(
            f"{argument.parameter}: {full_description(argument)}.",
            _DOCSTRING_WIDTH,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for argument in arguments
    )
    return "\n\n".join(filter(None, (summary, details, "\n".join(["Args:", *lines]), _RAISES)))
