"""The settings that a user can give. `docs/reference/settings.md` explains each."""

from __future__ import annotations

import difflib
import os
import socket
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from robomem.records.errors import BadInput
from robomem.records.geometry import DEFAULT_MAP_ID

_SECRETS = ("llm_key", "neo4j_password")

_COUNT = msgspec.Meta(ge=1, le=256)
_POSITIVE = msgspec.Meta(gt=0, le=1e6)
_LENGTH = msgspec.Meta(ge=0.01, le=10)
_SHARE = msgspec.Meta(gt=0, le=1)


def _doc(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings of a `Memory`, as an immutable struct with keyword-only fields.

    Each field has its description below, and `docs/reference/settings.md` lists them with their
    defaults. A name's suffix gives its unit: `_s`, `_m`, `_hz`, `_mb` or `_days`.

    `Settings(...)` ignores the environment, and checks only the time zone. `from_environment`
    reads the variables, and checks every value.

    Example:
        settings = Settings.from_environment(time_zone="Europe/Lisbon", disk_budget_mb=2000)
        memory = Memory.open("my-memory", settings)

    Raises:
        BadInput: `time_zone` is not the name of a time zone.
    """

    model_set: Annotated[
        Literal["default", "permissive"] | None,
        _doc("Which weights to use. Unset, the set that the memory was started with."),
    ] = None
    models: Annotated[str | None, _doc("A folder of weights, searched before any download.")] = None
    fall_back: Annotated[bool, _doc("Use the permissive model if a default cannot be had.")] = True
    detector: Annotated[
        str | None, _doc("A detector from the catalogue, or a path to ultralytics weights.")
    ] = None
    detector_classes: Annotated[
        str | None, _doc("Comma-separated classes for an open-vocabulary detector.")
    ] = None
    device: Annotated[Literal["auto", "cpu", "cuda"], _doc("Where models run.")] = "auto"
    threads: Annotated[
        Annotated[int, _COUNT] | None,
        _doc("Threads for each model. Unset: 1 in the sensing nodes, else the cores, up to 4."),
    ] = None
    cpu_budget: Annotated[
        float, _POSITIVE, _doc("The cores that the live nodes take together, on average.")
    ] = 1.0
    language: Annotated[
        str, _doc("The spoken languages: auto, or Whisper's codes, such as de or en,de.")
    ] = "auto"
    second_hearing: Annotated[
        bool, _doc("Keep the sound of doubtful speech until a larger model has heard it again.")
    ] = True
    vocabulary: Annotated[
        str | None, _doc("Comma-separated names and terms, for speech to be spelt with.")
    ] = None

    robot: Annotated[
        str | None,
        _doc(
            "The origin on a new memory's records. Unset, the host name, plus a suffix in a fleet."
        ),
    ] = None
    robot_name: Annotated[
        str, _doc("What people call the robot, so that nobody else gets that name.")
    ] = "robot"
    time_zone: Annotated[
        str | None, _doc("Such as Europe/Lisbon. Unset, the memory's, at first the computer's.")
    ] = None
    map_id: Annotated[str, _doc("Names the map that poses are in.")] = DEFAULT_MAP_ID

    robot_radius_m: Annotated[
        float, _LENGTH, _doc("The radius of floor that must be free around a navigation goal.")
    ] = 0.25
    stand_off_m: Annotated[
        float, _LENGTH, _doc("How far from a thing an approach pose puts the robot's centre.")
    ] = 0.7
    search_range_m: Annotated[
        float, _LENGTH, _doc("The distance within which the camera recognises small things.")
    ] = 2.0

    look_rate_hz: Annotated[float, _POSITIVE, _doc("How often a frame is looked at.")] = 2.0
    min_object_score: Annotated[
        float, _SHARE, _doc("The detection score from which an object is remembered.")
    ] = 0.4
    open_vocabulary: Annotated[
        bool, _doc("Look for any kind of object in keyframes, in the background.")
    ] = True
    object_words: Annotated[
        str | None, _doc("Comma-separated things to look for, beside the built-in list.")
    ] = None
    lip_reading: Annotated[bool, _doc("Link voices to faces by the movement of lips.")] = True
    captions: Annotated[bool, _doc("Describe episodes in the background.")] = True

    upkeep: Annotated[bool, _doc("Consolidate in idle time, while recording live.")] = True
    disk_budget_mb: Annotated[
        Annotated[float, _POSITIVE] | None,
        _doc("The size that consolidation keeps the memory within. Unset, no words are dropped."),
    ] = None

    keep_images: Annotated[bool, _doc("Keep keyframes and crops.")] = True
    keep_traces: Annotated[
        bool, _doc("Keep each question with its answer, so that its outcome can be reported.")
    ] = True
    enrolled_only: Annotated[bool, _doc("Recognise enrolled people, and nobody else.")] = False
    stranger_days: Annotated[
        Annotated[float, _POSITIVE] | None,
        _doc("Erase unnamed people after this many days unseen. Unset, they are kept."),
    ] = None

    rounds: Annotated[int, _COUNT, _doc("The most operators that one question may use.")] = 5
    deadline_s: Annotated[float, _POSITIVE, _doc("The time allowed for an answer.")] = 30.0
    llm_url: Annotated[str | None, _doc("An OpenAI-compatible endpoint, ending in /v1.")] = None
    llm_model: Annotated[str | None, _doc("The endpoint's model.")] = None
    llm_key: Annotated[str | None, _doc("The endpoint's key.")] = None

    neo4j_uri: Annotated[str | None, _doc("Such as bolt://localhost:7687.")] = None
    neo4j_username: Annotated[str, _doc("The Neo4j user.")] = "neo4j"
    neo4j_password: Annotated[str | None, _doc("That user's password.")] = None
    neo4j_database: Annotated[str | None, _doc("Unset, the user's home database.")] = None
    fleet: Annotated[bool, _doc("Share a memory with the other robots in that database.")] = True
    fleet_deadline_s: Annotated[
        float, _POSITIVE, _doc("The time allowed for a search of the fleet's episodes.")
    ] = 1.0

    @classmethod
    def from_environment(cls, **overrides: Any) -> Settings:
        """Return settings from the environment, such as `ROBOMEM_TIME_ZONE` and `NEO4J_URI`.

        Args:
            overrides: Settings by name, which win over the environment unless None or empty.

        Raises:
            BadInput: A name is unknown, or a value has the wrong type or is out of range.
        """
        for name in overrides.keys() - set(cls.__struct_fields__):
            close = difflib.get_close_matches(name, cls.__struct_fields__, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise BadInput(f"there is no setting {name!r}{hint}")
        values = {name: os.environ.get(variable_for(name)) for name in cls.__struct_fields__}
        values.update({name: value for name, value in overrides.items() if value not in (None, "")})
        checked = {}
        for field in msgspec.structs.fields(cls):
            if (value := values[field.name]) in (None, ""):
                continue
            try:
                value = str(value) if isinstance(value, Path) else value
                checked[field.name] = msgspec.convert(value, field.type, strict=False)
            except msgspec.ValidationError as error:
                raise BadInput(f"setting {field.name} cannot be {value!r}: {error}") from None
        return cls(**checked)

    def __post_init__(self) -> None:
        try:
            self.zone  # noqa: B018
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise BadInput(
                f"{self.time_zone!r} is no time zone; give a name such as Europe/Lisbon"
            ) from None

    @property
    def zone(self) -> ZoneInfo:
        """The time zone, or UTC if it is unset. An open `Memory` sets it in its own `settings`."""
        return ZoneInfo(self.time_zone or "UTC")

    def new_robot_name(self) -> str:
        """Return the name that a memory gets if it is created now.

        Robots that were set up from one image share a host name, so in a fleet it gets a suffix.
        """
        suffix = f"-{os.urandom(3).hex()}" if self.neo4j_uri and self.fleet else ""
        return self.robot or socket.gethostname() + suffix

    def __repr__(self) -> str:
        shown = {k: v for k, v in msgspec.structs.asdict(self).items() if k not in _SECRETS}
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in shown.items())})"


def listed(setting: str | None) -> list[str]:
    """Return the items of a comma-separated setting."""
    return [item.strip() for item in (setting or "").split(",") if item.strip()]


def variable_for(setting: str) -> str:
    """Return the name of the environment variable that holds a setting."""
    return setting.upper() if setting.startswith("neo4j_") else f"ROBOMEM_{setting.upper()}"


def default_memory_folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("ROBOMEM_MEMORY") or user_data_path("robomem") / "memory")
