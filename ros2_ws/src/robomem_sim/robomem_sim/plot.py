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
from robomem_sim.scoring import Remembered
from robomem_sim.things import Thing
from robomem_sim.truth import Truth

_STATES = {"seen": ("tab:blue", "o"), "moved": ("tab:green", "*"), "gone": ("tab:red", "X")}
_TAG = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}


def draw_run(
    truth: Truth, remembered: list[Remembered], views: list[ViewPercept], path: Path
) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = figure.subplot_mosaic("abc;mmm", height_ratios=(1, 1.7))
    pictures = [view for view in views if view.frame_jpeg]
    first = [view for view in pictures if view.stamp_ns <= truth.changed_ns]
    second = [view for view in pictures if truth.changed_ns < view.stamp_ns <= truth.ordered_ns]
    _show(axes["a"], max(first, key=lambda v: (len(v.faces), _total_score(v))), "First patrol")
    _show(axes["b"], max(second, key=_total_score), "Second patrol")
    _show(axes["c"], pictures[-1], f"Sent to the {truth.order}")
    _map(axes["m"], truth, remembered)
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


def _map(axes: Axes, truth: Truth, remembered: list[Remembered]) -> None:
    for thing in truth.after:
        if not thing.is_floor:
            shade = "0.3" if thing.name.startswith("wall") else "0.88"
            axes.add_patch(Polygon(_footprint(thing), facecolor=shade, edgecolor="0.55"))
    believed = np.array([robot.believed for robot in truth.path])
    true = np.array([robot.true for robot in truth.path])
    fetching = np.array([robot.stamp_ns >= truth.ordered_ns for robot in truth.path])
    axes.plot(*believed[~fetching, :2].T, ":", color="tab:orange", label="patrols, as localised")
    axes.plot(*true[~fetching, :2].T, color="0.5", linewidth=1, label="patrols, true")
    axes.plot(*true[fetching, :2].T, color="tab:green", linewidth=2, label="to the object")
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
    axes.set_title(f"\u201c{truth.report}\u201d", size=10)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0.02), ncols=6, fontsize=8, frameon=False)
    axes.set_aspect("equal")
    axes.margins(0.01)
    axes.set_axis_off()


def _footprint(thing: Thing) -> np.ndarray:
    (left, front, _), (right, back, _) = thing.bounds
    corners = np.array([(left, front, 0), (right, front, 0), (right, back, 0), (left, back, 0)])
    return thing.to_world(corners)[:, :2]
