"""Every front end has every declared operator, also one that is declared only here."""

import inspect
import json
import re
from typing import Annotated

import pytest

from robomem import Answer, BadInput, Memory
from robomem.cli.main import main
from robomem.mcp.tool_types import Permissions
from robomem.mcp.tools import Caller, MemoryTools
from robomem.reasoning import tools
from robomem.reasoning.policy import Call
from robomem.recall import operator_table as table
from robomem.recall.operator_spec import Argument, read_operator
from robomem.recall.operator_table import OPERATORS, ReadOperators
from robomem.recall.operators import Recall
from robomem.ros.services.read_dispatch import dispatch, service_types
from robomem.store.search.index_text import SEARCHABLE_TYPES
from tests.support.guarded import ingest_lines, line, said
from tests.support.manual import ROOT
from tests.support.memories import at

each_operator = pytest.mark.parametrize("operator", OPERATORS.values(), ids=list(OPERATORS))


@pytest.fixture
def memory(open_memory, no_learning):
    memory = open_memory()
    ingest_lines(
        memory,
        said(0, "Ana", "I drink green tea.", place="kitchen"),
        line(60, "sighting", label="mug", name="mug", place="kitchen", position=[1, 2, 1]),
    )
    return memory


@pytest.fixture
def front_ends(memory, capsys):
    """Return for each front end a function that calls an operator with the given arguments."""

    def python(operator, given):
        keywords = {a.parameter: given[a.name] for a in operator.arguments if a.name in given}
        getattr(memory, operator.method)(**keywords)

    def command(operator, given):
        words = [operator.method.replace("_", "-"), "--memory", str(memory.store.folder)]
        for argument in (each for each in operator.arguments if each.name in given):
            value = given[argument.name]
            flag = argument.flag or f"--{argument.name.replace('_', '-')}"
            if argument is operator.arguments[0] and not (argument.flag or argument.is_time):
                words.insert(1, value)
            elif value is True:
                words.append(flag)
            else:
                words += [flag, value[0] if isinstance(value, list) else str(value)]
        assert main(words) == 0, capsys.readouterr().err

    def mcp(operator, given):
        (tool,) = (
            t
            for t in MemoryTools(memory).offered(Permissions(read_only=True))
            if t.name == operator.name
        )
        assert given.keys() <= tool.input_schema["properties"].keys()
        tool.run(given, Caller(lambda: False, print))

    def ros(operator, given):
        names = {a.name: (a.ros_fields or [a.name])[0] for a in operator.arguments}
        assert operator.name in service_types()
        fields = {names[name]: value for name, value in given.items()}
        dispatch(memory, operator.name, fields, since=fields.pop("since", None))

    def model(operator, given):
        assert given.keys() <= tools.model_tool(operator).schema["properties"].keys()
        assert tools.run(Call(operator.name, given), memory.reading.recall()).error is None

    return {each.__name__: each for each in (python, command, mcp, ros, model)}


def example(argument):
    """Return a valid value for the argument that is not its default."""
    if argument.is_time:
        return at(30).isoformat()
    text = argument.choices[-1] if argument.choices else "mug"
    return {str: text, list: [text], bool: True, int: 3, float: 1.5}[argument.value_type]


@each_operator
def test_every_front_end_passes_every_argument_on(operator, memory, front_ends, monkeypatch):
    logic, calls = inspect.signature(getattr(Recall, operator.name)), []
    results = {"Profile": memory.show("mug"), "History": memory.history("mug")}
    results["Answer"] = Answer(status="unknown", answer="No.")

    def spy(recall, **arguments):
        logic.bind(recall, **arguments)
        calls.append(arguments)
        return results.get(operator.returns, [])

    monkeypatch.setattr(Recall, operator.name, spy)
    given = {each.name: example(each) for each in operator.arguments if each.name != "until"}
    expected = given | ({"since": at(30)} if operator.has_window else {})
    for name, call in front_ends.items():
        call(operator, given)
        received = calls.pop()
        if isinstance(received.get("types"), str):  # The command passes one comma-separated text.
            received["types"] = [received["types"]]
        assert {key: received[key] for key in given} == expected, name


def test_a_new_operator_needs_only_a_declaration_and_its_logic(front_ends, monkeypatch, capsys):
    declared, calls = {}, []

    @read_operator(declared, "How heavy something is.")
    def weight_of(
        self,
        name_or_id: table.Subject,
        *,
        at: table.At = None,
        scales: Annotated[int, Argument("How many scales to ask", maximum=4)] = 1,
    ) -> "Answer":
        """In kilograms."""

    def logic(recall, entity, scales):
        calls.append((entity, scales))
        return Answer(status="unknown", answer=f"Nobody weighed the {entity}.")

    monkeypatch.setitem(OPERATORS, "weight_of", declared["weight_of"])
    monkeypatch.setattr(ReadOperators, "weight_of", weight_of, raising=False)
    monkeypatch.setattr(Recall, "weight_of", logic, raising=False)
    for call in front_ends.values():
        call(OPERATORS["weight_of"], {"entity": "mug", "scales": 2})
        call(OPERATORS["weight_of"], {"entity": "lamp"})
    assert calls == [("mug", 2), ("lamp", 1)] * 5
    assert "Nobody weighed the lamp." in capsys.readouterr().out
    assert service_types()["weight_of"] == "Query"


def test_methods_take_their_documented_parameters(memory):
    by_position, by_keyword = memory.search("tea", 1), memory.search(k=1, text="tea")
    assert len(by_position) == 1 and by_position == by_keyword
    assert memory.show(name_or_id="mug") == memory.show("mug")
    assert memory.entities("person") == memory.entities(kind="person") != []
    assert memory.where("mug", at=at(30)).status == "unknown"
    with pytest.raises(TypeError, match=r"where\(\) takes 2 positional"):
        memory.where("mug", True)
    with pytest.raises(TypeError, match=r"show\(\) got an unexpected keyword argument 'since'"):
        memory.show("mug", since="today")


@each_operator
def test_help_explains_every_parameter_and_the_errors(operator):
    method = getattr(Memory, operator.method)
    signature = inspect.signature(method)
    assert "Annotated" not in str(signature)
    explained = re.findall(r"^    (\w+): ", method.__doc__, re.MULTILINE)
    assert explained == [*list(signature.parameters)[1:], "BadInput", "ModelUnavailable"]


def test_where_gives_an_answer_id_through_mcp_too(memory):
    (tool,) = (tool for tool in MemoryTools(memory).offered(Permissions()) if tool.name == "where")
    answer = tool.run({"entity": " mug ", "usually": True}, Caller(lambda: False, print))
    memory.outcome(answer.answer_id, True)
    assert [trace["question"] for trace in memory.traces()] == ["where mug usually"]


def test_the_ros_requests_have_a_field_for_each_argument():
    """A released message cannot gain a field, so an optional argument may have none."""
    lacking = set()
    for name, kind in service_types().items():
        definition = (ROOT / f"ros2_ws/src/robomem_msgs/srv/{kind}.srv").read_text()
        fields = set(re.findall(r"^[^#\s]+ (\w+)", definition.partition("---")[0], re.MULTILINE))
        for argument in OPERATORS[name].arguments:
            wanted = ["window"] if argument.is_time else argument.ros_fields or [argument.name]
            if not fields.issuperset(wanted):
                assert not argument.is_required
                lacking.add(f"{name}.{argument.name}")
    assert lacking == {
        "actions.action",
        "actions.succeeded",
        "tasks.action",
        "tasks.asked_by",
        "tasks.outcome",
        "routines.part",
    }


@pytest.mark.parametrize(
    ("name", "fields", "since", "cause"),
    [
        ("where", {}, None, "the name is blank"),
        ("where", {"entity": "mug", "unit": "days", "frames": 2}, None, "no frames and no unit"),
        ("nearest", {}, "today", "nearest takes only as_of"),
        ("nearest", {"to_entity": "mug", "to_position": ()}, None, "to_position, not both"),
    ],
)
def test_a_bad_ros_request_names_its_cause(memory, name, fields, since, cause):
    with pytest.raises(BadInput, match=cause):
        dispatch(memory, name, fields, since=since)


def test_the_search_types_are_those_that_are_indexed():
    assert (*(each.type_name() for each in SEARCHABLE_TYPES), "keyframe") == table.SEARCH_TYPES


def test_the_model_tools_stay_short():
    """A small model on the robot reads every tool description in every round."""
    specs = map(tools.model_tool, OPERATORS.values())
    lengths = [len(json.dumps([spec.name, spec.description, spec.schema])) for spec in specs]
    assert sum(lengths) / len(lengths) < 520
