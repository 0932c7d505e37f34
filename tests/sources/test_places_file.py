import pytest

from robomem.records.entities import Region
from robomem.records.errors import BadInput
from robomem.sources.places_file import read_places

LISTED = """
places:
  - {name: Küche, polygon: [[0, 0], [4, 0], [4, 3]]}
  - {name: dock, centre: [6, 1], radius: 0.5}
"""
KEYED = """
places:
  Küche: [[0, 0], [4e0, 0], ["4", 3.0]]
  dock: {center: [6, 1], radius: .5}
"""
EXPECTED = [
    ("Küche", Region("map", "flat", ((0, 0), (4, 0), (4, 3)))),
    ("dock", Region("map", "flat", ((6, 1),), 0.5)),
]


@pytest.mark.parametrize(
    "content",
    [
        LISTED.encode(),
        KEYED.encode(),
        LISTED.replace("places:", "").encode(),
        LISTED.replace("\n", "\r\n").encode("utf-8-sig"),
        LISTED.encode("utf-16"),
    ],
)
def test_spellings_of_one_file(tmp_path, content):
    (tmp_path / "places.yaml").write_bytes(content)
    assert read_places(tmp_path / "places.yaml", "flat") == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("places: [", "not valid YAML"),
        ("places: [{name: a, polygone: []}]", "polygone"),
        ("places: [{name: a, centre: [0, 0], radius: -1}]", "place 'a': the radius"),
        ("places: [{name: a, polygon: [[0, 0], [1, 1], [2, 2]]}]", "enclose an area"),
        ("places: [{name: a, centre: [.nan, 0], radius: 1}]", "finite"),
        ("places: [{name: a}, {name: A}]", "defined twice"),
    ],
)
def test_faults_are_named(tmp_path, content, cause):
    (tmp_path / "places.yaml").write_text(content)
    with pytest.raises(BadInput, match=cause):
        read_places(tmp_path / "places.yaml", "flat")


def test_a_map_may_be_called_0(tmp_path):
    path = tmp_path / "places.yaml"
    path.write_text("map_id: 0\nplaces:\n  - {name: dock, centre: [6, 1], radius: 0.5}")
    assert read_places(path, "default")[0][1].map_id == "0"
