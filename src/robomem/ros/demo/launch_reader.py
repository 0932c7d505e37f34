"""Reads the part of launch XML that robomem uses, for machines without `ros2 launch`.

Unknown tags and attributes are errors, so that this reader cannot silently differ from
`ros2 launch`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from robomem.records.errors import BadInput

#: Matches a `$(...)` substitution that has no other inside it.
_INNERMOST = re.compile(r"\$\(([\w-]+) ([^()]*)\)")
#: Each tag's required and optional attributes.
_ATTRIBUTES = {
    "launch": (set(), set()),
    "group": (set(), set()),
    "arg": ({"name", "default"}, {"description"}),
    "include": ({"file"}, set()),
    "let": ({"name", "value"}, set()),
    "set_env": ({"name", "value"}, set()),
    "node": ({"pkg", "exec", "name", "namespace"}, {"output", "ros_args"}),
    "param": (set(), {"name", "value", "type", "from"}),
    "remap": ({"from", "to"}, set()),
}


@dataclass(frozen=True)
class NodeCommand:
    name: str
    command: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class _LaunchScope:
    variables: dict[str, str]
    environment: dict[str, str]
    #: The arguments that any of the files has declared.
    declared: set[str] = field(default_factory=set)


def package_prefix(package: str, environment: Mapping[str, str]) -> Path:
    for prefix in filter(None, environment.get("AMENT_PREFIX_PATH", "").split(":")):
        if Path(prefix, "share/ament_index/resource_index/packages", package).exists():
            return Path(prefix)
    raise BadInput(f"the ROS package {package} is not built, or its workspace is not sourced")


def read_launch_file(
    path: Path, arguments: Mapping[str, str], environment: Mapping[str, str]
) -> list[NodeCommand]:
    try:
        scope = _LaunchScope(dict(arguments), dict(environment))
        nodes = _read_group(_parse(path), scope)
        if unknown := arguments.keys() - scope.declared:
            raise BadInput(f"there is no argument {min(unknown)}")
        return nodes
    except (BadInput, ElementTree.ParseError, OSError) as error:
        raise BadInput(f"{path}: {error}") from None


def _parse(path: Path) -> ElementTree.Element:
    root = ElementTree.parse(path).getroot()
    _check(root)
    return root


def _read_group(group: ElementTree.Element, scope: _LaunchScope) -> list[NodeCommand]:
    nodes = []
    for element in group:
        given = _attributes(element, scope)
        if element.tag == "group":
            copies = dict(scope.variables), dict(scope.environment)
            nodes += _read_group(element, _LaunchScope(*copies, scope.declared))
        elif element.tag == "include" and len(element) == 0:
            nodes += _read_group(_parse(Path(given["file"])), scope)
        elif element.tag == "node":
            nodes.append(_read_node(element, scope))
        elif element.tag == "arg":
            scope.variables.setdefault(given["name"], given["default"])
            scope.declared.add(given["name"])
        elif element.tag == "let":
            scope.variables[given["name"]] = given["value"]
        elif element.tag == "set_env":
            scope.environment[given["name"]] = given["value"]
        else:
            raise BadInput(f"<{element.tag}> cannot stand in <{group.tag}>")
    return nodes


def _read_node(element: ElementTree.Element, scope: _LaunchScope) -> NodeCommand:
    node = _attributes(element, scope)
    program = package_prefix(node["pkg"], scope.environment) / "lib" / node["pkg"] / node["exec"]
    command = [str(program), "--ros-args", *node.get("ros_args", "").split()]
    command += ["-r", f"__node:={node['name']}", "-r", f"__ns:=/{node['namespace'].strip('/')}"]
    for child in element:
        given = _attributes(child, scope)
        if child.tag == "param":
            command += _parameter(given)
        elif child.tag == "remap":
            command += ["-r", f"{given['from']}:={given['to']}"]
        else:
            raise BadInput(f"<{child.tag}> cannot stand in <node>")
    return NodeCommand(node["name"], command, dict(scope.environment))


def _parameter(given: Mapping[str, str]) -> list[str]:
    if given.keys() == {"from"}:
        return ["--params-file", given["from"]]
    if given.keys() == {"name", "value"}:
        return ["-p", f"{given['name']}:={given['value']}"]
    if given.keys() == {"name", "value", "type"} and given["type"] == "str":
        return ["-p", f"{given['name']}:={json.dumps(given['value'], ensure_ascii=False)}"]
    raise BadInput(f"this parameter is not understood: {dict(given)}")


def _check(element: ElementTree.Element) -> None:
    if element.tag not in _ATTRIBUTES:
        raise BadInput(f"<{element.tag}> is not understood")
    required, optional = _ATTRIBUTES[element.tag]
    if odd := set(element.attrib).symmetric_difference(required) - optional:
        raise BadInput(f"<{element.tag}> lacks or cannot have {min(odd)}")


def _attributes(element: ElementTree.Element, scope: _LaunchScope) -> dict[str, str]:
    _check(element)
    return {name: _expand(text, scope) for name, text in element.attrib.items()}


def _expand(text: str, scope: _LaunchScope) -> str:
    # Substituted values are held as numbered placeholders, so that brackets and spaces in them are
    # not parsed.
    values: list[str] = []

    def fill(marked: str) -> str:
        return re.sub(r"\0(\d+)\0", lambda mark: values[int(mark[1])], marked)

    def mark(match: re.Match[str]) -> str:
        values.append(_substitute(match[1], [fill(word) for word in match[2].split()], scope))
        return f"\0{len(values) - 1}\0"

    while "$(" in text:
        text, found = _INNERMOST.subn(mark, text)
        if not found:
            raise BadInput(f"this substitution is not understood: {fill(text)}")
    return fill(text)


def _substitute(kind: str, words: list[str], scope: _LaunchScope) -> str:
    match kind, words:
        case "var", [name] if name in scope.variables:
            return scope.variables[name]
        case "env", [name, default]:
            return scope.environment.get(name, "" if default == "''" else default)
        case "find-pkg-share", [package]:
            return str(package_prefix(package, scope.environment) / "share" / package)
    raise BadInput(f"this substitution is not understood: $({kind} {' '.join(words)})")
