"""The simulated people, who are portraits on panels, and what they say.

Both photos are works of the US government, in the public domain: NASA's ships with scikit-image,
and the Navy's with matplotlib. The names and words given to them here are fiction.
"""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from robomem_sim.things import Part


class Person(NamedTuple):
    voice: str
    words: str


#: The people, keyed by the name of their panel.
PEOPLE = {
    "astronaut": Person("woman", "My name is Maria and I drink green tea every morning."),
    "admiral": Person("man", "My name is Robin and I am allergic to peanuts."),
}


def panel(name: str) -> tuple[Part, ...]:
    """Return the parts of a portrait panel on a stand, at about life size."""
    stand = (0.75, 0.75, 0.72)
    return (
        Part("box", (0.7, 0.02, 0.75), (0, 0, 1.15), file=f"{name}.png"),
        Part("box", (0.7, 0.02, 0.78), (0, 0, 0.39), stand),
    )


def write_portraits(folder: Path) -> None:
    from matplotlib.cbook import get_sample_data
    from skimage import data

    Image.fromarray(data.astronaut()).save(folder / "astronaut.png")
    photo = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    # Her face fills this photo, so a margin brings it down to life size.
    framed = Image.new("RGB", (photo.width * 3 // 2, photo.height * 4 // 3), (190, 190, 184))
    framed.paste(photo, (photo.width // 4, photo.height // 3))
    framed.save(folder / "admiral.png")
