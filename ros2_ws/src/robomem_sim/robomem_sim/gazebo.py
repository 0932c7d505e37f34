"""Changes and reads Gazebo's world through the `gz` command."""

import json
import math
import subprocess
from collections.abc import Iterable

from msgspec.structs import replace

from robomem.records.errors import RobomemError
from robomem_sim.things import Thing
from robomem_sim.world import WORLD

_TIMEOUT_S = 120


def move(thing: Thing) -> None:
    (x, y, z), half = thing.xyz, thing.yaw / 2
    pose = (
        f"position {{x: {x} y: {y} z: {z}}} orientation {{z: {math.sin(half)} w: {math.cos(half)}}}"
    )
    _call("set_pose", "Pose", f'name: "{thing.name}" {pose}')


def remove(name: str) -> None:
    _call("remove", "Entity", f'name: "{name}" type: MODEL')


def as_placed(things: Iterable[Thing]) -> tuple[Thing, ...]:
    """Return the things that are still in Gazebo's world, with the poses that Gazebo reports."""
    output = _gz("topic", "--echo", "-n", "1", "--json-output", "-t", f"/world/{WORLD}/pose/info")
    poses = {pose["name"]: pose for pose in json.loads(output.splitlines()[0])["pose"]}
    placed = []
    for thing in things:
        if pose := poses.get(thing.name):
            x, y, z = (pose["position"].get(axis, 0.0) for axis in "xyz")
            yaw = 2 * math.atan2(*(pose["orientation"].get(part, 0.0) for part in "zw"))
            placed.append(replace(thing, xyz=(x, y, z), yaw=yaw))
    return tuple(placed)


def _call(service: str, request_type: str, request: str) -> None:
    reply = _gz(
        *("service", "-s", f"/world/{WORLD}/{service}", "--req", request),
        *("--reqtype", f"gz.msgs.{request_type}", "--reptype", "gz.msgs.Boolean"),
        *("--timeout", str(1000 * _TIMEOUT_S // 2)),
    )
    if "true" not in reply:
        raise RobomemError(f"Gazebo refused {service}: {reply.strip()}")


def _gz(*arguments: str) -> str:
    try:
        return subprocess.run(
            ["gz", *arguments], capture_output=True, text=True, timeout=_TIMEOUT_S, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise RobomemError(f"cannot reach Gazebo: {error}") from error
