"""Plots a run: a map of the flat, and three of the robot's camera images."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from PIL import Image

from robomem.records.images import decode_jpeg
from robomem.records.percepts import ViewPercept
from robomem_sim.layout import Room
from robomem_sim.scoring import Remembered
from robomem_sim.truth import Truth

_STATES = {"seen": ("tab:blue", "o"), "moved": ("tab:green", "*"), "gone": ("tab:red", "X")}
_TAG = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}


def draw_run(
    truth: Truth,
    remembered: list[Remembered],
    rooms: list[Room],
    views: list[ViewPercept],
    path: Path,
) -> None:
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    axes = figure.subplot_mosaic("am;bm;cm", width_ratios=(1, 2.3))
    pictures = [view for view in views if view.frame_jpeg]
    first = [view for view in pictures if view.stamp_ns <= truth.changed_ns]
    second = [view for view in pictures if view.stamp_ns > truth.changed_ns] or pictures
    _show(axes["a"], max(first, key=lambda v: (len(v.faces), _total_score(v))), "On the tour")
    _show(axes["b"], max(second[: len(second) // 2 + 1], key=_total_score), "On the way")
    _show(axes["c"], pictures[-1], f"Sent to the {truth.order}")
    _map(axes["m"], truth, remembered, rooms)
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=100)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path)


def _total_score(view: ViewPercept) -> float:
    return sum(seen.score for seen in view.objects)


def _show(axes: Axes, view: ViewPercept, title: str) -> None:
    axes.imshow(decode_jpeg(view.frame_jpeg or b""))
    for seen in view.objects:
        left, top, right, bottom = seen.xyxy
        axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="lime"))
        axes.text(left, top - 4, seen.label, size=6, va="bottom", bbox=_TAG, clip_on=True)
    axes.set_title(title, size=10)
    axes.set_axis_off()


def _map(axes: Axes, truth: Truth, remembered: list[Remembered], rooms: list[Room]) -> None:
    for thing in truth.after:
        if not thing.is_floor:
            shade = "0.3" if thing.name.startswith("wall") else "0.88"
            axes.add_patch(Polygon(thing.footprint, facecolor=shade, edgecolor="0.55"))
    believed = np.array([robot.believed for robot in truth.path])
    true = np.array([robot.true for robot in truth.path])
    fetching = np.array([robot.stamp_ns >= truth.ordered_ns for robot in truth.path])
    axes.plot(*believed[~fetching, :2].T, ":", color="tab:orange", label="tour, as localised")
    axes.plot(*true[~fetching, :2].T, color="0.5", linewidth=1, label="tour, true")
    axes.plot(*true[fetching, :2].T, color="tab:green", linewidth=2, label="fetching")
    for state, (colour, marker) in _STATES.items():
        spots = np.array([r.last_xyz for r in remembered if r.states[-1] == state]).reshape(-1, 3)
        size = 5 if state == "seen" else 11
        axes.plot(*spots[:, :2].T, marker, color=colour, markersize=size, label=state)
    for each in remembered:
        if each.states[-1] == "moved":
            arrow = {"arrowstyle": "->", "color": "tab:green", "linestyle": "--"}
            axes.annotate("", each.last_xyz[:2], each.first_xyz[:2], arrowprops=arrow)
        x, y, _ = each.last_xyz
        axes.text(x, y - 0.1, each.label.split()[-1], size=7, ha="center", va="top")
    for room in rooms:
        axes.add_patch(Polygon(room.outline, fill=False, edgecolor="tab:purple", linewidth=0.8))
        axes.text(*room.centre, room.name, size=9, color="tab:purple", ha="center")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0.02), ncols=3, fontsize=8, frameon=False)
    axes.set_aspect("equal")
    axes.margins(0.01)
    axes.set_axis_off()
