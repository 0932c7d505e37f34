"""Writes a layout as a Gazebo SDF world."""

from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from robomem_sim.layout import Layout
from robomem_sim.people import write_portraits
from robomem_sim.things import Part, Thing

WORLD = "flat"
PHYSICS_STEP_NS = 25_000_000
ROBOT_FILE = Path(__file__).resolve().parent / "robot.sdf"

_TEMPLATE = """<?xml version="1.0"?>
<sdf version="1.9"><world name="{name}">
<physics name="coarse" type="ignored">
  <max_step_size>{step_s}</max_step_size><real_time_factor>{speed}</real_time_factor>
</physics>
<plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
<plugin filename="gz-sim-user-commands-system" name="gz::sim::systems::UserCommands"/>
<plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
<plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
  <render_engine>ogre2</render_engine>
</plugin>
<scene>
  <ambient>0.45 0.45 0.45 1</ambient><background>0.9 0.9 0.9 1</background>
  <shadows>false</shadows><grid>false</grid>
</scene>
{lights}
<model name="ground"><static>true</static><link name="body"><collision name="plane">
  <geometry><plane><normal>0 0 1</normal><size>100 100</size></plane></geometry>
</collision></link></model>
<include><uri>{robot}</uri></include>
{models}
</world></sdf>
"""


def write_world(layout: Layout, folder: Path, speed: float = 1.0) -> Path:
    """Write the world and its textures, and return its path. `speed` is the real-time factor."""
    folder.mkdir(parents=True, exist_ok=True)
    write_portraits(folder)
    _boards((0.8, 0.72, 0.6), 24).save(folder / "floor.png")
    _boards((0.62, 0.4, 0.22), 5).save(folder / "wood.png")
    path = folder / "world.sdf"
    text = _TEMPLATE.format(
        name=WORLD,
        step_s=PHYSICS_STEP_NS / 1e9,
        speed=speed,
        lights=_light("key", (0.5, 0.6, -0.7), 0.65) + _light("fill", (-0.4, -0.7, -0.5), 0.55),
        robot=escape(str(ROBOT_FILE)),
        models="\n".join(_model(thing, folder.resolve()) for thing in layout.things),
    )
    path.write_text(text, encoding="utf-8")
    return path


def _boards(rgb: tuple[float, float, float], count: int) -> Image.Image:
    rng = np.random.default_rng(count)
    grain = rng.normal(1, 0.035, (count * 16, 6)) * rng.normal(1, 0.04, (count, 1)).repeat(16, 0)
    grain[::16] *= 0.85
    pixels = np.clip(grain[..., None] * rgb * 255, 0, 255).astype(np.uint8)
    return Image.fromarray(pixels).resize((512, 512), Image.Resampling.BICUBIC)


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.4f}" for value in values)


def _light(name: str, direction: tuple[float, float, float], level: float) -> str:
    return (
        f'<light type="directional" name="{name}"><cast_shadows>false</cast_shadows>'
        f"<diffuse>{level} {level} {level} 1</diffuse><specular>0.3 0.3 0.3 1</specular>"
        f"<direction>{_numbers(direction)}</direction></light>"
    )


def _model(thing: Thing, textures: Path) -> str:
    visuals = "".join(_visual(number, part, textures) for number, part in enumerate(thing.parts))
    return (
        f'<model name="{thing.name}"><static>true</static>'
        f'<pose>{_numbers((*thing.xyz, 0, 0, thing.yaw))}</pose><link name="body">'
        f"{_collision(thing)}{visuals}</link></model>"
    )


def _collision(thing: Thing) -> str:
    """Return a box collision. Floors get none, as the seam between two makes the robot skid."""
    if thing.is_floor:
        return ""
    low, high = thing.bounds
    return (
        f'<collision name="bounds"><pose>{_numbers((low + high) / 2)} 0 0 0</pose>'
        f"<geometry><box><size>{_numbers(high - low)}</size></box></geometry></collision>"
    )


def _visual(number: int, part: Part, textures: Path) -> str:
    width_m, _, height_m = part.size_m
    geometry = {
        "box": f"<size>{_numbers(part.size_m)}</size>",
        "cylinder": f"<radius>{width_m / 2:.4f}</radius><length>{height_m:.4f}</length>",
        "ellipsoid": f"<radii>{_numbers(side / 2 for side in part.size_m)}</radii>",
        "mesh": f"<uri>{escape(part.file)}</uri><scale>{_numbers([part.mesh_scale] * 3)}</scale>",
    }[part.shape]
    pose = part.mesh_pose or (*part.xyz, *part.rpy)
    return (
        f'<visual name="part_{number}"><pose>{_numbers(pose)}</pose>'
        f"<geometry><{part.shape}>{geometry}</{part.shape}></geometry>"
        f"{'' if part.shape == 'mesh' else _material(part, textures)}</visual>"
    )


def _material(part: Part, textures: Path) -> str:
    rgb, texture = _numbers(part.rgb), ""
    if part.file:
        rgb = "1 1 1"
        texture = (
            f"<pbr><metal><albedo_map>{escape(str(textures / part.file))}</albedo_map>"
            "<metalness>0</metalness><roughness>1</roughness></metal></pbr>"
        )
    return (
        f"<material><ambient>{rgb} 1</ambient><diffuse>{rgb} 1</diffuse>"
        f"<specular>0.1 0.1 0.1 1</specular>{texture}</material>"
    )
