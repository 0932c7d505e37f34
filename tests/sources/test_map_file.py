import numpy as np
import pytest
import yaml
from PIL import Image

from robomem.records.errors import BadInput
from robomem.sources.map_file import read_map

SHADES = np.array([[0, 70, 100, 180, 205, 254]], np.uint8)


def read(folder, pixels=SHADES, image="m.png", **fields):
    if pixels is not None:
        Image.fromarray(pixels).save(folder / image)
    document = {"image": image, "resolution": 0.5, "origin": [0, 0, 0], "negate": 0}
    document |= {"occupied_thresh": 0.65, "free_thresh": 0.196} | fields
    (folder / "m.yaml").write_text(yaml.safe_dump({k: v for k, v in document.items() if v != ...}))
    return read_map(folder / "m.yaml", "/map", "flat")


@pytest.mark.parametrize(
    ("fields", "cells"),
    [
        ({}, [100, 100, -1, -1, -1, 0]),
        ({"image": "m.pgm", "mode": "Trinary"}, [100, 100, -1, -1, -1, 0]),
        ({"pixels": SHADES.astype(np.uint16) * 257}, [100, 100, -1, -1, -1, 0]),
        ({"free_thresh": 0.25, "resolution": "5e-2"}, [100, 100, -1, -1, 0, 0]),
        ({"negate": True}, [0, -1, -1, 100, 100, 100]),
        ({"mode": "scale"}, [100, 100, 100, 0, 0, 0]),
        ({"mode": "raw"}, [0, 100, 100, -1, -1, -1]),
    ],
)
def test_pixels_are_read_as_the_map_server_reads_them(tmp_path, fields, cells):
    assert read(tmp_path, **fields).cells.tolist() == [cells]


def test_a_transparent_pixel_is_unknown_in_scale_mode(tmp_path):
    pixels = np.array([[[255, 255], [255, 0]]], np.uint8)
    assert read(tmp_path, pixels, mode="scale").cells.tolist() == [[0, -1]]


def test_the_origin_is_the_images_lower_left_corner(tmp_path):
    grid = read(tmp_path, np.array([[0], [255]], np.uint8), origin=[1, 2, np.pi])
    assert grid.state_at([(0.75, 1.75), (0.75, 1.25)]).tolist() == [0, 100]
    assert (grid.frame, grid.map_id) == ("map", "flat")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"resolution": ...}, "missing required field `resolution`"),
        ({"resolution": 0}, "resolution must be"),
        ({"resolution": float("nan")}, "resolution must be"),
        ({"origin": [0, 0]}, r"length 3.*origin"),
        ({"origin": [0, 0, float("inf")]}, "origin must be three finite"),
        ({"mode": "binary"}, "mode must be one of"),
        ({"free_thresh": 0.9}, "free_thresh must be less"),
        ({"occupied_thresh": 65}, "occupied_thresh"),
        ({"pixels": None}, "m.png: no such file"),
        ({"pixels": None, "image": "m.yaml"}, "cannot be read as a PGM"),
        ({"pixels": SHADES[:, :2]}, "no free cell"),
    ],
)
def test_a_bad_map_names_the_cause(tmp_path, fields, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, **fields)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"P5 6000 6000 255 ", "25,000,000 cells"),
        (b"P5 60000 60000 255 ", "25,000,000 cells"),
        (b"P5 60 60 255 abc", "cannot be read"),
    ],
)
def test_an_oversized_or_cut_image_is_refused(tmp_path, content, cause):
    (tmp_path / "m.pgm").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, None, "m.pgm")
