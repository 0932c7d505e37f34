"""Finds a camera's optical frame, when its messages name a frame with other axes.

By REP 103, a body frame has x forward and z up, and an optical frame has z forward and y down.
"""

import re
from typing import NamedTuple

import numpy as np

from robomem.sources.messages.frame_roles import Tree

#: The transform from optical axes to the body axes at the same point.
OPTICAL_IN_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)

#: The cosines of the angles within which two axes count as the same, as near, and as square.
_SAME, _NEAR, _SQUARE = 0.99, 0.7, 0.35
_BODY_NAME = re.compile(r"(?<![a-z])link(?![a-z])", re.IGNORECASE)
_COLOUR_NAME = re.compile(r"colou?r|rgb", re.IGNORECASE)


class Up(NamedTuple):
    """The direction against gravity."""

    xyz: np.ndarray
    #: False if it is only the z axis of a fixed frame. Visual odometry often starts that frame at
    #: the camera's first optical pose, with z forward.
    is_certain: bool


class OpticalFrame(NamedTuple):
    name: str
    #: Whether the frame `name` has body axes, as the tree holds no optical frame for this camera.
    has_body_axes: bool = False

    @property
    def matrix(self) -> np.ndarray:
        """The transform from the optical axes to the frame `name`."""
        return OPTICAL_IN_BODY if self.has_body_axes else np.eye(4)


def find_optical_frame(tree: Tree, frame: str, up: Up | None, is_depth: bool) -> OpticalFrame:
    """Return the optical frame for messages that name `frame`. `up` is given in `frame`."""
    if _is_named_optical(frame):
        return OpticalFrame(frame)
    edge = tree.get(frame)
    # A frame may take its axes from its parent, as an Azure Kinect's colour frame does.
    while edge and edge.static and np.diag(edge.matrix(0)).min() > _SAME and edge.parent in tree:
        edge = tree[edge.parent]
    # The parent's forward direction in this frame, if the two are rigidly joined.
    ahead = edge.matrix(0)[0, :3] if edge and edge.static else np.zeros(3)
    if ahead[2] > _NEAR and not (up and up.xyz[2] > _SQUARE):
        return OpticalFrame(frame)
    if lenses := _lenses_on(tree, frame):
        return OpticalFrame(max(lenses, key=lambda lens: _suitability(lens, is_depth)))
    if up and up.is_certain and up.xyz[2] > _SQUARE and abs(up.xyz[1]) < _SQUARE:
        return OpticalFrame(frame, has_body_axes=True)
    # An optical frame that is pitched down still has a level x axis.
    is_upright_optical = (
        up is not None
        and -up.xyz[1] > (_SQUARE if abs(up.xyz[0]) < _SQUARE else _NEAR)
        and ahead[0] < _NEAR
    )
    return OpticalFrame(frame, bool(_BODY_NAME.search(frame)) and not is_upright_optical)


def _is_named_optical(frame: str) -> bool:
    return "optical" in frame.lower()


def _lenses_on(tree: Tree, frame: str) -> list[str]:
    """Return the frames that are fixed below `frame`, and look along its x axis or are optical."""
    lenses, below = [], [(frame, np.eye(4))]
    for parent, matrix in below:
        for child, edge in tree.items():
            if edge.static and edge.parent == parent:
                below.append((child, matrix @ edge.matrix(0)))
                if _is_named_optical(child) or below[-1][1][0, 2] > _SAME:
                    lenses.append(child)
    return lenses


def _suitability(lens: str, is_depth: bool) -> tuple[bool, ...]:
    """Rank the lenses of a camera that has several, such as a RealSense or a stereo pair."""
    is_colour = bool(_COLOUR_NAME.search(lens))
    is_own = "depth" in lens and not is_colour if is_depth else is_colour and "depth" not in lens
    return is_own, is_colour, "left" in lens, _is_named_optical(lens)
