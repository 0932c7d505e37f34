"""Labels and colour terms that both perception and recall treat specially."""

DISPLAYS = frozenset({"tv", "television", "monitor", "screen"})
#: Things with a screen that other things may lie on.
DEVICES = frozenset({"laptop", "cell phone", "phone", "tablet"})
#: The eleven basic colour terms of English, from which an object's `colour` is taken.
COLOURS = frozenset(
    {
        "black",
        "white",
        "grey",
        "red",
        "orange",
        "yellow",
        "green",
        "blue",
        "purple",
        "pink",
        "brown",
    }
)
