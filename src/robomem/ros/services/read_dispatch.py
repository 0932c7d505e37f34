"""Maps each read operator to a service type, and a request's fields to its arguments.

This module does not import ROS. The module `reads` converts the messages.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from robomem.recall.operator_table import OPERATORS, ReadOperators
from robomem.records.errors import BadInput

#: The service type in `robomem_msgs` for each type of result.
_SERVICE_TYPES = {
    "Answer": "Query",
    "list[Hit]": "Search",
    "list[EntitySummary]": "ListEntities",
    "Profile": "Describe",
    "History": "Describe",
}
#: These operators have arguments that `Query`, which cannot gain fields, has no place for.
_OWN_TYPES = {"around": "Around", "approach": "Approach", "where_to_look": "WhereToLook"}


def service_types() -> dict[str, str]:
    """Return the name of the service type for each read operator."""
    return {name: _SERVICE_TYPES[each.returns] for name, each in OPERATORS.items()} | _OWN_TYPES


def dispatch(
    memory: ReadOperators,
    name: str,
    fields: Mapping[str, Any],
    at: datetime | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
) -> Any:
    """Run a read operator. `fields` holds the request's non-default fields, except the times."""
    operator, unused = OPERATORS[name], set(fields)
    keywords: dict[str, Any] = {"at": at}
    if operator.has_window:
        keywords |= {"since": since, "until": until}
    elif since or until:
        raise BadInput(f"of the window, {name} takes only as_of")
    for argument in operator.arguments:
        given = [field for field in argument.ros_fields or [argument.name] if field in fields]
        unused.difference_update(given)
        if len(given) > 1:
            raise BadInput(f"give {' or '.join(given)}, not both")
        if given:
            keywords[argument.parameter] = fields[given[0]]
        elif argument.is_required:
            # Pass a blank for the missing field, so that the operator raises an error naming it.
            keywords[argument.parameter] = ""
    if unused:
        raise BadInput(f"{name} takes no {' and no '.join(sorted(unused))}")
    return getattr(memory, operator.method)(**keywords)
