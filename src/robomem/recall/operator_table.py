"""Every read operator, declared once.

`Memory`'s read methods, the commands, the MCP tools, the ROS services and the reasoning model's
tools are all derived from these declarations. To add an operator, declare a method here that
returns an `Answer`, and write its logic as the `Recall` method of the same name, which takes the
same arguments but for `at`. A reasoning model reads each summary in every prompt, so keep it short.

This module imports no library, so that `robomem --help` stays quick.
"""

# A declaration has no body: `read_operator` supplies it.
# mypy: disable-error-code="empty-body"

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, Union, get_args

from robomem.language.parts_of_day import PARTS_OF_DAY
from robomem.recall.operator_spec import Argument, Operator, read_operator
from robomem.records.kinds import Kind, TaskOutcome

if TYPE_CHECKING:
    from robomem.records.answers import Answer, EntitySummary, Hit
    from robomem.records.geometry import Position
    from robomem.records.profiles import History, Profile

MAX_HITS = 1000
MAX_FRAMES = 8
MAX_SEARCH_POSES = 20
SEARCH_TYPES = (
    *("utterance", "note", "sighting", "absence", "episode", "fact", "summary", "action"),
    "keyframe",
)
CountUnit = Literal["entities", "times", "days"]
Relation = Literal[
    "on", "in", "under", "above", "next_to", "near", "behind", "in_front_of", "left_of", "right_of"
]
RELATIONS: tuple[Relation, ...] = get_args(Relation)

#: The operators by name, in the order of their declarations.
OPERATORS: dict[str, Operator] = {}
operator = partial(read_operator, OPERATORS)

_ISO = "ISO 8601, such as 2026-03-02T08:00:00"
_TIME = 'ISO 8601, a day, or words such as "yesterday" and "last week"'
_ENTITY = Argument(
    'A name, an id or its start, or a label such as "red cup"',
    hint='A name, an id, or a label such as "red cup"',
    metavar="NAME_OR_ID",
)
_WHAT = Argument('A label such as "cups" or "people", or a name', ros_fields=("entity",))
_LANDMARK = 'A name, an id, a label, "robot", or a point such as "1.5,2" or "1.5,2,0.8"'

When = datetime | date | str | float | None
At = Annotated[When, Argument("Use only what was known at this time. The default is now")]
Since = Annotated[When, Argument(f"The start of the time asked about: {_TIME}", hint=_ISO)]
Until = Annotated[When, Argument(f"The end of the time asked about: {_TIME}", hint=_ISO)]
Subject = Annotated[str, replace(_ENTITY, name="entity")]
OnlyEntity = Annotated[
    str | None, replace(_ENTITY, description="Only those of this entity: a name, an id or a label")
]
Start = Annotated[
    Union[str, "Position", None],
    Argument(
        'Where the robot is, such as "1.5,2". The default is its latest remembered position',
        hint="Leave it out",
        metavar="X,Y",
    ),
]
OnlyPlace = Annotated[str | None, Argument("Only in the place of this name, such as a room")]


class ReadOperators:
    """The read methods of `Memory`.

    A time is a datetime, a date or text; one with no zone is in the memory's time zone. Words that
    fit no entity give an `Answer` with the status "unknown", and words that fit several people one
    with the status "ambiguous".
    """

    @operator("Find what was said, noted, seen or learnt, by words and meaning.")
    def search(
        self,
        text: Annotated[str, Argument("The words to look for")],
        k: Annotated[int, Argument("How many records", maximum=MAX_HITS, flag="-k")] = 10,
        *,
        at: At = None,
        types: Annotated[
            Collection[str] | str | None,
            Argument("Only records of these types", choices=SEARCH_TYPES),
        ] = None,
        entities: Annotated[
            Sequence[str] | None,
            replace(_ENTITY, description="Only records about any of these", flag="--entity"),
        ] = None,
        since: Since = None,
        until: Until = None,
        rerank: Annotated[
            bool, Argument("Order the best with a second model: slower, and a little better")
        ] = False,
    ) -> "list[Hit]":
        """Returns the hits, best first. `types` may be one comma-separated text."""

    @operator("List the known people, objects and places.")
    def entities(
        self,
        kind: Annotated[Kind | None, Argument("Only those of this kind", flag="--kind")] = None,
        *,
        at: At = None,
    ) -> "list[EntitySummary]":
        """Returns each one's name, label, and when and where it was last seen."""

    @operator("All that is known of one person, object or place: facts, places.", name="profile")
    def show(self, name_or_id: Subject, *, at: At = None) -> "Profile":
        """Raises `BadInput` if the words fit no entity, or several people."""

    @operator("Where an entity has been and what was believed of it, in order.")
    def history(
        self, name_or_id: Subject, *, at: At = None, since: Since = None, until: Until = None
    ) -> "History":
        """Raises `BadInput` if the words fit no entity, or several people."""

    @operator("Where an entity is now, is usually, or was between since and until.", traced=True)
    def where(
        self,
        name_or_id: Subject,
        *,
        at: At = None,
        usually: Annotated[bool, Argument("Its usual place, and not its latest")] = False,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer's `position` is in metres, and `age_s` is the sighting's age in seconds.

        The name may be a description, as in "the cup with flowers" or "the lamp on the desk", or a
        need, as in "somewhere to sit". With `until` alone, it gives the place at that time. Pass
        the answer's `answer_id` to `outcome` once the robot has looked.
        """

    @operator("A navigation goal in front of an entity or a point.", traced=True)
    def approach(
        self,
        target: Annotated[
            Union[str, "Position"],
            Argument(
                'A name, an id, a label, or a point such as "1.5,2"',
                name="entity",
                metavar="TARGET",
                ros_fields=("entity", "position"),
            ),
        ],
        *,
        at: At = None,
        stand_off_m: Annotated[
            float | None, Argument("How many metres from it to stand. The default is the setting")
        ] = None,
        start: Start = None,
    ) -> "Answer":
        """The answer is that of `where`, with the goal as `approach_pose`.

        On a map, the goal is free for `robot_radius_m`, reachable, in sight of the target and
        facing it. It may be 0.1 m nearer than the stand-off, or further by 0.3 m and half the
        target's width. If there is none, the status is "unknown" and the answer says why. With no
        map, the goal is where the robot saw the target from.
        """

    @operator("Where to search, in order, for a thing that is gone or was never seen.")
    def where_to_look(
        self,
        what: Annotated[
            str, Argument("A name, an id, or any words for it", name="entity", metavar="WHAT")
        ],
        k: Annotated[int, Argument("How many poses", maximum=MAX_SEARCH_POSES, flag="-k")] = 5,
        *,
        at: At = None,
        start: Start = None,
    ) -> "Answer":
        """The answer's `candidates` are in the order in which to visit them.

        Each has an `approach_pose` to stand at, a `position` to look at, a `probability` and a
        `reason`. None is in a private place. With no map, the poses are the robot's past ones. Pass
        each to `report_search` once the robot has looked, and then ask again.
        """

    @operator("Who was with a person, or in a place.")
    def together(
        self, name_or_id: Subject, *, at: At = None, since: Since = None, until: Until = None
    ) -> "Answer":
        """The answer's `entities` lists them. It also tells who was with an object."""

    @operator("When an entity was first seen or heard.")
    def first(
        self,
        name_or_id: Subject,
        *,
        at: At = None,
        place: OnlyPlace = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer has the `time`. The name "robot" stands for the robot's own visits."""

    @operator("When an entity was last seen or heard.")
    def last(
        self,
        name_or_id: Subject,
        *,
        at: At = None,
        place: OnlyPlace = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer has the `time`. The name "robot" stands for the robot's own visits."""

    @operator('How long an entity, or "robot", was seen or stayed in a place.')
    def how_long(
        self,
        name_or_id: Subject,
        *,
        at: At = None,
        place: OnlyPlace = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer's `duration_s` is the observed time added up, in seconds."""

    @operator('How many "cups" or "people" were seen; or how many times or days.')
    def count(
        self,
        what: Annotated[str, _WHAT],
        *,
        at: At = None,
        unit: Annotated[
            CountUnit, Argument("Count distinct entities, separate occasions, or days")
        ] = "entities",
        place: OnlyPlace = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer has the `count`. The name "robot" stands for the robot's own visits."""

    @operator("The object or person nearest to an entity, or else to the robot.")
    def nearest(
        self,
        what: Annotated[
            str | None, replace(_WHAT, description="A label or a name. The default is any object")
        ] = None,
        *,
        at: At = None,
        to: Annotated[
            Union[str, "Position", None],
            replace(
                _ENTITY,
                description="Measure from this entity, and not from the robot",
                ros_fields=("to_entity", "to_position"),
            ),
        ] = None,
    ) -> "Answer":
        """Distances are straight lines in metres, within one map. `to` may be a `Position`."""

    @operator("What is on, in, under, beside or near an entity or a point.")
    def around(
        self,
        landmark: Annotated[
            Union[str, "Position"],
            Argument(
                _LANDMARK, name="entity", metavar="LANDMARK", ros_fields=("entity", "position")
            ),
        ],
        relation: Annotated[Relation, Argument("How the things stand to it")] = "near",
        *,
        at: At = None,
        what: Annotated[
            str | None, Argument('Only these: a label such as "cups" or "people", or a name')
        ] = None,
        seen_from: Annotated[
            Union[str, "Position", None],
            Argument(
                "Judge left, right, front and behind from this entity or point, and not from "
                "where the robot saw the landmark",
                ros_fields=("from_entity", "from_position"),
            ),
        ] = None,
        radius_m: Annotated[float | None, Argument("Only within this many metres")] = None,
    ) -> "Answer":
        """The answer has their `count`, and their positions in `candidates`, nearest first.

        With `what`, a `count` of 0 means that it is known to be elsewhere.
        """

    @operator("The size of an entity, or its distance to another.")
    def measure(
        self,
        name_or_id: Subject,
        *,
        at: At = None,
        to: Annotated[
            Union[str, "Position", None],
            Argument(
                f"Give the distance to this. {_LANDMARK}", ros_fields=("to_entity", "to_position")
            ),
        ] = None,
    ) -> "Answer":
        """The answer has `size_m`, which is the width and the height, or else `distance_m`."""

    @operator("Put a question to remembered camera pictures. Slow.")
    def look(
        self,
        question: Annotated[str, Argument("The question, in plain words")],
        *,
        at: At = None,
        entity: OnlyEntity = None,
        since: Since = None,
        until: Until = None,
        frames: Annotated[int, Argument("How many pictures to look at", maximum=MAX_FRAMES)] = 1,
    ) -> "Answer":
        """A vision-language model reads the keyframes that fit best, in seconds for each."""

    @operator("The robot's own latest action, its outcome and reason, and a count.")
    def actions(
        self,
        entity: OnlyEntity = None,
        *,
        at: At = None,
        action: Annotated[
            str | None, Argument('Only this action, such as "fetch"', hint='Such as "fetch"')
        ] = None,
        succeeded: Annotated[
            bool | None, Argument("Only those that succeeded, or only those that did not")
        ] = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """It reads what a planner reported with `action`. The answer has the `count`."""

    @operator("The robot's own tasks, or one task's steps.")
    def tasks(
        self,
        entity: Annotated[
            str | None,
            replace(_ENTITY, description="Only those that involve this entity; or a task's id"),
        ] = None,
        *,
        at: At = None,
        action: Annotated[str | None, Argument('Only this action, such as "fetch"')] = None,
        outcome: Annotated[TaskOutcome | None, Argument("Only those that went this way")] = None,
        place: OnlyPlace = None,
        asked_by: Annotated[str | None, Argument("Only those that this person asked for")] = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer has their `count` and `duration_s`, and the latest 20 as `evidence`.

        With no filter but the time, the steps of other tasks are left out. Given a task's id, it
        tells that task's parent, its steps and the answers that it relied on.
        """

    @operator("The robot's distance and turns since a time, else its position.")
    def track(self, *, at: At = None, since: Since = None, until: Until = None) -> "Answer":
        """With `since`, the answer has `distance_m`, the time in motion as `duration_s`, and the
        number of turns as `count`. Without, it has the robot's `position` at `until`, or now.
        """

    @operator("Unusual events: strangers, and people or objects where rare.")
    def oddities(
        self, entity: OnlyEntity = None, *, at: At = None, since: Since = None, until: Until = None
    ) -> "Answer":
        """The answer tells of the latest few, with evidence. `unusual` lists them all."""

    @operator("Which rooms the robot has not looked in, or how much of one it has seen.")
    def coverage(
        self,
        place: Annotated[
            str | None, Argument("Only the place of this name, such as a room")
        ] = None,
        *,
        at: At = None,
        since: Since = None,
        until: Until = None,
    ) -> "Answer":
        """The answer's `entities` are the rooms that were less than 70 % seen, and `candidates`
        has every room, with the share and the time.

        For one place, `value` is "yes", "partly" or "no". With no map, a visit counts as a look.
        """

    @operator("What recurs: where someone is at a time of day, and how often things happen.")
    def routines(
        self,
        entity: OnlyEntity = None,
        *,
        at: At = None,
        place: OnlyPlace = None,
        part: Annotated[
            str | None, Argument("Only stays at this part of the day", choices=tuple(PARTS_OF_DAY))
        ] = None,
    ) -> "Answer":
        """It reads what `consolidate` drew. The answer has the `count`, and cites every routine."""
