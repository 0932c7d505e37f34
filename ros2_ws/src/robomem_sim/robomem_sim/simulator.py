"""Writes the flat's world file, and replaces this process with Gazebo running it."""

import os
import shutil

import rclpy
from rclpy.node import Node

from robomem.records.errors import BadInput
from robomem.ros.parameters import declare
from robomem_sim.scenario import declare_scenario
from robomem_sim.world import write_world

#: The real-time factor when the bridge paces Gazebo. Any higher, and Gazebo would busy-wait between
#: steps.
_PACED_SPEED = 2.0


def main() -> None:
    node = Node("simulator")
    layout, folder = declare_scenario(node)
    paced = declare(node, "paced", False, "Start paused, for the bridge to step")
    headless = declare(node, "headless", True, "Run without Gazebo's window")
    if not shutil.which("gz"):
        raise BadInput("there is no gz command: install Gazebo Harmonic, or run `make setup-sim`")
    world = write_world(layout, folder / "world", _PACED_SPEED if paced else 1.0)
    rclpy.shutdown()
    options = ["-s", "--headless-rendering"] * headless + ["-r"] * (not paced)
    os.execvp("gz", ["gz", "sim", *options, str(world)])
