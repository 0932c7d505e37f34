"""Loads scanned meshes, which replace the primitive shapes of their object class."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from robomem.records.errors import BadInput
from robomem_sim.things import Part, rotation_about_z

#: The model folder of each object class, and the colour by which a user would ask for the object.
MODELS = {
    "cup": ("ycb_025_mug", "red"),
    "bottle": ("ycb_006_mustard_bottle", "yellow"),
    "bowl": ("ycb_024_bowl", "red"),
    "banana": ("ycb_011_banana", "yellow"),
    "apple": ("ycb_013_apple", "red"),
    "vase": ("aws_robomaker_residential_Vase_01", ""),
    "tv": ("aws_robomaker_residential_TV_01", ""),
    "dining table": ("aws_robomaker_residential_KitchenTable_01", ""),
    "chair": ("aws_robomaker_residential_ChairA_01", ""),
    "couch": ("aws_robomaker_residential_SofaC_01", ""),
    "refrigerator": ("aws_robomaker_residential_Refrigerator_01", ""),
}
#: The quarter turns about z that make a mesh's front face -y.
_TURNS = {"tv": 1, "dining table": 1, "chair": 1}
#: This corner sofa is too deep for the rooms.
_SCALES = {"couch": 0.55}


def mesh_part(folder: Path, label: str) -> Part:
    model = folder / MODELS[label][0]
    files = [*model.glob("meshes/textured.dae"), *model.glob("meshes/*_visual.DAE")]
    if not files:
        raise BadInput(f"{model}: holds no visual mesh")
    yaw, scale = _TURNS.get(label, 0) * math.pi / 2, _SCALES.get(label, 1.0)
    vertices = scale * _vertices_m(files[0]) @ rotation_about_z(yaw).T
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    size_m, origin = high - low, -(low + high) / 2
    return Part(
        "mesh",
        tuple(size_m.tolist()),
        (0.0, 0.0, float(size_m[2]) / 2),
        file=str(files[0].resolve()),
        mesh_pose=(float(origin[0]), float(origin[1]), float(-low[2]), 0.0, 0.0, yaw),
        mesh_scale=scale,
    )


def _vertices_m(path: Path) -> np.ndarray:
    """Return the vertices of a COLLADA file with one mesh. Like Gazebo, it ignores `up_axis`."""
    try:
        root = ElementTree.parse(path).getroot()
        source = root.findall(".//{*}vertices/{*}input[@semantic='POSITION']")[0].attrib["source"]
        numbers = root.findtext(f".//{{*}}source[@id='{source[1:]}']/{{*}}float_array", "")
        vertices = np.array(numbers.split(), dtype=float).reshape(-1, 3)
    except (ElementTree.ParseError, IndexError, ValueError) as error:
        raise BadInput(f"{path}: not a COLLADA mesh") from error
    if numbers := root.findtext(".//{*}node/{*}matrix", ""):
        matrix = np.array(numbers.split(), dtype=float).reshape(4, 4)
        vertices = vertices @ matrix[:3, :3].T + matrix[:3, 3]
    unit = root.find(".//{*}unit")
    return vertices * (1.0 if unit is None else float(unit.get("meter", 1)))
