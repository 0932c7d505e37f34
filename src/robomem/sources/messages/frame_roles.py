"""Works out which frames of a tf tree are the fixed frame, the odometry frame and the base."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from robomem.sources.messages.fields import frame_name
from robomem.sources.messages.transform_history import Edge
from robomem.sources.options import FrameNames

#: A tf tree, as each child frame's edge to its parent.
Tree = Mapping[str, Edge]

#: The conventional words in the names of a robot's parts, and of frames that stay still.
_PART_WORDS = "base|footprint|link|body|chassis|trunk|torso|pelvis|camera|optical"
_WORLD = re.compile(r"map|odom|world|earth|origin|init|(?<![a-z])vision", re.IGNORECASE)
_PART = re.compile(_PART_WORDS, re.IGNORECASE)
_ENDS_AS_PART = re.compile(rf"({_PART_WORDS})[\W\d_]*(frame)?$", re.IGNORECASE)


@dataclass(frozen=True)
class FrameRoles:
    fixed: str | None = None
    odom: str | None = None
    base: str | None = None
    #: Whether `base` has the base frame's name, so that its z axis points up as REP 103 asks.
    base_is_named: bool = False
    #: The edges that hold a localiser's correction. They are held, and never interpolated.
    corrections: frozenset[str] = frozenset()


class PathEdge(NamedTuple):
    """One edge on a path through the tree, walked from `start` to `end`."""

    start: str
    end: str
    #: The edge's child frame, which is `start` on the way up and `end` on the way down.
    child: str


def lineage(tree: Tree, frame: str) -> list[str]:
    """Return the frame and its ancestors, the root last."""
    frames = [frame]
    while edge := tree.get(frames[-1]):
        frames.append(edge.parent)
    return frames


def path(tree: Tree, start: str, end: str) -> list[PathEdge] | None:
    """Return the steps from one frame to another, or None if they are not connected."""
    up, down = lineage(tree, start), lineage(tree, end)
    if up[-1] != down[-1]:
        return None
    while up and down and up[-1] == down[-1]:
        del up[-1], down[-1]
    return [
        *(PathEdge(child, tree[child].parent, child) for child in up),
        *(PathEdge(tree[child].parent, child, child) for child in reversed(down)),
    ]


def find_frame(frames: Iterable[str], name: str) -> str | None:
    """Return the frame with this name, else the first that has it under a prefix."""
    name, frames = frame_name(name), list(frames)
    if name in frames:
        return name
    return next((frame for frame in frames if frame.endswith(f"/{name}")), None)


def all_frames(tree: Tree) -> list[str]:
    return list(dict.fromkeys([*tree, *(edge.parent for edge in tree.values())]))


def assign_roles(tree: Tree, names: FrameNames, camera: str | None) -> FrameRoles:
    """Return the roles in the camera's part of the tree, or with no camera in the robot's."""
    frames = all_frames(tree)
    anchor = camera or _named_base(frames, names) or _likeliest_base(tree, names)
    anchor = anchor or find_frame(frames, names.odom)
    if anchor is None:
        return FrameRoles()
    chain = lineage(tree, anchor)
    # The anchor's ancestors come first, as the tree may hold several robots.
    others = [f for f in frames if f not in chain and lineage(tree, f)[-1] == chain[-1]]
    named_base = _named_base(chain, names) or _named_base(others, names)
    fixed = _fixed_frame(tree, names, chain, others, named_base)
    steps = (path(tree, anchor, fixed) if fixed else None) or []
    odom = find_frame([anchor, *(step.end for step in steps)], names.odom)
    above = next((at for at, step in enumerate(steps) if step.start == odom), len(steps))
    moving = [step for step in steps[:above] if not tree[step.child].static]
    driving = next((step for step in moving if _drives(tree, step, anchor)), None)
    if odom is None and driving and driving is not moving[-1]:
        odom, above = driving.end, steps.index(driving) + 1
    # Until the robot has moved, a joint cannot be told from odometry. The moving frame nearest to
    # the camera is on the robot in either case.
    guess = driving or next(iter(moving[::-1] if odom else moving), None)
    return FrameRoles(
        fixed=fixed,
        odom=odom,
        base=named_base or (guess.start if guess else None),
        base_is_named=named_base is not None,
        corrections=frozenset(s.child for s in steps[above:] if not tree[s.child].static),
    )


def _named_base(frames: list[str], names: FrameNames) -> str | None:
    return find_frame(frames, names.base) or find_frame(frames, "base_footprint")


def _mounted_on(tree: Tree, frame: str) -> int:
    return sum(edge.static and edge.parent == frame for edge in tree.values())


def _drives(tree: Tree, step: PathEdge, anchor: str) -> bool:
    """Return whether a step moves a body with sensors on it, unlike a localiser's or a joint's."""
    is_body = step.start == anchor or _mounted_on(tree, step.start) > 0
    return tree[step.child].has_travelled and is_body


def _likeliest_base(tree: Tree, names: FrameNames) -> str | None:
    def rank(frame: str) -> tuple[int, ...]:
        edge, mounted = tree[frame], _mounted_on(tree, frame)
        is_driven = edge.from_odometry or find_frame([edge.parent], names.odom) is not None
        return is_driven, mounted > 0, edge.has_travelled, mounted, len(lineage(tree, frame))

    moving = [f for f, edge in tree.items() if not (edge.static or find_frame([f], names.odom))]
    likeliest = max(moving, key=rank, default=None)
    if likeliest is None or _mounted_on(tree, likeliest):
        return likeliest
    # A fixed frame that hangs below the robot makes the robot the root.
    root = lineage(tree, likeliest)[-1]
    return root if _ENDS_AS_PART.search(root) and not _WORLD.search(root) else likeliest


def _fixed_frame(
    tree: Tree, names: FrameNames, chain: list[str], others: list[str], base: str | None
) -> str | None:
    if named := find_frame(chain[1:], names.map) or find_frame(others, names.map):
        return named
    root = chain[-1]
    is_root_fixed = len(chain) > 1 and not _is_on_robot(tree, names, chain)
    if odom := find_frame(chain[1:], names.odom):
        is_localised = any(not tree[frame].static for frame in lineage(tree, odom)[:-1])
        return root if is_localised and is_root_fixed else odom
    if is_root_fixed:
        return root
    # The tree is upside down, as Spot's is: the fixed frame is a moving child of the robot.
    moving = [frame for frame in others if not tree[frame].static]
    if odom := find_frame(others, names.odom):
        return next((f for f in moving if tree[f].parent == odom and _WORLD.search(f)), odom)
    below = [frame for frame in moving if tree[frame].parent in (root, base)]
    travelling = [f for f in below if tree[f].has_travelled and not _PART.search(f)]
    return next(filter(_WORLD.search, below), None) or (
        travelling[0] if len(travelling) == 1 else None
    )


def _is_on_robot(tree: Tree, names: FrameNames, chain: list[str]) -> bool:
    """Return whether the root of a chain of frames is a part of the robot."""
    root, edges = chain[-1], [tree[frame] for frame in chain[:-1]]
    if _named_base([root], names):
        return True
    if _WORLD.search(root) or any(edge.has_travelled for edge in edges):
        return False
    is_rigid = all(edge.static for edge in edges)
    return bool((_PART if is_rigid else _ENDS_AS_PART).search(root))
