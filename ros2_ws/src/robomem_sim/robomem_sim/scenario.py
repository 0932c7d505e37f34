"""The parameters that choose a scenario, which the simulator and the stage share."""

from pathlib import Path

from rclpy.node import Node

from robomem.ros.parameters import declare
from robomem_sim.layout import Layout, make_layout


def declare_scenario(node: Node) -> tuple[Layout, Path]:
    """Declare the scenario's parameters, and return the layout and the run's folder."""
    seed = declare(node, "seed", 1, "Chooses the layout and the errors of the sensors")
    meshes = declare(node, "meshes", "", "A folder of scanned models; empty for primitives")
    folder = declare(node, "folder", "robomem_sim", "Where the run's files go")
    Path(folder).mkdir(parents=True, exist_ok=True)
    return make_layout(seed, Path(meshes) if meshes else None), Path(folder).resolve()
